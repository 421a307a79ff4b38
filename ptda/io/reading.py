"""`read`: from a file to the unbroken stretches of one vibration channel."""

from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path

import numpy as np

from ptda.errors import InputError
from ptda.io import defects, mending
from ptda.io.channels import FEWEST_SAMPLES, LISTED, Channel, Contents, check_size
from ptda.io.clock import Clock, check_clock, time_channel
from ptda.io.rates import RATES
from ptda.io.readers import read_channels
from ptda.io.speeds import measured_angle
from ptda.io.table import SPEEDS, Row, Speed, check_rpm
from ptda.signal.tracking import track_speed
from ptda.signal.units import check_unit, find_unit, is_a_unit
from ptda.storage.files import PathLike, shown

SAME_RATE = 0.01
FEWEST_TRACKED = 24
"""Revolutions at the top of a stated range."""
FEWEST_SAMPLES_PER_REV = 16
LARGEST_VALUE = 1e15
_INSIST = "To insist on yours, use --force-rate, force_rate=True, or a ! after it in the table."


@dataclass(frozen=True, eq=False)
class Reading:
    """One vibration channel of a file, without whatever cannot be used.

    Attributes:
        sample_rate: Hz.
        stretches: unbroken (n,) arrays of the file's own values, mended as the notes say.
        revolutions: the shaft's angle at each sample of each stretch; None without a speed.
        notes: what was left out or looks wrong.
        channel, unit: as the file names them. A unit that the file lacks is the table's.
        known_speed: the speed is measured or said to be exact, rather than nominal or tracked.
        scales: the least and the most that a tracked speed may be multiplied by.
        repeat_seconds: the length of a buffer that the logger wrote again and again, if it did.
        clipped: the share of the samples that are at the recorder's limit.
    """

    sample_rate: float
    stretches: list[np.ndarray] = field(repr=False)
    revolutions: list[np.ndarray] | None = field(repr=False)
    notes: list[str]
    channel: str
    unit: str
    known_speed: bool
    scales: tuple[float, float] | None
    repeat_seconds: float
    clipped: float = 0.0

    @property
    def rpm(self) -> float | None:
        """The mean speed, if one was given or measured."""
        if self.revolutions is None:
            return None
        turns = sum(angle[-1] - angle[0] for angle in self.revolutions)
        rpm = 60 * self.sample_rate * turns / sum(len(angle) - 1 for angle in self.revolutions)
        return float(f"{rpm:.10g}")


def _agree(first: float, second: float) -> bool:
    return abs(first / second - 1) <= SAME_RATE


def _sample_rate(row: Row, header: float | None, clock: Clock | None) -> float:
    """The rate that was typed, stated in the header or shown by the times. All must agree."""
    if row.sample_rate and row.force_rate:
        return row.sample_rate
    if row.sample_rate and header and not _agree(row.sample_rate, header):
        raise InputError(
            f"the sample rate is given as {row.sample_rate:g} Hz, but the file says {header:g} Hz. "
            f"Correct it, or leave it out. {_INSIST}"
        )
    rate = row.sample_rate or header
    if clock and clock.rate:
        # A time column without a unit may well be in milliseconds or microseconds.
        units = [clock.unit_seconds] if clock.unit_seconds else [1, 1e-3, 1e-6, 1e-9]
        shown = float(f"{clock.rate / units[0]:.6g}")
        if rate and not any(_agree(rate, clock.rate / unit) for unit in units):
            source = "is given as" if row.sample_rate else "in its header is"
            raise InputError(
                f"the sample rate {source} {rate:g} Hz, but the times in column {clock.name!r} "
                f"show {shown:g} Hz. Give the right one. {_INSIST}"
            )
        rate = rate or shown
    if not rate or not RATES[0] <= rate <= RATES[1]:
        raise InputError("the file states no usable sample rate. Give `sample_rate`, in Hz.")
    return float(rate)


def _checked_clock(row: Row, times: Channel | None, notes: list[str]) -> Clock | None:
    try:
        clock = check_clock(times) if times else None
    except InputError:
        if not row.force_rate:
            raise
        notes.append("its uneven times were ignored, since the rate is forced")
        return None
    if clock and len(clock.breaks):
        back = f", {clock.steps_back} of them back in time" * bool(clock.steps_back)
        notes.append(f"cut at {len(clock.breaks)} gap(s) or jump(s) in {clock.name!r}{back}")
    return clock


def _check_vibration(channel: Channel, timing: Channel | None) -> None:
    if len(channel.values) < FEWEST_SAMPLES:
        raise InputError(
            f"it is too short, with {len(channel.values)} sample(s). Record for longer."
        )
    if not channel.varies:
        raise InputError(f"channel {channel.name!r} is constant or empty. Check the sensor.")
    if channel.rises or channel is timing:
        raise InputError(f"channel {channel.name!r} is a time, counter or speed, not a vibration.")


