"""Is it one of the faults that the user has labelled?"""

from typing import TYPE_CHECKING

import numpy as np

from ptda.diagnosis.analysis import Analysis
from ptda.diagnosis.baseline import SAME_RATE, Change
from ptda.diagnosis.excess import Excess
from ptda.diagnosis.findings import HEALTHY, UNKNOWN, Answer, Finding, sureness
from ptda.diagnosis.profile import common_lines
from ptda.diagnosis.thresholds import Thresholds

if TYPE_CHECKING:
    from ptda.diagnosis.examples import Examples


def _confirmed(
    label: str, chance: float, signature: float, change: Change, limits: Thresholds
) -> Finding:
    """A vote stands only if the recording departs from healthy as the label's examples do."""
    profiles = change.tier.profiles
    lines, had = common_lines(change.profile, profiles[HEALTHY] + profiles[label])
    foreign = Excess(lines, np.where(had > limits.their_line_db, np.inf, had)).strongest()
    if (margin := foreign.score - limits.new_comb_db) > 0:
        reason = f"It has harmonics of order {foreign.order:.2f}, which the {label} examples lack."
        return Finding(UNKNOWN, reason, sureness(margin), change.evidence(foreign))
    if signature < limits.signature:
        reason = f"It is nearest to the {label} examples, but lacks their signature."
        return Finding(UNKNOWN, reason, 0.5)
    reason = f"It departs from healthy as the {label} examples do (cosine {signature:.2f})."
    evidence = change.evidence(change.comb)
    return Finding(label, reason, chance * (1 + signature) / 2, evidence)


def detect(
    analysis: Analysis, examples: "Examples | None", change: Change | None, limits: Thresholds
) -> Answer:
    if not examples:
        return Answer()
    rate, model = examples.front.sample_rate, examples.model
    if not change or analysis.sample_rate < SAME_RATE * rate:
        cause = f"It cannot be compared with the labelled faults. Record at {rate:g} Hz or more."
        return Answer(cannot_tell=cause)
    inputs = examples.inputs(analysis.stretches)
    by_seed = model.details(inputs).probabilities[~model.diverged].mean(1)
    best = int(by_seed.mean(0).argmax())
    label, chance = (*examples.labels, UNKNOWN)[best], float(by_seed[:, best].mean())
    findings: tuple[Finding, ...] = ()
    if label == UNKNOWN:
        findings = (Finding(UNKNOWN, "It resembles none of the labelled recordings.", chance),)
    elif label != HEALTHY:
        findings = (_confirmed(label, chance, examples.signature(inputs, label), change, limits),)
    agreement = float((by_seed.argmax(1) == best).sum() / len(model.seeds))
    measures = (
        {"network": label, "agreement": agreement} if findings or not analysis.bearing else {}
    )
    return Answer(findings, "your labelled faults", measures=measures)
