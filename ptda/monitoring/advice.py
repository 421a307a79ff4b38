"""What to do about each sensor: the rows of `sensors.csv`."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from ptda.diagnosis.findings import HEALTHY, ROTOR, UNKNOWN, UNREADABLE
from ptda.diagnosis.zones import TOO_HIGH
from ptda.monitoring.location import locate, one_machine
from ptda.monitoring.persistence import CLEARING
from ptda.monitoring.plant import Point
from ptda.monitoring.series import Series, series_of
from ptda.monitoring.table import LIST_SEPARATOR
from ptda.monitoring.trends import (
    ALARM,
    CLEARED,
    HEARD,
    OK,
    OVERDUE,
    STATUSES,
    WATCH,
    Trend,
    trends_of,
)
from ptda.signal.bearing import FAULTS

STRONG_DB, RUINOUS_DB = 4.0, 16.0
"""From the first severity a fault's impacts rule the signal. The second is the scale's top step."""
RUNAWAY_DB = 10.0
"""A rise as large as from the end of zone A to the start of zone D."""
_PARTS = {"inner": "the inner race", "outer": "the outer race", "ball": "a rolling element"}


class Remedy(IntEnum):
    """The most drastic first."""

    STOP, CHANGE, PLAN, BALANCE, INSPECT = range(5)


_REMEDIES = {
    Remedy.STOP: "Stop the machine",
    Remedy.CHANGE: "Change this bearing at the next chance",
    Remedy.PLAN: "Plan to change this bearing, and record it more often",
    Remedy.BALANCE: "Check the balance, the alignment and the mounting",
    Remedy.INSPECT: "Have the machine and its sensor inspected",
}


def time_text(time: Any) -> str:
    """A cell of the `time` column, as a reader sees it."""
    return time.removesuffix(" 00:00:00") if isinstance(time, str) else f"{time:.12g}"


def _other(point: Point, here: Point) -> str:
    if point.sensor == here.sensor:
        return f"bearing {point.bearing}"
    return f"sensor {point.sensor}" if point.sensor else "the unnamed sensor"


def _what(trend: Trend) -> str:
    if trend.name in FAULTS:
        return f"a fault of {_PARTS[trend.name]}"
    if trend.name == UNKNOWN:
        return "too much vibration" if trend.rows["too_high"].iloc[-1] else "something abnormal"
    return "a rise in the shaft's harmonics" if trend.name == ROTOR else f"the fault “{trend.name}”"


def _climb(values: pd.Series) -> pd.Series:
    """How far each is above the lowest before it."""
    return values - values.cummin()


def _runaway(trend: Trend) -> str:
    """What has run away since the onset, if anything has."""
    if not trend.series.is_timed:
        return ""
    rows = trend.series.told.loc[trend.rows.index[0] :]
    level = rows["level_db"]
    if level.isna().all():  # Without a baseline, only recordings of one unit and speed compare.
        alike = [rows["units"], np.round(np.log10(rows["rpm"]), 1)]
        rise = (20 * np.log10(rows["rms"])).groupby(alike).transform(_climb).max()
    else:
        rise = _climb(level.clip(lower=0)).max()
    if rise >= RUNAWAY_DB:
        return f"its level has risen by {rise:.0f} dB"
    severity = rows[trend.column]
    if (rise := _climb(severity)[severity >= RUINOUS_DB].max()) >= RUNAWAY_DB:
        return f"its severity has risen by {rise:.0f} dB"
    return ""


def _remedy(trend: Trend) -> Remedy:
    if trend.status != ALARM:
        return Remedy.INSPECT
    zones = trend.series.told["zone"]
    if "D" in set(zones[-CLEARING:] if trend.series.is_timed else zones) or _runaway(trend):
        return Remedy.STOP
    if trend.name in FAULTS:
        return Remedy.CHANGE if trend.severity_db >= STRONG_DB else Remedy.PLAN
    return Remedy.BALANCE if trend.name == ROTOR else Remedy.INSPECT


def _urgency(trend: Trend) -> tuple[int, Remedy, bool, float]:
    """Sorts the worst first."""
    severity = float(np.nan_to_num(trend.severity_db))
    return STATUSES.index(trend.status), _remedy(trend), trend.name == UNKNOWN, -severity


def _action(trend: Trend) -> str:
    here, what = trend.series.point, _what(trend)
    since = f" since {time_text(trend.rows['time'].iloc[0])}" if trend.persists else ""
    if trend.status == HEARD and trend.nearest:
        source = _other(trend.nearest, here)
        if trend.name == UNKNOWN:
            return (
                f"Nothing to do here until the fault at {source} is mended, which may explain it."
            )
        return f"Nothing to do here: it hears {what}, but {source} is nearer to that."
    if trend.status == WATCH:
        return f"Record it again soon: a late recording shows {what}, which is not yet confirmed."
    if trend.status == CLEARED:
        return f"Nothing to do: the latest recordings no longer show {what}, which they had{since}."
    remarks = [_runaway(trend), "no other sensor hears it as strongly" * (trend.nearest == here)]
    action = f"{_REMEDIES[_remedy(trend)]}: it shows {what}{since}"
    action = ", and ".join(filter(None, [action, *remarks])) + "."
    if rivals := " and ".join(_other(point, here) for point in trend.rivals):
        action += f" It is about as strong at {rivals}; if that is elsewhere, look there too."
    return action


@dataclass(frozen=True)
class Advice:
    """A point's recordings, its trends with the most urgent first, and whether it is overdue."""

    series: Series
    trends: list[Trend]
    overdue: bool

    @cached_property
    def status(self) -> str:
        blind = self.series.blind["verdict"][-1:]
        statuses = [OK, *blind, *[OVERDUE] * self.overdue, *(t.status for t in self.trends)]
        return str(min(statuses, key=STATUSES.index))

    @property
    def zone(self) -> str:
        """The latest; or the worst, where there is no order of time."""
        zones = list(self.series.rows["zone"]) or [""]
        return str(zones[-1] if self.series.is_timed else max(zones))

    @property
    def urgency(self) -> tuple[Any, ...]:
        return STATUSES.index(self.status), *(_urgency(self.trends[0]) if self.trends else ())

    @property
    def _silence(self) -> str:
        blind = self.series.blind
        if self.overdue and blind.empty:
            last = time_text(self.series.rows["time"].iloc[-1])
            return f"Record this sensor: it has none since {last}, though its machine has."
        if blind.empty:
            return ""
        row = blind.iloc[-1]
        first = blind["time"].iloc[0]
        since = f" since {time_text(first)}" if first != "" else ""
        if row["verdict"] == UNREADABLE:
            told = f"{len(blind)} recording(s){since} told nothing"
            return f"Check this sensor and its files: {told}. {row['path']}: {row['reason']}"
        return f"Record it again: {len(blind)} recording(s){since} cannot tell. {row['reason']}"

    @property
    def action(self) -> str:
        """For the worst finding, and then whatever else must not be missed."""
        silence = self._silence
        trends = [t for t in self.trends if not silence or t.status in (ALARM, WATCH)]
        if not trends:
            odd = self.series.rows["verdict"][self.series.rows["verdict"] != HEALTHY]
            passing = (
                f": {len(odd)} recording(s) were {' or '.join(odd.unique())}, but only in passing"
            )
            return silence or f"Nothing to do{passing * bool(len(odd))}."
        others = [_what(t) for t in trends[1:] if t.status == ALARM and t.name != UNKNOWN]
        also = f"It also shows {' and '.join(others)}." * bool(others)
        zone = f"Its velocity is in zone {self.zone}: {TOO_HIGH.get(self.zone)}."
        return " ".join(
            filter(None, [_action(trends[0]), also, zone * (self.zone in TOO_HIGH), silence])
        )

    def row(self) -> dict[str, Any]:
        first = self.trends[0] if self.trends else None
        onset = first.rows.iloc[0] if first and first.persists else {"time": "", "path": ""}
        velocities = self.series.rows["velocity_mm_s"]
        return {
            **self.series.point._asdict(),
            "status": self.status,
            "finding": first.name if first else "",
            "since": onset["time"],
            "since_path": onset["path"],
            "severity_db": round(first.severity_db, 1) if first else np.nan,
            "nearest": first.nearest.sensor if first and first.nearest else "",
            "alarms": LIST_SEPARATOR.join(t.name for t in self.trends if t.status == ALARM),
            "velocity_mm_s": velocities.iloc[-1] if self.series.is_timed else velocities.max(),
            "zone": self.zone,
            "recordings": len(self.series.rows),
            "action": self.action,
        }


