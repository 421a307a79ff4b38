"""Is the velocity too high by ISO 20816-3?"""

from ptda.diagnosis.analysis import Analysis
from ptda.diagnosis.baseline import Baseline
from ptda.diagnosis.findings import UNKNOWN, Answer, Finding
from ptda.diagnosis.thresholds import Thresholds
from ptda.diagnosis.zones import TOO_HIGH, possible_zones
from ptda.errors import InputError
from ptda.signal.velocity import BAND_HZ, band_rms, lowest_hz


def _missing_band(analysis: Analysis, low_hz: float) -> str:
    """What the velocity leaves out, if anything that the standard counts on."""
    if analysis.sample_rate < 2 * BAND_HZ[1]:
        return f"the velocity ends at {analysis.sample_rate / 2:g} Hz, short of {BAND_HZ[1]:g}"
    if analysis.shaft_hz < low_hz:
        return f"the standard ends at {60 * low_hz:g} rpm"
    return ""


def _is_out_of_scope(baseline: Baseline | None, limits: Thresholds) -> bool:
    """Whether the user calls a level healthy that no machine of the standard's kinds could bear."""
    if not (baseline and baseline.shaft and baseline.unit and baseline.unit.is_motion):
        return False
    return all(s.amplitudes(baseline.unit)[0] > limits.out_of_scope_mm_s for s in baseline.shaft)


def detect(analysis: Analysis, group: str, baseline: Baseline | None, limits: Thresholds) -> Answer:
    """Without a `group`, a velocity is judged only as far as all the groups agree.

    Raises:
        InputError: there is a group, but no units to give a velocity.
    """
    unit = analysis.unit
    if not (unit and unit.is_motion):
        if group:
            raise InputError(
                "a zone needs the units of an acceleration or a velocity, and its units are "
                f"{unit.name if unit else 'not stated'}. Give `units`, such as g."
            )
        return Answer(skipped="the level (no units of motion)")
    low_hz, signals = lowest_hz(analysis.rpm), [part.signal[:, 0] for part in analysis.stretches]
    mm_s = band_rms(signals, analysis.sample_rate, unit, low_hz)
    if not group and _is_out_of_scope(baseline, limits):
        skipped = f"the level ({mm_s:.0f} mm/s, but the baseline too is far past every zone, so "
        skipped += "the units are wrong or the machine is made to shake)"
        return Answer(skipped=skipped, measures={"velocity_mm_s": mm_s})
    zones = possible_zones(mm_s, group)
    where = f"zone {' or '.join(zones)}" + " by the machine's group" * (len(zones) > 1)
    rated = {"velocity_mm_s": mm_s, "zone": zones[0] if len(zones) == 1 else ""}
    if zones[0] in TOO_HIGH:
        reason = f"The velocity of {mm_s:.1f} mm/s is in {where}: {TOO_HIGH[zones[0]]}."
        return Answer((Finding(UNKNOWN, reason, 1.0),), "the level", measures=rated)
    if missing := _missing_band(analysis, low_hz):
        cause = f"No zone can be given, since {missing}." * bool(group)
        skipped = f"the level ({missing})"
        return Answer(skipped=skipped, cannot_tell=cause, measures={"velocity_mm_s": mm_s})
    if zones[-1] in TOO_HIGH:
        cause = f"The velocity of {mm_s:.1f} mm/s is in {where}. Give the machine group."
        return Answer(cannot_tell=cause, measures=rated)
    return Answer(checked=f"the level ({mm_s:.2g} mm/s, {where})", measures=rated)
