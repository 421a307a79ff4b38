"""The true speed of a steady shaft, from its harmonics in the vibration."""

import numpy as np
import scipy

REACH = 0.09
"""How far from nominal the true speed is sought."""


def _prominence(x: np.ndarray, samples_per_rev: float, orders: np.ndarray) -> np.ndarray:
    """log10 of the power at `orders` over the running median of the spectrum."""
    size = min(len(x), int(64 * samples_per_rev))
    order, power = scipy.signal.welch(
        x, samples_per_rev, nperseg=size, nfft=scipy.fft.next_fast_len(4 * size)
    )
    order, power = order[order < 16], power[order < 16] + 1e-12 * power.max() + 1e-300
    heights = np.log10(power / scipy.ndimage.median_filter(power, 257, mode="mirror"))
    return np.interp(orders, order, heights, right=0)


def _envelope(x: np.ndarray) -> np.ndarray:
    return np.abs(
        scipy.signal.sosfilt(scipy.signal.butter(4, 0.1, "highpass", output="sos"), x - x.mean())
    )


def refine_rpm(signal: np.ndarray, sample_rate: float, rpm: float) -> float | None:
    """The speed near `rpm` whose harmonics best fit the (n,) signal and its envelope.

    Each line's height is capped, so many harmonics outvote one strong tone such as mains hum.
    The result is good to about 1%, and is None if no speed stands out.
    """
    per_rev = sample_rate * 60 / rpm
    x = np.asarray(signal[: int(512 * per_rev)], float)
    scales = 1 + np.linspace(-REACH, REACH, 721)
    harmonics = np.arange(1, 13)[:, None] * scales
    raw = _prominence(x, per_rev, harmonics)
    score = (
        raw.clip(0, 2).mean(0)
        + raw[:3].clip(0, 3).mean(0) / 2
        + _prominence(_envelope(x), per_rev, harmonics[:4]).clip(0, 2).mean(0)
    )
    best = (score - 2 * np.abs(scales - 1)).argmax()
    return float(rpm * scales[best]) if score[best] > np.median(score) + 0.45 else None


def sharpen_rpm(signal: np.ndarray, sample_rate: float, rpm: float) -> float | None:
    """Move a speed that is right to 1% onto the very tops of its harmonics.

    The result is None if neither the signal nor its envelope has a line at the speed itself:
    the harmonics that suggested it may then be a fault's, or mains hum.
    """
    per_rev = sample_rate * 60 / rpm
    x = np.asarray(signal[: int(512 * per_rev)], float)
    scales = 1 + np.linspace(-0.012, 0.012, 241)
    harmonics = np.arange(1, 13)[:, None] * scales
    lines = np.r_[
        _prominence(x, per_rev, harmonics), _prominence(_envelope(x), per_rev, harmonics[:4])
    ]
    # Only lines that already peak near this speed may move it.
    clear = (lines.max(1) > 0.9) & (lines[:, 120] > lines.max(1) / 2)
    return float(rpm * scales[lines[clear].sum(0).argmax()]) if clear[[0, 12]].any() else None
