"""The data of each run of a sweep, from a built-in benchmark or from a user's tasks."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import chain
from types import ModuleType
from typing import Any, NamedTuple, Protocol

import numpy as np

from ptda.arrays import digest
from ptda.benchmark.definitions import get_benchmark
from ptda.benchmark.preparation import Preparation, Windows, prepare
from ptda.benchmark.task import Task
from ptda.data import machine, public
from ptda.data.sources import through_tfds
from ptda.errors import InputError, require_choice
from ptda.methods.base import UNKNOWN
from ptda.progress import progress_bar
from ptda.recipes import get_recipe

HEALTHY = 0
PADDING = -1
_PREPARED: dict[str, tuple[Windows, Windows]] = {}
"""The latest benchmark's inputs, since a study runs sweep after sweep on the same ones."""


class Draw(NamedTuple):
    """One run's data. Runs that share a `pool` share its place on the devices.

    Attributes:
        pool: (N, length, channels) inputs of both domains.
        source_rows, source_labels, target_rows: as in `Problem`.
        test_x, test_y: what the run is scored on.
        classes: their names.
        unseen_source: inputs and labels of the source that are not trained on, if there are any.
    """

    pool: np.ndarray
    source_rows: np.ndarray
    source_labels: np.ndarray
    target_rows: np.ndarray
    test_x: np.ndarray
    test_y: np.ndarray
    classes: tuple[str, ...]
    unseen_source: tuple[np.ndarray, np.ndarray] | None = None

    def source(self) -> tuple[np.ndarray, np.ndarray]:
        """The source's inputs and labels, without padding."""
        labelled = self.source_labels != PADDING
        return self.pool[self.source_rows[labelled]], self.source_labels[labelled]

    def target(self) -> np.ndarray:
        """The inputs that are adapted to, without padding."""
        return self.pool[self.target_rows[self.target_rows != PADDING]]


class Suite(Protocol):
    """Named tasks. `config` is what their inputs change in the recipe's."""

    name: str
    family: str
    config: Mapping[str, Any]

    def choose(self, tasks: Sequence[str], rates: Sequence[float]) -> list[str]:
        """The names of the given tasks, or of all, if they can be run at these rates."""

    def describe(self) -> dict[str, Any]:
        """All that the data depend on."""

    def draw(self, task: str, rate: float, seed: int) -> Draw:
        """One run's data."""


def _shuffled(rows: np.ndarray, seed: int) -> np.ndarray:
    """Samples usually lie class by class, so a method could read the labels off their order."""
    return np.random.default_rng([seed, 1]).permutation(np.sort(rows))


def _padded(values: np.ndarray, size: int, fill: int) -> np.ndarray:
    return np.pad(values, (0, size - len(values)), constant_values=fill).astype(np.int32)


class BuiltIn:
    """A benchmark. Its tasks share one pool and one padded size, and so one compilation."""

    def __init__(self, name: str, recipe: str, preparation: Preparation) -> None:
        self.name, self.recipe_name, self.preparation = name, recipe, preparation
        self.benchmark, self.recipe = get_benchmark(name), get_recipe(recipe)
        self.family = self.benchmark.family
        self.config = self.recipe.gear_config if self.family == "asy-wlb" else {}

    def choose(self, tasks: Sequence[str], rates: Sequence[float]) -> list[str]:
        spelled = {name.casefold(): name for name in self.benchmark.tasks}
        names = [spelled.get(task.casefold(), task) for task in tasks or self.benchmark.tasks]
        for name in names:
            require_choice(f"{self.name} task", name, self.benchmark.tasks)
        if not rates or not all(0 < rate <= 1 for rate in rates):
            raise InputError(f"A rate is a share above 0 and up to 1, so 1% is 0.01; got {rates}.")
        return names

    @property
    def _reader(self) -> ModuleType:
        return through_tfds() if self.preparation.tfds else public

    def describe(self) -> dict[str, Any]:
        benchmark = self.benchmark
        each = [] if benchmark.twin else map(self._reader.checksums, benchmark.files)
        checksums = {file: found[file] for found in each for file in found}
        return {
            "classes": benchmark.classes,
            "preparation": asdict(self.preparation),
            "data": "simulated" if benchmark.twin else checksums,
        }

    @cached_property
    def windows(self) -> tuple[Windows, Windows]:
        """The pool that training draws on, and the held-out windows."""
        made_from = json.dumps([self.name, self.recipe_name, self.describe()])
        if made_from not in _PREPARED:
            benchmark = self.benchmark
            real = chain.from_iterable(map(self._reader.recordings, benchmark.files))
            recordings = machine.ottawa_twin() if benchmark.twin else real
            _PREPARED.clear()
            with progress_bar("Preparing data", 1) as advance:
                _PREPARED[made_from] = prepare(benchmark, recordings, self.recipe, self.preparation)
                advance(1)
        return _PREPARED[made_from]

    def _thinned_target(self, task: str, rate: float, seed: int) -> np.ndarray:
        """Keep a share of each fault. This is the only use of the target's labels in training."""
        transfer, rng, kept = self.benchmark.tasks[task], np.random.default_rng(seed), []
        for label in transfer.target_classes:
            rows = rng.permutation(self.windows[0].rows(transfer.target, [label]))
            kept.append(rows if label == HEALTHY else rows[: max(1, round(rate * len(rows)))])
        return _shuffled(np.concatenate(kept), seed)

    def draw(self, task: str, rate: float, seed: int) -> Draw:
        (pool, held_out), transfers = self.windows, self.benchmark.tasks
        sources = max(len(pool.rows(t.source, t.source_classes)) for t in transfers.values())
        targets = max(len(pool.rows(t.target, t.target_classes)) for t in transfers.values())
        transfer = transfers[task]
        source = pool.rows(transfer.source, transfer.source_classes)
        test = _shuffled(held_out.rows(transfer.target, transfer.target_classes), 0)
        truth, unseen = (
            held_out.labels[test],
            held_out.rows(transfer.source, transfer.source_classes),
        )
        return Draw(
            pool=pool.x,
            source_rows=_padded(source, sources, source[0]),
            source_labels=_padded(pool.labels[source], sources, PADDING),
            target_rows=_padded(self._thinned_target(task, rate, seed), targets, PADDING),
            test_x=held_out.x[test],
            test_y=np.where(np.isin(truth, transfer.source_classes), truth, UNKNOWN),
            classes=self.benchmark.classes,
            unseen_source=(held_out.x[unseen], held_out.labels[unseen]) if len(unseen) else None,
        )


