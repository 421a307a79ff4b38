"""The diagnoser's input: a stretch's lines, read at each fault's landmarks.

A *comb* is a guess that impacts come at some order. For each fault the best few near its order
are found, and two more at any order. Each is described, in the bands that show it best, by the
heights at its harmonics, subharmonics and sidebands, and by how well the shaft shows at the speed
that it would imply for each fault. Since nothing here is at a fixed order or frequency, one network
serves every bearing, speed and sample rate. Orders are counted at the stated speed.
"""

from typing import NamedTuple

import numpy as np

from ptda.features.lines import Lines, find_lines
from ptda.signal.bearing import FAULTS, Orders

VERSION = 1
"""Stored weights record it. Raise it with any change to what the inputs mean."""
GUESSES = 3
"""Combs for each fault: at the shaft's own speed, at any near the stated one, and by the echo."""
FREE_COMBS = 2
COMBS = GUESSES * len(FAULTS) + FREE_COMBS
BANDS = 5
"""Bands in which each comb is described."""
BAND_CHANNELS = 61
"""So many of the first channels are about one band; the rest are about the comb and the stretch."""
LONGEST_REVOLUTIONS, LONGEST_SAMPLES = 150, 2**21
"""Longer recordings are read in several stretches."""

SAMPLES_PER_IMPACT = 6
"""The least that can show a fault."""
SLIP = 0.025
"""How far a fault's order may lie from the computed one, at a known speed."""
SPEED_REACH = 0.085
"""How far a stated speed may be off and still count as right."""
WIDEST_RATIO = 2.4
"""The true speed is sought from this many times below the stated one to as many above."""
MAINS_HZ = (50, 60)

_HARMONICS = np.arange(1, 7)
_COMB_WEIGHTS = np.array([1, 0.8, 0.6, 0.4], np.float32)
_SHAFT_WEIGHTS = np.array([1.5, 1, 0.7, 0.5, 0.4, 0.4, 0.3, 0.3], np.float32)
_BETWEEN = np.array([1 / 2, 3 / 2, 5 / 2, 1 / 3, 2 / 3, 4 / 3, 1 / 4, 3 / 4, 1 / 5, 4 / 5])
_NOISE = 0.6
"""A height that noise often reaches."""


class Landmarks(NamedTuple):
    """One stretch as the network sees it, and where that was read.

    Attributes:
        inputs: (COMBS * BANDS, channels) float32.
        orders: (COMBS,) of each comb.
        bands: (COMBS,) the number of the band that shows each best.
        near_speed: the shaft's likeliest speed close to the stated one, as a ratio to it.
        far_speed: its likeliest at any other ratio.
    """

    inputs: np.ndarray
    orders: np.ndarray
    bands: np.ndarray
    near_speed: float
    far_speed: float


def _ratios(low: float, high: float, step: float) -> np.ndarray:
    return np.exp(np.arange(np.log(low), np.log(high), step))


def _clear(heights: np.ndarray) -> np.ndarray:
    """Many lines outvote one tall one."""
    return np.clip(heights - _NOISE, 0, 2.5)


