"""How arrays are stored: a pytree as an .npz file that is named by its checksum."""

import hashlib
import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ptda.errors import InputError
from ptda.storage.files import sha256

NAME_DIGITS = 16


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


class Arrays(NamedTuple):
    """The content of such a file, and its SHA-256."""

    content: bytes
    checksum: str

    @classmethod
    def pack(cls, tree: Any) -> "Arrays":
        """Each leaf under its path. NumPy has no bfloat16, so that is stored as float32."""
        leaves = {name: np.asarray(leaf) for name, leaf in named_leaves(tree).items()}
        wide = {n: a.astype(np.float32) for n, a in leaves.items() if a.dtype == jnp.bfloat16}
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **leaves | wide)
        return cls(buffer.getvalue(), hashlib.sha256(buffer.getbuffer()).hexdigest())


def file_name(stem: str, checksum: str) -> str:
    """Other content has another name, so writing it never replaces what a description names."""
    return f"{stem}-{checksum[:NAME_DIGITS]}.npz"


def is_whole(folder: Path, stem: str, checksum: str) -> bool:
    """Whether the file is there, and still has this checksum."""
    path = folder / file_name(stem, checksum)
    return path.is_file() and sha256(path) == checksum


def read_arrays(folder: Path, stem: str, checksum: str, remedy: str) -> dict[str, np.ndarray]:
    """The leaves by their paths."""
    path = folder / file_name(stem, checksum)
    if not is_whole(folder, stem, checksum):
        raise InputError(f"{path} is missing or damaged. {remedy}")
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)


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
