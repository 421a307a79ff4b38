"""Which of a machine's sensors is nearest to a fault that several of them hear."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ptda.diagnosis.findings import UNKNOWN
from ptda.monitoring.plant import Point
from ptda.monitoring.series import Series
from ptda.monitoring.trends import ALARM, CLEARED, HEARD, Trend
from ptda.signal.bearing import FAULTS

NEARER_DB = 3.0
"""A sensor is nearer to a fault than another if it hears it this much more strongly."""
SAME_RATE = 0.03
"""Impacts whose rates differ by no more than this share can be one fault's."""
MOST_RIVALS = 3
Trends = dict[Point, list[Trend]]


def _joined(keys: Sequence[Iterable[Hashable]]) -> list[int]:
    """A number for each, the same for those that share a key, directly or through others."""
    parents, owners = list(range(len(keys))), dict[Hashable, int]()

    def root(number: int) -> int:
        while parents[number] != number:
            parents[number] = parents[parents[number]]
            number = parents[number]
        return number

    for number, own in enumerate(keys):
        for key in own:
            parents[root(number)] = root(owners.setdefault(key, number))
    return list(map(root, range(len(keys))))


def machines(every: Sequence[Series]) -> list[list[Series]]:
    """A machine has one name; or, without names, its sensors share files or times."""
    keys = [
        [(s.point.machine,)] if s.point.machine else [*s.rows["path"], *s.rows["when"].dropna()]
        for s in every
    ]
    groups = defaultdict(list)
    for number, series in zip(_joined(keys), every):
        groups[number].append(series)
    return list(groups.values())


def _summary(trends: list[Trend]) -> np.recarray:
    """What one machine's trends are compared by, a record for each."""

    def record(trend: Trend) -> tuple[float | bool, ...]:
        rows = trend.rows
        rates = (rows["order"] * rows["rpm"])[rows["verdict"] == trend.name]
        levels = rows["level_db"].max(), trend.series.told["level_db"].max()
        found = rates.median(), rows["rpm"].median(), rows["when"].min(), *levels
        return trend.name in FAULTS, trend.severity_db, *found

    numbered = [
        pd.factorize(pd.Series(values))[0]
        for values in zip(*((t.series.point, t.series.point.bearing, t.name) for t in trends))
    ]
    columns = [*numbered, _joined([t.rows["path"] for t in trends]), *zip(*map(record, trends))]
    names = "point,bearing,name,files,is_fault,severity,rate,rpm,began,level,sensor_level"
    return np.rec.fromarrays(columns, names=names)  # type: ignore[call-overload]


def _named_fault(trend: Trend, own: np.record, others: np.recarray, points: list[Point]) -> Trend:
    """One fault has impacts at one rate; any other finding has one name, at one speed."""
    in_step = (np.abs(others.rpm / own.rpm - 1) <= SAME_RATE) | (others.files == own.files)
    same = (others.point != own.point) & np.where(
        others.is_fault & (others.bearing != own.bearing),
        own.is_fault & (np.abs(others.rate / own.rate - 1) <= SAME_RATE),
        (others.name == own.name) & in_step,
    )
    leads = others.severity - own.severity
    loudest = np.flatnonzero(same)[np.argsort(-leads[same], kind="stable")][:MOST_RIVALS]
    if len(loudest) and leads[loudest[0]] >= NEARER_DB:
        return replace(trend, status=HEARD, nearest=points[loudest[0]])
    rivals = tuple(dict.fromkeys(points[n] for n in loudest if not leads[n] <= -NEARER_DB))
    nearest = trend.series.point if len(loudest) and not rivals else None
    return replace(trend, nearest=nearest, rivals=rivals)


def _unknown(trend: Trend, own: np.record, others: np.recarray, points: list[Point]) -> Trend:
    """A fault nearby makes a whole machine louder, with impacts that fit no other bearing."""
    sources = ~(others.began > own.began) & ~(own.level > others.sensor_level + NEARER_DB)
    if own.point in others.point or not sources.any() or trend.rows["too_high"].iloc[-1]:
        return trend
    worst = np.where(sources, np.nan_to_num(others.severity), -np.inf).argmax()
    return replace(trend, status=HEARD, nearest=points[worst])


def locate(trends: list[Trend]) -> list[Trend]:
    """One machine's. Named faults go first, so that nothing is put down to an echo."""
    if len({trend.series.point for trend in trends}) < 2:
        return trends
    summary = _summary(trends)
    for is_unknown, located in (False, _named_fault), (True, _unknown):
        alarms = [n for n, t in enumerate(trends) if t.status == ALARM and t.name != UNKNOWN]
        others = summary[alarms].view(np.recarray), [trends[n].series.point for n in alarms]
        trends = [
            located(t, own, *others)
            if t.status != CLEARED and (t.name == UNKNOWN) == is_unknown
            else t
            for t, own in zip(trends, summary)
        ]
    return trends
