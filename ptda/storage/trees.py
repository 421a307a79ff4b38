"""From JAX's pytrees to stored arrays, and back."""

import hashlib
import re
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ptda.storage.arrays import Arrays


def named_leaves(tree: Any) -> dict[str, Any]:
    """Each leaf of a pytree under its path, such as "0/params/kernel"."""
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="/"): leaf for path, leaf in leaves}


def digest(*trees: Any) -> str:
    """A checksum of the arrays and strings in some pytrees."""
    total = hashlib.sha256()
    for leaf in jax.tree.leaves(trees):
        total.update(np.ascontiguousarray(leaf).data)
    return total.hexdigest()


def pack(tree: Any) -> Arrays:
    """Each leaf under its path. NumPy has no bfloat16, so that is stored as float32."""
    leaves = {name: np.asarray(leaf) for name, leaf in named_leaves(tree).items()}
    wide = {n: a.astype(np.float32) for n, a in leaves.items() if a.dtype == jnp.bfloat16}
    return Arrays.of(leaves | wide)


def first_difference(
    outline: Any, arrays: dict[str, np.ndarray], within: str, place: str = "the file"
) -> str:
    """How a pytree fails to fit the arrays; "" if it fits. Shapes count where `within` matches."""
    wanted = named_leaves(outline)
    for name in sorted({*wanted, *arrays}):
        stored, given = (side[name].shape if name in side else None for side in (arrays, wanted))
        if stored is None or re.match(within, name) and stored != given:
            return f"{name} is {_shape(stored)} in {place}, and {_shape(given)} here"
    return ""


def _shape(shape: tuple[int, ...] | None) -> str:
    return "absent" if shape is None else str(shape)


def unpack(outline: Any, arrays: dict[str, np.ndarray]) -> Any:
    """The arrays in the structure and types of `outline`."""
    leaves = [arrays[name].astype(leaf.dtype) for name, leaf in named_leaves(outline).items()]
    return jax.tree.unflatten(jax.tree.structure(outline), leaves)
