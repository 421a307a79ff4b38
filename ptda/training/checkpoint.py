"""Checkpoints of runs in progress: one file of arrays each, named by its round and checksum.

They are not Orbax's, because that writes host arrays on a cluster's first process only.
"""

import math
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ptda.arrays import NAME_DIGITS, Arrays, file_name
from ptda.errors import InputError
from ptda.files import sha256, staged
from ptda.training import checkpoint_1

FORMAT = 3
_NAME = re.compile(rf"round-(?P<rounds>\d+)-[0-9a-f]{{{NAME_DIGITS}}}\.npz")


def save(folder: Path, rounds: int, tree: Any) -> None:
    """Store a pytree of arrays as it is after some rounds, then drop earlier checkpoints."""
    packed = Arrays.pack({"format": FORMAT, "leaves": jax.tree.leaves(tree)})
    path = folder / file_name(f"round-{rounds}", packed.checksum)
    with staged(path, packed.content) as partial:
        partial.replace(path)
    discard(folder, before=rounds)


def _saved(folder: Path) -> dict[Path, int]:
    """Each checkpoint in a folder, and how many rounds it has."""
    names = {path: _NAME.fullmatch(path.name) for path in folder.glob("round-*.npz")}
    files = {path: int(name["rounds"]) for path, name in names.items() if name and path.is_file()}
    return checkpoint_1.saved(folder) | files


def rounds_done(folder: Path) -> int:
    """How far the latest checkpoint got; 0 if there is none."""
    return max(_saved(folder).values(), default=0)


def _read(path: Path) -> list[np.ndarray] | None:
    """The leaves; None if they are damaged."""
    if path.is_dir():
        return checkpoint_1.read(path)
    if not path.stem.endswith(sha256(path)[:NAME_DIGITS]):
        return None
    with np.load(path, allow_pickle=False) as arrays:
        if arrays["format"] > FORMAT:
            raise InputError(f"The checkpoint {path} is of a later format. Upgrade ptda.")
        return [arrays[f"leaves/{number}"] for number in range(len(arrays) - 1)]


def restore(folder: Path) -> tuple[int, list[np.ndarray]]:
    """The rounds done and the leaves of the latest checkpoint; 0 and none if there is none."""
    saved = _saved(folder)
    if not saved:
        return 0, []
    path = max(saved, key=saved.__getitem__)
    if (leaves := _read(path)) is None:
        raise InputError(f"The checkpoint {path} is damaged. Move it away to start that run again.")
    return saved[path], leaves


def discard(folder: Path, before: float = math.inf) -> None:
    """Remove the checkpoints that still match their checksum, which shows them to be ptda's."""
    for path, rounds in _saved(folder).items():
        if rounds < before and _read(path):
            remove = checkpoint_1.remove if path.is_dir() else Path.unlink
            remove(path)
    for directory, _, _ in os.walk(folder, topdown=False):
        with suppress(OSError):  # It stays if anything is in it.
            Path(directory).rmdir()
