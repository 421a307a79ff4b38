"""From a benchmark's recordings to network inputs. Recordings are split first, then windowed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ptda.benchmark.tasks import Benchmark
from ptda.data.bearing_features import BearingFrontEnd
from ptda.data.gear_features import GearFrontEnd
from ptda.data.paper_features import PaperFrontEnd
from ptda.data.public import ORDERS
from ptda.data.recording import Recording
from ptda.errors import InputError, require_choice
from ptda.signal.bearing import CLASSES, Orders
from ptda.signal.pulse_train import PulseTrain
from ptda.signal.simulator import Simulator
from ptda.signal.speed import refine_rpm

STRETCHES = {
    "simulation": (0.0, 0.3),
    "healthy adaptation": (0.3, 0.6),
    "training": (0.0, 0.6),
    "validation": (0.6, 0.8),
    "test": (0.8, 1.0),
}
"""Shares of each recording's length. Healthy bearings divide their training stretch in two."""


@dataclass(frozen=True)
class Preparation:
    """How a benchmark's inputs are made.

    Attributes:
        split: score on the "test" or the "validation" stretch.
        windows: for each class in each domain; by default 1200 for bearings, and otherwise
            100, with twice as many healthy ones.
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


Part = tuple[bool, np.ndarray, np.ndarray | int, str]
"""Whether it is held out for scoring, the inputs, their labels and their domain."""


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
    return replace(recording, revolutions=recording.revolutions * (rpm / nominal))


def _bearings(
    recordings: list[Recording], orders: Orders, paper: bool, how: Preparation
) -> Iterator[Part]:
    rate, count = min(r.sample_rate for r in recordings), how.windows or 1200
    recordings = recordings if paper else list(map(_with_true_speed, recordings))
    speeds = [recording.shaft_hz for recording in recordings]
    # Cutting before the change of rate keeps its filter from reaching across the cuts.
    stretches = split_bearings(recordings, how.split)
    stretches = {use: [r.at_rate(rate) for r in stretches[use]] for use in stretches}
    healthy = stretches["simulation"]
    front: PaperFrontEnd | BearingFrontEnd
    if paper:
        front = PaperFrontEnd.design(orders, rate, float(np.mean(speeds)), how.reading)
    else:
        front = BearingFrontEnd.design(orders, rate, max(speeds))
        front = replace(front, simulator=how.simulator, loudness=how.loudness).calibrate(healthy)
    yield False, *front.simulate(healthy, count), "simulated"
    for label, name in enumerate(CLASSES):
        for use, total in (("adaptation", count), ("held out", max(12, count // 5))):
            if chosen := [r for r in stretches[use] if r.label == name]:
                windows = front.windows(chosen, total)
                if not windows:
                    raise InputError(f"{chosen[0].name} is too short. Download it again.")
                yield use == "held out", front.measure(windows), label, "real"


def _conditions(
    benchmark: Benchmark, recordings: Iterable[Recording], paper: bool, how: Preparation
) -> Iterator[Part]:
    domains = {domain for task in benchmark.tasks.values() for domain in task[:2]}
    by_trial = benchmark.files != "phm2009"
    front, clock = None, 0.0
    for recording in recordings:
        domain = next((name for name in domains if name in recording.name), None)
        if domain is None:
            continue
        if front is None:
            clock = recording.shaft_hz
            front = replace(GearFrontEnd.design(recording.sample_rate, clock), paper=paper)
        if not how.resample:
            angle = np.arange(len(recording.signal)) * (clock / recording.sample_rate)
            recording = replace(recording, revolutions=angle)
        label, count = benchmark.classes.index(recording.label), how.windows or 100
        if by_trial:
            # Trials 1 and 2 train and trial 3 tests; validation borrows trial 2.
            scored = 3 if how.split == "test" else 2
            trial = int(recording.name[4])
            stretches = [(trial == scored, recording)] if trial <= scored else []
            sharing = scored - 1
        else:
            uses = ((False, "training"), (True, how.split))
            stretches = [(held, recording.stretch(*STRETCHES[use])) for held, use in uses]
            sharing = 1 if "hz" in domain else 2
        for held_out, stretch in stretches:
            total = count // 3 if held_out else count * (2 if label == 0 else 1) // sharing
            yield held_out, front.measure(stretch, max(2, total)), label, domain


def prepare(
    benchmark: Benchmark, recordings: Iterable[Recording], recipe: str, how: Preparation
) -> tuple[Windows, Windows]:
    """The pool that training draws on, and the held-out windows that score it."""
    paper = recipe == "paper"
    if benchmark.family == "ptpai":
        orders = how.orders or ORDERS[str(benchmark.files)]
        parts = list(_bearings(list(recordings), orders, paper, how))
    else:
        parts = list(_conditions(benchmark, recordings, paper, how))

    def join(held_out: bool) -> Windows:
        columns = [
            (x, np.broadcast_to(labels, len(x)), np.full(len(x), domain))
            for held, x, labels, domain in parts
            if held == held_out
        ]
        return Windows(*map(np.concatenate, zip(*columns)))

    return join(False), join(True)
