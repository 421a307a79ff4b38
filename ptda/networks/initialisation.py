"""First weights from one call to the generator, which compiles far faster than many."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np
from jax import Array

from ptda.networks.cpu.operations import fence

Limit = Callable[[int, int], float]
"""From a kernel's fan in and fan out to the a of its draw from U(-a, a)."""


def xavier_limit(fan_in: int, fan_out: int) -> float:
    """Glorot and Bengio's (2010), which PTPAI states."""
    return (6 / (fan_in + fan_out)) ** 0.5


def fan_in_limit(fan_in: int, fan_out: int) -> float:
    """PyTorch's default. In a dense layer it is about half of Xavier's."""
    return fan_in**-0.5


def draw_kernels(
    params: dict[str, Any], key: Array, limits: Mapping[str, Limit], spare: str
) -> dict[str, Any]:
    """Redraw every kernel in each part of `params`, within that part's limit.

    The "backbone" is drawn first, so for one key it starts alike whichever heads come with it.
    Whatever lies under a key named `spare` is left as it is.
    """
    leaves, structure = jax.tree.flatten_with_path(params)
    is_kernel = [
        jax.tree_util.DictKey(spare) not in path and path[-1].key.startswith("kernel")
        for path, _ in leaves
    ]
    order = sorted(range(len(leaves)), key=lambda i: leaves[i][0][0].key != "backbone")
    sizes = [leaves[i][1].size * is_kernel[i] for i in order]
    draws = fence(jax.random.uniform(key, (sum(sizes),), minval=-1))
    values = [leaf for _, leaf in leaves]
    for i, size, end in zip(order, sizes, np.cumsum(sizes)):
        if size:
            *width, fan_in, fan_out = shape = values[i].shape
            taps = int(np.prod(width))
            limit = limits[leaves[i][0][0].key](taps * fan_in, taps * fan_out)
            values[i] = limit * draws[end - size : end].reshape(shape)
    return jax.tree.unflatten(structure, values)
