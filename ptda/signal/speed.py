"""The true speed of a steady shaft, from its harmonics in the vibration."""

import numpy as np
from scipy.ndimage import median_filter
from scipy.signal import butter, sosfilt, welch

REACH = 0.09
"""How far from nominal the true speed is sought."""


def _prominence(x: np.ndarray, samples_per_rev: float, orders: np.ndarray) -> np.ndarray:
    """log10 of the power at `orders` over the running median of the spectrum."""
    size = min(len(x), int(64 * samples_per_rev))
    order, power = welch(x, samples_per_rev, nperseg=size, nfft=4 * size)
    order, power = order[order < 16], power[order < 16] + 1e-12 * power.max() + 1e-300
    heights = np.log10(power / median_filter(power, 257, mode="mirror"))
    return np.interp(orders, order, heights, right=0)


def refine_rpm(signal: np.ndarray, sample_rate: float, rpm: float) -> float:
    """The speed near `rpm` whose harmonics best fit the (n,) signal and its envelope.

    Each line's height is capped, so many harmonics outvote one strong tone such as mains hum.
    If no speed stands out, `rpm` is returned as it is.
    """
    per_rev = sample_rate * 60 / rpm
    x = np.asarray(signal[: int(512 * per_rev)], float)
    scales = 1 + np.linspace(-REACH, REACH, 721)
    harmonics = np.arange(1, 13)[:, None] * scales
    raw = _prominence(x, per_rev, harmonics)
    envelope = np.abs(sosfilt(butter(4, 0.1, "highpass", output="sos"), x - x.mean()))
    score = (
        raw.clip(0, 2).mean(0)
        + raw[:3].clip(0, 3).mean(0) / 2
        + _prominence(envelope, per_rev, harmonics[:4]).clip(0, 2).mean(0)
    )
    best = (score - 2 * np.abs(scales - 1)).argmax()
    return float(rpm * scales[best]) if score[best] > np.median(score) + 0.45 else rpm
