"""The rules that turn evidence and the networks' votes into a verdict. Heights are in dB."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ptda.diagnosis.evidence import SLIP, Comb, Excess
from ptda.diagnosis.profile import NEW_SPEED, Profile, common_lines, level_change
from ptda.signal.bearing import Orders

STRONG = 14.0
"""A comb this high names its fault by itself."""
MODERATE = 8.0
"""A comb this high names it if the network agrees and the machine is `RAISED`."""
RAISED = 4.0
LOUD = 8.0
"""A level or roughness this far over the baseline's is abnormal."""
SILENT = 20.0
"""A level this far under it means that the sensor or the machine is off."""
FOREIGN = 12.0
"""A new comb this high, at any order, is abnormal."""
SIGNATURE = 0.3
"""A labelled fault needs this cosine with its examples, both taken relative to healthy."""
RPM_ERROR = 0.07
"""How far off a nominal speed may be when the signal shows no shaft harmonics to refine it by."""


class Vote(NamedTuple):
    """A network's class for a recording, its mean probability, and the share of seeds for it."""

    label: str
    probability: float
    agreement: float


class Verdict(NamedTuple):
    """The verdict, a confidence from 0 to 1 that is a ranking and no probability, and why."""

    label: str
    confidence: float
    comb: Comb
    reason: str


@dataclass(frozen=True)
class Findings:
    """How a recording differs from the healthy baseline."""

    excess: Excess
    louder: float
    quieter: float
    rougher: float
    new_speed: bool

    @classmethod
    def of(cls, profile: Profile, baseline: list[Profile]) -> "Findings":
        speeds = np.concatenate([known.speeds for known in baseline])
        gaps = np.abs(np.log10(profile.speeds[:, None] / speeds[None])).min(1)
        new_speed = bool(gaps.max() > NEW_SPEED)
        # A tone smooths its band's envelope, and at another speed it may lie in another band.
        roughest = np.max([known.roughness for known in baseline], axis=None if new_speed else 0)
        rougher = float((profile.roughness - roughest).max())
        excess = Excess(*common_lines(profile, baseline))
        return cls(excess, *level_change(profile, baseline), rougher, new_speed)


def _sure(margin_db: float) -> float:
    return float(expit(margin_db / 3))


def unnamed(findings: Findings) -> Verdict:
    """`unknown` if anything is clearly abnormal, and otherwise `healthy`."""
    # At another speed, a drive's tones meet other resonances and beat anew, at whole orders
    # above all. That makes lines, but no more vibration.
    lenient = findings.new_speed and findings.louder < RAISED
    comb = findings.excess.strongest(whole_orders=not lenient)
    margin, reason = max(
        (findings.louder - LOUD, f"{findings.louder:.0f} dB louder than its speed explains"),
        (
            findings.quieter - SILENT,
            f"{findings.quieter:.0f} dB quieter: check the sensor and gain",
        ),
        (findings.rougher - LOUD, f"irregular knocks, {findings.rougher:.0f} dB over the baseline"),
        (comb.score - FOREIGN - 4 * lenient, f"new harmonics of order {comb.order:.2f}"),
    )
    if margin > 0:
        return Verdict("unknown", _sure(margin), comb, f"No known signature, but {reason}.")
    return Verdict("healthy", _sure(-margin), comb, "Nothing stands clearly above the baseline.")


def _candidates(excess: Excess, orders: Orders, nominal: bool) -> dict[str, Comb]:
    combs = {name: excess.near(getattr(orders, name)) for name in ("inner", "outer", "ball")}
    if nominal:
        # A refined speed is good to a fraction of a percent, but only if the shaft shows.
        for name, comb in combs.items():
            wide = excess.near(getattr(orders, name), RPM_ERROR)
            nearest = min(combs, key=lambda other: abs(np.log(getattr(orders, other) / wide.order)))
            combs[name] = wide if nearest == name and wide.score > comb.score + 3 else comb
    for name, comb in combs.items():
        # Half the ball's impact rate is its spin, which a real ball fault shows too.
        spin = name == "ball" and abs(comb.order / orders.ball - 1) < SLIP
        if excess.is_overtone(comb, range(2 + spin, 6)):
            combs[name] = comb._replace(score=0.0)
    return combs


def _faint_ball(excess: Excess, orders: Orders) -> Comb | None:
    """A ball strikes the races only now and then, so its line is smeared and often alone."""
    line, cage = excess.line_near(orders.ball), excess.near(orders.cage, 0.03)
    least = excess.lines.noise + (0 if cage.score >= MODERATE - 2 else 4)
    other = excess.strongest()
    multiple = line.order / other.order
    borrowed = other.score >= STRONG and abs(multiple - round(multiple)) < 0.01 * multiple
    return line if line.score > least and not (borrowed and other.order > 1) else None


def bearing_verdict(findings: Findings, orders: Orders, vote: Vote, unsure_speed: bool) -> Verdict:
    """Name a bearing fault only on lines of that fault which the baseline lacked."""
    combs = _candidates(findings.excess, orders, unsure_speed)
    name = max(combs, key=lambda name: combs[name].score + 3 * (name == vote.label))
    comb, least = combs[name], STRONG
    if comb.score < STRONG and findings.louder >= RAISED and vote.label in combs:
        name, comb, least = vote.label, combs[vote.label], MODERATE
        faint = name == "ball" and findings.louder >= LOUD and _faint_ball(findings.excess, orders)
        if faint and comb.score < least:
            comb, least = faint, findings.excess.lines.noise
    if comb.score < least:
        return unnamed(findings)
    support = 0.5 + 0.5 * vote.probability * (vote.label == name)
    reason = f"{comb.harmonics} harmonic(s) of order {comb.order:.2f} stand over the baseline"
    reason += (
        ", and the network agrees." if vote.label == name else f"; the network says {vote.label}."
    )
    return Verdict(name, support * _sure(comb.score - min(least, MODERATE)), comb, reason)


def labelled_verdict(findings: Findings, vote: Vote, signature: float, foreign: Comb) -> Verdict:
    """Name a user's own fault only if the recording departs from healthy as its examples do.

    Args:
        findings: against the healthy baseline.
        vote: of the network that was trained on the labelled recordings.
        signature: the cosine between the recording and the voted class, both less healthy.
        foreign: the strongest comb that neither the baseline nor that class had.
    """
    fallback = unnamed(findings)
    if vote.label == "healthy":
        return fallback
    if vote.label == "unknown":
        reason = "It resembles none of the labelled recordings."
        return Verdict("unknown", vote.probability, fallback.comb, reason)
    if foreign.score > FOREIGN:
        reason = f"Harmonics of order {foreign.order:.2f}, which the {vote.label} examples lack."
        return Verdict("unknown", _sure(foreign.score - FOREIGN), foreign, reason)
    if signature < SIGNATURE:
        reason = f"Nearest to the {vote.label} examples, but without their signature."
        return Verdict("unknown", 0.5, fallback.comb, reason)
    reason = f"It departs from healthy as the {vote.label} examples do (cosine {signature:.2f})."
    return Verdict(vote.label, vote.probability * (1 + signature) / 2, fallback.comb, reason)
