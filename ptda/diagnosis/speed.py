"""Settles a recording's speed, and so gives its one `Analysis`."""

from dataclasses import replace

import numpy as np

from ptda.diagnosis.analysis import FEWEST_REVOLUTIONS, Analysis, at_stated_speed
from ptda.diagnosis.thresholds import Thresholds
from ptda.features import landmarks
from ptda.features.combs import SPEED_REACH
from ptda.io.reading import Reading
from ptda.signal.bearing import Orders


def _surest(analysis: Analysis, name: str) -> tuple[float, float]:
    """The "near_speed" or "far_speed" of the piece that is surest of it, and that probability."""
    chances = [getattr(opinion, name) for opinion in analysis.opinions]
    return getattr(analysis.landmarks[int(np.argmax(chances))], name), max(chances)


def _readable(analysis: Analysis, ratio: float) -> bool:
    piece = max(analysis.pieces, key=lambda piece: piece.turns)
    impacts_hz = max(analysis.orders) * piece.shaft_hz * ratio
    enough_samples = piece.sample_rate >= landmarks.SAMPLES_PER_IMPACT * impacts_hz
    return enough_samples and piece.turns * ratio >= FEWEST_REVOLUTIONS


def _elsewhere(stated: Analysis, limits: Thresholds) -> Analysis:
    """The stated speed is wrong. Use the one found only if it is certain, and nothing doubts it."""
    ratio, chance = _surest(stated, "far_speed")
    if chance >= limits.certain and _readable(stated, ratio):
        other = stated.read_faster(ratio)
        if other.opinion.wrong_speed <= 1 - limits.certain:
            note = f"the shaft turns at {other.rpm:.0f} rpm, not at the stated {stated.rpm:.0f}"
            return replace(other, notes=(*other.notes, note))
    return replace(stated, doubted_rpm=ratio * stated.rpm)


def _within_range(tracked: Analysis, scales: tuple[float, float], limits: Thresholds) -> Analysis:
    """A tracked speed is right up to a factor. Try each that the range allows."""
    low, high = np.log(scales)
    count = int(np.ceil((high - low) / (1.5 * SPEED_REACH)))
    ratios = np.exp(low + (np.arange(count) + 0.5) * (high - low) / max(count, 1))
    tried = [tracked, *(tracked.read_faster(r) for r in ratios if _readable(tracked, r))]
    best = min(tried, key=lambda analysis: analysis.opinion.wrong_speed)
    chances = [analysis.opinion.probabilities for analysis in tried]
    named = {int(each.argmax()) for each in chances if each.max() >= limits.certain}
    if len(named) > 1 or best.opinion.wrong_speed >= limits.certain:
        return replace(tracked, doubted_rpm=best.rpm)
    return best


def _settled(stated: Analysis, scales: tuple[float, float] | None, limits: Thresholds) -> Analysis:
    """Without the bearing, a stated speed is only refined."""
    found, opinion = stated, stated.opinion
    unsure = min(opinion.near_speed, 1 - opinion.wrong_speed) < limits.certain
    if stated.bearing and scales and unsure:
        found = _within_range(stated, scales, limits)
    elif stated.bearing and opinion.wrong_speed >= limits.certain:
        found = _elsewhere(stated, limits)
    ratio, chance = _surest(found, "near_speed")
    return found.refined(ratio) if chance >= limits.certain and not found.doubted_rpm else found


def analyse(
    reading: Reading, bearing: Orders | None, revolutions: int, limits: Thresholds
) -> Analysis:
    """Its speed moves only on evidence, and a known one never does.

    Raises:
        InputError: it lacks so many unbroken `revolutions`, or is sampled too slowly.
    """
    stated = at_stated_speed(reading, bearing, revolutions)
    found = stated if reading.known_speed else _settled(stated, reading.scales, limits)
    if found.turns < revolutions - 0.5:  # That speed would leave it too short.
        return replace(stated, doubted_rpm=None if found.moved != 1 else found.rpm)
    return found
