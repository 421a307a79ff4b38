"""The samples of one pair of domains. Recordings are split in time first, then windowed."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.signal import welch
from sklearn.datasets import load_digits

from ptda.benchmark.preparation import STRETCHES, Part, Preparation, Windows, joined
from ptda.benchmark.shifts.pairs import DIGITS, Domain, Pair, View
from ptda.data import public
from ptda.data.download import fetch
from ptda.features.bearing import BearingFrontEnd
from ptda.features.gear import GearFrontEnd
from ptda.io.recording import Recording, shares
from ptda.recipes import AXIS_ORDERS

SOURCE, TARGET = "source", "target"
WINDOWS = 100
"""Of each class in each domain. Half as many are scored."""
SPECTRUM_WINDOW, SEGMENT, BINS = 2560, 640, 256
"""Welch's mean of seven segments, up to 0.4 of the sample rate, below any recorder's roll-off."""
RAW_WINDOW, RAW_RATE = 512, 12800
"""40 ms, which is about a revolution."""
MAX_ORDER = 34
"""Just past both gearboxes' mesh, at order 32."""


def paths(domain: Domain) -> list[Path]:
    """The files that a domain reads, downloaded if need be."""
    patterns = [name.partition(":")[0] for name in domain.files]
    return [fetch(entry) for name in patterns for entry in public.matching(domain.rig, name)]


def _recordings(domain: Domain, name: str, rng: np.random.Generator) -> Iterator[Recording]:
    """One class's, each as one sensor at the rig's lowest rate, and altered as the domain says."""
    pattern, _, sensor = name.partition(":")
    rate = min(float(entry.sample_rate) for entry in public.matching(domain.rig, "*"))
    for recording in map(public.read_entry, public.matching(domain.rig, pattern)):
        signal = recording.signal[:, [int(sensor or 0)]]
        noise = domain.noise * signal.std() * rng.standard_normal(signal.shape, np.float32)
        replayed = domain.faster * recording.sample_rate
        yield replace(recording, signal=signal + noise, sample_rate=replayed).at_rate(rate)


def _unit_windows(recording: Recording, length: int, count: int) -> np.ndarray:
    """(count, length) at unit RMS, since some rigs' gain differs from file to file."""
    starts = np.linspace(0, len(recording.signal) - length, count).astype(int)
    windows = recording.signal[starts[:, None] + np.arange(length), 0]
    return (windows - windows.mean(1, keepdims=True)) / windows.std(1, keepdims=True)


def _measure(view: View, recording: Recording, count: int, shaft_hz: float) -> np.ndarray:
    """(count, length, channels) inputs. `shaft_hz` is one speed for the whole domain."""
    rate = recording.sample_rate
    if view == "envelope":
        bearing = BearingFrontEnd.design(AXIS_ORDERS, rate, shaft_hz)
        return bearing.measure(bearing.windows([recording], count))
    if view == "order":
        gear = replace(GearFrontEnd.design(rate, shaft_hz), max_order=MAX_ORDER)
        return gear.measure(recording, count)[..., :1]
    if view == "raw":
        return _unit_windows(recording.at_rate(min(rate, RAW_RATE)), RAW_WINDOW, count)[..., None]
    power = welch(_unit_windows(recording, SPECTRUM_WINDOW, count), nperseg=SEGMENT)[1]
    return np.log(power[:, 1 : BINS + 1, None]) / 2


def _vibration(pair: Pair, side: str, how: Preparation) -> Iterator[Part]:
    domain, rng, count = getattr(pair, side), np.random.default_rng(0), how.windows or WINDOWS
    classes = [list(_recordings(domain, name, rng)) for name in domain.files]
    shaft_hz = max(recording.shaft_hz for own in classes for recording in own)
    if pair.source.files == pair.target.files:
        half = (0, 0.5) if side == SOURCE else (0.5, 1)
        classes = [[recording.stretch(*half) for recording in own] for own in classes]
    for label, own in enumerate(classes):
        for held_out, use, total in (False, "training", count), (True, how.split, -(-count // 2)):
            for recording, share in zip(own, shares(total, len(own))):
                if share:
                    x = _measure(pair.view, recording.stretch(*STRETCHES[use]), share, shaft_hz)
                    yield Part(held_out, x.astype(np.float32), label, side)


def _digits(pair: Pair, side: str, how: Preparation) -> Iterator[Part]:
    """Each side has half of scikit-learn's digits, which are then split as a recording is."""
    domain, digits, rng = getattr(pair, side), load_digits(), np.random.default_rng(0)
    own = rng.permutation(len(digits.target))[int(side == TARGET) :: 2]
    images = ndimage.rotate(digits.images[own] / 16, domain.turned, (1, 2), reshape=False, order=1)
    images = ndimage.gaussian_filter(images, (0, domain.blurred, domain.blurred))
    x = (images + domain.noise * rng.standard_normal(images.shape)).reshape(len(own), -1, 1)
    for held_out, use in (False, "training"), (True, how.split):
        rows = slice(*(int(share * len(own)) for share in STRETCHES[use]))
        yield Part(held_out, x[rows].astype(np.float32), digits.target[own][rows], side)


def prepare_pair(pair: Pair, how: Preparation) -> tuple[Windows, Windows]:
    """The pool that training draws on, and the held-out samples that score it."""
    measure = _digits if pair.source.rig == DIGITS else _vibration
    return joined([part for side in (SOURCE, TARGET) for part in measure(pair, side, how)])
