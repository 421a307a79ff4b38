"""A vibration recording with its shaft angle, and the ways of cutting it."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
import scipy  # Its parts are slow to import, and load on first use.


@dataclass(frozen=True, eq=False)
class Recording:
    """Unbroken samples from one or more sensors.

    Attributes:
        signal: (n, channels) float32.
        sample_rate: Hz.
        revolutions: (n,) float64 shaft angle, never decreasing.
        label: its class, or "" if that is not known.
        name: where it came from.
    """

    signal: np.ndarray
    sample_rate: float
    revolutions: np.ndarray
    label: str = ""
    name: str = ""

    @classmethod
    def steady(
        cls, signal: np.ndarray, sample_rate: float, rpm: float, label: str = "", name: str = ""
    ) -> "Recording":
        """An (n,) or (n, channels) signal at constant speed."""
        columns = np.asarray(signal, np.float32).reshape(len(signal), -1)
        return cls(
            columns, sample_rate, np.arange(len(signal)) * (rpm / 60 / sample_rate), label, name
        )

    @property
    def turns(self) -> float:
        """Revolutions from the first sample to the last."""
        return float(self.revolutions[-1] - self.revolutions[0])

    @property
    def shaft_hz(self) -> float:
        """The mean speed, in revolutions a second."""
        return self.turns * self.sample_rate / max(len(self.signal) - 1, 1)

    def faster(self, ratio: float) -> "Recording":
        """The same samples, if the shaft turned `ratio` times as fast."""
        return self if ratio == 1 else replace(self, revolutions=self.revolutions * ratio)

    def copy(self) -> "Recording":
        """A cut keeps all of its recording in memory, and its copy does not."""
        return replace(self, signal=self.signal.copy(), revolutions=self.revolutions.copy())

    def cut(self, start: int, stop: int) -> "Recording":
        """The samples from `start` up to but not including `stop`."""
        return replace(
            self, signal=self.signal[start:stop], revolutions=self.revolutions[start:stop]
        )

    def stretch(self, start: float, stop: float) -> "Recording":
        """The part between two shares of the length. Stretches that only touch share no sample."""
        return self.cut(int(start * len(self.signal)), int(stop * len(self.signal)))

    def at_rate(self, sample_rate: float) -> "Recording":
        """The same recording at another rate, flat up to 0.44 of the lower of the two."""
        ratio = Fraction(self.sample_rate / sample_rate).limit_denominator(200)
        if ratio == 1:
            return self
        down, up = ratio.as_integer_ratio()
        taps = scipy.signal.firwin(
            64 * max(up, down) + 1, 0.96 / max(up, down), window=("kaiser", 7.0)
        )
        signal = scipy.signal.resample_poly(self.signal, up, down, window=taps, padtype="mean")
        places = np.arange(len(signal)) * (down / up)
        revolutions = np.interp(places, np.arange(len(self.signal)), self.revolutions)
        return replace(
            self, signal=signal.astype(np.float32), sample_rate=sample_rate, revolutions=revolutions
        )

    def windows(self, span: float, count: int | None = None) -> list["Recording"]:
        """Evenly spread windows of `span` revolutions; by default, as many as overlap by half."""
        room = self.turns - span
        if room < 0:
            return []
        count = int(2 * room / span) + 1 if count is None else count
        angles = self.revolutions[0] + np.linspace(0, room, count)
        starts = np.searchsorted(self.revolutions, angles, side="right") - 1
        stops = np.searchsorted(self.revolutions, self.revolutions[starts] + span) + 1
        return [self.cut(start, stop) for start, stop in zip(starts, stops)]


def shares(total: int, parts: int) -> np.ndarray:
    """`total` divided into `parts` nearly equal whole numbers."""
    return np.diff(np.linspace(0, total, parts + 1).round().astype(int))


def spread(size: int, most: int) -> np.ndarray:
    """Up to `most` evenly spread positions among `size`."""
    return np.linspace(0, size - 1, min(size, most)).round().astype(int)


def spread_windows(recordings: list[Recording], span: float, total: int) -> list[Recording]:
    """`total` windows of `span` revolutions, shared equally among the recordings that hold one."""
    usable = [recording for recording in recordings if recording.turns >= span]
    counts = shares(total, len(usable))
    return [w for recording, count in zip(usable, counts) for w in recording.windows(span, count)]
