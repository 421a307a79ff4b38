"""Orbax checkpoints of runs in progress. This is the only module that knows Orbax."""

import hashlib
import shutil
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ptda.errors import InputError

FORMAT = 1


def digest(*trees: Any) -> str:
    """A checksum of the arrays and strings in some pytrees."""
    total = hashlib.sha256()
    for leaf in jax.tree.leaves(trees):
        total.update(np.ascontiguousarray(leaf).data)
    return total.hexdigest()


def _checkpointer() -> Any:
    """One that waits for no other process. Orbax's v1 interface always does, so this is v0."""
    import orbax.checkpoint as ocp  # It takes a second, and short runs never need it.

    me = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(
        primary_host=me, active_processes={me}, barrier_sync_key_prefix=f"process-{me}"
    )
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)


def save(folder: Path, rounds: int, tree: Any) -> None:
    """Store a pytree of arrays as it is after some rounds, then drop earlier checkpoints."""
    leaves = jax.device_get(jax.tree.leaves(tree))
    stamp = {"format": FORMAT, "sha256": digest(leaves)}
    path = folder.absolute() / f"round-{rounds}"
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with _checkpointer() as checkpointer:
            checkpointer.save(path, {"leaves": leaves, **stamp})
    except ValueError as error:  # TensorStore's name for a failed write
        raise OSError(f"Cannot write the checkpoint {path}. Is the disk full?") from error
    for other in set(path.parent.iterdir()) - {path}:
        shutil.rmtree(other)


def restore(folder: Path) -> tuple[int, list[np.ndarray]]:
    """The rounds done and the leaves of the latest checkpoint; 0 and none if there is none."""
    # Orbax gives a checkpoint its final name only once it is whole.
    names = [path.name.removeprefix("round-") for path in folder.glob("round-*")]
    rounds = max((int(name) for name in names if name.isdigit()), default=0)
    if not rounds:
        return 0, []
    path = folder.absolute() / f"round-{rounds}"
    damaged = InputError(f"The checkpoint {path} is damaged. Delete it to start that run again.")
    try:
        with _checkpointer() as checkpointer:
            stored = checkpointer.restore(path)
        version, checksum, leaves = stored["format"], stored["sha256"], stored["leaves"]
    except Exception as error:
        raise damaged from error
    if version != FORMAT:
        raise InputError(f"The checkpoint {path} is of a later format. Upgrade ptda.")
    if checksum != digest(leaves):
        raise damaged
    return rounds, leaves
