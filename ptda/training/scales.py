"""Checks that all of a model's inputs are numbers of one kind. Others give one class for all."""

import numpy as np

from ptda.errors import InputError

WILD = 30
"""A value may lie this many times as far out as a usual sample's farthest. Up to there training
is unharmed; far beyond, that one value sets the scaling and the batch statistics."""
MOST_GAIN, MOST_OFFSET = 4, 2
"""How far the target may lie outside the range of the source's classes: as a factor in spread,
and in the source's standard deviations. Near these limits adapting wins back most of the
loss, and beyond them it soon wins back little."""
VALUES_AT_ONCE = 2**16
"""In double precision they stay in the processor's cache, and no copy of all the data is made."""


def _by_class(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(classes, ...) medians of (n, ...) values."""
    return np.stack([np.median(values[labels == label], 0) for label in np.unique(labels)])


def check_no_wild_values(
    source: np.ndarray, labels: np.ndarray, target: np.ndarray, called: str = "source_x"
) -> None:
    """For (n, length, channels) inputs. The loudest source class sets the limit, however rare."""
    centre = np.median(source.mean(1, dtype=float), 0, keepdims=True)
    on_source, on_target = (
        np.maximum(x.max(1) - centre, centre - x.min(1)) for x in (source, target)
    )
    usual = np.maximum(_by_class(on_source, labels).max(0), np.median(on_target, 0))[None]
    for name, x, reach in (called, source, on_source), ("target_x", target, on_target):
        rows, channels = np.nonzero((reach > WILD * usual) & (usual > 0))
        if len(rows):
            values, middle = x[rows[0], :, channels[0]], centre[0, channels[0]]
            worst = values[np.abs(values - middle).argmax()]
            raise InputError(
                f"{name} has wild values in {len(set(rows))} sample(s), first in row {rows[0]}: "
                f"{worst:.4g}, where a usual sample stays within {usual[0, channels[0]]:.3g} of "
                f"{middle:.3g}. Drop or mend those samples. If they are real, scale each sample, "
                "or take logarithms."
            )


def _moments(x: np.ndarray) -> np.ndarray:
    """(n, 2, channels): the mean and the standard deviation of each (length, channels) sample."""
    rows = -(-VALUES_AT_ONCE // x[0].size)
    # NumPy sums much faster along the last axis.
    pieces = (x[i : i + rows].swapaxes(1, 2).astype(float, "C") for i in range(0, len(x), rows))
    return np.concatenate([np.stack([piece.mean(2), piece.std(2)], 1) for piece in pieces])


def _channels_apart(moments: np.ndarray, known: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """The channels in which (2, channels) `moments` lie far outside the range of `known` ones."""
    (mean, spread), (nearest_mean, nearest_spread) = (
        moments,
        np.clip(moments, known.min(0), known.max(0)),
    )
    gain = (spread > MOST_GAIN * nearest_spread) | (MOST_GAIN * spread < nearest_spread)
    return np.flatnonzero(gain | (np.abs(mean - nearest_mean) > MOST_OFFSET * deviation))


def check_same_scale(source: np.ndarray, labels: np.ndarray, target: np.ndarray) -> None:
    """For (n, length, channels) inputs. A target may be like any one of the source's classes."""
    on_source, on_target = _moments(source), np.median(_moments(target), 0)
    deviation = np.sqrt((on_source[:, 1] ** 2).mean(0) + on_source[:, 0].var(0))
    for channel in _channels_apart(on_target, _by_class(on_source, labels), deviation):
        usual, (mean, spread) = np.median(on_source[..., channel], 0), on_target[:, channel]
        raise InputError(
            f"The source and the target are on different scales in channel {channel}. A usual "
            f"source sample has a mean of {usual[0]:.3g} and a deviation of {usual[1]:.3g}; a "
            f"target sample has {mean:.3g} and {spread:.3g}. Bring them to one unit and offset, or "
            "standardise each sample."
        )


def extremes(x: np.ndarray, earlier: np.ndarray | None = None) -> np.ndarray:
    """(2, 2, channels): the least and the most of any sample's mean and standard deviation."""
    moments = _moments(x) if earlier is None else np.concatenate([_moments(x), earlier])
    return np.stack([moments.min(0), moments.max(0)])


def check_trained_scale(x: np.ndarray, trained: np.ndarray, deviation: np.ndarray) -> None:
    """Refuse a usual sample far outside the `extremes` that were `trained` on, or any wild one.

    Constant samples have no scale to compare. They pass, as in a trial call on zeros.
    """
    moments = _moments(x)
    spreads, loudest = moments[:, 1], trained[1, 1]
    if not spreads.any():
        return
    usual = np.median(moments[spreads.any(1)], 0)
    for channel in _channels_apart(usual, trained, deviation):
        (mean, spread), (low, high) = usual[:, channel], trained[..., channel]
        raise InputError(
            f"x and the training data are on different scales in channel {channel}. A usual sample "
            f"of x has a mean of {mean:.3g} and a deviation of {spread:.3g}; training had means "
            f"from {low[0]:.3g} to {high[0]:.3g} and deviations from {low[1]:.3g} to "
            f"{high[1]:.3g}. Bring x to the unit and offset that were trained on."
        )
    wild = spreads > WILD * np.maximum(loudest, deviation)
    if len(rows := np.flatnonzero(wild.any(1))):
        raise InputError(
            f"x has wild values in {len(rows)} sample(s), first in row {rows[0]}: its deviation is "
            f"over {WILD} times that of any training sample. Drop or mend those samples."
        )
