"""Is this a recording of a turning machine, at the speed that it is said to have?"""

from ptda.diagnosis.analysis import Analysis
from ptda.diagnosis.findings import UNKNOWN, Answer, Finding
from ptda.diagnosis.thresholds import Thresholds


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
    if tallest_db < limits.tone_db and not has_impacts:
        cause = "There is only noise, without any tone of a turning machine. Check the sensor, "
        return Answer(cannot_tell=cause + "and record while the machine runs.")
    return Answer()
