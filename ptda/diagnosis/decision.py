"""The one place that says which finding outranks which."""

from collections.abc import Mapping
from typing import Any

from ptda.diagnosis.findings import HEALTHY, INCONCLUSIVE, UNKNOWN, Answer, Assessment

RANKS = "recording", "labels", "impacts", "rotor", "level", "change"
"""The detectors. Among named faults, and among the unknown, an earlier one's finding goes first."""
UNSPOILED = "recording", "level"
"""These rest on no order, so they stand even where the speed or the samples' order is in doubt."""


def _all_clear(answers: list[Answer]) -> str:
    checked = "; ".join(answer.checked for answer in answers if answer.checked)
    skipped = "; ".join(answer.skipped for answer in answers if answer.skipped)
    return f"Nothing was found. Checked: {checked}." + f" Not checked: {skipped}." * bool(skipped)


def decide(answers: Mapping[str, Answer], **about: Any) -> Assessment:
    """A named fault, or else something unknown, or else `inconclusive`, or else `healthy`.

    `about` holds the fields of the `Assessment` that are no detector's.
    """
    spoiled = answers["recording"].spoils
    heeded = [answers[name] for name in (UNSPOILED if spoiled else RANKS)]
    findings = [finding for answer in heeded for finding in answer.findings]
    findings.sort(key=lambda finding: finding.name == UNKNOWN)
    doubts = [answer.cannot_tell for answer in heeded if answer.cannot_tell]
    if findings:
        verdict, confidence = findings[0].name, findings[0].confidence
    elif doubts:
        verdict, confidence = INCONCLUSIVE, 1.0
    else:
        verdict, confidence = HEALTHY, min(answer.confidence for answer in heeded)

    for name in reversed(RANKS):
        about |= answers[name].measures
    # Any spectrum has a best comb, but only a finding's is evidence.
    spectra = [(finding.name, finding.evidence) for finding in findings if finding.evidence]
    spectra = [pair for pair in spectra if pair[0] != UNKNOWN] or spectra[:1]
    about["spectra"] = tuple(spectra) or (("", about["evidence"]._replace(harmonics=0)),)
    about["evidence"] = about["spectra"][0][1]
    return Assessment(
        verdict,
        " ".join([*(finding.reason for finding in findings), *doubts]) or _all_clear(heeded),
        confidence,
        findings=tuple(dict.fromkeys(found.name for found in findings if found.name != UNKNOWN)),
        unchecked=tuple(name for name in RANKS if spoiled or answers[name].is_blind),
        **about,
    )
