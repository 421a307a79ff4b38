"""A recording's levels and envelope lines in a few bands, and how they differ from others'."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import maximum_filter1d, median_filter
from scipy.special import gammainccinv

from ptda.features.bands import Bands
from ptda.io.recording import Recording
from ptda.signal.envelope import band_envelope
from ptda.signal.power import power_spectrum

SCALES = (4, 2, 1)
"""Evidence is read from windows this many times the shortest: the longest that fit."""
CELLS_PER_BIN = 4
ABOUT_AS_NEAR = 0.05
"""log10 of a ratio of speeds: 12%."""
POINTS = 8
"""A recording's levels are kept at up to this many times, for speeds that change."""


class Averaged(NamedTuple):
    """An averaged envelope order spectrum. Bin k is order k / span.

    Attributes:
        span: revolutions in a window.
        heights: (bins, bands) dB over the running median.
        windows: how many were averaged.
    """

    span: int
    heights: np.ndarray
    windows: int

    @property
    def orders(self) -> np.ndarray:
        return np.arange(len(self.heights)) / self.span

    @property
    def noise(self) -> float:
        """dB that one bin of pure noise exceeds once in 200 times, with overlapping windows."""
        count = max(1.0, 0.85 * self.windows)
        return max(3.0, float(10 * np.log10(gammainccinv(count, 0.005) / gammainccinv(count, 0.5))))


@dataclass(frozen=True)
class Profile:
    """One recording, at the sample rate of some `Bands`.

    Attributes:
        lines: for each window length that fits, longest first.
        speeds: (points,) shaft Hz.
        levels: (points, bands + 1) dB in each band, then overall.
        broadband: the same, but with each band's tones left out.
        roughness: (bands,) dB of the envelope's random modulation, which irregular knocks raise.
    """

    lines: list[Averaged]
    speeds: np.ndarray
    levels: np.ndarray
    broadband: np.ndarray
    roughness: np.ndarray


def at_rate(stretches: list[Recording], sample_rate: float, span: int) -> list[Recording]:
    """The stretches that hold a window of `span` revolutions, at another rate."""
    # The margin is for the last sample, which a change of rate may drop.
    return [part.at_rate(sample_rate) for part in stretches if part.turns >= span + 0.1]


def _envelopes(bands: Bands, stretch: Recording, cells_per_rev: int) -> np.ndarray:
    """(cells, bands) the Hilbert envelope in each band, averaged over equal cells of angle."""
    length = fft.next_fast_len(len(stretch.signal), real=True)
    signal = stretch.signal[:, 0]
    spectrum = fft.rfft(signal - signal.mean(), length)
    cells = np.arange(int(stretch.turns * cells_per_rev) + 1) / cells_per_rev
    samples = np.interp(stretch.revolutions[0] + cells, stretch.revolutions, np.arange(len(signal)))
    columns = []
    for low, high in bands.edges:
        band = spectrum[int(low * length) : int(high * length)]
        size = fft.next_fast_len(2 * len(band))
        areas = np.cumsum(band_envelope(band, size) * (2 * size / length), dtype=float)
        places = samples * (size / length)
        columns.append(
            np.diff(np.interp(places, np.arange(size), areas)) / np.maximum(np.diff(places), 1e-6)
        )
    return np.stack(columns, axis=1)


def _spectra(
    envelopes: np.ndarray, cells: int, count: int, bins: int
) -> tuple[np.ndarray, np.ndarray]:
    """Of `count` windows: (count, bins, bands) amplitudes over the mean, and those means."""
    starts = np.linspace(0, len(envelopes) - cells, count).astype(int)
    windows, taper = envelopes[starts[:, None] + np.arange(cells)], np.hanning(cells)[:, None]
    levels = np.maximum((windows * taper).sum(1) / taper.sum(), 1e-30)
    spectra = np.abs(fft.rfft((windows / levels[:, None] - 1) * taper, axis=1)) * (2 / taper.sum())
    return spectra[:, :bins], levels


def _broadband(bands: Bands, windows: list[Recording]) -> np.ndarray:
    """(bands,) dB of the power spectrum's running median, which drops its tones."""
    size = min(1024, *(len(window.signal) for window in windows))
    spectra = [power_spectrum(window.signal[:, 0], size=size)[1] for window in windows]
    smooth, frequency = median_filter(np.median(spectra, 0), 11), np.fft.rfftfreq(size)
    powers = [smooth[(frequency >= low) & (frequency <= high)].mean() for low, high in bands.edges]
    return 10 * np.log10(np.array(powers) + 1e-60)


