"""What detectors answer, and the assessment that is made of their answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

HEALTHY, ROTOR, UNKNOWN = "healthy", "rotor", "unknown"
INCONCLUSIVE, UNREADABLE = "inconclusive", "unreadable"
NO_FAULT_NAMED = HEALTHY, UNKNOWN, INCONCLUSIVE, UNREADABLE


def sureness(margin_db: float) -> float:
    """A confidence from 0 to 1, which ranks verdicts and is no probability."""
    return float(expit(margin_db / 3))


class Evidence(NamedTuple):
    """An envelope order spectrum, and the harmonics found in it.

    Attributes:
        orders: (points,).
        heights_db: (points,) over the spectrum's floor.
        band_hz: the band that was demodulated.
        order: of the first harmonic.
        harmonics: how many of the first three stand clear.
        height_db: their mean height.
        baseline_db: (points,) the lines that the baseline had, where the verdict rests on those.
    """

    orders: np.ndarray
    heights_db: np.ndarray
    band_hz: tuple[float, float]
    order: float
    harmonics: int
    height_db: float
    baseline_db: np.ndarray | None = None


class Finding(NamedTuple):
    """Something wrong: a fault by its name, or `UNKNOWN`. `reason` is in whole sentences."""

    name: str
    reason: str
    confidence: float
    evidence: Evidence | None = None


@dataclass(frozen=True)
class Answer:
    """One detector's.

    Attributes:
        findings: the likeliest first.
        checked: what it looked for, as a phrase.
        skipped: what does not apply, with the cause, as a phrase.
        cannot_tell: why this recording could hide its fault, and what to record instead.
        spoils: the recording is so unsound that no other detector's name can be trusted.
        confidence: in having found nothing.
        measures: fields of the `Assessment`.
    """

    findings: tuple[Finding, ...] = ()
    checked: str = ""
    skipped: str = ""
    cannot_tell: str = ""
    spoils: bool = False
    confidence: float = 1.0
    measures: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_blind(self) -> bool:
        """Whether a fault of its kind could have gone unseen."""
        return bool(self.cannot_tell or self.skipped and not self.checked)


@dataclass(frozen=True)
class Assessment:
    """What ptda makes of one recording.

    Attributes:
        verdict: "healthy", "inner", "outer", "ball", "cage", "rotor", one of your labels, "unknown"
            (something is wrong) or "inconclusive" (this recording cannot tell).
        reason: the evidence in words. For "healthy", what was checked and what was not.
        confidence: from 0 to 1. For a bearing fault it is that fault's probability.
        evidence: the spectrum behind it.
        rpm: the mean speed, as stated or as found.
        probabilities: by fault, each on its own, so that two can show at once.
        severities: by fault, the expected level of its impacts over the machine's noise, in dB.
        abnormal: the probability of impacts that are none of these faults.
        findings: every fault that was found, the verdict first.
        network: the network's own class, before any check of the speed or the baseline.
        agreement: the share of the networks that chose it.
        level_db: the largest rise over the baseline in any band; NaN without one.
        notes: drop-outs, clipping, and a speed that was replaced.
        rotor_db: the rise of the shaft's first or second harmonic; NaN without a baseline.
        velocity_mm_s: RMS from 10 to 1000 Hz, or from 2 Hz on a slow shaft; NaN without units.
        zone: "A" to "D", of ISO 20816-3. Without a machine group it is "", unless all agree.
        shaft_1x, shaft_2x: the RMS of the shaft's first two harmonics, in mm/s if there is a
            velocity, and otherwise in the signal's units.
        unchecked: the detectors that did not apply, or could not tell.
        weights: which network read it.
        rms, peak, kurtosis: of the whole recording. The first two are in its units.
        spectra: the evidence of each finding with its name, and the same against any baseline.
    """

    verdict: str
    reason: str
    confidence: float
    evidence: Evidence = field(repr=False)
    rpm: float = np.nan
    probabilities: dict[str, float] = field(default_factory=dict)
    severities: dict[str, float] = field(default_factory=dict)
    abnormal: float = np.nan
    findings: tuple[str, ...] = ()
    network: str = ""
    agreement: float = np.nan
    level_db: float = np.nan
    notes: tuple[str, ...] = ()
    rotor_db: float = np.nan
    velocity_mm_s: float = np.nan
    zone: str = ""
    shaft_1x: float = np.nan
    shaft_2x: float = np.nan
    unchecked: tuple[str, ...] = ()
    weights: str = ""
    rms: float = np.nan
    peak: float = np.nan
    kurtosis: float = np.nan
    spectra: tuple[tuple[str, Evidence], ...] = field(default=(), repr=False)
