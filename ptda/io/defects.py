"""What can be wrong with the samples themselves: drop-outs, clipping and a repeated buffer."""

import numpy as np

STUCK = 32
"""This many equal samples in a row are a drop-out, unless the signal repeats values by nature."""
PROBE = 64
"""Samples that are looked for elsewhere in the recording, to find a repeated buffer."""


def runs(mask: np.ndarray) -> np.ndarray:
    """The start and stop of each run of True, as (runs, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def drop_outs(x: np.ndarray) -> np.ndarray:
    """Which of the (n,) samples are missing or stuck."""
    bad = ~np.isfinite(x)
    repeats = x[1:] == x[:-1]
    stills = runs(repeats)
    lengths = stills[:, 1] - stills[:, 0] + 1
    # A coarsely quantised signal has many short runs, and so some long ones by chance.
    least = max(STUCK, 8 * np.percentile(lengths, 90)) if len(stills) > 50 else STUCK
    for start, stop in stills[lengths >= least]:
        bad[start : stop + 1] = True
    return bad


def clipped_share(x: np.ndarray) -> float:
    """The share of samples at the extremes, if far more sit there than just inside them."""
    extreme = (x == x.min()) | (x == x.max())
    inside = x[~extreme]
    beside = ((inside == inside.min()) | (inside == inside.max())).sum() if len(inside) else 0
    return float(extreme.mean()) if extreme.sum() > max(5, 3 * beside) else 0.0


def repeat(x: np.ndarray) -> int:
    """The lag, in samples, at which a third or more of `x` recurs exactly; 0 if there is none."""
    for start in (len(x) // 5, len(x) // 2):
        places = np.flatnonzero(x[: len(x) - PROBE] == x[start])
        for offset in range(1, PROBE):
            places = places[x[places + offset] == x[start + offset]]
        lags = np.abs(places[places != start] - start)
        if len(lags) and (x[lags.min() :] == x[: -lags.min()]).sum() > len(x) / 3:
            return int(lags.min())
    return 0


def is_magnitude(x: np.ndarray) -> bool:
    """Whether finite samples crowd against 0 from above, as a spectrum's or an envelope's do."""
    low, middle, high = np.quantile(x[:: len(x) // 100_000 + 1], [0, 0.5, 0.99])
    # A waveform reaches as far below its median as above. Rayleigh's law reaches 0.64 as far.
    return bool(x.min() >= 0 and low < middle / 4 and middle - low < 0.75 * (high - middle))
