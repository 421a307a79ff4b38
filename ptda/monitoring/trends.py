"""Whether each finding of a point is an alarm, and since when."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ptda.diagnosis.findings import INCONCLUSIVE, ROTOR, UNKNOWN, UNREADABLE
from ptda.monitoring.persistence import (
    CLEARING,
    CONFIRMING,
    DOUBT_PATTERNS,
    FAULT_PATTERNS,
    beginnings,
    latest_episode,
)
from ptda.monitoring.plant import Point
from ptda.monitoring.series import Series
from ptda.signal.bearing import FAULTS

ALARM, OVERDUE, WATCH, HEARD, CLEARED, OK = "alarm", "overdue", "watch", "heard", "cleared", "ok"
REPAIRED = "repaired"
SILENT = UNREADABLE, INCONCLUSIVE, OVERDUE
"""The sensor tells nothing now, and someone must see to it."""
STATUSES = (ALARM, *SILENT, WATCH, HEARD, REPAIRED, CLEARED, OK)
"""The most urgent first."""
LATELY, FEWEST_FOR_A_RATE, RISING = 12, 4, 0.75
"""A rate is of so many recordings, and is given if this share of their pairs rise."""
SECONDS_A_DAY = 86_400


@dataclass(frozen=True, eq=False)
class Trend:
    """A fault, or `unknown`, at one point.

    Attributes:
        series: of that point.
        name: as a verdict.
        status: one of `STATUSES`.
        rows: those of the series that show it, from its onset.
        persists: it is confirmed by the recordings that follow its first.
        nearest: the point that hears it most strongly, if several hear it.
        rivals: other points that hear it about as strongly.
    """

    series: Series
    name: str
    status: str
    rows: pd.DataFrame
    persists: bool
    nearest: Point | None = None
    rivals: tuple[Point, ...] = ()

    @property
    def column(self) -> str:
        """Where its severity is."""
        return f"{self.name}_db" if self.name in (*FAULTS, ROTOR) else "level_db"

    @property
    def rise_db(self) -> float:
        """How fast its severity has lately risen, in dB a day or a unit of time; NaN if it has not.

        It is the median slope between pairs of recordings (Sen, JASA 63, 1968), which one odd
        recording does not sway.
        """
        when, values = self.rows[["when", self.column]].dropna()[-LATELY:].to_numpy().T
        first, second = np.nonzero(when[:, None] < when[None])
        slopes = (values[second] - values[first]) / (when[second] - when[first])
        if len(values) < FEWEST_FOR_A_RATE or not len(slopes) or (slopes > 0).mean() < RISING:
            return np.nan
        return float(np.median(slopes)) * (SECONDS_A_DAY if self.is_dated else 1)

    @property
    def is_dated(self) -> bool:
        """Its times are dates, and not plain numbers."""
        return isinstance(self.rows["time"].iloc[0], str)

    @cached_property
    def severity_db(self) -> float:
        """The highest that it has held, since damage does not heal."""
        values = self.rows[self.column].dropna()
        held = min(CONFIRMING, len(values)) if self.series.is_timed and len(values) else 1
        return float(values.rolling(held).median().max())


def _trend(series: Series, name: str, shown: np.ndarray) -> Trend | None:
    rows = series.told
    if not series.is_timed or len(rows) < CONFIRMING:  # Nothing can show a recording to be odd.
        return Trend(series, name, ALARM, rows[shown], persists=False)
    # A recording speaks against a finding only if it had every check that those showing it had.
    never_checked = frozenset.intersection(*rows["unchecked"][shown])
    absent = ~shown & rows["unchecked"].map(never_checked.issuperset).to_numpy(bool)
    absent &= (rows["verdict"] != UNKNOWN).to_numpy()
    rows, shown = rows[shown | absent], shown[shown | absent]
    begins, recent = beginnings(shown, FAULT_PATTERNS), shown[-CLEARING:].any()
    if name == UNKNOWN:
        too_high = rows["too_high"].to_numpy()
        begins = beginnings(shown, DOUBT_PATTERNS) | beginnings(too_high, FAULT_PATTERNS)
        begins |= (rows["zone"] == "D").to_numpy()
        recent = shown[-1] or too_high[-CLEARING:].any()
    episode = latest_episode(shown, begins)
    if recent and (episode is None or episode.over):
        return Trend(series, name, WATCH, rows[shown][-1:], persists=False)
    if episode is None:
        return None
    since = rows[episode.start :][shown[episode.start :]]
    return Trend(series, name, CLEARED if episode.over else ALARM, since, persists=True)


def trends_of(series: Series) -> list[Trend]:
    """A velocity that is too high counts as `unknown`, whatever else its recording shows."""
    rows = series.told
    each = [
        (*faults, UNKNOWN) if verdict == UNKNOWN or too_high else faults
        for verdict, faults, too_high in zip(rows["verdict"], rows["faults"], rows["too_high"])
    ]
    names = dict.fromkeys(name for found in each for name in found)
    trends = [_trend(series, name, np.array([name in found for found in each])) for name in names]
    return [trend for trend in trends if trend]
