"""All that a verdict needs, applied to one recording at a time."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ptda.conversion import as_array
from ptda.diagnosis.analysis import NO_BEARING, Analysis
from ptda.diagnosis.baseline import Baseline
from ptda.diagnosis.counts import settle_count
from ptda.diagnosis.decision import decide
from ptda.diagnosis.detectors import change, impacts, labels, level, rotor, soundness
from ptda.diagnosis.findings import Assessment
from ptda.diagnosis.network import pretrained_name
from ptda.diagnosis.pairing import paired
from ptda.diagnosis.speed import analyse
from ptda.diagnosis.thresholds import Thresholds
from ptda.diagnosis.zones import check_group
from ptda.errors import InputError
from ptda.features.bands import EXAMPLE_SPAN, Bands
from ptda.io.reading import Reading, described_row, read_array
from ptda.signal.bearing import Orders
from ptda.signal.specification import plausible_orders

if TYPE_CHECKING:
    from ptda.diagnosis.examples import Examples


def needed_revolutions(orders: Orders | None, has_examples: bool) -> int:
    """One more than the longest window that a recording is cut into."""
    return max(Bands.design(orders or NO_BEARING, 1, 1).span, has_examples * EXAMPLE_SPAN) + 1


@dataclass(frozen=True)
class Diagnoser:
    """A bearing, and whatever was learned of its machine.

    Attributes:
        orders: of the bearing, if it was given.
        baseline: if there were healthy recordings.
        reads_baseline: the network reads each recording beside those, if they are sound.
        origin: the name of the shipped weights at the time that it was made.
        examples: the network trained on labelled faults, if there were any.
        notes: what was wrong with the labelled recordings.
        limits: the thresholds.
        machine_group: of ISO 20816-3, if it was given.
        other_counts: orders with other counts of elements, if the bearing is only estimated.
    """

    orders: Orders | None
    baseline: Baseline | None = None
    reads_baseline: bool = True
    origin: str = field(default_factory=pretrained_name)
    examples: "Examples | None" = None
    notes: Sequence[str] = ()
    limits: Thresholds = field(default_factory=Thresholds)
    machine_group: str = ""
    other_counts: Sequence[Orders] = ()

    def analyse(self, reading: Reading) -> Analysis:
        """In the baseline's unit. Raises `InputError` if it is too short or too slowly sampled."""
        revolutions = needed_revolutions(self.orders, self.examples is not None)
        found = analyse(reading, self.orders, revolutions, self.limits)
        others = []
        for orders in self.other_counts:
            with suppress(InputError):  # A higher count's impacts may be too fast for the rate.
                others.append(analyse(reading, orders, revolutions, self.limits))
        found = settle_count([found, *others], self.limits) if self.other_counts else found
        if self.baseline and self.baseline.shaft:  # The first format kept neither these nor a unit.
            found = found.in_unit(self.baseline.unit)
        return found

    def diagnose(self, analysis: Analysis) -> Assessment:
        """The verdict on one recording. It does not depend on any other unlabelled one."""
        baseline, limits = self.baseline, self.limits
        changed = baseline.compare(analysis, limits) if baseline else None
        shaft, gain_db = baseline.shaft if baseline else (), changed.gain if changed else 0.0
        # With no bearing, and a baseline that could show no impacts, none were asked about.
        optional = bool(baseline and not self.orders and not baseline.shows_impacts)
        trusted = self.reads_baseline and baseline and baseline.sound
        beside = paired(analysis, changed) if trusted and changed else None
        answers = {
            "recording": soundness.detect(analysis, limits),
            "labels": labels.detect(analysis, self.examples, changed, limits),
            "impacts": impacts.detect(analysis, limits, beside, optional),
            "rotor": rotor.detect(analysis, shaft, gain_db, limits),
            "level": level.detect(analysis, self.machine_group, baseline, limits),
            "change": change.detect(analysis, baseline, changed, limits),
        }
        about = {"rpm": analysis.rpm, "notes": analysis.notes, **analysis.statistics()}
        found = decide(answers, weights=pretrained_name(), **about)
        return replace(found, spectra=changed.beside(found.spectra)) if changed else found


def assess(
    signal: ArrayLike,
    sample_rate: float,
    rpm: float | tuple[float, float],
    bearing: str | Orders | Mapping[str, float] | None = None,
    *,
    exact_rpm: bool = False,
    units: str | None = None,
    machine_group: str | None = None,
) -> Assessment:
    """Diagnose one recording with the pretrained network. It needs no healthy recording.

    Args:
        signal: (n,) acceleration in any unit, of 11 revolutions or more. NaN marks a drop-out.
        sample_rate: Hz.
        rpm: the nominal speed, which is checked against the signal; or (low, high), to track a
            speed that changes.
        bearing: a designation such as "6205", or `Orders`. Without one, impacts are found and
            their order is given, but no fault is named.
        exact_rpm: take `rpm` as it is.
        units: such as "g" or "m/s2". With them the result has the velocity.
        machine_group: of ISO 20816-3, such as "2-rigid". With it the result has the zone.

    Raises:
        InputError: the recording or the bearing cannot be used.
    """
    counts, note = ([], "") if bearing is None else plausible_orders(bearing)
    group = check_group(machine_group or "")
    diagnoser = Diagnoser(next(iter(counts), None), machine_group=group, other_counts=counts[1:])
    try:
        row = described_row("", "signal", sample_rate, rpm, exact_rpm=exact_rpm, units=units or "")
        samples = (
            np.ma.filled(signal.astype(float), np.nan)
            if isinstance(signal, np.ma.MaskedArray)
            else as_array(signal)
        )
        found = diagnoser.diagnose(diagnoser.analyse(read_array(samples, row)))
    except InputError as error:
        raise InputError(f"The signal cannot be used: {error}") from None
    return replace(found, notes=(*found.notes, *filter(None, [note])))
