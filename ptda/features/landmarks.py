"""The diagnoser's input: a stretch's lines, read at the landmarks of each comb.

Each comb is described in the bands that show it best, then as a whole, and last comes the stretch.
No height is read at a fixed order, so one network serves every bearing, speed and sample rate.
Every input has a name here. Their scales do not matter, since training standardises them.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ptda.features import combs as search
from ptda.features.combs import COMBS, FREE_COMBS, GUESSES, SLIP, Speeds
from ptda.features.lines import Lines, find_lines
from ptda.features.locked import Unlocked, unlock
from ptda.signal.bearing import FAULTS, Orders

BANDS = 5
"""For each comb: the three where it is tallest, that of its clearest echo, and the whole range."""
LONGEST_REVOLUTIONS, LONGEST_SAMPLES = 150, 2**21
"""Longer recordings are read in several stretches."""
SAMPLES_PER_IMPACT = 6
"""The least that can show a fault."""
MAINS_HZ = (50, 60)
NOISE_HZ = np.array([250, 500, 1000, 1500, 2000, 2500, 3000, 3500, 4000, 5000, 7000])
"""Closest where a recorder's filter decides whether a housing's ringing is heard."""

_FIRST_THREE = np.arange(1, 4)
_BETWEEN = np.array([1 / 2, 3 / 2, 5 / 2, 1 / 3, 2 / 3, 4 / 3, 1 / 4, 3 / 4, 1 / 5, 4 / 5])
"""Lines at these shares of a comb's order mean that it is only a harmonic of something slower."""
_SIDEBANDS = np.array([(1, -1), (1, 1), (2, -1), (2, 1), (1, -2), (1, 2), (3, -1), (3, 1)]).T
"""Each one's harmonic, and how many spacings it lies from it."""

Named = Mapping[str, Any]


class Landmarks(NamedTuple):
    """One stretch as the network sees it, and where that was read.

    Attributes:
        in_bands: (COMBS, BANDS, channels) float32.
        of_combs: (COMBS, channels), of which the last are about the stretch.
        bandwidth: (channels,) what the recorder passes.
        orders: (COMBS,) of each comb.
        bands: (COMBS,) the number of the band that shows each best.
        near_speed: the shaft's likeliest speed close to the stated one, as a ratio to it.
        far_speed: its likeliest at any other ratio.
    """

    in_bands: np.ndarray
    of_combs: np.ndarray
    bandwidth: np.ndarray
    orders: np.ndarray
    bands: np.ndarray
    near_speed: float
    far_speed: float


def channels(named: Named, *shape: int) -> np.ndarray:
    """(*shape, channels) float32, from values whose shapes begin with `shape`."""
    flat = [np.reshape(values, (*shape, -1)) for values in named.values()]
    return np.concatenate(flat, -1, dtype=np.float32)


def _nearness(values: np.ndarray, spacing: Any, width: Any) -> np.ndarray:
    """1 on a multiple of `spacing`, falling to 1/2 at a distance of `width`."""
    distance = np.abs(values - spacing * np.maximum(np.round(values / spacing), 1))
    return 1 / (1 + distance / width)


def _on_mains(hertz: np.ndarray, multiple: int, bin_hz: float) -> np.ndarray:
    return np.max([_nearness(hertz, multiple * mains, bin_hz) for mains in MAINS_HZ], 0)


