"""Does the recording differ from the same machine's healthy ones, whatever the cause?"""

from collections.abc import Sequence

import numpy as np

from ptda.diagnosis.analysis import Analysis
from ptda.diagnosis.baseline import Baseline, Change
from ptda.diagnosis.findings import UNKNOWN, Answer, Finding, sureness
from ptda.diagnosis.thresholds import Thresholds
from ptda.diagnosis.tones import Tones, measure_tones, risen_tones


def _tone_signs(analysis: Analysis, known: Sequence[Tones], limits: Thresholds) -> dict[str, float]:
    orders, rises = risen_tones(measure_tones(analysis.pieces), known, limits)
    signs = {}
    if len(rises):
        sign = f"a tone at order {orders[0]:.2f} that is up {rises[0]:.0f} dB"
        signs[sign] = rises[0] - limits.new_tone_db
    if len(rises) >= (count := limits.new_tones):
        listed = ", ".join(f"{order:.2f}" for order in np.sort(orders[:count]))
        sign = f"tones that are up {rises[count - 1]:.0f} dB or more, at orders {listed}"
        signs[sign] = rises[count - 1] - limits.new_tones_db
    return signs


def detect(
    analysis: Analysis, baseline: Baseline | None, change: Change | None, limits: Thresholds
) -> Answer:
    if not baseline:
        return Answer(skipped="wear that makes no impacts (no baseline)")
    if not change:
        slowest = baseline.tiers[0].bands.sample_rate
        cause = f"It cannot be compared with the baseline. Record at {slowest:g} Hz or more."
        return Answer(cannot_tell=cause)
    # At another speed, a drive's tones meet other resonances and beat anew. That makes lines, but
    # no more vibration.
    comb, mere_beats = (
        change.comb,
        change.other_speed and change.louder < limits.comb_level_db,
    )
    harmonics = f"new harmonics of order {comb.order:.2f}"
    margins = {
        f"a level {change.louder:.0f} dB higher than its speed explains": (
            change.louder - limits.loud_db
        ),
        f"irregular knocks, {change.rougher:.0f} dB stronger": change.rougher - limits.loud_db,
        harmonics: -np.inf if mere_beats else comb.score - limits.new_comb_db,
    } | (_tone_signs(analysis, baseline.tones, limits) if baseline.tones else {})
    sign = max(margins, key=margins.__getitem__)
    evidence = change.evidence(comb)
    evidence = evidence if margins[harmonics] > 0 else evidence._replace(harmonics=0)
    found = Finding(
        UNKNOWN, f"Against the baseline it has {sign}.", sureness(margins[sign]), evidence
    )
    quieter = (
        f"It is {change.quieter:.0f} dB quieter than the baseline, which could hide a rise. Check "
        "that it runs, the units, the gain and the sensor; after a repair, record a new baseline."
    )
    # On a machine at rest all that is left is new: hum, and the neighbours.
    is_stopped = change.quieter > limits.stopped_db and change.louder < 0
    return Answer(
        (found,) if margins[sign] > 0 and not is_stopped else (),
        checked="change from the baseline",
        skipped="" if baseline.tones else "new tones (this model's baseline kept none)",
        cannot_tell=quieter if change.quieter > limits.quiet_db else "",
        confidence=sureness(-margins[sign]),
        measures={"level_db": change.louder},
    )
