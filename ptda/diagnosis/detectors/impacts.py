"""Is a bearing being struck? With its orders a fault is named, and without them its order given."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from ptda.diagnosis.analysis import Analysis
from ptda.diagnosis.findings import HEALTHY, UNKNOWN, Answer, Evidence, Finding
from ptda.diagnosis.network import Opinion
from ptda.diagnosis.thresholds import Thresholds
from ptda.diagnosis.tones import USABLE
from ptda.features.combs import FREE_COMBS, GUESSES
from ptda.features.landmarks import MAINS_HZ
from ptda.signal.bearing import FAULTS

PLOTTED_HARMONICS, PLOTTED_POINTS = 4.5, 1000
CLEAR_DB = 10.0
"""A line is counted in the evidence from this height, which noise seldom reaches."""
ANY_ORDER, OFF_THE_SHAFT = slice(-FREE_COMBS, None), slice(-1, None)
"""Of the landmarks' combs."""


def _evidence(analysis: Analysis, piece: int, combs: slice) -> Evidence:
    """Of the tallest of some combs, in its best band, over orders of the settled speed."""
    lines, found = analysis.lines[piece], analysis.landmarks[piece]
    candidates = [
        (10 * lines.at(lines.sharp[band], order * np.arange(1, 4)), order, band)
        for order, band in zip(found.orders[combs], found.bands[combs])
    ]
    heights, order, band = max(candidates, key=lambda candidate: candidate[0].sum())
    top_order = PLOTTED_HARMONICS * max(analysis.orders)
    count = min(int(top_order * lines.revolutions), lines.sharp.shape[1])
    pooled = -(-count // PLOTTED_POINTS)
    shown = 10 * maximum_filter1d(lines.sharp[band, :count], pooled)[::pooled]
    scale = 1 / analysis.moved
    low, high = lines.edges[band] * analysis.pieces[piece].sample_rate
    return Evidence(
        orders=np.arange(len(shown), dtype=np.float32) * (pooled * scale / lines.revolutions),
        heights_db=shown,
        band_hz=(float(low), float(high)),
        order=float(order * scale),
        harmonics=int((heights > CLEAR_DB).sum()),
        height_db=float(heights.mean()),
    )


def _best_piece(analysis: Analysis, fault: int | None) -> int:
    """Where a fault shows best; for None, where other impacts do."""
    each = analysis.opinions
    return int(np.argmax([o.abnormal if fault is None else o.probabilities[fault] for o in each]))


def _fault_evidence(analysis: Analysis, fault: int) -> Evidence:
    combs = slice(GUESSES * fault, GUESSES * (fault + 1))
    return _evidence(analysis, _best_piece(analysis, fault), combs)


def _buzz_hz(analysis: Analysis, fault: int, evidence: Evidence, limits: Thresholds) -> int:
    """Twice the mains frequency, if the impacts are at it as exactly as can be told; or else 0."""
    piece = analysis.pieces[_best_piece(analysis, fault)]
    half_a_bin = piece.sample_rate / len(piece.signal) / 2
    for buzz in 2 * np.array(MAINS_HZ):
        if abs(evidence.order * piece.shaft_hz - buzz) <= limits.mains_drift * buzz + half_a_bin:
            return int(buzz)
    return 0


def _fault(analysis: Analysis, fault: int, limits: Thresholds) -> Finding:
    opinion, name = analysis.opinion, FAULTS[fault]
    evidence, chance = _fault_evidence(analysis, fault), float(opinion.probabilities[fault])
    if buzz := _buzz_hz(analysis, fault, evidence, limits):
        reason = (
            f"Impacts at order {evidence.order:.2f} fit the {name} order, but come at {buzz} Hz, "
            "twice the mains frequency, as an electrical buzz does. Record at another speed."
        )
        return Finding(UNKNOWN, reason, chance, evidence)
    if analysis.contested:
        reason = (
            f"Impacts at order {evidence.order:.2f} fit the {name} order, but would be "
            "another fault with another count of elements. Give the bearing's dimensions."
        )
        return Finding(UNKNOWN, reason, chance, evidence)
    reason = (
        f"Impacts at order {evidence.order:.2f} fit the {name} order: {evidence.harmonics} of "
        f"3 harmonics stand clear, at {evidence.height_db:.0f} dB on average. Their level is "
        f"about {opinion.severities[fault]:+z.0f} dB against the machine's noise."
    )
    return Finding(name, reason, chance, evidence)


def _probable(opinion: Opinion, alone: Opinion, limits: Thresholds) -> list[int]:
    """The faults that can be named, the likeliest first.

    Other impacts, a wrong speed and the sidebands of a likelier fault can all mimic one, so the
    likelier they are, the more it needs. That holds too for impacts which the baseline had.
    """
    rival = max(opinion.abnormal, alone.abnormal, opinion.wrong_speed)
    named: list[int] = []
    for fault in np.argsort(-opinion.probabilities).tolist():
        needed = min(limits.named + (1 - limits.named) * rival, limits.certain)
        # A damaged ball, a belt and a slower shaft all beat at about a cage's rate too.
        needed = limits.certain if FAULTS[fault] == "cage" else needed
        if (chance := opinion.probabilities[fault]) >= needed:
            named, rival = [*named, fault], max(rival, chance)
    return named


def _doubt(analysis: Analysis, suspicion: float, limits: Thresholds) -> Finding:
    """For impacts that are too likely to pass, but that no fault explains."""
    opinion = analysis.opinion
    likeliest, chance = int(opinion.probabilities.argmax()), opinion.probabilities.max()
    if opinion.wrong_speed > max(chance, opinion.abnormal):
        reason = f"The signal may not fit {analysis.rpm:.0f} rpm. Check the speed."
        return Finding(UNKNOWN, reason, suspicion)
    if opinion.abnormal > chance:
        evidence = _evidence(analysis, _best_piece(analysis, None), ANY_ORDER)
        reason = "There seem to be impacts that fit none of this bearing's faults. "
        reason += f"The strongest harmonics are of order {evidence.order:.2f}."
        reason += " Check the speed." * (opinion.wrong_speed >= limits.named)
        return Finding(UNKNOWN, reason, suspicion, evidence)
    evidence = _fault_evidence(analysis, likeliest)
    reason = f"Lines at order {evidence.order:.2f} may be a fault of the {FAULTS[likeliest]} kind, "
    return Finding(UNKNOWN, reason + "but are too doubtful to name it.", suspicion, evidence)


def _in_one_piece(analysis: Analysis, limits: Thresholds) -> tuple[Finding, ...]:
    """A fault that sets in late is lost in the mean, though one piece is too little to name it."""
    chances = np.max([opinion.probabilities for opinion in analysis.opinions], 0)
    if chances.max() < limits.certain:
        return ()
    evidence = _fault_evidence(analysis, fault := int(chances.argmax()))
    reason = f"In part of it, impacts at order {evidence.order:.2f} fit the {FAULTS[fault]} order. "
    return (Finding(UNKNOWN, reason + "Record it again.", float(chances.max()), evidence),)


def _with_bearing(alone: Analysis, paired: Analysis, limits: Thresholds) -> Answer:
    # A baseline may show what is normal, but never excuses a fault that is named without it.
    without, beside = (_probable(each.opinion, alone.opinion, limits) for each in (alone, paired))
    analysis, faults = (alone, without) if set(without) - set(beside) else (paired, beside)
    opinion = analysis.opinion
    chances = opinion.probabilities
    suspicion = min(float(chances.max()) + opinion.abnormal + opinion.wrong_speed, 1)
    findings = tuple(_fault(analysis, fault, limits) for fault in faults)
    if any(found.name == UNKNOWN for found in findings):  # A buzz's harmonics mimic other faults.
        findings = tuple(f for f in findings if f.name == UNKNOWN or f.confidence >= limits.certain)
    if not findings and suspicion >= limits.suspect:
        findings = (_doubt(analysis, suspicion, limits),)
    findings = findings or _in_one_piece(analysis, limits)
    voted = np.where(opinion.votes.max(1) >= limits.named, opinion.votes.argmax(1), -1)
    measures = {
        "evidence": _fault_evidence(analysis, int(chances.argmax())),
        "probabilities": dict(zip(FAULTS, chances.tolist())),
        "severities": dict(zip(FAULTS, opinion.severities.tolist())),
        "abnormal": opinion.abnormal,
        "network": FAULTS[faults[0]] if faults else HEALTHY,
        "agreement": float((voted == (faults[0] if faults else -1)).mean()),
    }
    checked = "impacts, at this bearing's orders and at any other"
    return Answer(findings, checked, confidence=1 - suspicion, measures=measures)


def _like_a_fault(opinion: Opinion, order: float, limits: Thresholds) -> str:
    kinds = {
        "an inner-race fault, whose impacts swell as the shaft turns": opinion.like_inner,
        "an outer-race fault, whose impacts are steady": opinion.like_outer,
    }
    (kind, chance), (_, other) = sorted(kinds.items(), key=lambda item: -item[1])
    kind = kind if chance >= 2 * other else "a bearing's fault"
    return f"A train of impacts at order {order:.2f} is like {kind}. Give the bearing to name it."


def train_evidence(analysis: Analysis) -> Evidence:
    """Of the impacts that are most like a race's fault."""
    piece = int(np.argmax([opinion.like_a_race for opinion in analysis.opinions]))
    return _evidence(analysis, piece, OFF_THE_SHAFT)


def _without_bearing(analysis: Analysis, limits: Thresholds) -> Answer:
    opinion, piece = analysis.opinion, _best_piece(analysis, None)
    worst = analysis.opinions[piece].abnormal
    suspicion = max(worst if worst >= limits.certain else opinion.abnormal, opinion.like_a_race)
    evidence = _evidence(analysis, piece, ANY_ORDER)
    findings: tuple[Finding, ...] = ()
    if opinion.like_a_race >= limits.named:
        evidence = train_evidence(analysis)
        reason = _like_a_fault(opinion, evidence.order, limits)
        findings = (Finding(UNKNOWN, reason, suspicion, evidence),)
    elif suspicion >= (limits.certain if analysis.paired else limits.suspect):
        reason = f"There seem to be impacts, the strongest of order {evidence.order:.2f}."
        findings = (Finding(UNKNOWN, reason, suspicion, evidence),)
    return Answer(
        findings,
        checked="impacts at any order",
        skipped="faint faults at a bearing's own orders (no bearing)",
        confidence=1.0 if analysis.paired else 1 - suspicion,
        measures={"evidence": evidence, "abnormal": suspicion},
    )


def too_narrow(analysis: Analysis, limits: Thresholds) -> str:
    """How the recording falls short of the bandwidth, if it does."""
    if analysis.opinion.blind < limits.suspect:
        return ""
    top_hz = USABLE * analysis.sample_rate
    if top_hz < limits.bandwidth_hz:
        return f"it ends at {top_hz:.0f} Hz"
    return f"it seems to be filtered below {limits.bandwidth_hz:.0f} Hz"


def detect(
    analysis: Analysis, limits: Thresholds, paired: Analysis | None = None, optional: bool = False
) -> Answer:
    """Look for impacts.

    Args:
        analysis, limits: as for every detector.
        paired: the same, as read beside the machine's sound baseline.
        optional: a recording that is too narrow for impacts may still be healthy.
    """
    if analysis.bearing:
        answer = _with_bearing(analysis, paired or analysis, limits)
    else:
        answer = _without_bearing(paired or analysis, limits)
    if not (shortfall := too_narrow(analysis, limits)):
        return answer
    if optional:
        return replace(answer, checked="", skipped=f"a bearing's impacts ({shortfall})")
    cause = (
        f"A bearing's impacts may not show in this recording, since {shortfall}. Record "
        f"acceleration up to {limits.bandwidth_hz:.0f} Hz or more, which takes "
        f"{limits.bandwidth_hz / USABLE:.0f} samples a second."
    )
    return replace(answer, checked="", cannot_tell=cause)
