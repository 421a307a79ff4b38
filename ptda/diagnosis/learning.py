"""Builds a diagnoser from labelled recordings, which it screens and takes in one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ptda.diagnosis import teaching
from ptda.diagnosis.analysis import Analysis
from ptda.diagnosis.baseline import SAME_RATE, Baseline, Tier
from ptda.diagnosis.detectors import impacts, level, soundness
from ptda.diagnosis.diagnoser import Diagnoser, needed_revolutions
from ptda.diagnosis.examples import WINDOWS, Examples, excerpt, gear_inputs
from ptda.diagnosis.findings import HEALTHY, UNKNOWN
from ptda.diagnosis.profile import Bands, Profile, at_rate, make_profile
from ptda.diagnosis.shaft import ShaftLines
from ptda.diagnosis.speed import analyse
from ptda.diagnosis.thresholds import Thresholds
from ptda.diagnosis.tones import Tones, measure_tones
from ptda.errors import InputError
from ptda.features.gear import GearFrontEnd
from ptda.features.landmarks import SAMPLES_PER_IMPACT
from ptda.fitting import fit_network
from ptda.io.reading import Reading
from ptda.io.recording import Recording, spread
from ptda.recipes import DEFAULT, given
from ptda.signal.bearing import Orders
from ptda.signal.units import Unit
from ptda.training.config import Config
from ptda.training.state import Network

POOL = 4096
"""About the most windows that the labelled faults' network is trained on."""
HEALTHY_PIECES = 32
"""About the most pieces of healthy recordings that faults are simulated over."""
LONGEST_WINDOW = 2**16
"""Samples. Slow shafts make long windows, so their recordings are brought to a lower rate."""
SLOWEST_TIER = 1280
"""Hz: half of the usual route setting's rate."""


class Training(NamedTuple):
    """How many networks vote, their steps if not the default, and whether ours adapts."""

    seeds: int = 3
    steps: int | None = None
    adapt: bool = True


class Kept(NamedTuple):
    """What is kept of a labelled recording. `profiles` has one for each tier that it reaches."""

    label: str
    profiles: list[Profile]
    shaft: ShaftLines
    tones: Tones
    shows_impacts: bool
    objection: str


def _enough_rate(analysis: Analysis, span: int) -> float:
    """Hz that fill the longest window, but no fewer than twice what the faults need."""
    needed = SAMPLES_PER_IMPACT * max(analysis.orders)
    return analysis.shaft_hz * max(LONGEST_WINDOW / span, 2 * needed)


def _ladder(first: Analysis) -> list[Bands]:
    """At the first recording's rate and its halves, the slowest first.

    A later recording at any rate then meets one, without the baseline being read again.
    """
    rates, span = [first.sample_rate], Bands.design(first.orders, 1, 1).span
    slowest = max(SLOWEST_TIER, SAMPLES_PER_IMPACT * max(first.orders) * first.shaft_hz)
    highest = 4 * _enough_rate(first, span)
    while rates[0] / 2 >= slowest or rates[0] > highest:
        rates.insert(0, rates[0] / 2)
    return [Bands.design(first.orders, rate, first.shaft_hz) for rate in rates if rate <= highest]


def _profiles(analysis: Analysis, ladder: list[Bands]) -> list[Profile]:
    stretches, found = analysis.stretches, []
    for bands in reversed(ladder):
        if SAME_RATE * bands.sample_rate <= analysis.sample_rate:
            stretches = at_rate(stretches, bands.sample_rate, bands.span)
            found.append(make_profile(bands, stretches))
    return found[::-1]


def _objection(analysis: Analysis, limits: Thresholds) -> str:
    """Why a recording cannot stand for a sound machine, if it cannot."""
    recording = soundness.detect(analysis, limits)
    if recording.cannot_tell and not recording.spoils:
        return "it is clipped" if analysis.clipped > limits.clipped else "it holds only noise"
    if level.detect(
        analysis, "", Baseline((), [analysis.shaft], unit=analysis.unit), limits
    ).findings:
        return "its velocity is too high"
    found = impacts.detect(analysis, limits)
    if named := [finding.name for finding in found.findings if finding.name != UNKNOWN]:
        return f"it shows the fault `{named[0]}`"
    if analysis.train.chance >= limits.named:
        order = analysis.landmarks[analysis.train.piece].orders[-1] / analysis.moved
        return f"it has impacts like a bearing's fault, at order {order:.2f}"
    return "it has strong impacts" * (analysis.opinion.abnormal >= limits.beyond_rattle)


def train_examples(
    front: GearFrontEnd, source: Sequence[tuple[str, np.ndarray]], training: Training
) -> Examples:
    """From each recording's label and inputs. `experiments/labelled_faults.py` shows why it does
    not adapt to the recordings that it is to diagnose."""
    labels = tuple(dict.fromkeys([HEALTHY, *(label for label, _ in source)]))
    x = np.concatenate([inputs for _, inputs in source])
    y = np.concatenate([np.full(len(own), labels.index(label), np.int32) for label, own in source])
    means = np.stack([x[y == number].mean(0) for number in range(len(labels))])
    config = Config(**{**DEFAULT.gear_config, **given({"steps": training.steps})})
    network = Network(DEFAULT.methods["source-only"], config, len(labels))
    return Examples(
        front, fit_network(network, x, y, x[:1], tuple(range(training.seeds))), labels, means
    )


