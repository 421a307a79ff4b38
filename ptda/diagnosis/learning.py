"""Builds a diagnoser from labelled recordings, which it screens and takes in one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ptda.diagnosis.analysis import Analysis
from ptda.diagnosis.baseline import MOST_SHOWN, SAME_RATE, Baseline, Tier
from ptda.diagnosis.detectors import impacts, level, soundness
from ptda.diagnosis.diagnoser import Diagnoser, needed_revolutions
from ptda.diagnosis.findings import HEALTHY, UNKNOWN
from ptda.diagnosis.profile import Profile, at_rate, make_profile
from ptda.diagnosis.shaft import ShaftLines
from ptda.diagnosis.speed import analyse
from ptda.diagnosis.thresholds import Thresholds
from ptda.diagnosis.tones import Tones, measure_tones
from ptda.diagnosis.views import Views, views_of
from ptda.errors import InputError
from ptda.features.bands import EXAMPLE_SPAN, EXAMPLE_WINDOWS, Bands
from ptda.features.landmarks import SAMPLES_PER_IMPACT
from ptda.io.reading import Reading
from ptda.io.recording import Recording
from ptda.signal.bearing import Orders
from ptda.signal.units import Unit

POOL = 4096
"""About the most windows that the labelled faults' network is trained on."""
LONGEST_WINDOW = 2**16
"""Samples. Slow shafts make long windows, so their recordings are brought to a lower rate."""
SLOWEST_TIER = 1280
"""Hz: half of the usual route setting's rate."""


class Training(NamedTuple):
    """For labelled faults, how many networks vote, and their steps if not the default; and whether
    the pretrained network reads the baseline."""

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
    shown: tuple[str, Views] | None


def _enough_rate(analysis: Analysis, span: int) -> float:
    """Hz that fill the longest window, but no fewer than twice what the faults need."""
    needed = SAMPLES_PER_IMPACT * max(analysis.orders)
    return analysis.shaft_hz * max(LONGEST_WINDOW / span, 2 * needed)


def excerpt(stretches: Sequence[Recording], windows: int) -> list[Recording]:
    """Copies of enough of a recording for so many windows, evenly spread."""
    span, turns = EXAMPLE_SPAN + 1, sum(stretch.turns for stretch in stretches)
    if turns > windows * span:
        counts = [int(np.ceil(windows * stretch.turns / turns)) for stretch in stretches]
        cut = [w for part, n in zip(stretches, counts) for w in part.windows(span, n)]
        stretches = cut or [max(stretches, key=lambda stretch: stretch.turns)]
    return [stretch.copy() for stretch in stretches]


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
    if analysis.opinion.like_a_race >= limits.named:
        order = impacts.train_evidence(analysis).order
        return f"it has impacts like a bearing's fault, at order {order:.2f}"
    return "it has strong impacts" * (analysis.opinion.abnormal >= limits.beyond_rattle)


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
    _excerpts: list[list[Recording]] = field(default_factory=list)
    _example_rate: float = np.inf

    def continuing(self, earlier: Diagnoser | None) -> "Learner":
        """In the bands and the unit of an earlier baseline, so that the two can be joined."""
        if not (earlier and earlier.baseline):
            return self
        ladder = [tier.bands for tier in earlier.baseline.tiers]
        return replace(self, limits=earlier.limits, _ladder=ladder, _unit=earlier.baseline.unit)

    @property
    def _has_examples(self) -> bool:
        return bool(set(self.labels) - {HEALTHY})

    @property
    def _windows(self) -> int:
        return int(np.clip(POOL // len(self.labels), 2, EXAMPLE_WINDOWS))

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
        if self._has_examples:
            self._excerpts.append(excerpt(analysis.stretches, self._windows))
            rate = analysis.sample_rate
            rate /= np.ceil(rate / _enough_rate(analysis, ladder[0].span))
            self._example_rate = min(self._example_rate, float(rate))
        wide = not impacts.too_narrow(analysis, self.limits)
        tones = measure_tones(analysis.pieces)
        shown = None
        if (
            label == HEALTHY
            and sum(bool(k.shown and not k.objection) for k in self._kept) < MOST_SHOWN
        ):
            envelope = impacts.detect(analysis, self.limits).measures["evidence"]
            shown = name, views_of(analysis, [("", envelope._replace(harmonics=0))])
        self._kept.append(Kept(label, profiles, analysis.shaft, tones, wide, objection, shown))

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
            sound=not any(kept.objection for kept in healthy),
            shown=[kept.shown for kept in healthy if kept.shown][:MOST_SHOWN],
            shows_impacts=any(kept.shows_impacts for kept in healthy),
        )

    def finish(self) -> Diagnoser:
        """With the baseline, and a network trained on any labelled faults."""
        diagnoser = Diagnoser(self.orders, notes=self._notes + self.refusals, limits=self.limits)
        if not any(kept.label == HEALTHY for kept in self._kept):
            return diagnoser
        trusted = [self._kept[number] for number in self._trusted()]
        diagnoser = replace(
            diagnoser, baseline=self._baseline(trusted), reads_baseline=self.training.adapt
        )
        if any(kept.label != HEALTHY for kept in trusted):
            from ptda.diagnosis.examples import gear_inputs, train_examples  # They need JAX.
            from ptda.features.gear import GearFrontEnd

            speed = float(np.median([kept.tones.speeds.mean() for kept in trusted]))
            front = GearFrontEnd.design(self._example_rate, speed)
            source = [
                (self._kept[n].label, gear_inputs(front, self._excerpts[n], self._windows))
                for n in self._trusted()
            ]
            diagnoser = replace(
                diagnoser,
                examples=train_examples(front, source, self.training.seeds, self.training.steps),
            )
        return diagnoser
