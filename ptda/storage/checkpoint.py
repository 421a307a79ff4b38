"""Checkpoints of runs in progress. Each is an Orbax folder, named by its round and checksum.

Format 1 is such a folder without the checksum in its name. Formats 2 and 3 are an `.npz` file.
"""

import json
import math
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ptda.errors import InputError
from ptda.storage.arrays import NAME_DIGITS
from ptda.storage.files import remove_stale, sha256
from ptda.storage.trees import digest

FORMAT = 4
_CHECKSUM = rf"-[0-9a-f]{{{NAME_DIGITS}}}"
_NAME = re.compile(rf"round-(?P<rounds>\d+)({_CHECKSUM}(\.npz)?)?")
_UNFINISHED = re.compile(rf"round-\d+{_CHECKSUM}(\.orbax-checkpoint-tmp.*)?")
_MARKER = "_METADATA"
_ORBAX_FILE = re.compile(
    r"(_CHECKPOINT_METADATA|_METADATA|_strings\.json|_sharding|commit_success\.txt"
    r"|array_metadatas/process_\d+|(ocdbt\.process_\d+/)?(manifest\.ocdbt|d/[0-9a-f]{32}))(\.__lock)?"
)


def _checkpointer() -> Any:
    from ptda.storage.orbax_alone import checkpointer  # A short run never needs it.

    return checkpointer()


def save(folder: Path, rounds: int, tree: Any) -> None:
    """Store a pytree of arrays as it is after some rounds, then drop earlier checkpoints."""
    leaves = [np.asarray(leaf) for leaf in jax.tree.leaves(tree)]
    leaves = [leaf.astype(np.float32) if leaf.dtype == jnp.bfloat16 else leaf for leaf in leaves]
    checksum = digest(leaves)
    # Orbax takes no empty array, so those are described instead.
    empty = [[n, leaf.shape, leaf.dtype.name] for n, leaf in enumerate(leaves) if not leaf.size]
    about = json.dumps({"format": FORMAT, "sha256": checksum, "empty": empty})
    stored = {
        "about": np.frombuffer(about.encode(), np.uint8),
        "leaves": [a for a in leaves if a.size],
    }
    discard(folder, before=0)
    folder.mkdir(parents=True, exist_ok=True)
    with _checkpointer() as checkpointer:
        checkpointer.save((folder / f"round-{rounds}-{checksum[:NAME_DIGITS]}").absolute(), stored)
    discard(folder, before=rounds)


def _saved(folder: Path) -> dict[Path, int]:
    """Each checkpoint in a folder, and how many rounds it has."""
    names = {path: _NAME.fullmatch(path.name) for path in folder.glob("round-*")}
    return {
        path: int(name["rounds"])
        for path, name in names.items()
        if name and (path if path.suffix else path / _MARKER).is_file()
    }


def rounds_done(folder: Path) -> int:
    """How far the latest checkpoint got; 0 if there is none."""
    return max(_saved(folder).values(), default=0)


def _read_file(path: Path) -> list[np.ndarray] | None:
    if not path.stem.endswith(sha256(path)[:NAME_DIGITS]):
        return None
    with np.load(path, allow_pickle=False) as arrays:
        return [arrays[f"leaves/{number}"] for number in range(len(arrays) - 1)]


def _read(path: Path) -> list[np.ndarray] | None:
    """The leaves; None if they are damaged."""
    if path.is_file():
        return _read_file(path)
    try:
        with _checkpointer() as checkpointer:
            stored = checkpointer.restore(path.absolute())
        stored |= json.loads(stored["about"].tobytes()) if "about" in stored else {}
    except Exception:  # Orbax and TensorStore have many ways of saying "damaged".
        return None
    if stored.get("format", 1) > FORMAT:
        raise InputError(f"The checkpoint {path} is of a later format. Upgrade ptda.")
    leaves = list(stored.get("leaves", ()))
    for place, shape, dtype in stored.get("empty", ()):
        leaves.insert(place, np.empty(shape, dtype))
    return leaves if stored.get("sha256") == digest(leaves) else None


def restore(folder: Path) -> tuple[int, list[np.ndarray]]:
    """The rounds done and the leaves of the latest checkpoint; 0 and none if there is none."""
    saved = _saved(folder)
    if not saved:
        return 0, []
    path = max(saved, key=saved.__getitem__)
    if (leaves := _read(path)) is None:
        raise InputError(f"The checkpoint {path} is damaged. Move it away to start that run again.")
    return saved[path], leaves


def _remove(path: Path) -> None:
    """Remove what Orbax wrote, and nothing else."""
    if path.is_file():
        path.unlink()
        return
    (path / _MARKER).unlink(missing_ok=True)  # From here on it no longer counts as a checkpoint.
    for file in list(path.rglob("*")):
        if _ORBAX_FILE.fullmatch(file.relative_to(path).as_posix()):
            file.unlink()


def discard(folder: Path, before: float = math.inf) -> None:
    """Remove earlier checkpoints that still match their checksum, which shows them to be ptda's.

    What a kill left half written or half removed goes too.
    """
    saved = _saved(folder)
    for path in folder.glob("round-*"):
        if (
            saved[path] < before and _read(path)
            if path in saved
            else _UNFINISHED.fullmatch(path.name)
        ):
            _remove(path)
    remove_stale(folder)
    for directory, _, _ in os.walk(folder, topdown=False):
        with suppress(OSError):  # It stays if anything is in it.
            Path(directory).rmdir()
