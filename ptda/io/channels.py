"""The channels of a file, whatever its format, and choosing among them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ptda.errors import InputError
from ptda.signal.units import find_unit

MAX_FILE_BYTES = 2**29
MAX_SAMPLES = 2**25
"""The longest channel. A file may hold four times as many values in all."""
MAX_CHANNELS = 4096
FEWEST_SAMPLES = 256
MOSTLY = 0.9
SELDOM = 0.02
"""A channel that changes in fewer than this share of its steps is no vibration."""
LISTED = 40

TIME_WORDS = {"time", "t", "timestamp", "datetime", "seconds", "zeit", "temps", "tiempo", "tempo"}
_NAMED_KINDS = {
    "speed": {"rpm", "speed", "drehzahl"},
    "tachometer": {"tach", "tacho", "tachometer", "encoder", "keyphasor", "trigger"},
    "housekeeping": {
        *("packet", "counter", "seq", "sequence", "index", "id", "status", "flag", "crc"),
        *("temp", "temperature", "humidity", "battery", "rssi", "angle"),
    },
}
_UNIT_KINDS = {"rpm": "speed", "1/min": "speed", "°c": "housekeeping", "°f": "housekeeping"}
_PLACE_WORDS = {"side", "end", "bearing", "housing"}
_AXIS_WORDS = {"freq", "frequency", "frequenz", "f", "hz", "khz", "cpm", "order", "orders"}
_SPECTRUM_WORDS = {"spectrum", "spektrum", "fft", "psd", "db"}
_SENSOR_WORD = re.compile(r"acc\w*|vib\w*|vel\w*|g|mg|a?[xyz]")


def check_size(samples: int, values: int, channels: int = 1) -> None:
    """Refuse a file with too long a channel, or too many values or channels."""
    if samples > MAX_SAMPLES or values > 4 * MAX_SAMPLES or channels > MAX_CHANNELS:
        raise InputError(
            f"it is past the limit of {MAX_SAMPLES:,} samples a channel, {4 * MAX_SAMPLES:,} in "
            f"all and {MAX_CHANNELS:,} channels. Split it into smaller files."
        )


def check_unpacked(size: int, limit: int = 2 * MAX_FILE_BYTES) -> None:
    """Refuse a compressed file that would unpack to too many bytes."""
    if size > limit:
        raise InputError(f"it is past the limit of {limit >> 20} MiB when unpacked. Split it.")


@dataclass(frozen=True, eq=False)
class Channel:
    """A series of numbers in a file.

    Attributes:
        name: as the file gives it.
        values: (n,), with NaN where one is missing.
        aliases: other names, as from further header rows.
        number: of its column, from 1.
        stated_unit: where the format has a field for it.
        rate: Hz, where the format states one for each channel.
        start: seconds at its first sample, likewise.
        stamps: the values are seconds that were written as dates or times of day.
    """

    name: str
    values: np.ndarray
    aliases: tuple[str, ...] = ()
    number: int | None = None
    stated_unit: str = ""
    rate: float | None = None
    start: float = 0.0
    stamps: bool = False

    @cached_property
    def words(self) -> set[str]:
        """Those of its names and unit, in lower case. "AccelX" has two."""
        leaf = re.sub(r"^[\w .]*\.(?=[^\W\d])", "", self.name)  # without its struct or group
        title = re.sub(
            r"(?<=[a-z]{2})(?=[A-Z])", " ", " ".join([leaf, *self.aliases, self.stated_unit])
        )
        return set(re.findall(r"[^\W\d_]+", title.casefold()))

    @property
    def unit(self) -> str:
        """As stated, or in brackets after its name, or in the header row below, or as in acc_g."""
        bracketed = [
            re.search(r"[(\[]\s*([^()\[\]]*[^\d\s()\[\]][^()\[\]]*)[)\]]\s*$", name)
            for name in (self.name, *self.aliases)
        ]
        ending = re.split(r"[_\s]", self.name)[-1]
        is_unit = ending.islower() and (known := find_unit(ending)) and known.is_motion
        below = "".join(self.aliases[-1:]) or (ending if is_unit else "")
        return self.stated_unit or next((found[1].strip() for found in bracketed if found), below)

    @cached_property
    def _steps(self) -> np.ndarray:
        return np.diff(self.values[np.isfinite(self.values)].astype(float))

    @property
    def varies(self) -> bool:
        return bool(self._steps.any())

    @property
    def rises(self) -> bool:
        """Whether it nearly always goes up when it changes, as a time or a counter does."""
        return (self._steps > 0).sum() > MOSTLY * np.count_nonzero(self._steps)

    @property
    def is_time(self) -> bool:
        """Whether it is called a time, or written as one."""
        return self.stamps or bool(self.words & TIME_WORDS) and self.rises

    @property
    def is_frequency_axis(self) -> bool:
        """Whether it is called one, and rises by even steps."""
        if not (self.words & _AXIS_WORDS and self.rises) or self.is_time:
            return False
        return bool(np.ptp(self._steps) < np.median(self._steps))

    @property
    def _swings(self) -> bool:
        """Whether it is as often above 0 as below, which no speed is."""
        return bool(1 - MOSTLY < np.mean(self.values[np.isfinite(self.values)] < 0) < MOSTLY)

    @cached_property
    def kind(self) -> str:
        """What it seems to be: by its unit first, then by its name, and by how it moves."""
        if self.is_time:
            return "time"
        if kind := _UNIT_KINDS.get(self.unit.casefold()):
            return kind
        if self.words & _SPECTRUM_WORDS and not re.search(r"\bDB\b", self.name):
            return "spectrum"
        unit = find_unit(self.unit)
        swings = self.varies and self._swings
        is_motion = unit and (unit.quantity == "acceleration" or unit.is_motion and swings)
        named_sensor = is_motion or any(map(_SENSOR_WORD.fullmatch, self.words))
        for kind, words in _NAMED_KINDS.items():
            # Of these only a magnetic pickup swings about 0, and that is not named for a place.
            is_otherwise = swings and (kind != "tachometer" or self.words & _PLACE_WORDS)
            if self.words & words and not named_sensor and not is_otherwise:
                return kind
        if not self.varies:
            return "dead sensor" if named_sensor else "constant"
        if self.rises:
            return "counter"
        still = np.count_nonzero(self._steps) < SELDOM * len(self._steps)
        return "housekeeping" if still and not named_sensor else "vibration"


def _listed(channels: Sequence[Channel]) -> str:
    return ", ".join(repr(channel.name) for channel in channels[:LISTED])


@dataclass(frozen=True)
class Contents:
    """A file's channels, the sample rate in Hz if it states one, and what was passed over.

    Channels that share a name are told apart by their number, as in "acc #2". `unit` is
    what a header states for a vibration that has none of its own.
    """

    channels: list[Channel]
    sample_rate: float | None = None
    passed_over: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    unit: str = ""

    def __post_init__(self) -> None:
        names = Counter(channel.name for channel in self.channels)
        for place, c in enumerate(self.channels):
            if names[c.name] > 1:
                name = f"{c.name} #{c.number or place + 1}"
                self.channels[place] = replace(c, name=name, stated_unit=c.unit)

    def check_waveform(self, channel: Channel) -> None:
        """Refuse a channel that is called a spectrum, or whose only axis is a frequency."""
        beside = [other for other in self.channels if len(other.values) == len(channel.values)]
        over_frequency = any(other.is_frequency_axis for other in beside)
        if channel.kind == "spectrum" or over_frequency and not any(c.is_time for c in beside):
            raise InputError(f"{channel.name!r} is a spectrum, not a waveform. Export the samples.")

    def others(self, used: Sequence[Channel]) -> list[str]:
        """What is not `used`, with what it seems to be, but for times and counters."""
        rest = [c for c in self._long_enough(used) if c.kind not in ("time", "counter")]
        return [f"{channel.name!r} ({channel.kind})" for channel in rest] + list(self.passed_over)

    def named(self, wanted: str) -> Channel:
        """The channel with this name, in any letter case, or this column number from 1."""

        def short(name: str) -> str:
            return re.sub(r"\s*[(\[].*", "", name).casefold()

        names = [(channel, [channel.name, *channel.aliases]) for channel in self.channels]
        found = (
            [channel for channel, known in names if wanted in known]
            or [c for c, known in names if wanted.casefold() in map(str.casefold, known)]
            or [c for c, known in names if wanted.casefold() in map(short, known)]
        )
        if number := re.fullmatch(r"(\d+)(?:[.,]0*)?", wanted):
            found = [c for c in self.channels if c.number == int(number[1])] or found
        if len(found) == 1:
            return found[0]
        problem = "fits several channels" if found else "is not one of its channels"
        raise InputError(f"{wanted!r} {problem}. Choose from: {_listed(found or self.channels)}.")

    def _long_enough(self, taken: Sequence[Channel]) -> list[Channel]:
        rest = [channel for channel in self.channels if channel not in taken]
        longest = max((len(channel.values) for channel in rest), default=0)
        return [c for c in rest if len(c.values) >= max(min(longest, FEWEST_SAMPLES), 2)]

    def sensors(self, taken: Sequence[Channel] = ()) -> list[Channel]:
        """Every channel that can be a vibration sensor's, dead ones too."""
        kinds = ("vibration", "dead sensor", "constant")
        return [channel for channel in self._long_enough(taken) if channel.kind in kinds]

    def only(self, taken: Sequence[Channel] = ()) -> Channel:
        """The one channel that can be a vibration, leaving out those `taken` for other uses."""
        rest = self._long_enough(taken)
        live, dead, constant = (
            [c for c in rest if c.kind == kind] for kind in ("vibration", "dead sensor", "constant")
        )
        for spectrum in (c for c in rest if c.kind == "spectrum" and not live):
            self.check_waveform(spectrum)
        if not live and (silent := dead or constant):
            raise InputError(f"channel {_listed(silent)} is constant or empty. Check the sensor.")
        if not live:
            skipped = f" These cannot be read as one: {', '.join(self.passed_over)}." * bool(
                self.passed_over
            )
            others = f" If one of {_listed(rest)} is, name it as the `channel`." * bool(rest)
            raise InputError(
                f"it holds no vibration channel.{skipped}{others} Export the samples themselves."
            )
        if len(live + dead) > 1:
            silent_note = f" {_listed(dead)} is constant or empty: check that sensor." * bool(dead)
            raise InputError(
                f"several channels fit.{silent_note} Name one as the `channel`: "
                f"{_listed(live + dead)}. `ptda diagnose --channel all` takes each as a sensor."
            )
        return live[0]


def seconds_since_first(times: np.ndarray) -> np.ndarray:
    """From NumPy dates or durations, with NaN where one is missing."""
    known = times[~np.isnat(times)]
    return (
        (times - known[0]) / np.timedelta64(1, "s") if len(known) else np.full(len(times), np.nan)
    )
