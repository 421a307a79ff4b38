"""What to do about each sensor: the rows of `sensors.csv`."""

from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ptda.diagnosis.findings import HEALTHY, INCONCLUSIVE, ROTOR, UNKNOWN, UNREADABLE
from ptda.diagnosis.zones import TOO_HIGH
from ptda.monitoring.location import locate, machines
from ptda.monitoring.persistence import CLEARING
from ptda.monitoring.plant import Point
from ptda.monitoring.series import STOPPED, Series, series_of
from ptda.monitoring.table import LIST_SEPARATOR
from ptda.monitoring.trends import (
    ALARM,
    CLEARED,
    HEARD,
    OK,
    OVERDUE,
    REPAIRED,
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
_PERIODS = {"an hour": 1 / 24, "a day": 1, "a week": 7, "a month": 30}
_PARTS = {
    "inner": "the inner race",
    "outer": "the outer race",
    "ball": "a rolling element",
    "cage": "the cage",
}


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


def _since(trend: Trend) -> str:
    return f" since {time_text(trend.rows['time'].iloc[0])}" if trend.persists else ""


def _rising(trend: Trend) -> str:
    """In the shortest period in which it gains a decibel."""
    if not (rise := trend.rise_db) > 0:
        return ""
    periods = _PERIODS if trend.is_dated else {"for each unit of time": 1}
    name = next((name for name in periods if rise * periods[name] >= 1), list(periods)[-1])
    return f" Its severity is rising by {float(f'{rise * periods[name]:.2g}'):g} dB {name}."


def _action(trend: Trend) -> str:
    here, what, since = trend.series.point, _what(trend), _since(trend)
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
    action = ", and ".join(filter(None, [action, *remarks])) + "." + _rising(trend)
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
        statuses += [REPAIRED] * bool(self.series.repaired and self.series.rows.empty)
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
        if self.status == REPAIRED:
            return "Record it: it has been repaired since its last recording."
        if not trends:
            odd = self.series.rows["verdict"][self.series.rows["verdict"] != HEALTHY]
            passing = (
                f": {len(odd)} recording(s) were {' or '.join(odd.unique())}, but only in passing"
            )
            return silence or f"Nothing to do{passing * bool(len(odd))}."
        others = [
            _what(t) + _since(t) for t in trends[1:] if t.status == ALARM and t.name != UNKNOWN
        ]
        also = f"It also shows {' and '.join(others)}." * bool(others)
        zone = f"Its velocity is in zone {self.zone}: {TOO_HIGH.get(self.zone)}."
        return " ".join(
            filter(None, [_action(trends[0]), also, zone * (self.zone in TOO_HIGH), silence])
        )

    @cached_property
    def onset(self) -> pd.Series | None:
        """The row with which its worst finding began, or another fault's alarm, if earlier."""
        others = [t for t in self.trends[1:] if t.status == ALARM and t.name != UNKNOWN]
        firsts = [trend.rows.iloc[0] for trend in (*self.trends[:1], *others) if trend.persists]
        return min(firsts, key=lambda row: row["when"], default=None)

    def _level(self, column: str) -> float:
        """The latest; or the worst, where there is no order of time."""
        values = self.series.rows[column]
        return float(values.iloc[-1] if self.series.is_timed else values.max())

    def row(self) -> dict[str, Any]:
        first = self.trends[0] if self.trends else None
        onset = {"time": "", "path": ""} if self.onset is None else self.onset
        return {
            **self.series.point._asdict(),
            "status": self.status,
            "finding": first.name if first else "",
            "since": onset["time"],
            "since_path": onset["path"],
            "severity_db": round(first.severity_db, 1) if first else np.nan,
            "nearest": first.nearest.sensor if first and first.nearest else "",
            "alarms": LIST_SEPARATOR.join(t.name for t in self.trends if t.status == ALARM),
            "velocity_mm_s": self._level("velocity_mm_s"),
            "zone": self.zone,
            "recordings": len(self.series.rows),
            "action": self.action,
            "rise_db_per_day": float(f"{first.rise_db:.3g}") if first else np.nan,
            **{name: self._level(name) for name in ("peak", "crest_factor", "kurtosis")},
            "repaired": self.series.repaired,
        }


def _is_overdue(series: Series, machines_latest: float) -> bool:
    """Its machine has been recorded for several of its own longest intervals since its last."""
    when = series.rows["when"]
    return series.is_timed and bool(machines_latest >= when.max() + CLEARING * when.diff().max())


def _of_a_machine(sensors: list[Series]) -> list[Advice]:
    located = defaultdict(list)
    for trend in locate([trend for series in sensors for trend in trends_of(series)]):
        located[trend.series.point].append(trend)
    latest = max((s.rows["when"].iloc[-1] for s in sensors if s.is_timed), default=np.nan)
    return [
        Advice(s, sorted(located[s.point], key=_urgency), _is_overdue(s, latest)) for s in sensors
    ]


def advise(table: pd.DataFrame) -> list[Advice]:
    """For each point of a diagnosis, the worst first. Rows are indexed by their places in it."""
    advice = [each for sensors in machines(series_of(table)) for each in _of_a_machine(sensors)]
    return sorted(advice, key=lambda each: each.urgency)


def in_context(table: pd.DataFrame, advice: list[Advice]) -> pd.DataFrame:
    """With what other recordings show of each: which point is nearest, or that it was stopped."""
    verdicts, reasons, nearest = (
        table[name].to_numpy(object, copy=True) for name in ("verdict", "reason", "nearest")
    )
    for each in advice:
        stopped = each.series.rows.index[each.series.rows["reason"] == STOPPED]
        verdicts[stopped], reasons[stopped] = INCONCLUSIVE, STOPPED
        for trend in each.trends:
            if source := trend.nearest:
                own = trend.rows.index[trend.rows["verdict"] == trend.name]
                nearest[own] = source.sensor
                if trend.status == HEARD:
                    reasons[own] += (
                        f" It probably comes from the fault at {_other(source, each.series.point)}."
                    )
    return table.assign(verdict=verdicts, reason=reasons, nearest=nearest)


def trends(table: pd.DataFrame) -> pd.DataFrame:
    """The state of each sensor and bearing, the worst first: the rows of `sensors.csv`.

    `table` is what `diagnose` or `predict` gave, `pd.read_csv` of what they wrote, or several of
    those joined by `pd.concat`.
    """
    return pd.DataFrame(each.row() for each in advise(table))
