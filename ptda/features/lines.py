"""The lines of one steady stretch: its spectrum, and its envelope's in many bands, over orders.

This runs in NumPy, since every recording has another length and a verdict should not wait for a
compilation. Heights are log10 of the power over the local median. Bin k is order k / revolutions.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from ptda.signal.envelope import band_envelope

TOP = 0.46
"""The highest analysed frequency, as a fraction of the sample rate. Recorders roll off above."""
OCTAVES, RAW_OCTAVES, EQUAL_BANDS = 9, 5, 5
LOWEST_WIDTHS = 6
"""The whole band starts no higher than this many times the narrowest band's width."""
ECHO_REVOLUTIONS = 6
TAPERED = 0.05
"""The share of the stretch at each end that is faded, and left out of the statistics."""
TONE_LIMIT = 2.5
"""Cleaning clips each bin of the spectrum to this many times its local median."""
WHITENING = 0.6
"""Cleaning also divides by this power of the local median."""
RAW_ORDERS = 26
"""How far the plain spectrum is kept."""
SMEAR_ORDERS = 0.1
"""Lines that wander, as a ball's do, are read from a spectrum smoothed over this width."""
FLOOR_ORDERS = 1.5
"""The local median is over about this many orders."""
FEWEST_FLOOR_BINS = 25
NOISE_POINTS = 400


@dataclass(frozen=True)
class Lines:
    """What the network's input, and a verdict's evidence, are read from.

    Attributes:
        revolutions: in the stretch, at the stated speed.
        raw: (bins,) heights of the plain spectrum.
        plain: (bins,) its amplitudes.
        spectra: (bands, bins) each band's complex envelope spectrum, over the mean envelope.
        amplitudes: their magnitudes.
        sharp: their heights.
        smeared: the same after smoothing, as log(1 + standard scores).
        echo: (bands, lags) the envelope's autocorrelation, which shows even short runs of impacts.
            Lag k is k / lags_per_rev revolutions.
        lags_per_rev: see `echo`.
        floor: (bands, bins) the local median's amplitude, over the mean envelope.
        edges: (bands, 2) each band's edges, as fractions of the sample rate.
        facts: (bands, 8) each band's kurtosis and spread of the envelope, width, share of the
            noise, tones over noise, whether it is cleaned, top edge, and the ratio of its edges.
        noise: log10 of the plain spectrum's floor, from 0 to half the sample rate.
        tallest_tone: the highest height anywhere in the plain spectrum.
    """

    revolutions: float
    raw: np.ndarray
    plain: np.ndarray
    spectra: np.ndarray
    amplitudes: np.ndarray
    sharp: np.ndarray
    smeared: np.ndarray
    echo: np.ndarray
    lags_per_rev: float
    floor: np.ndarray
    edges: np.ndarray
    facts: np.ndarray
    noise: np.ndarray
    tallest_tone: float

    @cached_property
    def tallest(self) -> np.ndarray:
        """(bins,) the envelope's heights in whichever band has each highest."""
        return self.sharp.max(0)

    def at(self, values: np.ndarray, orders: np.ndarray) -> np.ndarray:
        """(..., *orders.shape) values of (..., bins) at the nearest bins; 0 past the last."""
        bins = np.minimum(np.abs(orders * self.revolutions) + 0.5, values.shape[-1] - 1)
        return values[..., bins.astype(np.intp)]

    def exact_order(self, order: float, reach: float) -> float:
        """Of the tallest plain line within a share `reach` of an order, to a fraction of a bin."""
        middle, last = order * self.revolutions, len(self.plain) - 2
        low, high = np.clip([middle * (1 - reach) - 0.5, middle * (1 + reach) + 1.5], 1, last)
        peak = int(low) + int(self.plain[int(low) : int(high) + 1].argmax())
        return float((peak + between_bins(*self.plain[peak - 1 : peak + 2])) / self.revolutions)

    def exact_orders(self, orders: np.ndarray) -> np.ndarray:
        """(bands, *orders.shape) where the envelope's line at each order lies between the bins."""
        bins = np.clip((orders * self.revolutions).round(), 1, self.amplitudes.shape[1] - 2)
        around = (self.amplitudes[:, bins.astype(np.intp) + step] for step in (-1, 0, 1))
        return (bins + between_bins(*around)) / self.revolutions

    def noise_at(self, frequency: np.ndarray) -> np.ndarray:
        """At fractions of the sample rate. Past `TOP` it stays as it is there."""
        grid = np.linspace(0, 0.5, len(self.noise))
        return np.interp(np.minimum(frequency, TOP), grid, self.noise)

    def echo_at(self, orders: np.ndarray) -> np.ndarray:
        """(bands, *orders.shape) autocorrelation one period of each order later."""
        lags = np.minimum(self.lags_per_rev / orders + 0.5, self.echo.shape[1] - 1)
        return self.echo[:, lags.astype(np.intp)]


