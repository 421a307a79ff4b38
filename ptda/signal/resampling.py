"""Angular resampling, with an anti-aliasing filter that follows the speed.

Where the shaft is slow, samples are spread onto a fine grid of angles and filtered there, so the
cut-off is a fixed order at any speed. Where it is so fast that the new samples lie closer than
the old, nothing can alias, and a windowed sinc interpolates in time.
"""

from functools import cache, partial
from numbers import Integral
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array
from jax.typing import ArrayLike

from ptda.errors import InputError

FINE = 4
"""Cells of the fine grid to each output sample."""
REACH = 32
"""The filter reads this many output samples to each side."""
TAPS = 16
"""The interpolation reads this many input samples to each side."""


@cache
def _low_pass() -> np.ndarray:
    """Flat to 0.4 of the output rate, undoing the spline's droop; 80 dB down from 0.5."""
    passed = np.linspace(0, 0.45, 46)
    gains = np.r_[np.sinc(passed / FINE) ** -4, 0, 0]
    points, window = np.r_[passed, 0.451, FINE / 2], ("kaiser", 8.5)
    taps = scipy.signal.firwin2(
        2 * REACH * FINE + 1, points, gains, nfreqs=8193, window=window, fs=FINE
    )
    return (taps / taps.sum()).astype(np.float32)


def _filter_in_angle(x: Array, cell: Array, within: Array, pace: Array, count: int) -> Array:
    rest = 1 - within
    spline = [rest**3, 4 - 3 * within**2 * (1 + rest), 4 - 3 * rest**2 * (1 + within), within**3]
    grid = jnp.zeros(((count + 2 * REACH + 1) * FINE, x.shape[1]), x.dtype)
    for shift, weight in enumerate(spline):
        spread = x * (weight * pace / 6)[:, None]
        grid = grid.at[cell + REACH * FINE + shift - 1].add(spread, mode="drop")
    phases = grid.reshape(-1, FINE, x.shape[1])
    taps = jnp.asarray(np.pad(_low_pass(), (0, FINE - 1)).reshape(-1, FINE))

    def add(shift: Array, total: Array) -> Array:
        stretch = jax.lax.dynamic_slice_in_dim(phases, shift, count)
        return total + sum(stretch[:, phase] * taps[shift, phase] for phase in range(FINE))

    return jax.lax.fori_loop(0, len(taps), add, jnp.zeros((count, x.shape[1]), x.dtype))


def _interpolate_in_time(x: Array, before: Array, fraction: Array) -> Array:
    def add(shift: Array, total: Array) -> Array:
        distance = shift - fraction
        cosine = jnp.cos(jnp.pi * distance / TAPS)
        weight = jnp.sinc(distance) * (0.34 + 0.5 * cosine + 0.16 * cosine**2)  # Blackman
        return total + x[jnp.clip(before + shift, 0, len(x) - 1)] * weight[:, None]

    return jax.lax.fori_loop(1 - TAPS, TAPS + 1, add, jnp.zeros((len(before), x.shape[1]), x.dtype))


@partial(jax.jit, static_argnames="count")
def _resample(x: Array, cell: Array, within: Array, count: int) -> Array:
    """(n, channels) at fine-grid positions `cell + within` gives (count, channels)."""
    steps = jnp.diff(cell) + jnp.diff(within)
    pace = (jnp.pad(steps, (1, 0)) + jnp.pad(steps, (0, 1))) / 2
    mean = (x * pace[:, None]).sum(0, keepdims=True) / pace.sum()
    wanted = jnp.arange(count) * FINE
    before = jnp.clip(jnp.searchsorted(cell, wanted) - 1, 0, len(steps) - 1)
    fraction = (wanted - cell[before] - within[before]) / jnp.maximum(steps[before], 1e-6)
    slow = _filter_in_angle(x - mean, cell, within, pace, count) + mean
    is_fast = (steps[before] > FINE)[:, None]
    fast = jax.lax.cond(
        is_fast.any(), lambda: _interpolate_in_time(x, before, fraction), lambda: slow
    )
    return jnp.where(is_fast, fast, slow)