@dataclass
class Learner:
    """One sensor's labelled recordings, for one bearing.

    Attributes:
        orders: of that bearing, if it was given.
        training: what `finish` does.
        labels: of the recordings that are expected, so that what is kept of each is bounded.
        refusals: a line for each healthy recording that was not taken as sound.
    """

    orders: Orders | None
    training: Training
    labels: Sequence[str]
    limits: Thresholds = field(default_factory=Thresholds)
    refusals: list[str] = field(default_factory=list)
    _notes: list[str] = field(default_factory=list)
    _ladder: list[Bands] = field(default_factory=list)
    _unit: Unit | None = None
    _kept: list[Kept] = field(default_factory=list)
    _pieces: list[Recording] = field(default_factory=list)
    _excerpts: list[list[Recording]] = field(default_factory=list)
    _example_rate: float = np.inf

    @property
    def _has_examples(self) -> bool:
        return bool(set(self.labels) - {HEALTHY})

    @property
    def _windows(self) -> int:
        return int(np.clip(POOL // len(self.labels), 2, WINDOWS))

    def add(self, name: str, label: str, reading: Reading) -> None:
        """Raises `InputError`, and keeps nothing, if the recording cannot be used."""
        revolutions = needed_revolutions(self.orders, self._has_examples)
        analysis = analyse(reading, self.orders, revolutions, self.limits)
        if analysis.repeat_seconds:
            raise InputError(soundness.detect(analysis, self.limits).cannot_tell)
        unit = self._unit or analysis.unit
        analysis, ladder = analysis.in_unit(unit), self._ladder or _ladder(analysis)
        if not (profiles := _profiles(analysis, ladder)):
            raise InputError(f"labelled recordings need {ladder[0].sample_rate:g} Hz or more here.")
        self._unit, self._ladder = unit, ladder

        doubts = [f"the signal suggests {rpm:.0f} rpm" for rpm in [analysis.doubted_rpm] if rpm]
        self._notes += [f"{name}: {note}" for note in (*analysis.notes, *doubts)]
        objection = _objection(analysis, self.limits) if label == HEALTHY else ""
        self.refusals += [f"{name} is no sound baseline: {objection}"] * bool(objection)
        if label == HEALTHY and self.orders and self.training.adapt:
            self._keep_pieces(analysis)
        if self._has_examples:
            self._excerpts.append(excerpt(analysis.stretches, self._windows))
            rate = analysis.sample_rate
            rate /= np.ceil(rate / _enough_rate(analysis, ladder[0].span))
            self._example_rate = min(self._example_rate, float(rate))
        wide = not impacts.too_narrow(analysis, self.limits)
        tones = measure_tones(analysis.pieces)
        self._kept.append(Kept(label, profiles, analysis.shaft, tones, wide, objection))

    def _keep_pieces(self, analysis: Analysis) -> None:
        chosen = spread(self.labels.count(HEALTHY), HEALTHY_PIECES)
        if sum(kept.label == HEALTHY for kept in self._kept) in chosen:
            own = spread(len(analysis.pieces), HEALTHY_PIECES // len(chosen))
            self._pieces += [analysis.pieces[number].copy() for number in own]

    def _trusted(self) -> list[int]:
        """Faulty baselines are left out. If all are, they can still show that it has got worse."""
        has_sound = any(kept.label == HEALTHY and not kept.objection for kept in self._kept)
        return [n for n, kept in enumerate(self._kept) if not (has_sound and kept.objection)]

    def _baseline(self, trusted: list[Kept]) -> Baseline:
        healthy = [kept for kept in trusted if kept.label == HEALTHY]
        labels = dict.fromkeys(kept.label for kept in trusted)
        tiers = [
            Tier(bands, {a: [k.profiles[n] for k in trusted if k.label == a] for a in labels})
            for n, bands in enumerate(self._ladder[: min(len(kept.profiles) for kept in trusted)])
        ]
        return Baseline(
            tiers,
            [kept.shaft for kept in healthy],
            [kept.tones for kept in healthy],
            self._unit,
            sound=not self.refusals,
            shows_impacts=any(kept.shows_impacts for kept in healthy),
        )

    def finish(self) -> Diagnoser:
        """Adapt the network to a sound baseline, and train one on any labelled faults."""
        diagnoser = Diagnoser(self.orders, notes=self._notes + self.refusals, limits=self.limits)
        if not any(kept.label == HEALTHY for kept in self._kept):
            return diagnoser
        trusted = [self._kept[number] for number in self._trusted()]
        diagnoser = replace(diagnoser, baseline=self._baseline(trusted))
        if self.orders and self._pieces and not self.refusals:
            lessons = teaching.machine_lessons(self._pieces, self.orders)
            weights = teaching.adapt(lessons, self.training.seeds, self.training.steps)
            diagnoser = replace(diagnoser, weights=weights)
        if any(kept.label != HEALTHY for kept in trusted):
            speed = float(np.median([kept.tones.speeds.mean() for kept in trusted]))
            front = GearFrontEnd.design(self._example_rate, speed)
            source = [
                (self._kept[n].label, gear_inputs(front, self._excerpts[n], self._windows))
                for n in self._trusted()
            ]
            diagnoser = replace(diagnoser, examples=train_examples(front, source, self.training))
        return diagnoser
