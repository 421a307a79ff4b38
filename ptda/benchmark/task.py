"""A task as plain arrays."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ptda.conversion import as_array
from ptda.errors import InputError
from ptda.methods.base import UNKNOWN
from ptda.training.domains import check_domains, check_target_labels
from ptda.training.inputs import check_inputs, check_labels
from ptda.training.scales import check_no_wild_values


@dataclass(frozen=True, eq=False, init=False)
class Task:
    """A labelled source, an unlabelled target, and target samples that only score the result.

    Attributes:
        name: what results call it.
        source_x: (n, length) or (n, length, channels).
        source_y: (n,) integers 0..C-1.
        target_x: samples of the same shape, to adapt to; None aligns the source's domains.
        test_x: samples of the same shape, to score on.
        test_y: their labels; -1 is a class that the source lacks.
        classes: the C names, by default the numbers. They may be given as a dict, either way round.
        source_domains, target_y: as for `fit`.
    """

    name: str
    source_x: np.ndarray
    source_y: np.ndarray
    target_x: np.ndarray | None
    test_x: np.ndarray
    test_y: np.ndarray
    classes: tuple[str, ...]
    source_domains: np.ndarray | None
    target_y: np.ndarray | None

    def __init__(
        self,
        name: str,
        source_x: ArrayLike,
        source_y: ArrayLike,
        target_x: ArrayLike | None,
        test_x: ArrayLike,
        test_y: ArrayLike,
        classes: Sequence[str] | Mapping[Any, Any] = (),
        *,
        source_domains: ArrayLike | None = None,
        target_y: ArrayLike | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise InputError("A task's first argument is its name, as text.")
        try:
            source = check_inputs("source_x", source_x)
            labels = check_labels(source_y, len(source))
            has_target = target_x is not None
            target = (
                source if target_x is None else check_inputs("target_x", target_x, source.shape[1:])
            )
            check_no_wild_values(source, labels, target)
            test = check_inputs("test_x", test_x, source.shape[1:])
            names = _check_names(classes, int(labels.max()) + 1)
            truth = _check_truth(test_y, len(test), len(names))
            domains = check_domains(source_domains, len(source), has_target)
            known = check_target_labels(target_y, len(target) if has_target else None, len(names))
        except InputError as error:
            raise InputError(f"Task {name!r}: {error}") from None
        if np.ndim(source_x) == 2:
            source, target, test = source[..., 0], target[..., 0], test[..., 0]
        values = (
            name,
            source,
            labels,
            target if has_target else None,
            test,
            truth,
            names,
            domains,
            known,
        )
        vars(self).update(zip(self.__dataclass_fields__, values))


def _check_names(classes: Sequence[str] | Mapping[Any, Any], count: int) -> tuple[str, ...]:
    if isinstance(classes, Mapping):
        by_number = classes if 0 in classes else {number: name for name, number in classes.items()}
        if set(by_number) != set(range(count)):
            raise InputError(f"classes needs a name for each of 0..{count - 1}, not {classes}.")
        classes = [by_number[number] for number in range(count)]
    elif isinstance(classes, Set | str):
        raise InputError("classes needs a list of names, in the order of their labels.")
    names = tuple(map(str, classes if len(classes) else range(count)))
    columns = {name.replace(" ", "_") for name in names}
    if len(names) != count or len(columns) != count or "unknown" in names:
        raise InputError(f"classes needs {count} different names other than unknown, not {names}.")
    return names


def _check_truth(test_y: ArrayLike, count: int, classes: int) -> np.ndarray:
    truth = as_array(test_y)
    if truth.shape != (count,):
        raise InputError(f"test_y needs one label a sample, shape ({count},), not {truth.shape}.")
    if truth.dtype.kind not in "biuf" or not np.isin(truth, range(UNKNOWN, classes)).all():
        raise InputError(
            f"test_y must hold the source's classes 0..{classes - 1}, and -1 for any new class; "
            f"it holds {np.unique(truth)[:20].tolist()}."
        )
    return truth.astype(np.int32)
