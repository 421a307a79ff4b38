"""Checks that a source and a target are numbers of one kind. Others give one class for all."""

import numpy as np

from ptda.errors import InputError

WILD = 30
"""A value may lie this many times as far out as a usual sample's farthest. Up to there training
is unharmed; far beyond, that one value sets the scaling and the batch statistics."""
MOST_GAIN, MOST_OFFSET = 4, 2
"""How far the target may lie outside the range of the source's classes: as a factor in spread,
and in the source's standard deviations. Near these limits adapting wins back most of the
loss, and beyond them it soon wins back little."""


def _by_class(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(classes, channels) medians of (n, channels) values."""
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


def check_same_scale(source: np.ndarray, labels: np.ndarray, target: np.ndarray) -> None:
    """For (n, length, channels) inputs. A target may be like any one of the source's classes."""
    means, spreads = source.mean(1, dtype=float), source.std(1, dtype=float)
    deviation = np.sqrt((spreads**2).mean(0) + means.var(0))
    mean, spread = (np.median(of(target, 1, dtype=float), 0) for of in (np.mean, np.std))
    class_means, class_spreads = _by_class(means, labels), _by_class(spreads, labels)
    offset = np.abs(mean - np.clip(mean, class_means.min(0), class_means.max(0)))
    apart = (spread > MOST_GAIN * class_spreads.max(0)) | (
        MOST_GAIN * spread < class_spreads.min(0)
    )
    apart |= offset > MOST_OFFSET * deviation
    if apart.any():
        channel = apart.argmax()
        raise InputError(
            f"The source and the target are on different scales in channel {channel}. A usual "
            f"source sample has a mean of {np.median(means[:, channel]):.3g} and a deviation of "
            f"{np.median(spreads[:, channel]):.3g}; a target sample has {mean[channel]:.3g} and "
            f"{spread[channel]:.3g}. Bring them to one unit and offset, or standardise each sample."
        )
