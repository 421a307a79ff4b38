"""A grid of runs that fills a results folder, and picks up where it was killed."""

import itertools
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import pandas as pd

from ptda.benchmark import store
from ptda.benchmark.preparation import Preparation
from ptda.benchmark.runs import Run, score_run
from ptda.benchmark.suites import OwnTasks, Suite, named_suite
from ptda.benchmark.task import Task
from ptda.errors import InputError, require_choice
from ptda.methods.base import Method
from ptda.networks.backbone import REVISIONS
from ptda.progress import Advance, progress_bar
from ptda.recipes import get_method, given, make_config
from ptda.storage.files import PathLike, claim, remove_stale
from ptda.training import own_parts
from ptda.training.config import Config
from ptda.training.domains import domain_count
from ptda.training.inputs import check_coefficients, check_seeds
from ptda.training.runner import Callback, run_all
from ptda.training.state import Network, Problem

Values = Sequence[float]
_COLUMNS = ("dataset", "task", "rate", "method", "recipe", "seed", "steps", "split", "device")


@dataclass(frozen=True)
class Sweep:
    """Every combination of method, task, rate, coefficients and seed.

    Attributes:
        dataset: a benchmark's name, or a list of your own `Task` objects.
        methods: names, or your own `Method` objects. By default the benchmark's own method.
        tasks: by default all.
        rates: the share of each fault class that a benchmark's adaptation set keeps.
        seeds: how many, or which.
        recipe: "default" or "paper".
        config: changes to the `Config`, such as a `backbone`, which all methods share.
        grid: values to try for coefficients. `{"dann": {"reversal": [0.1, 1]}}` is for one
            method, and `{"reversal": [0.1, 1]}` for each other method that has that coefficient.
        preparation: how a benchmark's inputs are made.
    """

    dataset: str | Sequence[Task]
    methods: Sequence[str | Method] = ()
    tasks: Sequence[str] = ()
    rates: Sequence[float] = (1.0,)
    seeds: int | Iterable[int] = 1
    recipe: str = "default"
    config: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, Values | Mapping[str, Values]] = field(default_factory=dict)
    preparation: Preparation = Preparation()

    def _suite(self) -> Suite:
        if isinstance(self.dataset, str):
            return named_suite(self.dataset, self.recipe, self.preparation)
        tasks = [self.dataset] if isinstance(self.dataset, Task) else list(self.dataset)
        return OwnTasks(tasks, get_method([*self.methods, "ptpai"][0], self.recipe).family)

    def _grids(self) -> tuple[dict[str, Values], dict[str, Mapping[str, Values]]]:
        """The values that methods share, and each method's own."""
        shared = {key: item for key, item in self.grid.items() if not isinstance(item, Mapping)}
        return shared, {key: item for key, item in self.grid.items() if isinstance(item, Mapping)}

    def _points(self, method: Method) -> list[dict[str, float]]:
        """Each combination of one method's coefficients."""
        shared, own = self._grids()
        grid = {name: shared[name] for name in shared if name in method.coefficients}
        grid |= own.get(method.name, {})
        for name, values in grid.items():
            require_choice(f"{method.name} coefficient", name, method.coefficients)
            if name in _COLUMNS:
                raise InputError(f"{name!r} is a column of results.csv. Rename that coefficient.")
            if not isinstance(values, Iterable) or not len(values):
                raise InputError(f"The grid needs a list of values for {name}, not {values!r}.")
        return [dict(zip(grid, map(float, point))) for point in itertools.product(*grid.values())]

    def runs(self) -> list[Run]:
        """The runs, in the order of `results.csv`."""
        suite = self._suite()
        chosen = self.methods or [suite.family]
        methods = list(dict.fromkeys(get_method(method, self.recipe) for method in chosen))
        names = [method.name for method in methods]
        if len(set(names)) < len(names):
            raise InputError("Two of the methods have the same name. Rename yours.")
        rates = list(dict.fromkeys(map(float, self.rates)))
        tasks = list(dict.fromkeys(suite.choose(self.tasks, rates)))
        shared, own = self._grids()
        for name in shared:
            require_choice("coefficient", name, {c: None for m in methods for c in m.coefficients})
        for name in own:
            require_choice("method in this sweep named", name, names)
        seeds = check_seeds(self.seeds)
        return [
            Run(method, *point)
            for method in methods
            for point in itertools.product(tasks, rates, self._points(method), seeds)
        ]

    def settings(self, source_size: int) -> Config:
        """The config that every method gets."""
        suite = self._suite()
        changes = {**suite.config, **given(self.config)}
        return make_config(suite.family, self.recipe, source_size, changes)


def _own_parts(sweep: Sweep, suite: Suite, runs: list[Run]) -> dict[str, Any]:
    """What tells a user's backbone and optimiser from others. Any fault in them is raised now."""
    found = {}
    for task in dict.fromkeys(run.task for run in runs):
        draw = suite.draw(task, runs[0].rate, runs[0].seed)
        settings, shape = sweep.settings(len(draw.source_rows)), draw.pool.shape[1:]
        for method in dict.fromkeys(run.method for run in runs):
            if (key := f"{method.name} on {shape}") not in found:
                network = Network(method, settings, len(draw.classes))
                described = own_parts.describe(network, shape)
                found[key] = {part: described[part] for part in ("backbone", "optimizer")}
    return found