def in_bands(
    lines: Lines, unlocked: Unlocked, combs: np.ndarray, speeds: np.ndarray, cage_order: float
) -> Named:
    """(bands, COMBS, ...) for the shaft at each comb's own of the (COMBS,) `speeds`."""
    comb, speed = combs[:, None], speeds[:, None]
    cage, harmonics = speed * cage_order, comb * np.arange(1, 7)
    by_shaft, by_cage = (comb * _SIDEBANDS[0] + step * _SIDEBANDS[1] for step in (speed, cage))
    tall, first_three = lines.at(lines.sharp, harmonics), harmonics[:, :3]
    peaks = lines.exact_orders(harmonics[:, :4])
    return {
        "harmonics": tall,
        "between the harmonics": lines.at(lines.sharp, comb * _BETWEEN),
        # A flaw that turns through the load has sidebands, at the shaft's rate or the cage's.
        "shaft sidebands": lines.at(lines.sharp, by_shaft),
        "cage sidebands": lines.at(lines.sharp, by_cage[:, :4]),
        "shaft lines": lines.at(lines.sharp, speed * _FIRST_THREE),
        "cage lines": lines.at(lines.sharp, cage * _FIRST_THREE),
        # Knocks fill every whole order, and a fault near one does not.
        "whole orders beside it": lines.at(
            lines.sharp, speed * (np.round(comb / speed) + [-1, 0, 1])
        ),
        "harmonics without the shaft's": lines.at(unlocked.sharp, harmonics),
        "sidebands without the shaft's": lines.at(unlocked.sharp, by_shaft[:, :4]),
        "peaks on the shaft's harmonics": _nearness(peaks, unlocked.speed, 0.5 / lines.revolutions),
        # A ball's timing wanders, which smears its lines, and it strikes in short runs, which echo.
        "smeared harmonics": lines.at(lines.smeared, comb * np.array([0.5, 1, 2, 3])),
        "smeared sidebands": lines.at(lines.smeared, np.hstack([by_shaft[:, :2], cage])),
        "echo after 1, 2 and 3 periods": np.arcsinh(10 * lines.echo_at(comb / _FIRST_THREE)),
        "echo off the period": np.arcsinh(10 * lines.echo_at(comb / np.array([0.5, 0.85, 1.15]))),
        # A long recording makes faint lines tall. Their depth tells how strong the impacts are.
        "depth of modulation": np.log10(lines.at(lines.floor, first_three)) + tall[..., :3] / 2,
        "the band itself": np.repeat(lines.facts[:, None], COMBS, 1),
    }


def of_stretch(lines: Lines, unlocked: Unlocked, found: Speeds, hz: float, known: bool) -> Named:
    """What shows of the shaft at the stated, the near and the far speed."""
    speeds, turns = np.array([1, found.near, found.far]), lines.revolutions
    exact = np.array([lines.exact_order(k * found.near, SLIP) for k in (1, 2)])
    multiple = max(found.far / found.near, found.near / found.far)
    return {
        "plain harmonics": lines.at(lines.raw, speeds[:, None] * np.arange(1, 5)),
        "envelope harmonics": lines.at(lines.tallest, speeds[:, None] * np.arange(1, 3)),
        "scores": [*search.shaft_scores(lines, speeds), found.usual_score],
        "speeds": np.log(speeds[1:]),
        "far is no multiple of near": min(abs(multiple - round(multiple)) * 20, 1),
        "speeds on the mains": _on_mains(hz * speeds[1:], 1, hz / turns),
        "the shaft's own lines": lines.at(lines.raw, exact),
        "their bins off the near speed": np.minimum(np.abs(exact / [1, 2] - found.near) * turns, 2),
        "their bins off the locked": np.tanh(3 * np.abs(exact / [1, 2] - unlocked.speed) * turns),
        "support of the locked speed": np.log1p(unlocked.support),
        "revolutions": np.log(turns),
        "speed is known": known,
        "impulsiveness, at most and overall": [lines.facts[:, :2].max(0), lines.facts[0, :2]],
    }