class OwnTasks:
    """A user's tasks. Each has a pool of its own, and those of one size share a compilation."""

    name = "own"

    def __init__(self, tasks: Sequence[Task], family: str) -> None:
        if not tasks or not all(isinstance(task, Task) for task in tasks):
            raise InputError("A sweep needs a data set's name, or a list of ptda.Task.")
        self.tasks = {task.name: task for task in tasks}
        if len(self.tasks) < len(tasks):
            raise InputError("Two of the tasks have the same name. Rename one.")
        self.family = family
        self.config: Mapping[str, Any] = {}
        self._pools: dict[str, np.ndarray] = {}

    def choose(self, tasks: Sequence[str], rates: Sequence[float]) -> list[str]:
        for name in tasks:
            require_choice("task", name, self.tasks)
        if list(rates) != [1]:
            raise InputError("Your tasks' targets have no labels to thin by. Leave out `rates`.")
        return list(tasks or self.tasks)

    def describe(self) -> dict[str, Any]:
        def checksum(task: Task) -> str:
            arrays = task.source_x, task.source_y, task.target_x, task.test_x, task.test_y
            return digest(arrays, [array.shape for array in arrays], task.classes)

        classes = {name: None for task in self.tasks.values() for name in task.classes}
        return {
            "classes": list(classes),
            "preparation": {"split": "test"},
            "data": {name: checksum(task) for name, task in self.tasks.items()},
        }

    def draw(self, task: str, rate: float, seed: int) -> Draw:
        own = self.tasks[task]
        if task not in self._pools:
            self._pools = {task: np.atleast_3d(np.concatenate([own.source_x, own.target_x]))}
        rows = np.arange(len(self._pools[task]), dtype=np.int32)
        source, target = np.split(rows, [len(own.source_x)])
        test_x = np.atleast_3d(own.test_x)
        return Draw(
            self._pools[task],
            source,
            own.source_y,
            _shuffled(target, seed),
            test_x,
            own.test_y,
            own.classes,
        )


def load_task(
    dataset: str,
    task: str,
    rate: float = 1.0,
    seed: int = 0,
    recipe: str = "default",
    preparation: Preparation | None = None,
) -> Task:
    """One task of a benchmark as arrays, downloaded if need be.

    Args:
        dataset: such as "cwru".
        task: such as "C1".
        rate: the share of each fault class that `target_x` keeps.
        seed: draws that share, as a sweep's seed does.
        recipe: whose inputs to make.
        preparation: how to make them.

    Returns:
        The task, with the source's classes numbered from 0 and named in `classes`.
    """
    suite = BuiltIn(dataset, recipe, preparation or Preparation())
    (name,) = suite.choose([task], [rate])
    draw = suite.draw(name, rate, seed)
    source_x, labels = draw.source()
    present, source_y = np.unique(labels, return_inverse=True)
    return Task(
        name,
        source_x=source_x,
        source_y=source_y,
        target_x=draw.target(),
        test_x=draw.test_x,
        test_y=np.where(draw.test_y == UNKNOWN, UNKNOWN, np.searchsorted(present, draw.test_y)),
        classes=[draw.classes[number] for number in present],
    )