def _describe(sweep: Sweep, suite: Suite, runs: list[Run]) -> dict[str, Any]:
    """All that the results depend on."""
    config = sweep.settings(1)
    settings = config.described()
    if sweep.recipe == "paper":
        # Unless they are given, these follow from the size of the source.
        settings |= {name: sweep.config.get(name) for name in ("steps", "round_steps")}
    tasks = list(dict.fromkeys(run.task for run in runs))
    shared, own = sweep._grids()
    grid = [[name, list(map(float, values))] for name, values in shared.items()]
    grid += [[name, list(map(float, own[m][name])), m] for m in own for name in own[m]]
    return {
        "dataset": suite.name,
        "recipe": sweep.recipe,
        "methods": list(dict.fromkeys(run.method.name for run in runs)),
        "tasks": tasks,
        "rates": list(dict.fromkeys(run.rate for run in runs)),
        "seeds": list(dict.fromkeys(run.seed for run in runs)),
        "runs": len(runs),
        "config": settings,
        "backbone revision": REVISIONS.get(str(config.backbone)),
        "own": _own_parts(sweep, suite, runs) if config.has_own_parts else None,
        "coefficients": {run.method.name: dict(run.method.coefficients) for run in runs},
        "grid": grid,
        **suite.describe(tasks),
    }


@dataclass(frozen=True)
class _Job:
    """A sweep under way."""

    sweep: Sweep
    suite: Suite
    runs: list[Run]
    folder: Path
    callback: Callback | None

    def names(self, run: Run) -> dict[str, Any]:
        """The columns that say which run a row is."""
        values = self.suite.name, run.task, run.rate, run.method.name, self.sweep.recipe, run.seed
        return dict(zip(_COLUMNS, values))

    def train(self, numbers: list[int], advance: Advance) -> None:
        """Train, score and store runs of one method that share a pool."""
        runs, problems = [self.runs[number] for number in numbers], []
        for run in runs:
            draw = self.suite.draw(run.task, run.rate, run.seed)
            coefficients = check_coefficients(run.method, run.changes)
            problems.append(
                Problem(
                    draw.source_rows,
                    draw.source_labels,
                    draw.target_rows,
                    coefficients,
                    draw.source_domains,
                    draw.target_labels,
                )
            )
        settings = self.sweep.settings(len(draw.source_rows))
        network = Network(
            runs[0].method,
            settings,
            len(draw.classes),
            domain_count(draw.source_domains),
            draw.has_target,
        )

        def report(place: int, metrics: dict[str, Any]) -> None:
            if self.callback:
                self.callback(metrics | self.names(runs[place]) | {"changes": runs[place].changes})

        seeds, checkpoints = [run.seed for run in runs], self.folder / "checkpoints"
        outcomes = run_all(network, draw.pool, problems, seeds, advance, checkpoints, report=report)
        facts = {"steps": settings.steps, "split": self.sweep.preparation.split}
        for outcome, number, run in zip(outcomes, numbers, runs):
            draw = self.suite.draw(run.task, run.rate, run.seed)
            record, arrays = score_run(network, outcome, draw, embed=run.seed == self.runs[0].seed)
            record["row"] = self.names(run) | record["row"] | facts | dict(run.changes)
            store.write_run(self.folder, number, record, arrays)

    def train_all(self, numbers: list[int]) -> None:
        def sharing(number: int) -> tuple[Method, str]:
            run = self.runs[number]
            return run.method, self.suite.pool_name(run.task)

        first = self.runs[numbers[0]]
        self.suite.draw(first.task, first.rate, first.seed)  # Preparing has its own progress bar.
        with progress_bar("Training", len(numbers)) as advance:
            for _, group in itertools.groupby(numbers, sharing):
                self.train(list(group), advance)


def run_sweep(sweep: Sweep, out: PathLike, callback: Callback | None = None) -> pd.DataFrame:
    """Run whatever `out` does not hold yet, and give the table of `results.csv`.

    Under `jax.distributed` every process calls this with the same shared folder, and takes its
    share of the runs. `callback` is as for `fit`, and is also given each run's `method`, `task`,
    `rate` and `changes`.

    Raises:
        InputError: the sweep is not valid, or `out` holds a different one.
    """
    job = _Job(sweep, sweep._suite(), sweep.runs(), Path(out), callback)
    description = _describe(sweep, job.suite, job.runs)
    me, processes, count = jax.process_index(), jax.process_count(), len(job.runs)

    def missing(numbers: Iterable[int]) -> list[int]:
        return [number for number in numbers if not store.run_path(job.folder, number).exists()]

    with claim(job.folder, me):
        store.open_folder(job.folder, description)
        try:
            if pending := missing(range(me, count, processes)):
                job.train_all(pending)
            # Runs can take hours, longer than a collective operation would wait.
            while missing(range(count)):
                time.sleep(1)
            remove_stale(job.folder / "runs")
        finally:
            table = store.write_results(job.folder)
    return table
