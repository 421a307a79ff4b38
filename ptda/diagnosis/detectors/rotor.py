"""Have the shaft's first two harmonics risen over the baseline's?"""

from collections.abc import Sequence

import numpy as np

from ptda.diagnosis.analysis import Analysis
from ptda.diagnosis.findings import ROTOR, Answer, Finding, sureness
from ptda.diagnosis.shaft import ShaftLines, rise
from ptda.diagnosis.thresholds import Thresholds

MEANINGS = (
    "first harmonic is up {:.0f} dB, which usually means unbalance, or a bent shaft",
    "second harmonic is up {:.0f} dB, which usually means misalignment, or looseness",
)


def detect(
    analysis: Analysis, baseline: Sequence[ShaftLines], gain_db: float, limits: Thresholds
) -> Answer:
    """`gain_db` is what the whole recording has risen by, and so is not the rotor's."""
    lines = analysis.shaft
    measures = dict(zip(("shaft_1x", "shaft_2x"), lines.amplitudes(analysis.unit).tolist()))
    if not baseline:
        return Answer(skipped="the rotor (no baseline)", measures=measures)
    rises = rise(lines, baseline, limits) - gain_db
    margins = rises - [limits.first_harmonic_db, limits.second_harmonic_db]
    measures["rotor_db"] = float(rises[margins.argmax()])
    over_noise = 10 * np.log10(np.median(lines.power / lines.noise, 0) + 1e-30)
    margins = np.minimum(margins, over_noise - limits.line_db)
    risen = [MEANINGS[n].format(rises[n]) for n in np.argsort(-margins) if margins[n] > 0]
    reason = f"Beyond what the speed explains, the shaft's {'; and its '.join(risen)}."
    findings = (Finding(ROTOR, reason, sureness(margins.max())),) if risen else ()
    return Answer(findings, "the rotor", confidence=sureness(-margins.max()), measures=measures)
