"""From a benchmark's recordings to network inputs. Recordings are split first, then windowed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ptda.benchmark.definitions import REAL, SIMULATED, Benchmark
from ptda.data.download import Entry, catalogue
from ptda.data.public import ORDERS
from ptda.errors import InputError, require_choice
from ptda.features.bearing import BearingFrontEnd
from ptda.features.fault_windows import FaultFrontEnd
from ptda.io.recording import Recording
from ptda.recipes import BearingFront, Recipe
from ptda.signal.bearing import CLASSES, Orders
from ptda.signal.speed import refine_rpm
from ptda.simulation.faults import Simulator
from ptda.simulation.pulse_train import PulseTrain

STRETCHES = {
    "simulation": (0.0, 0.3),
    "healthy adaptation": (0.3, 0.6),
    "training": (0.0, 0.6),
    "validation": (0.6, 0.8),
    "test": (0.8, 1.0),
}
"""Shares of each recording's length. Healthy bearings divide their training stretch in two."""
SCORED_TRIAL = {"test": 3, "validation": 2}
"""Where a data set has trials, those before this one train."""
BEARING_WINDOWS, REAL_WINDOWS, CONDITION_WINDOWS, FEWEST_HELD_OUT = 1200, 600, 100, 12


@dataclass(frozen=True)
class Preparation:
    """How a benchmark's inputs are made.

    Attributes:
        split: score on the "test" or the "validation" stretch.
        windows: for each class in each domain; by default 1200 with simulated faults, 600
            between real bearings, and otherwise 100, with twice as many healthy ones.
        orders: replaces the data set's bearing.
        simulator: makes the default recipe's faults.
        reading: makes the `paper` recipe's faults.
        loudness: the weight of band levels in the default bearing features.
        resample: False ignores the tachometer, giving windows of fixed duration and a Hz axis.
        tfds: read the recordings through TensorFlow Datasets.
    """

    split: str = "test"
    windows: int | None = None
    orders: Orders | None = None
    simulator: Simulator = Simulator()
    reading: PulseTrain = PulseTrain()
    loudness: float = BearingFrontEnd.loudness
    resample: bool = True
    tfds: bool = False

    def __post_init__(self) -> None:
        require_choice("split", self.split, ("test", "validation"))


class Windows(NamedTuple):
    """(n, length, channels) inputs, with the (n,) class and domain of each."""

    x: np.ndarray
    labels: np.ndarray
    domains: np.ndarray

    def rows(self, domain: str, classes: Iterable[int]) -> np.ndarray:
        """Where the given classes of one domain are."""
        return np.flatnonzero((self.domains == domain) & np.isin(self.labels, list(classes)))


class Part(NamedTuple):
    """Inputs of one domain, with one label or one for each."""

    held_out: bool
    x: np.ndarray
    labels: np.ndarray | int
    domain: str


def split_bearings(recordings: list[Recording], split: str) -> dict[str, list[Recording]]:
    """The stretches under simulated faults, in the adaptation set, and held out."""

    def adaptation(recording: Recording) -> str:
        return "healthy adaptation" if recording.label == "healthy" else "training"

    healthy = [recording for recording in recordings if recording.label == "healthy"]
    return {
        "simulation": [r.stretch(*STRETCHES["simulation"]) for r in healthy],
        "adaptation": [r.stretch(*STRETCHES[adaptation(r)]) for r in recordings],
        "held out": [r.stretch(*STRETCHES[split]) for r in recordings],
    }


def _with_true_speed(recording: Recording) -> Recording:
    """Refined on the training stretch alone, and without the label."""
    early, nominal = recording.stretch(*STRETCHES["training"]), 60 * recording.shaft_hz
    rpm = refine_rpm(early.signal[:, 0], recording.sample_rate, nominal) or nominal
    return recording.faster(rpm / nominal)