def make_profile(bands: Bands, stretches: list[Recording]) -> Profile:
    """Analyse the stretches of one recording, of which one holds `bands.span` revolutions."""
    lines, turns = [], sum(stretch.turns for stretch in stretches)
    cells_per_rev = -(-CELLS_PER_BIN * bands.bins // bands.span)
    envelopes = [_envelopes(bands, stretch, cells_per_rev) for stretch in stretches]
    for span in (scale * bands.span for scale in SCALES):
        usable = [stretch for stretch in stretches if stretch.turns >= span]
        # Short windows are the better choice if the long ones would leave most of it unread.
        if span > bands.span and sum(stretch.turns for stretch in usable) < turns / 2:
            continue
        windows, found = [], []
        for stretch, envelope in zip(stretches, envelopes):
            if own := stretch.windows(span):
                bins = bands.bins * span // bands.span
                found.append(_spectra(envelope, span * cells_per_rev, len(own), bins))
                windows += own
        spectra, levels = map(np.concatenate, zip(*found))
        power = (spectra.astype(float) ** 2).mean(0) + 1e-14
        floor = np.stack([median_filter(band, 2 * span + 1, mode="mirror") for band in power.T], 1)
        lines.append(
            Averaged(span, (10 * np.log10(power / floor)).astype(np.float32), len(windows))
        )

    overall = [window.signal.std(dtype=float) for window in windows]
    levels = 20 * np.log10(np.column_stack([levels, overall]) + 1e-30)
    speeds = np.array([window.shaft_hz for window in windows])
    parts = np.array_split(np.arange(len(windows)), np.clip(len(windows) // 4, 1, POINTS))
    # Faster shafts put the same random modulation into wider bins.
    roughness = 10 * np.log10(floor.mean(0) / speeds.mean())
    levels = np.array([np.median(levels[part], 0) for part in parts])
    broadband = [_broadband(bands, [windows[i] for i in part[:8]]) for part in parts]
    speeds = np.array([np.median(speeds[part]) for part in parts])
    return Profile(lines, speeds, levels, np.column_stack([broadband, levels[:, -1]]), roughness)


def common_lines(profile: Profile, baseline: list[Profile]) -> tuple[Averaged, np.ndarray]:
    """The recording's lines, and the (bins, bands) heights that the baseline already had there.

    A baseline's line counts both at its order and at its frequency, since mains hum and other
    machines do not follow the shaft. The window is the longest that both sides have.
    """
    longest = max(known.lines[0].span for known in baseline)
    lines = next(lines for lines in profile.lines if lines.span <= longest)
    clear, usual = np.zeros((2, *lines.heights.shape))
    for known in baseline:
        old = next(old for old in known.lines if old.span <= lines.span)
        # A line in a shorter window stands lower over its floor.
        raised = old.heights + 10 * np.log10(lines.span / old.span)
        distinct = np.where(old.heights > max(6, old.noise), raised, 0)
        usual += _resampled(old.heights.clip(min=0), old.orders, lines.orders) / len(baseline)
        for stretch in (1.0, profile.speeds.mean() / known.speeds.mean()):
            clear = np.maximum(clear, _resampled(distinct, old.orders, lines.orders * stretch))
    # Noise is averaged, so that many baselines hide no more than one.
    return lines, maximum_filter1d(np.maximum(clear, usual), 3, axis=0)


def _resampled(heights: np.ndarray, orders: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(wanted, orders, band, right=0) for band in heights.T], axis=1)


def level_change(
    profile: Profile, baseline: list[Profile], other_speed: float
) -> tuple[float, float]:
    """dB louder in some band, and dB quieter in some, than the recording's speed explains.

    Each time is compared with the most lenient baseline level of about the nearest speed.
    Vibration may grow with up to the square of the speed, and tones move from band to band,
    so those are left out once log10 of the speeds' ratio passes `other_speed`.
    """
    speeds = np.concatenate([known.speeds for known in baseline])
    levels = np.concatenate([known.levels for known in baseline])
    ratios = np.log10(profile.speeds[:, None] / speeds[None])
    far = np.abs(ratios) > np.abs(ratios).min(1, keepdims=True) + ABOUT_AS_NEAR
    broadband = np.concatenate([known.broadband for known in baseline])
    changes = np.where(
        np.abs(ratios) > other_speed,
        (profile.broadband[:, None] - broadband[None]).max(2),
        (profile.levels[:, None] - levels[None]).max(2),
    )
    louder = np.where(far, np.inf, changes - 40 * ratios.clip(min=0)).min(1)
    drops = (broadband[None] - profile.broadband[:, None]).max(2)
    quieter = np.where(far, np.inf, 40 * ratios.clip(max=0) + drops).min(1)
    return float(np.percentile(louder, 75)), float(np.median(quieter))


def nearest_levels(
    profile: Profile, baseline: list[Profile]
) -> tuple[float, np.ndarray, np.ndarray]:
    """Against the loudest of the baseline's at about the nearest speed: the ratio of the speeds,
    and the (bands + 1,) rise in dB of `levels` and of `broadband`."""
    speeds = np.concatenate([known.speeds for known in baseline])
    ratios = np.log10(np.median(profile.speeds) / speeds)
    near = np.abs(ratios) <= np.abs(ratios).min() + ABOUT_AS_NEAR
    levels, broadband = (
        np.median(getattr(profile, name), 0)
        - np.concatenate([getattr(known, name) for known in baseline])[near].max(0)
        for name in ("levels", "broadband")
    )
    return float(10 ** ratios[np.abs(ratios).argmin()]), levels, broadband


def common_rise(profile: Profile, baseline: list[Profile]) -> float:
    """dB by which the noise of the usual band exceeds the loudest baseline's, speed allowed for."""
    speeds = np.concatenate([known.speeds for known in baseline])
    broadband = np.concatenate([known.broadband for known in baseline])
    changes = np.median(profile.broadband[:, None, :-1] - broadband[None, :, :-1], 2)
    by_speed = 40 * np.log10(profile.speeds[:, None] / speeds[None]).clip(min=0)
    return max(float(np.median((changes - by_speed).min(1))), 0.0)