def _is_overdue(series: Series, latest_first: list[Series]) -> bool:
    """Its machine has been recorded for several of its own longest intervals since its last."""
    if not series.is_timed:
        return False
    when = series.rows["when"]
    due = when.iloc[-1] + CLEARING * when.diff().max()
    later = takewhile(lambda other: other.rows["when"].iloc[-1] >= due, latest_first)
    return any(one_machine(series, other) for other in later)


def advise(table: pd.DataFrame) -> list[Advice]:
    """For each point of a diagnosis, the worst first."""
    every = series_of(table)
    located = locate({series.point: trends_of(series) for series in every})
    timed = sorted((s for s in every if s.is_timed), key=lambda s: -s.rows["when"].iloc[-1])
    advice = [
        Advice(s, sorted(located[s.point], key=_urgency), _is_overdue(s, timed)) for s in every
    ]
    return sorted(advice, key=lambda each: each.urgency)


def with_nearest(table: pd.DataFrame, advice: list[Advice]) -> pd.DataFrame:
    """Where several points hear a recording's finding, say in its row which is nearest."""
    table = table.copy()
    for trend in (trend for each in advice for trend in each.trends):
        if nearest := trend.nearest:
            own = trend.rows.index[(trend.rows["verdict"] == trend.name)]
            table.loc[own, "nearest"] = nearest.sensor
            if trend.status == HEARD:
                source = _other(nearest, trend.series.point)
                table.loc[own, "reason"] += f" It probably comes from the fault at {source}."
    return table


def trends(table: pd.DataFrame) -> pd.DataFrame:
    """The state of each sensor and bearing, the worst first: the rows of `sensors.csv`.

    `table` is what `diagnose` or `predict` gave, `pd.read_csv` of what they wrote, or several of
    those joined by `pd.concat`.
    """
    return pd.DataFrame(each.row() for each in advise(table))
