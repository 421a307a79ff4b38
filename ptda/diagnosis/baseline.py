"""What is kept of a sensor's labelled recordings, and how a later recording differs from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ptda.diagnosis.analysis import Analysis
from ptda.diagnosis.excess import HARMONICS, Comb, Excess
from ptda.diagnosis.findings import HEALTHY, Evidence
from ptda.diagnosis.profile import (
    Profile,
    at_rate,
    common_lines,
    common_rise,
    level_change,
    make_profile,
)
from ptda.diagnosis.shaft import ShaftLines
from ptda.diagnosis.thresholds import Thresholds
from ptda.diagnosis.tones import Tones
from ptda.diagnosis.views import Views
from ptda.features.bands import Bands
from ptda.signal.units import Unit

SAME_RATE = 0.99
MOST_SHOWN = 6


class Tier(NamedTuple):
    """The bands at one sample rate, and the labelled recordings' profiles in them."""

    bands: Bands
    profiles: Mapping[str, list[Profile]]


@dataclass(frozen=True)
class Change:
    """A recording against the baseline. Levels are in dB, beyond what the speed explains.

    Attributes:
        tier: in which they are compared.
        profile: the recording's there.
        excess: its envelope's lines over the baseline's.
        louder, quieter, rougher: in the band where each is most.
        other_speed: the baseline has nothing near its speed.
        gain: what the noise has risen by in most bands, as with another gain or a worn bearing.
    """

    tier: Tier
    profile: Profile
    excess: Excess
    louder: float
    quieter: float
    rougher: float
    other_speed: bool
    gain: float

    @classmethod
    def of(cls, tier: Tier, profile: Profile, limits: Thresholds) -> "Change":
        baseline = tier.profiles[HEALTHY]
        speeds = np.concatenate([known.speeds for known in baseline])
        gaps = np.abs(np.log10(profile.speeds[:, None] / speeds[None])).min(1)
        other_speed = bool(gaps.max() > limits.other_speed)
        # A tone smooths its band's envelope, and at another speed it may lie in another band.
        roughest = np.max([known.roughness for known in baseline], axis=None if other_speed else 0)
        return cls(
            tier,
            profile,
            Excess(*common_lines(profile, baseline)),
            *level_change(profile, baseline, limits.other_speed),
            float((profile.roughness - roughest).max()),
            other_speed,
            common_rise(profile, baseline),
        )

    @cached_property
    def comb(self) -> Comb:
        """The best that the baseline lacks."""
        return self.excess.strongest()

    def evidence(self, comb: Comb) -> Evidence:
        """The comb's band, with the lines that the baseline had."""
        bands, lines = self.tier.bands, self.excess.lines
        low, high = (edge * bands.sample_rate for edge in bands.edges[comb.band])
        return Evidence(
            lines.orders,
            lines.heights[:, comb.band],
            (low, high),
            comb.order,
            comb.harmonics if comb.score > 0 else 0,
            comb.score,
            self.excess.had[:, comb.band],
        )

    def beside(self, spectra: Sequence[tuple[str, Evidence]]) -> tuple[tuple[str, Evidence], ...]:
        """Each finding's spectrum, and after it its comb over the baseline's lines.

        With no finding there is only the second kind, in the band that has changed the most.
        """
        shown: list[tuple[str, Evidence]] = []
        for name, own in spectra:
            if not name:
                shown.append((name, self.evidence(self.comb)._replace(harmonics=0)))
                continue
            shown.append((name, own))
            if own.baseline_db is None:
                heights = self.excess.at(own.order * HARMONICS).mean(1)
                comb = Comb(own.order, int(heights.argmax()), own.harmonics, float(heights.max()))
                shown.append((name, self.evidence(comb)))
        return tuple(shown)


@dataclass(frozen=True)
class Baseline:
    """One sensor's.

    Attributes:
        tiers: the slowest rate first. The fastest that a recording allows is used.
        shaft, tones: of each healthy recording. Older formats did not keep them.
        unit: of the levels, if it was stated.
        sound: none of its recordings showed a fault. Only then are impacts like theirs normal.
        shows_impacts: it has the bandwidth for a bearing's impacts.
        shown: the name and the `Views` of its first few recordings.
    """

    tiers: Sequence[Tier]
    shaft: Sequence[ShaftLines] = ()
    tones: Sequence[Tones] = ()
    unit: Unit | None = None
    sound: bool = True
    shows_impacts: bool = True
    shown: Sequence[tuple[str, Views]] = ()

    def with_newer(self, newer: "Baseline", replaces: bool) -> "Baseline":
        """With more healthy recordings in the same bands. Sound ones oust those that are not."""
        if self.sound and not newer.sound:
            return self
        keeps = self.sound == newer.sound and not replaces

        def both(old: Sequence[Any], new: Sequence[Any]) -> list[Any]:
            return [*old, *new] if keeps else list(new)

        return replace(
            newer,
            tiers=[
                Tier(bands, {**old, HEALTHY: both(old[HEALTHY], new[HEALTHY])})
                for (bands, old), (_, new) in zip(self.tiers, newer.tiers)
            ],
            shaft=both(self.shaft, newer.shaft),
            tones=both(self.tones, newer.tones),
            shown=both(self.shown, newer.shown)[:MOST_SHOWN],
            shows_impacts=newer.shows_impacts or keeps and self.shows_impacts,
        )

    def compare(self, analysis: Analysis, limits: Thresholds) -> Change | None:
        """None if the recording is sampled more slowly than every tier."""
        tiers = [t for t in self.tiers if SAME_RATE * t.bands.sample_rate <= analysis.sample_rate]
        if not tiers:
            return None
        bands = tiers[-1].bands
        profile = make_profile(bands, at_rate(analysis.stretches, bands.sample_rate, bands.span))
        return Change.of(tiers[-1], profile, limits)