def _real_parts(
    front: BearingFront,
    training: list[Recording],
    held_out: list[Recording],
    count: int,
    domain: str,
) -> list[Part]:
    parts, totals = [], {False: count, True: max(FEWEST_HELD_OUT, count // 5)}
    for label, name in enumerate(CLASSES):
        for is_held_out, stretches in ((False, training), (True, held_out)):
            if chosen := [r for r in stretches if r.label == name]:
                windows = front.windows(chosen, totals[is_held_out])
                if not windows:
                    raise InputError(f"{chosen[0].name} is too short. Download it again.")
                parts.append(Part(is_held_out, front.measure(windows), label, domain))
    return parts


def _simulated_to_real(
    recordings: list[Recording], orders: Orders, recipe: Recipe, how: Preparation
) -> list[Part]:
    rate, count = min(r.sample_rate for r in recordings), how.windows or BEARING_WINDOWS
    speeds = [recording.shaft_hz for recording in recordings]
    # Cutting before the change of rate keeps its filter from reaching across the cuts.
    stretches = split_bearings(recordings, how.split)
    stretches = {use: [r.at_rate(rate) for r in stretches[use]] for use in stretches}
    front = recipe.bearing_front(orders, stretches["simulation"], speeds, how)
    with ThreadPoolExecutor(1) as beside:  # The simulator compiles while the rest is measured.
        simulated = beside.submit(front.simulate, stretches["simulation"], count)
        real = _real_parts(front, stretches["adaptation"], stretches["held out"], count, REAL)
        return [Part(False, *simulated.result(), SIMULATED), *real]


def _real_to_real(
    benchmark: Benchmark, recordings: list[Recording], recipe: Recipe, how: Preparation
) -> Iterator[Part]:
    """Every domain is on one axis of orders. Nothing is known of a target's level."""
    entries = {entry.file: entry for files in benchmark.files for entry in catalogue(files)}
    for domain in sorted(benchmark.domains):
        own = [r for r in recordings if benchmark.domain(entries[r.name]) == domain]
        rig = [r for r in recordings if entries[r.name].dataset == entries[own[0].name].dataset]
        rate = min(r.sample_rate for r in rig)
        front: Any = recipe.order_front(rate, [r.shaft_hz for r in rig])
        if benchmark.by_geometry and recipe.knows_geometry:
            front = FaultFrontEnd(ORDERS[entries[own[0].name].dataset])
        training, held_out = (
            [r.stretch(*STRETCHES[use]).at_rate(rate) for r in own]
            for use in ("training", how.split)
        )
        yield from _real_parts(front, training, held_out, how.windows or REAL_WINDOWS, domain)


def _bearings(
    benchmark: Benchmark, recordings: Iterable[Recording], recipe: Recipe, how: Preparation
) -> Iterable[Part]:
    found = list(map(_with_true_speed, recordings) if recipe.refines_speed else recordings)
    if SIMULATED in benchmark.domains:
        return _simulated_to_real(found, how.orders or ORDERS[benchmark.files[0]], recipe, how)
    return _real_to_real(benchmark, found, recipe, how)


def _uses(entry: Entry, split: str) -> dict[bool, tuple[float, float]]:
    """Which share of a recording is held out (True) or trains (False), if any."""
    if not entry.trial:
        return {False: STRETCHES["training"], True: STRETCHES[split]}
    trial, scored = int(entry.trial), SCORED_TRIAL[split]
    return {trial == scored: (0.0, 1.0)} if trial <= scored else {}


def _conditions(
    benchmark: Benchmark, recordings: Iterable[Recording], recipe: Recipe, how: Preparation
) -> Iterator[Part]:
    listed = catalogue(benchmark.files[0])
    entries = {
        entry.file: entry
        for entry in listed
        if benchmark.domain(entry) in benchmark.domains
        and benchmark.label(entry) in benchmark.classes
    }
    rate = min(float(entry.sample_rate) for entry in entries.values())
    training = [entry for entry in entries.values() if False in _uses(entry, how.split)]
    sharing = Counter((benchmark.domain(entry), benchmark.label(entry)) for entry in training)
    front, clock, count = None, 0.0, how.windows or CONDITION_WINDOWS
    for recording in recordings:
        if recording.name not in entries:
            continue
        recording = recording.at_rate(min(rate, recording.sample_rate))
        if front is None:
            clock = recording.shaft_hz
            front = recipe.gear_front.design(recording.sample_rate, clock)
        if not how.resample:
            angle = np.arange(len(recording.signal)) * (clock / recording.sample_rate)
            recording = replace(recording, revolutions=angle)
        entry = entries[recording.name]
        domain, name = benchmark.domain(entry), benchmark.label(entry)
        label = benchmark.classes.index(name)
        in_training = count * (2 if label == 0 else 1) // sharing[domain, name]
        for held_out, shares in _uses(entry, how.split).items():
            total = max(2, count // 3 if held_out else in_training)
            yield Part(held_out, front.measure(recording.stretch(*shares), total), label, domain)


def prepare(
    benchmark: Benchmark, recordings: Iterable[Recording], recipe: Recipe, how: Preparation
) -> tuple[Windows, Windows]:
    """The pool that training draws on, and the held-out windows that score it."""
    measure = _bearings if benchmark.family == "ptpai" else _conditions
    return joined(list(measure(benchmark, recordings, recipe, how)))


def joined(parts: list[Part]) -> tuple[Windows, Windows]:
    """Those that train, and those that are held out."""

    def join(held_out: bool) -> Windows:
        chosen = [part for part in parts if part.held_out == held_out]
        return Windows(
            np.concatenate([part.x for part in chosen]),
            np.concatenate([np.broadcast_to(part.labels, len(part.x)) for part in chosen]),
            np.concatenate([np.full(len(part.x), part.domain) for part in chosen]),
        )

    return join(False), join(True)
