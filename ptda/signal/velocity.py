"""Vibration velocity, by integration in the frequency domain."""

import numpy as np
from numpy.typing import ArrayLike

from ptda.conversion import as_array
from ptda.errors import InputError
from ptda.signal.power import power_spectrum
from ptda.signal.units import Unit, check_unit

BAND_HZ = (10.0, 1000.0)
SLOW_HZ, SLOW_RPM = 2.0, 660
"""Below 600 rpm the standard's band starts here. A tenth more keeps the shaft's line inside it."""
TAPER_PERIODS = 2.5
"""Of the band's lowest frequency, at each end. It keeps slower motion out, and leaves most samples
their full weight."""
PART_SECONDS = 60
"""A longer signal is taken in parts, to bound the memory."""


def as_velocity(power: np.ndarray, hertz: np.ndarray, unit: Unit | None) -> np.ndarray:
    """Mean squares at some frequencies, in (mm/s)².

    V(f) = A(f) / (2 pi f). A signal of no known unit is taken for an acceleration in m/s².
    """
    known = unit if unit and unit.is_motion else check_unit("m/s²")
    if known.quantity == "acceleration":
        power = power / (2 * np.pi * hertz) ** 2
    return power * (1000 * known.size) ** 2


def velocity_power(
    signal: np.ndarray, sample_rate: float, unit: Unit | None, window: str | tuple[str, float]
) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies in Hz, and the mean square velocity in each bin, in (mm/s)²."""
    hertz, density = power_spectrum(signal, sample_rate, window)
    return hertz[1:], as_velocity(density[1:] * hertz[1], hertz[1:], unit)


def lowest_hz(rpm: float | None) -> float:
    """Where the standard's band starts at this speed."""
    return SLOW_HZ if rpm and rpm < SLOW_RPM else BAND_HZ[0]


def band_rms(stretches: list[np.ndarray], sample_rate: float, unit: Unit, low_hz: float) -> float:
    """The velocity from `low_hz` to 1000 Hz, in mm/s RMS, over (n,) stretches, by their length."""
    longest = PART_SECONDS * sample_rate
    parts = [part for x in stretches for part in np.array_split(x, int(np.ceil(len(x) / longest)))]
    squares = []
    for part in parts:
        tapered = min(2 * TAPER_PERIODS / low_hz * sample_rate / len(part), 1.0)
        hertz, power = velocity_power(part, sample_rate, unit, ("tukey", tapered))
        squares.append(power[(hertz >= low_hz) & (hertz <= BAND_HZ[1])].sum())
    return float(np.sqrt(np.average(squares, weights=list(map(len, parts)))))


def velocity_rms(
    signal: ArrayLike, sample_rate: float, units: str, rpm: float | None = None
) -> float:
    """The vibration velocity from 10 to 1000 Hz, in mm/s RMS, as ISO 20816 rates machines by.

    Args:
        signal: (n,) acceleration or velocity.
        sample_rate: Hz. Below 2000, the band ends at half the rate.
        units: of the signal, such as "g", "m/s2" or "mm/s".
        rpm: if it is given and below 660, the band starts at 2 Hz.
    """
    values, unit = as_array(signal).astype(float), check_unit(units)
    if not unit.is_motion:
        raise InputError(f"A signal in {unit.name} gives no velocity. Scale it to g first.")
    if values.ndim != 1 or not np.isfinite(values).all() or not sample_rate > 2 * BAND_HZ[0]:
        raise InputError("Expected one channel of finite samples, and a rate above 20 Hz.")
    low_hz = lowest_hz(rpm)
    if len(values) < (seconds := 2 * TAPER_PERIODS / low_hz) * sample_rate:
        raise InputError(f"The velocity from {low_hz:g} Hz needs {seconds:g} s of samples.")
    return band_rms([values], sample_rate, unit, low_hz)
