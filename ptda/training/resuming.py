"""A checkpoint for each run, whichever runs shared a device with it when it was saved."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ptda.errors import InputError
from ptda.storage import checkpoint
from ptda.storage.trees import digest
from ptda.training import own_parts
from ptda.training.state import Network, Problem, State
from ptda.training.step import ON_SOURCE

History = list[dict[str, np.ndarray]]
"""For each round, the (lanes,) mean of each loss term."""


def stack(trees: Sequence[Any]) -> Any:
    """Pytrees of one structure, as one with a new first axis."""
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def run_folders(
    root: Path,
    network: Network,
    pool: np.ndarray,
    problems: Sequence[Problem],
    seeds: Sequence[int],
) -> list[Path]:
    """Where each run's checkpoints are: under a checksum of all that the run depends on."""
    config = network.config
    settings = (
        json.dumps(own_parts.describe(network, pool.shape[1:]))
        if config.has_own_parts
        else repr(config)
    )
    identity = digest(
        network.method.name + " without a target" * (not network.has_target), settings, pool
    )

    def folder(members: Sequence[int]) -> Path:
        group = stack([(problems[i], np.uint32(seeds[i])) for i in members])
        return root / digest(identity, group)[:16]

    folders = [folder([member]) for member in range(len(seeds))]
    # Format 1 also allows one checkpoint for several lanes. It is split into one for each run.
    of_format_1 = {
        path.parent for path in root.glob("[0-9a-f]" * 16 + "/round-*") if path.name.count("-") == 1
    }
    for other in of_format_1 - set(folders):
        with suppress(InputError):
            rounds, leaves = checkpoint.restore(other)
            width = len(leaves[0]) if rounds else 1
            for first in range(0, len(seeds), width) if width > 1 else ():
                members = range(first, min(first + width, len(seeds)))
                if folder(np.resize(members, width).tolist()) == other:
                    _split(other, [folders[member] for member in members], rounds, leaves)
    return folders


def _split(shared: Path, folders: list[Path], rounds: int, leaves: list[np.ndarray]) -> None:
    """The state ends with its key, which is the last uint32 leaf. The history follows."""
    key = max(place for place, leaf in enumerate(leaves) if leaf.dtype == np.uint32)
    for lane, folder in enumerate(folders):
        if checkpoint.rounds_done(folder) < rounds:
            checkpoint.save(folder, rounds, _lane(leaves[: key + 1], leaves[key + 1 :], lane))
    checkpoint.discard(shared)


def _lane(state: Any, history: Any, lane: int) -> tuple[Any, Any]:
    """Lanes are the first axis of the state, and the second of the history."""
    return (
        jax.tree.map(lambda leaf: leaf[[lane]], state),
        jax.tree.map(lambda leaf: leaf[:, [lane]], history),
    )


def save_lanes(folders: Sequence[Path], state: State, history: History) -> None:
    """Save the first lanes, one into each folder."""
    state, past = jax.device_get(state), stack(history)
    for lane, folder in enumerate(folders):
        checkpoint.save(folder, len(history), _lane(state, past, lane))


def resume(folders: Sequence[Path], state: State, terms: Any) -> tuple[State, History]:
    """The runs in `folders` as lanes. `state` and one round's `terms` give only the structure."""
    structure = jax.tree.structure((state, terms))

    def restored(folder: Path) -> Any:
        leaves = checkpoint.restore(folder)[1]
        # Formats 1 and 2 lack the source's accuracy.
        if len(leaves) < len(jax.tree.leaves((state, terms))):
            place = len(jax.tree.leaves(state)) + sorted(terms).index(ON_SOURCE)
            leaves.insert(place, np.full_like(leaves[-1], np.nan))
        return jax.tree.unflatten(structure, leaves)

    states, pasts = zip(*map(restored, folders))
    past = jax.tree.map(lambda *lanes: np.concatenate(lanes, axis=1), *pasts)
    history = [dict(zip(past, values)) for values in zip(*past.values())]

    def joined(like: Any, *lanes: np.ndarray) -> np.ndarray:
        return np.concatenate(lanes).astype(like.dtype)

    return jax.tree.map(joined, state, *states), history
