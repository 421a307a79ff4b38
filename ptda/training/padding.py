"""Runs of nearly equal size, padded to one size so that they share a compilation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ptda.methods.base import Method
from ptda.training.sampling import PADDING
from ptda.training.state import Problem

SIGNIFICANT_BITS = 4
"""Sizes are rounded up to so many binary digits, which adds at most an eighth."""
LARGEST_POOL_BYTES = 2**28
"""Padding copies the pool. Past this size, that costs more than sharing a compilation saves."""


def rounded_up(count: int) -> int:
    """The least number from `count` on that has only `SIGNIFICANT_BITS`."""
    unit = 1 << max(count.bit_length() - SIGNIFICANT_BITS, 0)
    return -(-count // unit) * unit


def _padded(values: Any, fill: int) -> Any:
    if values is None:
        return None
    return np.pad(values, (0, rounded_up(len(values)) - len(values)), constant_values=fill)


def padded(
    method: Method, pool: np.ndarray, problems: Sequence[Problem]
) -> tuple[np.ndarray, Sequence[Problem]]:
    """The same runs with rounded sizes, if the method is known not to mind."""
    sees_no_sizes = method.init is Method.init and method.refresh is Method.refresh
    if not (method.skips_padding or sees_no_sizes) or pool.nbytes > LARGEST_POOL_BYTES:
        return pool, problems
    rows = (0, rounded_up(len(pool)) - len(pool))
    return np.pad(pool, (rows, (0, 0), (0, 0)), mode="edge"), [
        problem._replace(
            source_rows=_padded(problem.source_rows, problem.source_rows[0]),
            source_labels=_padded(problem.source_labels, PADDING),
            source_domains=_padded(problem.source_domains, 0),
            target_rows=_padded(problem.target_rows, PADDING),
            target_labels=_padded(problem.target_labels, PADDING),
        )
        for problem in problems
    ]