def between_bins(before: np.ndarray, top: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Bins by which a line lies past the middle of three amplitudes. Exact for a Hann taper."""
    return 2 * (after - before) / (before + 2 * top + after + 1e-30)


def local_median(values: np.ndarray, width: int) -> np.ndarray:
    """The medians of blocks of the last axis, joined by straight lines."""
    length = values.shape[-1]
    blocks = max(length // width, 1)
    width = length // blocks
    cut = values[..., : blocks * width].reshape(*values.shape[:-1], blocks, width)
    medians = np.partition(cut, width // 2)[..., width // 2]
    place = np.clip((np.arange(length, dtype=np.float32) + 0.5) / width - 0.5, 0, blocks - 1)
    before = place.astype(np.intp)
    share, after = (place - before).astype(np.float32), np.minimum(before + 1, blocks - 1)
    return medians[..., before] * (1 - share) + medians[..., after] * share


def _hann(spectrum: np.ndarray) -> np.ndarray:
    """As a Hann taper would have left it, up to the last bin but one."""
    tapered = spectrum[..., 1:-1] - (spectrum[..., :-2] + spectrum[..., 2:]) / 2
    return np.concatenate([tapered[..., 1:2], tapered], axis=-1)


def heights(amplitudes: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """With each line widened to its neighbours, and 0 in the last bin for reads past the end."""
    widened = amplitudes.copy()
    np.maximum(amplitudes[..., 1:], amplitudes[..., :-1], out=widened[..., 1:])
    found = 2 * np.log10(np.maximum(widened / floor, 1))
    found[..., -1] = found[..., :2] = 0
    return found


def _bands(length: int, narrowest: int) -> list[tuple[int, int, bool]]:
    """The first and last bin of each band, and whether it is cleaned of tones."""
    top = int(TOP * length)
    narrowest = min(narrowest, top // 2)
    octaves = [(top >> n + 1, top >> n) for n in range(OCTAVES) if top >> n + 1 >= narrowest]
    # However fast the sampling, the whole band must reach down to the structure's first modes.
    bottom = int(np.clip(top // 16, narrowest, LOWEST_WIDTHS * narrowest))
    width = min(max((top - bottom) // EQUAL_BANDS, 2 * narrowest), top - bottom)
    lows = np.unique(np.linspace(bottom, top - width, EQUAL_BANDS).astype(int))
    equal = [(int(low), int(low) + width) for low in lows]
    cleaned = [(*band, True) for band in [(bottom, top), *octaves, *equal]]
    # In a narrow band that keeps its tones, their beats would be all that the envelope shows.
    wide = [(low, high) for low, high in octaves[:RAW_OCTAVES] if high - low >= 3 * narrowest]
    return cleaned + [(*band, False) for band in [(bottom, top), *wide]]


def _envelope(band: np.ndarray, bins: int) -> tuple[np.ndarray, list[float]]:
    """The first bins of a band's envelope spectrum over its mean, and how impulsive it is."""
    size = fft.next_fast_len(max(len(band) + bins, 2 * bins), real=True)
    envelope = band_envelope(band, size)
    faded = int(TAPERED * size) + 1
    middle = envelope[faded:-faded]
    mean = max(float(middle.mean()), 1e-30)
    envelope /= mean
    envelope[:faded] = envelope[-faded:] = 1
    squares = middle * middle
    power = max(float(squares.mean()), 1e-30)
    kurtosis = float(squares @ squares) / len(middle) / power**2
    # A few stray knocks raise the kurtosis, but hardly the spread of the envelope.
    facts = [np.log(max(kurtosis, 1) / 2), 2 * np.log(max(power, 1) * np.pi / 4)]
    envelope -= 1
    return fft.rfft(envelope)[:bins] * np.float32(2 / size), facts


def _echo(spectra: np.ndarray, revolutions: float) -> tuple[np.ndarray, float]:
    """From (bands, bins) envelope spectra, without the slow swings below order 2 or so."""
    orders = np.arange(spectra.shape[1], dtype=np.float32) / np.float32(revolutions)
    power = (spectra.real**2 + spectra.imag**2) * np.minimum(orders / 2.5, 1) ** 4
    pooled = max(1, int(revolutions / 4 / ECHO_REVOLUTIONS) // 2 * 2 - 1)
    power = uniform_filter1d(power, pooled, axis=1)[:, ::pooled]
    size = fft.next_fast_len(4 * power.shape[1], real=True)
    lags_per_rev = size * pooled / revolutions
    echo = fft.irfft(power, size)[:, : int(ECHO_REVOLUTIONS * lags_per_rev)]
    return echo / (echo[:, :1] + 1e-20), lags_per_rev


def find_lines(signal: np.ndarray, samples_per_rev: float, top_order: float) -> Lines:
    """Analyse an (n,) stretch at steady speed, for faults that strike at up to `top_order`."""
    length = fft.prev_fast_len(len(signal), real=True)
    revolutions = length / samples_per_rev
    x = signal[:length] - signal[:length].mean(dtype=float)
    x = (x / max(np.abs(x).max(), 1e-300)).astype(np.float32)
    fade = np.sin(np.linspace(0, np.pi / 2, int(TAPERED * length))) ** 2
    x[: len(fade)] *= fade
    x[length - len(fade) :] *= fade[::-1]

    spectrum = fft.rfft(x)
    amplitudes = np.abs(spectrum)
    floor_bins = max(FEWEST_FLOOR_BINS, int(FLOOR_ORDERS * revolutions))
    wide_bins = max(4 * floor_bins, len(spectrum) // 200)
    floor = local_median(amplitudes, wide_bins) + 1e-6 * amplitudes.mean() + 1e-30
    gain = np.minimum(1, TONE_LIMIT * floor / (amplitudes + 1e-30)) * floor**-WHITENING
    cleaned = spectrum * gain.astype(np.float32)

    bins = int((6.7 * top_order + 2) * revolutions)
    bands = _bands(length, int(1.3 * top_order * revolutions))
    powers = np.concatenate([[0], np.cumsum(amplitudes.astype(float) ** 2)]) + 1e-30
    noise = np.concatenate([[0], np.cumsum(floor.astype(float) ** 2)])
    low, high, _ = bands[0]
    whole_noise = noise[high] - noise[low]
    spectra, facts = [], []
    for low, high, clean in bands:
        envelope, impulsiveness = _envelope((cleaned if clean else spectrum)[low:high], bins + 1)
        band_noise = max(noise[high] - noise[low], 1e-60)
        width = np.log10(min((high - low) / revolutions / top_order, 100))
        share = np.clip(np.log10(band_noise / whole_noise), -4, 2)
        tonal = np.clip(np.log10((powers[high] - powers[low] + 1e-60) / band_noise), 0, 3)
        spectra.append(envelope)
        facts.append(
            [*impulsiveness, width, share, tonal, clean, np.log10(high / length), low / high]
        )

    tapered = _hann(np.stack(spectra))
    envelopes = np.abs(tapered)
    envelope_floor = local_median(envelopes, floor_bins) + 1e-5
    smear = max(3, int(SMEAR_ORDERS * revolutions))
    ratio = np.minimum(envelopes / envelope_floor, 1e3) ** 2 * np.float32(np.log(2))
    ratio[:, :3] = 1
    scores = (uniform_filter1d(ratio, smear, axis=1) - 1) * np.float32(smear / 2) ** 0.5
    smeared = np.log1p(np.maximum(scores, 0))
    smeared[:, -1] = 0

    echo, lags_per_rev = _echo(np.stack(spectra), revolutions)
    plain = np.abs(_hann(spectrum[: int(RAW_ORDERS * revolutions)]))
    plain_floor = local_median(plain, max(FEWEST_FLOOR_BINS, floor_bins // 2)) + 1e-30
    raw = heights(plain, plain_floor)
    tallest = 2 * np.log10(
        max((amplitudes / floor)[wide_bins : int(TOP * length)].max(initial=1), 1)
    )
    return Lines(
        revolutions=revolutions,
        raw=raw,
        plain=plain,
        spectra=tapered,
        amplitudes=envelopes,
        sharp=heights(envelopes, envelope_floor),
        smeared=smeared,
        echo=echo,
        lags_per_rev=lags_per_rev,
        floor=envelope_floor,
        edges=np.array([band[:2] for band in bands]) / length,
        facts=np.array(facts, np.float32),
        noise=np.log10(floor[np.linspace(0, len(floor) - 1, NOISE_POINTS).astype(np.intp)]),
        tallest_tone=float(max(tallest, raw[int(revolutions / 3) :].max())),
    )
