"""All that detectors read of one recording. `speed.analyse` makes it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ptda.diagnosis.network import Opinion, network_inputs, opinion_of, stretch_logits
from ptda.diagnosis.shaft import ShaftLines, shaft_lines
from ptda.errors import InputError
from ptda.features import landmarks
from ptda.features.landmarks import Landmarks, measure
from ptda.features.lines import Lines
from ptda.io.reading import Reading
from ptda.io.recording import Recording, spread
from ptda.signal.bearing import Orders
from ptda.signal.units import Unit, find_unit

FEWEST_REVOLUTIONS = 10
MOST_PIECES = 6
"""A longer recording is read in this many evenly spread pieces."""
UNSTEADY_REVOLUTIONS = 0.01
"""A piece whose angle strays this far from a steady speed's is resampled."""
NO_BEARING = Orders(inner=7.0, outer=7.0, ball=7.0, cage=0.4)
"""Stands in for the bearing when there is none, and so sets the order range of the evidence."""


@dataclass(frozen=True, eq=False)
class Analysis:
    """A recording without its drop-outs and offset, and what the network makes of it.

    Attributes:
        bearing: that it was read for, if any.
        stretches: the unbroken parts in which the shaft turns, at the settled speed.
        pieces: up to `MOST_PIECES` of those, at equal steps of angle.
        lines, landmarks, logits: of each piece. Logits are (pieces, networks, outputs).
        unit: of the samples, if it is known.
        notes: what was left out or looks wrong, for the user.
        known_speed, repeat_seconds, clipped: as in the `Reading`.
        moved: the settled speed over the one that the lines were read at.
        doubted_rpm: what the signal suggests, if it contradicts the speed but settles no other.
        paired: the network has read a baseline beside it.
        contested: another plausible count of elements would name another fault.
    """

    bearing: Orders | None
    stretches: list[Recording]
    pieces: list[Recording]
    lines: list[Lines]
    landmarks: list[Landmarks]
    logits: np.ndarray
    unit: Unit | None
    notes: tuple[str, ...]
    known_speed: bool
    repeat_seconds: float
    clipped: float
    moved: float = 1.0
    doubted_rpm: float | None = None
    paired: bool = False
    contested: bool = False

    @property
    def orders(self) -> Orders:
        return self.bearing or NO_BEARING

    @property
    def sample_rate(self) -> float:
        return self.stretches[0].sample_rate

    @property
    def shaft_hz(self) -> float:
        return _mean_speed(self.stretches)

    @property
    def rpm(self) -> float:
        return 60 * self.shaft_hz

    @property
    def turns(self) -> float:
        """Revolutions in the longest stretch."""
        return max(stretch.turns for stretch in self.stretches)

    @cached_property
    def opinion(self) -> Opinion:
        """Of all the pieces together, each counting by its length."""
        mean = np.average(self.logits, 0, [piece.turns for piece in self.pieces])
        return opinion_of(mean, self.paired)

    @cached_property
    def opinions(self) -> list[Opinion]:
        """Of each piece."""
        return [opinion_of(each, self.paired) for each in self.logits]

    @cached_property
    def shaft(self) -> ShaftLines:
        return shaft_lines(self.pieces, self.known_speed or self.moved != 1)

    def statistics(self) -> dict[str, float]:
        """The `rms`, `peak` and `kurtosis` of all its stretches. Gaussian noise's kurtosis is 3."""
        peak = max(float(np.abs(part.signal).max()) for part in self.stretches)
        squares = [np.square(part.signal[:, 0] / peak) for part in self.stretches]
        count = sum(map(len, squares))
        second, fourth = (sum((s**n).sum(dtype=float) for s in squares) / count for n in (1, 2))
        return {"rms": peak * second**0.5, "peak": peak, "kurtosis": fourth / second**2}

    def refined(self, ratio: float) -> "Analysis":
        """If the shaft turned `ratio` times as fast, which is near enough to keep the lines."""
        stretches, pieces = ([part.faster(ratio) for part in parts] for parts in self._parts)
        return replace(self, stretches=stretches, pieces=pieces, moved=self.moved * ratio)

    def read_faster(self, ratio: float) -> "Analysis":
        """Read anew, as if the shaft turned `ratio` times as fast."""
        faster = self.refined(ratio)
        lines, marks, logits = _measured(faster.pieces, self.orders, self.known_speed)
        return replace(faster, lines=lines, landmarks=marks, logits=logits, moved=1.0)

    def in_unit(self, unit: Unit | None) -> "Analysis":
        """Converted to the unit of a baseline, with a note if that differs or is in doubt.

        Raises:
            InputError: the two measure different things.
        """
        if self.unit == unit:
            return self
        if self.unit is None or unit is None:
            ours, theirs = (side.name if side else "not stated" for side in (self.unit, unit))
            note = f"its units are {ours} and the baseline's {theirs}, so levels may not compare"
            return replace(self, notes=(*self.notes, note))
        if self.unit.quantity != unit.quantity:
            raise InputError(
                f"its units are {self.unit.name} and the baseline's {unit.name}, and one cannot "
                "be converted to the other. Give each a `sensor` of its own."
            )
        scale = np.float32(self.unit.size / unit.size)
        stretches, pieces = (
            [replace(part, signal=part.signal * scale) for part in parts] for parts in self._parts
        )
        note = f"its units are {self.unit.name}, and were converted to the baseline's {unit.name}"
        return replace(
            self, stretches=stretches, pieces=pieces, notes=(*self.notes, note), unit=unit
        )

    @property
    def _parts(self) -> tuple[list[Recording], list[Recording]]:
        return self.stretches, self.pieces