def _unit(stated: str, given: str, values: np.ndarray, notes: list[str]) -> str:
    """The file's, or else the one given. Neither is believed of raw counts."""
    if given and is_a_unit(stated) and find_unit(stated) != check_unit(given):
        raise InputError(
            f"its units are given as {given}, but the file says {stated}. Correct them, or leave "
            "them out."
        )
    name = check_unit(given).name if given and not find_unit(stated) else stated
    unit = find_unit(name)
    # No recorder has steps as coarse as 1 m/s², or 1 in/s.
    if unit and unit.name in ("g", "m/s²", "m/s", "in/s") and not np.nansum(values[:4096] % 1):
        cause = f"its samples are whole numbers, so they are counts and not {unit.name}"
        if given:
            raise InputError(f"{cause}. Scale them, or leave out the units.")
        notes.append(cause)
        return "counts"
    return name


def _check_speed(rpm: float, rate: float) -> None:
    if not SPEEDS[0] <= rpm <= min(SPEEDS[1], 60 * rate / FEWEST_SAMPLES_PER_REV):
        raise InputError(
            f"a speed of {rpm:.6g} rpm cannot be right at {rate:g} Hz: it must be at least "
            f"{SPEEDS[0]:g} rpm, with {FEWEST_SAMPLES_PER_REV} or more samples a revolution. "
            "Check both."
        )


def _mended(channel: Channel, rate: float, notes: list[str]) -> np.ndarray:
    """Its samples as floats, with NaN for each drop-out."""
    values = channel.values.astype(np.promote_types(channel.values.dtype, np.float32))
    bad = defects.drop_outs(values)
    if bad.all():
        raise InputError(f"channel {channel.name!r} is stuck throughout. Check the sensor.")
    good = values[~bad]
    if max(abs(float(good.min())), abs(float(good.max()))) > LARGEST_VALUE:
        raise InputError("it has values past 1e15, which no sensor gives. Blank those samples.")
    good = mending.unwrapped(good, notes)
    if defects.is_magnitude(good):
        raise InputError(
            f"channel {channel.name!r} is never below 0, like a spectrum or an envelope. Export "
            "the waveform."
        )
    if bad.any():
        notes.append(
            f"{len(defects.runs(bad))} drop-out(s) left out, {bad.sum() / rate:.3g} s in all"
        )
    values[bad], values[~bad] = np.nan, mending.patched(good, notes)
    return values


def _stretches(
    values: np.ndarray, angle: np.ndarray | None, runs: list[slice], rate: float, notes: list[str]
) -> tuple[list[np.ndarray], list[np.ndarray] | None]:
    """The samples and the angles of unbroken runs, where the sensor has settled."""
    stretches, angles = [], []
    for run in runs:
        shaft_hz = None if angle is None else np.ptp(angle[run]) * rate / (run.stop - run.start)
        for part, steady in mending.settled(values[run], rate, shaft_hz, notes):
            stretches.append(steady)
            angles += [] if angle is None else [angle[run][part]]
    if not stretches:
        raise InputError("its offset never settles. Let the sensor settle, and record it again.")
    return stretches, angles or None


def _tracked_angle(
    values: np.ndarray, bad: np.ndarray, rate: float, rpm: tuple[float, float]
) -> tuple[np.ndarray, tuple[float, float]]:
    """The angle from the vibration itself, NaN where the shaft is not heard; and its scales."""
    if len(values) / rate * rpm[1] / 60 < FEWEST_TRACKED:
        raise InputError(
            f"it is too short to track a speed in, which needs {FEWEST_TRACKED} revolutions."
        )
    centred = np.where(bad, 0, values - values[~bad].mean(dtype=float))
    track = track_speed(centred, rate, rpm[0] / 60, rpm[1] / 60)
    return np.where(track.heard, track.revolutions, np.nan), track.scales


def _unbroken(usable: np.ndarray, breaks: np.ndarray) -> list[slice]:
    starts, stops = defects.runs(usable).T
    inner = breaks[usable[breaks] & usable[breaks - 1]]
    starts, stops = np.sort(np.r_[starts, inner]), np.sort(np.r_[stops, inner])
    long_enough = stops - starts >= FEWEST_SAMPLES
    if not long_enough.any():
        raise InputError("it has too many drop-outs to use. Record it again.")
    return list(map(slice, starts[long_enough], stops[long_enough]))


