"""Which of a machine's sensors is nearest to a fault that several of them hear."""

from dataclasses import replace

import numpy as np

from ptda.diagnosis.findings import UNKNOWN
from ptda.monitoring.plant import Point
from ptda.monitoring.series import Series
from ptda.monitoring.trends import ALARM, CLEARED, HEARD, Trend
from ptda.signal.bearing import FAULTS

NEARER_DB = 3.0
"""A sensor is nearer to a fault than another if it hears it this much more strongly."""
SAME_RATE = 0.03
"""Impacts whose rates differ by no more than this share can be one fault's."""
Trends = dict[Point, list[Trend]]


def one_machine(first: Series, second: Series) -> bool:
    """It has one name; or, without names, the sensors share a file or a time."""
    if first.point.machine or second.point.machine:
        return first.point.machine == second.point.machine
    return any(first.rows[c].dropna().isin(second.rows[c]).any() for c in ("path", "when"))


def _same_fault(first: Trend, second: Trend) -> bool:
    """Impacts at one rate; or any other finding of one name, at one speed."""

    def rate(trend: Trend) -> float:
        own = trend.rows[trend.rows["verdict"] == trend.name]
        return float((own["order"] * own["rpm"]).median())

    def agree(a: float, b: float) -> bool:
        return abs(a / b - 1) <= SAME_RATE

    if first.series.point.bearing != second.series.point.bearing and first.name in FAULTS:
        return second.name in FAULTS and agree(rate(first), rate(second))
    speeds = [trend.rows["rpm"].median() for trend in (first, second)]
    in_step = agree(*speeds) or first.rows["path"].isin(second.rows["path"]).any()
    return bool(first.name == second.name and in_step)


def _named_fault(trend: Trend, neighbours: list[Trend]) -> Trend:
    leads: dict[Point, float] = {}
    for other in (other for other in neighbours if _same_fault(other, trend)):
        point = other.series.point
        leads[point] = np.fmax(other.severity_db - trend.severity_db, leads.get(point, np.nan))
    if stronger := [point for point in leads if leads[point] >= NEARER_DB]:
        return replace(trend, status=HEARD, nearest=max(stronger, key=leads.__getitem__))
    rivals = tuple(point for point in leads if not leads[point] <= -NEARER_DB)
    return replace(
        trend, nearest=trend.series.point if leads and not rivals else None, rivals=rivals
    )


def _unknown(trend: Trend, own: list[Trend], neighbours: list[Trend]) -> Trend:
    """A fault nearby makes a whole machine louder, with impacts that fit no other bearing."""
    began, level = trend.rows["when"].min(), trend.rows["level_db"].max()
    sources = [
        other
        for other in neighbours
        if not other.rows["when"].min() > began
        and not level > other.series.told["level_db"].max() + NEARER_DB
    ]
    has_own_fault = any(other.status == ALARM and other.name != UNKNOWN for other in own)
    if has_own_fault or not sources or trend.rows["too_high"].iloc[-1]:
        return trend
    worst = max(sources, key=lambda other: np.nan_to_num(other.severity_db))
    return replace(trend, status=HEARD, nearest=worst.series.point)


def _with_neighbours(trends: Trends, unknown: bool) -> Trends:
    """Locate the named faults, or else the `unknown` ones, among the alarms for named faults."""
    alarms = [t for own in trends.values() for t in own if t.status == ALARM and t.name != UNKNOWN]

    def located(trend: Trend) -> Trend:
        if trend.status == CLEARED or (trend.name == UNKNOWN) != unknown:
            return trend
        here = trend.series
        near = [t for t in alarms if t.series is not here and one_machine(t.series, here)]
        return _unknown(trend, trends[here.point], near) if unknown else _named_fault(trend, near)

    return {point: list(map(located, own)) for point, own in trends.items()}


def locate(trends: Trends) -> Trends:
    """The named faults go first, so that nothing is put down to a sensor that only hears one."""
    return _with_neighbours(_with_neighbours(trends, unknown=False), unknown=True)