def _mean_speed(stretches: list[Recording]) -> float:
    samples = sum(len(part.signal) - 1 for part in stretches)
    return sum(part.turns for part in stretches) * stretches[0].sample_rate / samples


def _steadied(piece: Recording) -> Recording:
    even = np.linspace(piece.revolutions[0], piece.revolutions[-1], len(piece.signal))
    if np.abs(piece.revolutions - even).max() < UNSTEADY_REVOLUTIONS:
        return piece
    from ptda.signal.resampling import angular_resample  # Only a changing speed needs JAX.

    per_rev = round(piece.sample_rate / piece.shaft_hz)
    signal = np.asarray(angular_resample(piece.signal, piece.revolutions, per_rev))
    return Recording.steady(signal, per_rev * piece.shaft_hz, 60 * piece.shaft_hz)


def _steady_pieces(stretches: list[Recording]) -> list[Recording]:
    """Of the lengths that the network was trained on."""
    pieces = []
    longest = max(stretch.turns for stretch in stretches)
    for stretch in stretches:
        by_samples = min(
            len(stretch.signal) / landmarks.LONGEST_SAMPLES,
            stretch.turns / (2 * FEWEST_REVOLUTIONS),
        )
        count = int(np.ceil(max(stretch.turns / landmarks.LONGEST_REVOLUTIONS, by_samples) - 0.05))
        if stretch.turns >= min(FEWEST_REVOLUTIONS, longest):
            cuts = np.linspace(0, 1, max(count, 1) + 1)
            pieces += [stretch.stretch(start, stop) for start, stop in zip(cuts, cuts[1:])]
    return [_steadied(pieces[number]) for number in spread(len(pieces), MOST_PIECES)]


def _measured(
    pieces: list[Recording], orders: Orders, known_speed: bool
) -> tuple[list[Lines], list[Landmarks], np.ndarray]:
    found = [
        measure(p.signal[:, 0], p.sample_rate, p.shaft_hz, orders, known_speed) for p in pieces
    ]
    logits = stretch_logits([network_inputs(marks) for _, marks in found])
    return [lines for lines, _ in found], [marks for _, marks in found], logits


def _check_usable(stretches: list[Recording], orders: Orders, revolutions: int) -> None:
    turns, shaft_hz = max(stretch.turns for stretch in stretches), _mean_speed(stretches)
    if turns < revolutions:
        raise InputError(
            f"it is too short: {turns:.1f} unbroken revolutions at {60 * shaft_hz:.0f} rpm, where "
            f"{revolutions} are needed ({revolutions / shaft_hz:.2g} s). Record for longer, or "
            "check that the speed is in rpm and the sample rate in Hz."
        )
    rate, needed = stretches[0].sample_rate, landmarks.SAMPLES_PER_IMPACT * max(orders) * shaft_hz
    if rate < needed:
        raise InputError(
            f"a sample rate of {rate:g} Hz cannot show a fault at {60 * shaft_hz:.0f} rpm, which "
            f"needs {needed:.0f} Hz. Check both."
        )


def at_stated_speed(reading: Reading, bearing: Orders | None, revolutions: int) -> Analysis:
    """Before the speed is settled. It needs so many unbroken `revolutions`."""
    if reading.revolutions is None:
        raise InputError("it has no speed. Give `rpm`, `tacho` with `pulses_per_rev`, or `speed`.")
    stretches = [
        Recording((x - x.mean(dtype=float)).astype(np.float32)[:, None], reading.sample_rate, angle)
        for x, angle in zip(reading.stretches, reading.revolutions)
    ]
    _check_usable(stretches, bearing or NO_BEARING, revolutions)
    pieces = _steady_pieces(stretches)
    return Analysis(
        bearing,
        stretches,
        pieces,
        *_measured(pieces, bearing or NO_BEARING, reading.known_speed),
        unit=find_unit(reading.unit),
        notes=tuple(reading.notes),
        known_speed=reading.known_speed,
        repeat_seconds=reading.repeat_seconds,
        clipped=reading.clipped,
    )
