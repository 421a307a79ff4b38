"""The tasks of `shifts`, which are named `<pair>-<kind>`."""

import warnings
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ptda.benchmark.definitions import Transfer
from ptda.benchmark.draws import Draw, drawn
from ptda.benchmark.preparation import Preparation, Windows
from ptda.benchmark.shifts.inputs import SOURCE, TARGET, paths, prepare_pair
from ptda.benchmark.shifts.pairs import PAIRS
from ptda.data.download import NOT_DOWNLOADED, data_folder
from ptda.errors import InputError, require_choice
from ptda.storage.files import sha256

KINDS = "closed", "rare", "partial", "open", "universal"
RARE = 0.08
"""The share of each class but the first that a rare task's target keeps."""
TASKS = {f"{pair}-{kind}": (pair, kind) for pair in PAIRS for kind in KINDS}


def transfer(task: str) -> Transfer:
    """A task's classes. Those that a side lacks are drawn by the task's name, and not by us.

    A partial target has half of the classes. An open source lacks a quarter of them, and a
    universal target lacks another quarter as well.
    """
    pair, kind = TASKS[task]
    count = len(PAIRS[pair].classes)
    order = np.random.default_rng(zlib.crc32(task.encode())).permutation(count).tolist()
    quarter = max(1, round(count / 4))
    source = order[quarter:] if kind in ("open", "universal") else order
    target = {"partial": order[: -(count // 2)], "universal": order[:-quarter]}.get(kind, order)
    return Transfer(SOURCE, TARGET, tuple(sorted(source)), tuple(sorted(target)))


def _absent_rigs(task: str) -> set[str]:
    pair = PAIRS[TASKS[task][0]]
    by_hand = {pair.source.rig, pair.target.rig} & set(NOT_DOWNLOADED)
    return {rig for rig in by_hand if not (data_folder() / rig).is_dir()}


class Shifts:
    """The five tasks of a pair share one pool and one padded size, and so one compilation."""

    name, family = "shifts", "ptpai"

    def __init__(self, preparation: Preparation) -> None:
        if preparation != Preparation(preparation.split, preparation.windows):
            raise InputError("shifts makes its own inputs. Set only the split and the windows.")
        self.preparation = preparation
        self.config: Mapping[str, Any] = {}
        self._windows: dict[str, tuple[Windows, Windows]] = {}

    def choose(self, tasks: Sequence[str], rates: Sequence[float]) -> list[str]:
        """Besides a task, a name may be that of a pair or of a half."""
        if list(rates) != [1]:
            raise InputError("shifts has its own rare tasks. Leave out the rates.")
        groups: dict[str, list[str]] = {}
        for task, (pair, _) in TASKS.items():
            for name in PAIRS[pair].half, pair:
                groups.setdefault(name, []).append(task)
        names = [name.casefold() for name in tasks]
        for name in set(names) - set(TASKS):
            require_choice("shifts half or pair", name, groups)
        if names:
            return [task for name in names for task in groups.get(name, [name])]
        if absent := sorted(set().union(*map(_absent_rigs, TASKS))):
            warnings.warn(
                f"Leaving out the pairs of {', '.join(absent)}, which ptda cannot download and "
                f"{data_folder()} lacks. See docs/data.md.",
                stacklevel=2,
            )
        return [task for task in TASKS if not _absent_rigs(task)]

    def describe(self, tasks: Sequence[str]) -> dict[str, Any]:
        pairs = [PAIRS[name] for name in dict.fromkeys(TASKS[task][0] for task in tasks)]
        domains = [domain for pair in pairs for domain in (pair.source, pair.target)]
        files = {f"{domain.rig}/{path.name}": path for domain in domains for path in paths(domain)}
        return {
            "classes": list(dict.fromkeys(name for pair in pairs for name in pair.classes)),
            "preparation": {"split": self.preparation.split, "windows": self.preparation.windows},
            "data": {name: sha256(path) for name, path in files.items()},
        }

    def pool_name(self, task: str) -> str:
        return TASKS[task][0]

    def draw(self, task: str, rate: float, seed: int) -> Draw:
        pair, kind = TASKS[task]
        if pair not in self._windows:
            self._windows[pair] = prepare_pair(PAIRS[pair], self.preparation)
        windows, siblings = self._windows[pair], [transfer(f"{pair}-closed")]
        rate = RARE if kind == "rare" else 1
        return drawn(windows, PAIRS[pair].classes, transfer(task), siblings, rate, seed)