def of_combs(
    lines: Lines, unlocked: Unlocked, combs: np.ndarray, orders: Orders, near: float, hz: float
) -> tuple[np.ndarray, Named]:
    """The (COMBS,) speed that each implies, and (COMBS, ...) how well it fits its fault."""
    kinds = np.minimum(np.arange(COMBS) // GUESSES, len(FAULTS))
    is_fault, own = kinds < len(FAULTS), (np.arange(COMBS), kinds % len(FAULTS))
    expected = np.concatenate([np.repeat(orders, GUESSES), combs[-FREE_COMBS:]])
    implied, support = search.implied_speeds(lines, combs, orders)
    speeds, a_bin = np.where(is_fault, implied[own], near), 1 / lines.revolutions
    shafts = [lines.exact_order(k * near, SLIP) / k for k in (1, 2)] + [
        unlocked.speed,
        near,
        speeds,
    ]

    def slips_from(order: np.ndarray) -> np.ndarray:
        return np.minimum(np.abs(np.log(combs / order)) / SLIP, 4) * is_fault

    return speeds, {
        "whose": np.eye(len(FAULTS) + 1)[kinds],
        "found by": np.eye(GUESSES)[np.arange(COMBS) % GUESSES],
        "order": np.log(combs),
        "the outer ring turns": np.full(COMBS, orders.cage > 0.5),
        # At a wrong speed one fault passes for another, but the shaft shows which it is.
        "support as each fault": support,
        "support as its own": support[own] * is_fault[:, None],
        "slips from its order at the stated speed": slips_from(expected),
        "at the near speed": slips_from(expected * near),
        "at the speed that it implies": slips_from(expected * speeds),
        "that speed's slips from the near": np.minimum(np.abs(np.log(speeds / near)) / SLIP, 2),
        # A fault near a whole order differs from a coupling only in being off the shaft's speed.
        "on the shaft's harmonics": np.stack([_nearness(combs, s, a_bin) for s in shafts], 1),
        "its fault is near a whole order": _nearness(expected, 1, 0.02 * expected) * is_fault,
        "plain harmonics": lines.at(lines.raw, combs[:, None] * _FIRST_THREE),
        "on twice the mains": _on_mains(hz * combs, 2, hz * a_bin),
    }


def bandwidth(lines: Lines, sample_rate: float) -> Named:
    """A narrow recording ends early, or its noise falls steeply to the recorder's own."""
    noise = lines.noise_at(NOISE_HZ / sample_rate)
    return {
        "sample rate": np.log(np.clip(sample_rate, 2 * NOISE_HZ[2], 2 * NOISE_HZ[-1])),
        "noise": (noise - noise[:3].max()).clip(min=-4),
        "its falls": np.diff(noise).clip(-2, 2),
    }


def read_landmarks(
    lines: Lines, orders: Orders, sample_rate: float, shaft_hz: float, known_speed: bool
) -> Landmarks:
    """Read a stretch's lines. A `known_speed` is not searched for, and the network is told so."""
    found = search.find_speeds(lines, known_speed)
    unlocked = unlock(lines, found.near)
    combs = search.find_combs(lines, unlocked, orders, found.near, known_speed)
    speeds, about_combs = of_combs(lines, unlocked, combs, orders, found.near, shaft_hz)
    about_stretch = channels(of_stretch(lines, unlocked, found, shaft_hz, known_speed))

    scores = search.comb_scores(lines, search.counted(lines), combs)
    tallest = np.argsort(-scores, axis=0, kind="stable")[np.arange(BANDS - 2) % len(scores)]
    bands = np.vstack([tallest, search.echo_scores(lines, combs).argmax(0), np.zeros(COMBS, int)]).T
    every_band = channels(in_bands(lines, unlocked, combs, speeds, orders.cage), *scores.shape)
    return Landmarks(
        every_band[bands, np.arange(COMBS)[:, None]],
        np.hstack([channels(about_combs, COMBS), np.tile(about_stretch, (COMBS, 1))]),
        channels(bandwidth(lines, sample_rate)),
        combs,
        bands[:, 0],
        found.near,
        found.far,
    )


def measure(
    signal: np.ndarray, sample_rate: float, shaft_hz: float, orders: Orders, known_speed: bool
) -> tuple[Lines, Landmarks]:
    """The lines and landmarks of an (n,) stretch at a steady stated speed."""
    lines = find_lines(signal, sample_rate / shaft_hz, max(orders))
    return lines, read_landmarks(lines, orders, sample_rate, shaft_hz, known_speed)