def read_contents(row: Row, contents: Contents) -> Reading:
    """Choose the channel, check its times, find its shaft angle, and cut out what is unusable."""
    timing = contents.named(row.tacho or row.speed) if row.tacho or row.speed else None
    channel = (
        contents.named(row.channel) if row.channel else contents.only([timing] if timing else [])
    )
    contents.check_waveform(channel)
    _check_vibration(channel, timing)
    notes = list(contents.notes)
    if not row.channel and (others := contents.others([channel, timing or channel])):
        notes.append(f"passed over: {', '.join(others[:LISTED])}")
    times = time_channel(contents, channel, timing)
    clock = _checked_clock(row, times, notes)
    rate = _sample_rate(row, channel.rate or contents.sample_rate, clock)
    breaks = clock.breaks if clock else np.empty(0, int)
    values = _mended(channel, rate, notes)
    bad = np.isnan(values)
    if clipped := defects.clipped_share(values[~bad]):
        notes.append(f"clipped: {100 * clipped:.2g}% of the samples are at the limit")

    angle, scales = None, None
    for rpm in np.atleast_1d(row.rpm or []) if timing is None else ():
        _check_speed(rpm, rate)
    if timing:
        marks = row.pulses_per_rev if row.tacho else 0
        angle = measured_angle(contents, channel, times, rate, breaks, timing, marks)
    elif isinstance(row.rpm, tuple):
        angle, scales = _tracked_angle(values, bad, rate, row.rpm)
    elif row.rpm:
        angle = np.arange(len(bad)) * (row.rpm / 60 / rate)
    usable = ~bad if angle is None else ~bad & np.isfinite(angle)
    if lost := (~bad & ~usable).sum():
        notes.append(f"{lost / rate:.3g} s left out, where the speed is unknown or very low")

    stretches, revolutions = _stretches(values, angle, _unbroken(usable, breaks), rate, notes)
    reading = Reading(
        sample_rate=rate,
        stretches=stretches,
        revolutions=revolutions,
        notes=notes,
        channel=channel.name,
        unit=_unit(
            channel.unit if is_a_unit(channel.unit) else contents.unit or channel.unit,
            row.units,
            channel.values[~bad],
            notes,
        ),
        known_speed=bool(timing) or row.exact_rpm and not scales,
        scales=scales,
        repeat_seconds=defects.repeat(channel.values[~bad]) / rate,
        clipped=clipped,
    )
    if timing and reading.rpm is not None:
        _check_speed(reading.rpm, rate)
        if row.rpm and not 0.55 * np.min(row.rpm) < reading.rpm < 1.8 * np.max(row.rpm):
            raise InputError(
                f"{timing.name!r} gives {reading.rpm:.0f} rpm, far from the stated "
                f"{np.mean(row.rpm):g}. Check `pulses_per_rev` and the units, or leave out `rpm`."
            )
    return reading


def read_array(signal: np.ndarray, row: Row) -> Reading:
    """The same for samples in memory."""
    values = np.squeeze(signal)
    if values.ndim != 1 or not np.can_cast(values.dtype, float):
        raise InputError(
            f"it must be one channel of real numbers, not {signal.shape} of {signal.dtype}."
        )
    check_size(len(values), len(values))
    return read_contents(
        row,
        Contents(
            [
                Channel(
                    "signal", values.astype(np.promote_types(values.dtype, np.float32), copy=False)
                )
            ]
        ),
    )


def described_row(
    path: PathLike = "",
    channel: str | int | None = None,
    sample_rate: float | None = None,
    rpm: Speed | None = None,
    tacho: str | int | None = None,
    pulses_per_rev: int | None = None,
    speed: str | int | None = None,
    force_rate: bool = False,
    exact_rpm: bool = False,
    units: str = "",
) -> Row:
    """What a row of the recordings table would say, from arguments that are checked here."""
    if sample_rate is not None and not (
        isinstance(sample_rate, Real) and RATES[0] <= sample_rate <= RATES[1]
    ):
        raise InputError(
            f"sample_rate must be from {RATES[0]:g} to {RATES[1]:,.0f} Hz, not {sample_rate!r}."
        )
    if force_rate and sample_rate is None:
        raise InputError("To force the sample rate, give one.")
    if tacho and pulses_per_rev not in range(1, 2**16):
        raise InputError("A `tacho` needs a whole number in `pulses_per_rev`.")
    channel, tacho, speed = ("" if name is None else str(name) for name in (channel, tacho, speed))
    rpm = None if rpm is None else check_rpm(rpm, exact_rpm)
    marks = int(pulses_per_rev or 0)
    return Row(
        0,
        shown(path),
        Path(path),
        sample_rate,
        rpm,
        tacho,
        marks,
        speed,
        channel,
        "",
        exact_rpm,
        force_rate,
        units=units,
    )


def read(
    path: PathLike,
    channel: str | int | None = None,
    sample_rate: float | None = None,
    rpm: float | tuple[float, float] | None = None,
    tacho: str | int | None = None,
    pulses_per_rev: int | None = None,
    speed: str | int | None = None,
    *,
    force_rate: bool = False,
) -> Reading:
    """Read one vibration channel of a file in any of the supported formats.

    Args:
        path: the file.
        channel: a name, or a column number from 1; needed only if several fit.
        sample_rate: Hz; needed only if the file does not say, and it must agree if it does.
        rpm: the nominal speed, or (low, high) to track a changing one from the vibration.
        tacho: or a channel of pulses, or of their times.
        pulses_per_rev: how many of those make a revolution.
        speed: or a channel of speeds, in rpm unless it states another unit.
        force_rate: use `sample_rate` whatever the file says.

    Raises:
        InputError: naming the file, the cause and the remedy.
    """
    row = described_row(path, channel, sample_rate, rpm, tacho, pulses_per_rev, speed, force_rate)
    try:
        return read_contents(row, read_channels(row.file))
    except InputError as error:
        raise InputError(row.problem(error)) from None
