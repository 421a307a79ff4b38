"""The search of a stretch's lines for the shaft, and for combs.

A *comb* is a guess that impacts come at some order, and so make lines at its harmonics. Orders are
counted at the stated speed, and speeds are ratios to it.
"""

from typing import NamedTuple

import numpy as np

from ptda.features.lines import Lines
from ptda.features.locked import Unlocked
from ptda.signal.bearing import FAULTS, Orders

GUESSES = 4
"""Combs for each fault: at the shaft's own speed, the same without the shaft's lines, at any speed
near the stated one, and by the echo."""
FREE_COMBS = 2
"""The best at any order, and the best that is off the shaft's harmonics."""
COMBS = GUESSES * len(FAULTS) + FREE_COMBS

SLIP = 0.025
"""How far a fault's order may lie from the computed one, at a known speed."""
SPEED_REACH = 0.085
"""How far a stated speed may be off and still count as right."""
WIDEST_RATIO = 2.4
"""The true speed is sought from this many times below the stated one to as many above."""
FEWEST_STRIKES = 1.2
"""No race is struck less often in a revolution, even among three balls."""

_NOISE, _TALL = 0.6, 2.5
"""A height that noise often reaches, and the most that a line counts for beyond it."""
_COMB_WEIGHTS = np.array([1, 0.8, 0.6, 0.4], np.float32)
_SHAFT_WEIGHTS = np.array([1.5, 1, 0.7, 0.5, 0.4, 0.4, 0.3, 0.3], np.float32)
"""Of harmonics. They fall, so that a comb beats its own half, which has every second line."""
_SUPPORT_WEIGHTS = np.array([1.5, 1, 0.7, 1, 0.5, 2])
"""Of what `implied_speeds` reads. Sidebands weigh most, since they tie the comb to the shaft."""


class Speeds(NamedTuple):
    """The likeliest close to the stated one and elsewhere, and the score of a usual wrong one."""

    near: float
    far: float
    usual_score: float


def _ratios(low: float, high: float, step: float) -> np.ndarray:
    return np.exp(np.arange(np.log(low), np.log(high), step))


def _clear(heights: np.ndarray) -> np.ndarray:
    """Many lines outvote one tall one."""
    return np.clip(heights - _NOISE, 0, _TALL)


def shaft_scores(lines: Lines, ratios: np.ndarray) -> np.ndarray:
    """How well the plain spectrum and the envelope's show a shaft at each speed."""
    harmonics = ratios[:, None] * np.arange(1, len(_SHAFT_WEIGHTS) + 1)
    plain = _clear(lines.at(lines.raw, harmonics))
    # The tallest of many bands has the higher noise.
    modulated = _clear(lines.at(lines.tallest, harmonics[:, :3]) - _NOISE / 2)
    # Without a line at the speed itself, the harmonics may be anything's.
    rooted = np.clip(np.maximum(plain[:, 0], modulated[:, 0]), 0.4, 1)
    return rooted * (plain @ _SHAFT_WEIGHTS + modulated @ _SHAFT_WEIGHTS[:3])


def _peak(scores: np.ndarray, ratios: np.ndarray) -> float:
    """The middle of the flat top on which the best score lies."""
    best = int(scores.argmax())
    lower = np.flatnonzero(scores < 0.98 * scores[best])
    first = lower[lower < best].max(initial=-1) + 1
    last = lower[lower > best].min(initial=len(scores)) - 1
    return float(np.sqrt(ratios[first] * ratios[last]))


def find_speeds(lines: Lines, known: bool) -> Speeds:
    """A `known` speed is the near one."""
    # A tenth of a bin at the first harmonic is within a bin at the last.
    ratios = _ratios(1 / WIDEST_RATIO, WIDEST_RATIO, min(0.002, 0.1 / lines.revolutions))
    scores, offset = shaft_scores(lines, ratios), np.abs(np.log(ratios))
    close, trust = offset <= SPEED_REACH, 1 - offset / (2 * SPEED_REACH)
    near = 1.0 if known else _peak((scores + trust)[close], ratios[close])
    far = _peak(scores * (offset > 1.2 * SPEED_REACH), ratios)
    return Speeds(near, far, float(np.median(scores)))


