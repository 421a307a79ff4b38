"""Checks on a user's arrays, with messages that say what to change."""

from collections.abc import Iterable, Mapping
from numbers import Integral

import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from ptda.conversion import as_array
from ptda.errors import InputError, require_choice
from ptda.methods.base import Method

LARGEST = 1e30
"""Sums of larger values would overflow single precision."""


def check_inputs(name: str, x: ArrayLike, like: tuple[int, ...] | None = None) -> np.ndarray:
    """`x` as (n, length, channels) float32, with the (length, channels) of `like` if given."""
    try:
        array = as_array(x)
    except ValueError:
        raise InputError(f"The samples of {name} differ in length. Cut them to one.") from None
    if array.dtype.kind not in "biu" and not jnp.issubdtype(array.dtype, jnp.floating):
        raise InputError(f"{name} must hold real numbers, not {array.dtype}.")
    if array.ndim not in (2, 3) or not array.size:
        raise InputError(
            f"{name} must have the shape (n, length) or (n, length, channels), and not be empty; "
            f"it has {array.shape}."
        )
    with np.errstate(over="ignore"):
        array = np.atleast_3d(array).astype(np.float32, copy=False)
    if like is not None and array.shape[1:] != tuple(like):
        raise InputError(
            f"{name} has the shape {tuple(np.shape(x))}, but the source's samples have "
            f"length {like[0]} and {like[1]} channel(s)."
            + f" For one sample, pass {name}[None]."
            * (np.shape(x) == tuple(like))
        )
    missing = ~np.isfinite(array)
    if isinstance(x, np.ma.MaskedArray):
        missing |= np.atleast_3d(np.ma.getmaskarray(x))
    bad = np.flatnonzero(missing.any((1, 2)))
    if len(bad):
        raise InputError(
            f"{name} has masked, NaN or infinite values in {len(bad)} sample(s), first in row "
            f"{bad[0]}. Drop or mend those samples."
        )
    if max(array.max(), -array.min()) > LARGEST:
        row = np.abs(array).max((1, 2)).argmax()
        raise InputError(f"{name} has values past {LARGEST:g}, as in row {row}. Scale them down.")
    return array


def check_labels(y: ArrayLike, count: int) -> np.ndarray:
    """`y` as (count,) int32, holding every class from 0 up."""
    labels = as_array(y)
    if labels.shape != (count,):
        raise InputError(
            f"source_y needs one label a sample, shape ({count},), not {labels.shape}."
        )
    if isinstance(y, np.ma.MaskedArray) and np.ma.is_masked(y):
        row = np.ma.getmaskarray(y).argmax()
        raise InputError(f"source_y is masked, first in row {row}. Drop the samples with no label.")
    if labels.dtype.kind not in "biuf" or not np.all(np.isfinite(labels) & (labels % 1 == 0)):
        raise InputError(
            "The labels in source_y must be integers 0..C-1. ptda.Classifier takes any."
        )
    found = np.unique(labels).astype(int)
    if not np.array_equal(found, np.arange(len(found))):
        raise InputError(
            f"The labels in source_y must run from 0 with no gaps, but they are "
            f"{found[:20].tolist()}. Renumber them with np.unique(y, return_inverse=True)."
        )
    if len(found) < 2:
        raise InputError("The labels in source_y must hold at least two classes.")
    return labels.astype(np.int32)


def check_seeds(seeds: int | Iterable[int]) -> tuple[int, ...]:
    """A count n stands for the seeds 0..n-1."""
    if isinstance(seeds, Integral):
        seeds = range(int(seeds))
    chosen = tuple(seeds) if isinstance(seeds, Iterable) else ()
    valid = all(isinstance(seed, Integral) and 0 <= seed < 2**31 for seed in chosen)
    if not chosen or not valid or len(set(chosen)) < len(chosen):
        raise InputError("seeds must be a count from 1 up, or different whole numbers from 0 up.")
    return tuple(map(int, chosen))


def check_coefficients(method: Method, changes: Mapping[str, float]) -> dict[str, np.float32]:
    """The method's coefficients, with `changes`."""
    for name, value in changes.items():
        require_choice(f"{method.name} coefficient", name, method.coefficients)
        if not np.isfinite(value):
            raise InputError(f"The coefficient {name} must be finite, not {value}.")
    return {name: np.float32(value) for name, value in {**method.coefficients, **changes}.items()}
