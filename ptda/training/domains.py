"""Checks on what a user gives besides one source and one target: domains, and a few labels."""

import numpy as np
from numpy.typing import ArrayLike

from ptda.conversion import as_array
from ptda.errors import InputError


def _whole_numbers(name: str, values: ArrayLike, count: int) -> np.ndarray:
    array = as_array(values)
    if array.shape != (count,):
        raise InputError(f"{name} needs one number a sample, shape ({count},), not {array.shape}.")
    if array.dtype.kind not in "biuf" or not np.all(np.isfinite(array) & (array % 1 == 0)):
        raise InputError(f"{name} must hold integers.")
    return array.astype(np.int32)


def check_domains(domains: ArrayLike | None, count: int, has_target: bool) -> np.ndarray | None:
    """As (count,) int32, holding every domain from 0 up; None if there is only one."""
    numbers = (
        np.zeros(count, np.int32)
        if domains is None
        else _whole_numbers("source_domains", domains, count)
    )
    found = np.unique(numbers)
    if found[0] < 0:
        raise InputError(f"source_domains must run from 0 up, but holds {found[0]}.")
    if len(empty := np.flatnonzero(found != np.arange(len(found)))):
        raise InputError(
            f"Domain {empty[0]} has no samples. Expected source_domains to hold each of "
            f"0..{found[-1]}; renumber them with np.unique(d, return_inverse=True)."
        )
    if len(found) == 1 and not has_target:
        raise InputError("Without a target, expected source_domains with two domains or more.")
    return numbers if len(found) > 1 else None


def check_target_labels(
    labels: ArrayLike | None, count: int | None, classes: int
) -> np.ndarray | None:
    """As (count,) int32, with -1 for unlabelled; None if all are. `count` is None for no target."""
    if labels is None:
        return None
    if count is None:
        raise InputError("target_y labels the rows of target_x, but there is no target_x.")
    if isinstance(labels, np.ma.MaskedArray):
        labels = np.ma.filled(labels.astype(float), -1)
    numbers = _whole_numbers("target_y", labels, count)
    if len(stray := np.flatnonzero((numbers < -1) | (numbers >= classes))):
        raise InputError(
            f"target_y has {numbers[stray[0]]} in row {stray[0]}. Expected one of the source's "
            f"classes 0..{classes - 1}, or -1 for unlabelled."
        )
    return numbers if (numbers >= 0).any() else None


def domain_count(domains: np.ndarray | None) -> int:
    """Of what `check_domains` gave."""
    return 1 if domains is None else int(domains.max()) + 1