def comb_scores(lines: Lines, values: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """(..., orders) from (..., bins) heights."""
    return lines.at(values, orders[:, None] * np.arange(1, len(_COMB_WEIGHTS) + 1)) @ _COMB_WEIGHTS


def echo_scores(lines: Lines, orders: np.ndarray) -> np.ndarray:
    """(bands, orders) from the echo one and two periods on."""
    return lines.echo_at(orders) + lines.echo_at(orders / 2) / 2


def counted(lines: Lines) -> np.ndarray:
    """(bands, bins) what each line counts for in a comb. A smeared one counts a little."""
    return _clear(lines.sharp) + lines.smeared / 6


def _fault_combs(
    lines: Lines, heights: tuple[np.ndarray, np.ndarray], order: float, near: float, known: bool
) -> list[float]:
    """The `GUESSES`, from `heights` with the shaft's lines and without."""
    reach = SLIP if known else SLIP / 2 + SPEED_REACH
    step = min(0.2 / (order * lines.revolutions), SLIP / 5)
    ratios = _ratios(np.exp(-reach), np.exp(reach), step)
    scores, unlocked = (
        by_band.max(0) + by_band.mean(0)
        for by_band in (comb_scores(lines, each, order * ratios) for each in heights)
    )
    within_slip = np.exp(-((np.log(ratios / near) / SLIP) ** 4))
    likely = np.exp(-0.3 * (np.log(ratios) / SPEED_REACH) ** 2)
    at_the_shaft = (scores * within_slip).argmax()
    past_its_lobe = np.abs(np.log(ratios / ratios[at_the_shaft])) * order * lines.revolutions > 2
    places = [
        at_the_shaft,
        (unlocked * within_slip).argmax(),
        (scores * likely * past_its_lobe).argmax(),
        (echo_scores(lines, order * ratios).max(0) * likely).argmax(),
    ]
    return list(order * ratios[places])


def _free_combs(lines: Lines, unlocked: Unlocked, top_order: float) -> list[float]:
    """From below a cage's order to over twice the bearing's highest."""
    orders = np.arange(0.3, 2.3 * top_order, 0.25 / lines.revolutions)
    scores, without_shaft = (
        comb_scores(lines, _clear(tallest - _NOISE / 2), orders)
        for tallest in (lines.tallest, unlocked.sharp.max(0))
    )
    turns = orders / unlocked.speed
    bins_off = np.abs(turns - turns.round()) * lines.revolutions
    free = (bins_off > 0.5) & (turns > FEWEST_STRIKES)
    return [orders[scores.argmax()], orders[(without_shaft * free).argmax()]]


def find_combs(
    lines: Lines, unlocked: Unlocked, orders: Orders, near: float, known: bool
) -> np.ndarray:
    """(COMBS,) orders: each fault's guesses, and then the free ones."""
    heights = counted(lines), _clear(unlocked.sharp)
    guesses = [_fault_combs(lines, heights, order, near, known) for order in orders]
    return np.array([*np.ravel(guesses), *_free_combs(lines, unlocked, max(orders))])


def implied_speeds(
    lines: Lines, combs: np.ndarray, orders: Orders
) -> tuple[np.ndarray, np.ndarray]:
    """If each comb were each fault's: the (combs, faults) speed, and (combs, faults, 6) support.

    That is three plain harmonics of the speed, the envelope at it and at the fault's sidebands'
    spacing, and those sidebands' mean height.
    """
    slips = np.exp(np.linspace(-SLIP, SLIP, 41))
    speeds = combs[:, None, None] / np.array(orders)[:, None] * slips
    spacing = speeds * np.array([orders.cage if f == "ball" else 1 for f in FAULTS])[:, None]
    plain = lines.at(lines.raw, speeds[..., None] * np.array([1, 2, 3]))
    modulated = lines.at(lines.tallest, np.stack([speeds, spacing], -1))
    centres = combs[:, None, None, None] * np.array([1, 1, 2, 2])
    sidebands = lines.at(lines.tallest, centres + spacing[..., None] * np.array([-1, 1, -1, 1]))
    support = np.concatenate([plain, modulated, sidebands.mean(-1, keepdims=True)], -1)
    fit = _clear(support) @ _SUPPORT_WEIGHTS - 0.5 * (np.log(slips) / SLIP) ** 2
    comb, fault = np.ogrid[: len(combs), : len(FAULTS)]
    best = comb, fault, fit.argmax(-1)
    return speeds[best], support[best]
