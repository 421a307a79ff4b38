"""Is this a recording of a turning machine, at the speed that it is said to have?"""

import numpy as np

from ptda.diagnosis.analysis import Analysis
from ptda.diagnosis.findings import UNKNOWN, Answer, Finding
from ptda.diagnosis.thresholds import Thresholds
from ptda.features.landmarks import MAINS_HZ
from ptda.features.lines import TOP, local_median
from ptda.signal.power import power_spectrum

LOBE_BINS, FLOOR_BINS = 4, 200
"""Half of the window's main lobe, and the width of the running median."""


def _only_hum(analysis: Analysis, limits: Thresholds) -> bool:
    """Whether it has tones, all at multiples of a mains frequency that is not the shaft's."""
    piece = max(analysis.pieces, key=lambda piece: piece.turns)
    hertz, power = power_spectrum(piece.signal[:, 0], piece.sample_rate, "blackmanharris")
    is_tone = power > local_median(power, FLOOR_BINS) * 10 ** (limits.tone_db / 10)
    tones = hertz[is_tone & (hertz > piece.shaft_hz / 2) & (hertz < TOP * piece.sample_rate)]

    def is_hum(at: np.ndarray | float, mains: float) -> np.ndarray:
        nearest = mains * np.maximum(np.round(at / mains), 1)
        return np.abs(at - nearest) < LOBE_BINS * hertz[1] + limits.mains_drift * at

    return any(
        len(tones) and is_hum(tones, hz).all() and not is_hum(piece.shaft_hz, hz) for hz in MAINS_HZ
    )


def detect(analysis: Analysis, limits: Thresholds) -> Answer:
    opinion = analysis.opinion
    has_impacts = opinion.probabilities.max() + opinion.abnormal >= limits.suspect
    if analysis.repeat_seconds:
        cause = f"The same samples repeat every {analysis.repeat_seconds:.3g} s, which no machine "
        return Answer(cannot_tell=cause + "does. Check the logger, and record again.", spoils=True)
    if analysis.doubted_rpm:
        cause = (
            f"The signal does not fit {analysis.rpm:.0f} rpm. It suggests "
            f"{analysis.doubted_rpm:.0f} rpm, but not for certain. Check the speed and the rate."
        )
        impacts = Finding(UNKNOWN, "There are impacts, which cannot be named.", limits.certain)
        return Answer((impacts,) if has_impacts else (), cannot_tell=cause, spoils=True)
    tallest_db = 10 * max(lines.tallest_tone for lines in analysis.lines)
    if not has_impacts and (tallest_db < limits.tone_db or _only_hum(analysis, limits)):
        cause = (
            "There is only noise or hum, without any tone of a turning machine. Check the sensor, "
        )
        return Answer(cannot_tell=cause + "and record while the machine runs.")
    if analysis.clipped > limits.clipped:
        cause = (
            f"{analysis.clipped:.0%} of the samples are clipped, which hides impacts and lowers "
        )
        return Answer(cannot_tell=cause + "the level. Record with a wider range.")
    return Answer()
