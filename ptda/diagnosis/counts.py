"""Settles how many elements a bearing has, where only its designation is known."""

from collections.abc import Sequence
from dataclasses import replace

from ptda.diagnosis.analysis import Analysis
from ptda.diagnosis.thresholds import Thresholds


def settle_count(readings: Sequence[Analysis], limits: Thresholds) -> Analysis:
    """From one analysis for each plausible count, the likeliest first.

    Each further guess is a further chance to fit by luck, so it must be certain to be taken.
    """
    likeliest = readings[0]
    sure = [
        each
        for each in readings
        if each.opinion.probabilities.max()
        >= (limits.named if each is likeliest else limits.certain)
        and not each.doubted_rpm
    ]
    if not sure:
        return likeliest
    best = max(sure, key=lambda each: each.opinion.probabilities.max() - each.opinion.abnormal)
    faults = {int(each.opinion.probabilities.argmax()) for each in sure}
    contested = any(best.opinion.probabilities[fault] < limits.named for fault in faults)
    note = f"it fits best with {best.orders.inner + best.orders.outer:.0f} rolling elements"
    return replace(best, contested=contested, notes=(*best.notes, note))
