"""The demo's two tasks, one of each paper's kind. Every recording in them is simulated."""

from collections.abc import Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from ptda.benchmark.task import Task
from ptda.data.machine import DEMO_ORDERS, shaft_profile, vibration
from ptda.methods.base import UNKNOWN
from ptda.signal.bearing import CLASSES
from ptda.signal.resampling import angular_resample
from ptda.signal.spectra import envelope_order_spectrum
from ptda.simulation.pulse_train import pulse_train

RATE, PER_REV, REVOLUTIONS = 12_000, 512, 10
BINS = 192
"""To order 19, which holds three harmonics of each fault."""
STEADY = (RATE / PER_REV,) * 2
"""Shaft Hz at the start and the end of a recording."""
NEW_FAULT = DEMO_ORDERS._replace(outer=8.2)
"""Impacts at the rate of another bearing."""
SOURCE_WINDOWS, TEST_WINDOWS = 100, 40


def _windows(
    rng: np.random.Generator, state: str, count: int, speeds: Sequence[float], severity: float
) -> np.ndarray:
    """(count, samples) of one machine, at equal steps of shaft angle."""
    angle = shaft_profile(speeds, (SOURCE_WINDOWS * REVOLUTIONS + 2) / np.mean(speeds), RATE)
    faults = {"healthy": [], "new": ["outer"]}.get(state, [state])
    signal = vibration(
        rng, angle, RATE, NEW_FAULT if state == "new" else DEMO_ORDERS, faults, severity
    )
    resampled = angular_resample(signal, angle, PER_REV, SOURCE_WINDOWS * REVOLUTIONS * PER_REV)
    return rng.permutation(np.reshape(resampled, (SOURCE_WINDOWS, -1)))[:count]


def _spectra(windows: Sequence[np.ndarray]) -> np.ndarray:
    """Envelope order spectra, each over its own median, so that loudness says nothing."""
    spectra = np.asarray(jax.vmap(envelope_order_spectrum)(jnp.concatenate(windows)))[:, :BINS]
    return np.log1p(spectra / np.median(spectra, 1, keepdims=True))


def _task(
    name: str,
    rng: np.random.Generator,
    source: Sequence[np.ndarray],
    target_counts: Mapping[str, int],
    speeds: Sequence[float],
    severity: float,
) -> Task:
    """The windows that are scored come from other recordings than those adapted to."""
    target = [_windows(rng, state, n, speeds, severity) for state, n in target_counts.items()]
    test = [_windows(rng, state, TEST_WINDOWS, speeds, severity) for state in target_counts]
    truth = [CLASSES.index(state) if state in CLASSES else UNKNOWN for state in target_counts]
    source_y = np.repeat(np.arange(len(CLASSES)), SOURCE_WINDOWS)
    arrays = _spectra(source), source_y, _spectra(target), _spectra(test)
    return Task(name, *arrays, np.repeat(truth, TEST_WINDOWS), CLASSES)


def demo_tasks() -> list[Task]:
    """Both have the same sizes, so each method compiles once."""
    rng, keys = np.random.default_rng(0), jax.random.split(jax.random.key(0), SOURCE_WINDOWS)
    add_pulses = jax.jit(jax.vmap(pulse_train, (0, 0, None, None, None)))
    pulsed = [
        add_pulses(
            keys, _windows(rng, "healthy", SOURCE_WINDOWS, STEADY, 0), PER_REV, DEMO_ORDERS, n
        )
        for n in range(len(CLASSES))
    ]
    rising = [_windows(rng, state, SOURCE_WINDOWS, (14, 26), 1) for state in CLASSES]
    few_faults = {"healthy": 100, "inner": 50, "outer": 30}
    one_new = {"healthy": 45, "inner": 45, "outer": 45, "new": 45}
    return [
        _task("simulated, missing class", rng, pulsed, few_faults, STEADY, 0.6),
        _task("simulated, new class", rng, rising, one_new, (30, 22), 0.8),
    ]
