"""The data of each run of a sweep, from a built-in benchmark or from a user's tasks."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import chain
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from ptda.benchmark.definitions import BENCHMARKS, SIMULATED
from ptda.benchmark.draws import Draw, drawn, shuffled
from ptda.benchmark.preparation import Preparation, Windows, prepare
from ptda.benchmark.shifts.suite import Shifts
from ptda.benchmark.task import Task
from ptda.data import machine, public
from ptda.data.sources import through_tfds
from ptda.errors import InputError, require_choice
from ptda.methods.base import UNKNOWN
from ptda.progress import progress_bar
from ptda.recipes import get_recipe
from ptda.storage.trees import digest

SIMULATOR_REVISION = 2
"""Raised when `simulate_fault` draws other faults, so that no sweep mixes old runs with new."""
_PREPARED: dict[str, tuple[Windows, Windows]] = {}
"""The latest benchmark's inputs, since a study runs sweep after sweep on the same ones."""


class Suite(Protocol):
    """Named tasks. `config` is what their inputs change in the recipe's."""

    name: str
    family: str
    config: Mapping[str, Any]

    def choose(self, tasks: Sequence[str], rates: Sequence[float]) -> list[str]:
        """The names of the given tasks, or of all, if they can be run at these rates."""

    def describe(self, tasks: Sequence[str]) -> dict[str, Any]:
        """All that the data of these tasks depend on."""

    def pool_name(self, task: str) -> str:
        """The same for tasks whose draws have the same pool and sizes."""

    def draw(self, task: str, rate: float, seed: int) -> Draw:
        """One run's data."""


class BuiltIn:
    """A benchmark. Its tasks share one pool and one padded size, and so one compilation."""

    def __init__(self, name: str, recipe: str, preparation: Preparation) -> None:
        self.name, self.recipe_name, self.preparation = name, recipe, preparation
        self.benchmark, self.recipe = BENCHMARKS[name], get_recipe(recipe)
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

    def describe(self, tasks: Sequence[str]) -> dict[str, Any]:
        benchmark = self.benchmark
        each = [] if benchmark.twin else map(self._reader.checksums, benchmark.files)
        checksums = {file: found[file] for found in each for file in found}
        described: dict[str, Any] = {
            "classes": benchmark.classes,
            "preparation": asdict(self.preparation),
            "data": "simulated" if benchmark.twin else checksums,
        }
        if benchmark.by_geometry and self.recipe.knows_geometry:
            described["inputs"] = "fault windows"
        if SIMULATED in benchmark.domains and self.recipe_name != "paper":
            described["simulator revision"] = SIMULATOR_REVISION
        return described

    @cached_property
    def windows(self) -> tuple[Windows, Windows]:
        """The pool that training draws on, and the held-out windows."""
        made_from = json.dumps([self.name, self.recipe_name, self.describe(())])
        if made_from not in _PREPARED:
            benchmark = self.benchmark
            real = chain.from_iterable(map(self._reader.recordings, benchmark.files))
            recordings = machine.ottawa_twin() if benchmark.twin else real
            _PREPARED.clear()
            with progress_bar("Preparing data", 1) as advance:
                _PREPARED[made_from] = prepare(benchmark, recordings, self.recipe, self.preparation)
                advance(1)
        return _PREPARED[made_from]

    def pool_name(self, task: str) -> str:
        return self.name

    def draw(self, task: str, rate: float, seed: int) -> Draw:
        transfers = self.benchmark.tasks
        siblings = list(transfers.values())
        return drawn(self.windows, self.benchmark.classes, transfers[task], siblings, rate, seed)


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

    def describe(self, tasks: Sequence[str]) -> dict[str, Any]:
        def checksum(task: Task) -> str:
            arrays = task.source_x, task.source_y, task.target_x, task.test_x, task.test_y
            shapes = [array.shape for array in arrays if array is not None]
            return digest(arrays, shapes, task.classes, task.source_domains, task.target_y)

        classes = {name: None for task in self.tasks.values() for name in task.classes}
        return {
            "classes": list(classes),
            "preparation": {"split": "test"},
            "data": {name: checksum(task) for name, task in self.tasks.items()},
        }

    def pool_name(self, task: str) -> str:
        return task

    def draw(self, task: str, rate: float, seed: int) -> Draw:
        own = self.tasks[task]
        if task not in self._pools:
            sides = [x for x in (own.source_x, own.target_x) if x is not None]
            self._pools = {task: np.atleast_3d(np.concatenate(sides))}
        rows = np.arange(len(self._pools[task]), dtype=np.int32)
        source, target = np.split(rows, [len(own.source_x)])
        target = shuffled(source if own.target_x is None else target, seed)
        return Draw(
            self._pools[task],
            source,
            own.source_y,
            target,
            np.atleast_3d(own.test_x),
            own.test_y,
            own.classes,
            source_domains=own.source_domains,
            target_labels=None if own.target_y is None else own.target_y[target - len(source)],
            has_target=own.target_x is not None,
        )


def named_suite(name: str, recipe: str, preparation: Preparation) -> Suite:
    """Look up a benchmark."""
    require_choice("data set", name, [Shifts.name, *BENCHMARKS])
    return Shifts(preparation) if name == Shifts.name else BuiltIn(name, recipe, preparation)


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
    suite = named_suite(dataset, recipe, preparation or Preparation())
    name, *others = suite.choose([task], [rate])
    if others:
        raise InputError(f"{task} is several tasks. Name one, such as {name}.")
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
