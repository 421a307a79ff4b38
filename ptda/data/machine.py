"""A simulated machine, for the demo and for a twin of the Ottawa rig. Nothing here is measured.

It is written apart from the simulator that makes training faults: it has fixed resonances, gear
tones, and levels that follow the speed, so that there is a gap to adapt across.
"""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import scipy.io
from scipy.signal import iirpeak, lfilter

from ptda.data.download import catalogue
from ptda.data.public import ENCODER_PULSES, ORDERS, read_ottawa
from ptda.io.recording import Recording
from ptda.signal.bearing import Orders

MODES = ((1100, 6), (2700, 12), (4300, 9))
"""The housing's resonances, as Hz and Q. Every fault rings the same ones."""
DEMO_ORDERS = ORDERS["cwru"]
PROFILES = {"A": (14, 26), "B": (26, 13), "C": (15, 25, 19), "D": (24, 15, 21)}
"""Shaft Hz at evenly spaced times, for Ottawa's four speed profiles."""


def shaft_profile(speeds_hz: Sequence[float], seconds: float, sample_rate: float) -> np.ndarray:
    """Revolutions at each sample, as the speed goes linearly through `speeds_hz`."""
    share = np.linspace(0, 1, round(seconds * sample_rate))
    return np.cumsum(np.interp(share, np.linspace(0, 1, len(speeds_hz)), speeds_hz)) / sample_rate


def pulses(revolutions: np.ndarray, per_rev: int) -> np.ndarray:
    """A square tachometer signal of 0 and 5 V."""
    return (revolutions * per_rev % 1 < 0.5).astype(np.int8) * 5


def vibration(
    rng: np.random.Generator,
    revolutions: np.ndarray,
    sample_rate: float,
    orders: Orders,
    faults: Sequence[str] = (),
    severity: float = 1.0,
    unbalance: float = 1.0,
) -> np.ndarray:
    """(n,) acceleration at the shaft angles `revolutions`, with any of "inner", "outer", "ball".

    `severity` scales their impacts, and `unbalance` the shaft's first harmonic.
    """
    speed = np.gradient(revolutions) * sample_rate / 20
    force = rng.standard_normal(len(revolutions)) * (1 + 0.2 * np.cos(2 * np.pi * revolutions))
    for fault in faults:
        order = getattr(orders, fault) * (1 + rng.uniform(-0.004, 0.004))
        count = int((revolutions[-1] - revolutions[0]) * order) - 1
        jitter = rng.normal(0, 0.01 if fault == "ball" else 0.004, count).cumsum()
        angles = revolutions[0] + (np.arange(count) + 0.5 + jitter) / order
        passing = {"inner": 1, "ball": orders.cage, "outer": 0}[fault]
        zone = 1 + 0.7 * np.cos(2 * np.pi * passing * angles) * (passing > 0)
        places = np.searchsorted(revolutions, angles).clip(0, len(force) - 1)
        force[places] += severity * 0.3 * sample_rate**0.5 * zone * rng.lognormal(0, 0.2, count)
    ringing = sum(lfilter(*iirpeak(hz, q, sample_rate), force) for hz, q in MODES)
    tones = sum(
        height * np.sin(2 * np.pi * (order * revolutions + rng.random()))
        for order, height in ((1, 0.5 * unbalance), (2, 0.2), (3, 0.1), (17, 0.3))
    )
    floor = 0.1 * rng.standard_normal(len(force))
    return (speed * (ringing * (sample_rate / 12000) ** 0.5 + tones) + floor).astype(np.float32)


def ottawa_twin(seconds: float = 10.0) -> Iterator[Recording]:
    """Sixty simulated records, each written as an Ottawa file and read by the Ottawa reader."""
    for number, entry in enumerate(catalogue("ottawa")):
        rng, rate = np.random.default_rng(number), float(entry.sample_rate)
        speeds = [hz * rng.uniform(0.92, 1.08) for hz in PROFILES[entry.condition]]
        angle = shaft_profile(speeds, seconds, rate)
        special = {"healthy": [], "compound": ["inner", "outer", "ball"]}
        faults = special.get(entry.label, [entry.label])
        signal = vibration(rng, angle, rate, ORDERS["ottawa"], faults, rng.uniform(0.7, 1.3))
        channels = {"Channel_1": signal, "Channel_2": pulses(angle, ENCODER_PULSES)}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / entry.file
            scipy.io.savemat(path, channels, oned_as="column")
            yield read_ottawa(path, entry)