def _shaft_scores(lines: Lines, envelope: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """How well the plain spectrum and the `envelope` heights show a shaft at each speed ratio."""
    harmonics = ratios[:, None] * np.arange(1, len(_SHAFT_WEIGHTS) + 1)
    plain = _clear(lines.at(lines.raw, harmonics))
    modulated = _clear(lines.at(envelope, harmonics[:, :3]) - _NOISE / 2)
    # Without a line at the speed itself, the harmonics may be anything's.
    rooted = np.clip(np.maximum(plain[:, 0], modulated[:, 0]), 0.4, 1)
    return rooted * (plain @ _SHAFT_WEIGHTS + modulated @ _SHAFT_WEIGHTS[:3])


def _peak(scores: np.ndarray, ratios: np.ndarray) -> float:
    """The middle of the flat top on which the best score lies."""
    best = int(scores.argmax())
    lower = np.flatnonzero(scores < 0.98 * scores[best])
    first, last = (
        lower[lower < best].max(initial=-1) + 1,
        lower[lower > best].min(initial=len(scores)) - 1,
    )
    return float(np.sqrt(ratios[first] * ratios[last]))


def _speeds(lines: Lines, envelope: np.ndarray, known: bool) -> tuple[float, float, list[float]]:
    """The near and far speed ratios, and what shows of the shaft at each and at the stated one."""
    ratios = _ratios(1 / WIDEST_RATIO, WIDEST_RATIO, min(0.002, 0.1 / lines.revolutions))
    scores, offset = _shaft_scores(lines, envelope, ratios), np.abs(np.log(ratios))
    close = offset <= SPEED_REACH
    near = 1.0 if known else _peak((scores + 1 - 6 * offset)[close], ratios[close])
    far = _peak(scores * (offset > 1.2 * SPEED_REACH), ratios)
    speeds = np.array([1, near, far])
    harmonics = speeds[:, None] * np.arange(1, 5)
    multiple = max(far / near, near / far)
    shown = [
        *lines.at(lines.raw, harmonics).ravel() / 2,
        *lines.at(envelope, harmonics[:, :2]).ravel() / 2,
        *_shaft_scores(lines, envelope, speeds) / 4,
        np.log(near) / SPEED_REACH,
        np.log(far),
        min(abs(multiple - round(multiple)) * 20, 1),
        np.median(scores) / 2,
    ]
    return near, far, shown


def _comb_scores(lines: Lines, values: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """(bands, orders) from (bands, bins) heights."""
    return lines.at(values, orders[:, None] * _HARMONICS[:4]) @ _COMB_WEIGHTS


def _echo_scores(lines: Lines, orders: np.ndarray) -> np.ndarray:
    return lines.echo_at(orders) + lines.echo_at(orders / 2) / 2


def _fault_combs(
    lines: Lines, clear: np.ndarray, order: float, near: float, known: bool
) -> list[float]:
    reach = SLIP if known else SLIP / 2 + SPEED_REACH
    ratios = _ratios(np.exp(-reach), np.exp(reach), 0.2 / (order * lines.revolutions))
    by_band = _comb_scores(lines, clear, order * ratios)
    scores = by_band.max(0) + by_band.mean(0)
    at_the_shaft = (scores * np.exp(-((np.log(ratios / near) / SLIP) ** 4))).argmax()
    likely = np.exp(-0.3 * (np.log(ratios) / SPEED_REACH) ** 2)
    elsewhere = np.abs(np.log(ratios / ratios[at_the_shaft])) * order * lines.revolutions > 2
    by_echo = (_echo_scores(lines, order * ratios).max(0) * likely).argmax()
    return [
        order * ratios[place]
        for place in (at_the_shaft, (scores * likely * elsewhere).argmax(), by_echo)
    ]


def _free_combs(lines: Lines, envelope: np.ndarray, top_order: float, near: float) -> list[float]:
    """The best comb at any order, and the best that is off the shaft's harmonics."""
    orders = np.arange(0.3, 2.3 * top_order, 0.25 / lines.revolutions)
    scores = _comb_scores(lines, _clear(envelope - _NOISE / 2), orders)
    turns = orders / near
    free = (np.abs(turns - turns.round()) > 0.02 + 1.5 / lines.revolutions) & (turns > 1.2)
    return [orders[scores.argmax()], orders[(scores * free).argmax()]]


def _implied_speeds(
    lines: Lines, envelope: np.ndarray, combs: np.ndarray, orders: Orders
) -> tuple[np.ndarray, np.ndarray]:
    """If each comb were each fault's: the (combs, faults) speed, and (combs, faults, 6) support."""
    slips = np.exp(np.linspace(-SLIP, SLIP, 41))
    speeds = combs[:, None, None] / np.array([getattr(orders, f) for f in FAULTS])[:, None] * slips
    spacing = (
        speeds * np.array([orders.cage if fault == "ball" else 1 for fault in FAULTS])[:, None]
    )
    plain = lines.at(lines.raw, speeds[..., None] * np.array([1, 2, 3]))
    modulated = lines.at(envelope, np.stack([speeds, spacing], -1))
    centres = combs[:, None, None, None] * np.array([1, 1, 2, 2])
    sidebands = lines.at(envelope, centres + spacing[..., None] * np.array([-1, 1, -1, 1]))
    support = np.concatenate([plain, modulated, sidebands.mean(-1, keepdims=True)], -1)
    fit = _clear(support) @ np.array([1.5, 1, 0.7, 1, 0.5, 2]) - 0.5 * (np.log(slips) / SLIP) ** 2
    comb, fault = np.ogrid[: len(combs), : len(FAULTS)]
    best = comb, fault, fit.argmax(-1)
    return speeds[best], support[best]


def _band_readings(
    lines: Lines, combs: np.ndarray, speeds: np.ndarray, orders: Orders
) -> np.ndarray:
    """(bands, combs, channels): the heights at each comb's landmarks, for the shaft at `speeds`."""
    comb, speed = combs[:, None], speeds[:, None]
    sides, centres = (
        np.array([-1, 1, -2, 2, -1, 1, -1, 1]),
        comb * np.array([1, 1, 1, 1, 2, 2, 3, 3]),
    )
    cage = speed * orders.cage
    places = [
        comb * _HARMONICS,
        comb * _BETWEEN,
        centres + speed * sides,
        (centres + cage * sides)[:, [0, 1, 4, 5]],
        speed * np.array([1, 2, 3]),
        cage * np.array([1, 2, 3]),
        speed * (np.round(comb / speed) + np.array([-1, 0, 1])),
    ]
    sharp = lines.at(lines.sharp, np.concatenate(places, 1))
    smeared = lines.at(
        lines.smeared, np.concatenate([comb * np.array([0.5, 1, 2, 3]), places[2][:, :2], cage], 1)
    )
    depth = np.log10(lines.at(lines.floor, comb * _HARMONICS[:3])) + sharp[..., :3] / 2
    # The echo one, two and three periods on, half a period on, and beside the first.
    echo = lines.echo_at(comb / np.array([1, 2, 3, 0.5, 0.85, 1.15]))
    facts = np.broadcast_to(lines.facts[:, None], (*sharp.shape[:2], lines.facts.shape[1]))
    return np.concatenate([sharp / 2, smeared / 3, depth + 1.5, np.arcsinh(10 * echo), facts], -1)


def _nearness(
    values: np.ndarray, spacing: np.ndarray | float, width: np.ndarray | float
) -> np.ndarray:
    """1 on a multiple of `spacing`, falling to 1/2 at a distance of `width`."""
    distance = np.abs(values - spacing * np.maximum(np.round(values / spacing), 1))
    return 1 / (1 + distance / width)


def read_landmarks(lines: Lines, orders: Orders, shaft_hz: float, known_speed: bool) -> Landmarks:
    """Read a stretch's lines. A `known_speed` is not searched for, and the network is told so."""
    envelope, clear = lines.sharp.max(0), _clear(lines.sharp) + lines.smeared / 6
    near, far, shaft_shown = _speeds(lines, envelope, known_speed)
    expected = np.repeat([getattr(orders, fault) for fault in FAULTS], GUESSES)
    found = [_fault_combs(lines, clear, order, near, known_speed) for order in expected[::GUESSES]]
    combs = np.array([*np.ravel(found), *_free_combs(lines, envelope, max(orders), near)])
    kinds = np.minimum(np.arange(COMBS) // GUESSES, len(FAULTS))
    is_fault, each = kinds < len(FAULTS), np.arange(COMBS)
    expected = np.concatenate([expected, combs[-FREE_COMBS:]])

    implied, support = _implied_speeds(lines, envelope, combs, orders)
    own = each, kinds % len(FAULTS)
    speeds = np.where(is_fault, implied[own], near)
    resolution = 1 / lines.revolutions
    hertz = shaft_hz * np.concatenate([combs, [near, far]])
    on_mains = np.max([_nearness(hertz, mains, shaft_hz * resolution) for mains in MAINS_HZ], 0)
    # A fault near a whole order differs from a coupling only in being off the shaft's exact speed.
    exact = [lines.exact_order(k * near, SLIP) / k for k in (1, 2)]
    about_comb = np.column_stack(
        [
            *(_nearness(combs, speed, resolution) for speed in exact),
            np.eye(len(FAULTS) + 1)[kinds],
            support.reshape(COMBS, -1) / 2,
            support[own] * is_fault[:, None] / 2,
            lines.at(lines.raw, combs[:, None] * _HARMONICS[:3]) / 2,
            np.log(combs),
            np.abs(np.log(combs / expected)) / SPEED_REACH,
            np.minimum(np.abs(np.log(combs / expected / near)) / SLIP, 3) * is_fault,
            np.minimum(np.abs(np.log(speeds / near)) / SLIP, 2),
            np.abs(np.log(combs / expected / speeds)) / SLIP * is_fault,
            _nearness(combs, speeds, resolution),
            _nearness(combs, near, resolution),
            _nearness(expected, 1, 0.02 * expected) * is_fault,
            np.max(
                [_nearness(hertz[:COMBS], 2 * mains, shaft_hz * resolution) for mains in MAINS_HZ],
                0,
            ),
        ]
    )
    about_stretch = [
        *shaft_shown,
        *lines.at(lines.raw, np.array(exact) * [1, 2]) / 2,
        *np.minimum(np.abs(np.array(exact) - near) * lines.revolutions, 2),
        *on_mains[COMBS:],
        np.log(lines.revolutions / 50),
        known_speed,
        *lines.facts[:, :2].max(0),
        *lines.facts[0, :2],
    ]

    # The bands with the tallest comb, the one with the clearest echo, and the whole cleaned band.
    tallest = np.argsort(-_comb_scores(lines, clear, combs), axis=0, kind="stable")
    tallest = tallest[np.arange(BANDS - 2) % len(tallest)]
    bands = np.vstack([tallest, _echo_scores(lines, combs).argmax(0), np.zeros(COMBS, int)]).T
    about_band = _band_readings(lines, combs, speeds, orders)[bands, each[:, None]]
    shared = np.column_stack([about_comb, np.tile(about_stretch, (COMBS, 1))])
    inputs = np.concatenate([about_band, np.repeat(shared[:, None], BANDS, axis=1)], -1)
    return Landmarks(
        inputs.reshape(COMBS * BANDS, -1).astype(np.float32), combs, bands[:, 0], near, far
    )


def measure(
    signal: np.ndarray, sample_rate: float, shaft_hz: float, orders: Orders, known_speed: bool
) -> tuple[Lines, Landmarks]:
    """The lines and landmarks of an (n,) stretch at a steady stated speed."""
    lines = find_lines(signal, sample_rate / shaft_hz, max(orders))
    return lines, read_landmarks(lines, orders, shaft_hz, known_speed)