def _check(signal: np.ndarray, angle: np.ndarray, samples_per_rev: int) -> None:
    if not (np.isfinite(signal).all() and np.isfinite(angle).all()):
        raise InputError("The signal and its revolutions must be finite. Cut out the drop-outs.")
    if (np.diff(angle) < 0).any():
        raise InputError("The revolutions must never decrease.")
    if (angle[-1] - angle[0]) * samples_per_rev < 1:
        raise InputError("The shaft is at a standstill, so there is no angle to resample over.")
    if (angle[-1] - angle[0]) * samples_per_rev > 2**28:
        raise InputError("That is over 2^28 output samples. Are the angles in revolutions?")


def angular_resample(
    signal: ArrayLike, revolutions: ArrayLike, samples_per_rev: int, count: int | None = None
) -> Array:
    """Resample a signal at equal steps of shaft angle, from its first sample on.

    Orders below 0.4 `samples_per_rev` pass, and those above 0.5 are 60 dB or more down. The first
    and last 32 outputs feel the ends of the signal.

    Args:
        signal: (n,) or (n, channels).
        revolutions: (n,) angle at each sample, as from `shaft_angle`. Traced angles are float32,
            whose rounding adds noise at high orders after some hundred revolutions.
        samples_per_rev: output samples to a revolution (static).
        count: how many outputs; by default all that fit. With traced angles, under `jit` or
            `vmap`, it must be given (static).

    Returns:
        (count,) or (count, channels).
    """
    traced = any(isinstance(a, jax.core.Tracer) for a in (signal, revolutions))
    known = not isinstance(revolutions, jax.core.Tracer)
    angle: Any = np.asarray(revolutions, float) if known else revolutions
    x: Any = jnp.asarray(signal, float) if traced else np.asarray(signal, np.float32)
    if x.ndim not in (1, 2) or angle.shape != x.shape[:1] or len(x) < 2:
        raise InputError(
            f"Expected an (n,) or (n, channels) signal and (n,) revolutions, with n above 1, "
            f"not {x.shape} and {angle.shape}."
        )
    if not isinstance(samples_per_rev, Integral) or samples_per_rev < 1:
        raise InputError(f"samples_per_rev must be a whole number above 0, not {samples_per_rev}.")
    if not traced:
        _check(x, angle, samples_per_rev)
    if count is None:
        if not known:
            raise InputError("Under jit or vmap, give angular_resample a static `count`.")
        count = int((angle[-1] - angle[0]) * samples_per_rev + 1e-6) + 1
    if traced:
        return _at_angles(x.reshape(len(x), -1), angle, samples_per_rev, count).reshape(
            count, *x.shape[1:]
        )
    result: Any = resample_padded(x.reshape(len(x), -1), angle, samples_per_rev, count)
    if jax.default_backend() == "cpu":  # There a view is free, and each new slice would compile.
        result = np.asarray(result)
    return jax.device_put(result[:count].reshape(count, *x.shape[1:]))


def _at_angles(columns: Any, angle: Any, samples_per_rev: int, count: int) -> Array:
    position = (angle - angle[0]) * (samples_per_rev * FINE)
    cell = position.astype(np.int32)
    return _resample(columns, cell, (position - cell).astype(np.float32), count)


def resample_padded(
    columns: np.ndarray, angle: np.ndarray, samples_per_rev: int, count: int
) -> Array:
    """(n, channels) to a power of two of outputs, on the device, of which the first `count` count.

    Rounding both sizes up lets recordings of like length share a compilation.
    """
    extra = power_of_two(len(columns)) - len(columns)
    columns = np.pad(columns, ((0, extra), (0, 0)), mode="edge")
    return _at_angles(
        columns, np.pad(angle, (0, extra), mode="edge"), samples_per_rev, power_of_two(count)
    )


def power_of_two(least: float) -> int:
    """The smallest power of two that is `least` or more."""
    return 1 << (int(np.ceil(least)) - 1).bit_length()
