"""The page of a diagnosis: the plant, each sensor's trend, the recordings, and their evidence."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from ptda.diagnosis.findings import HEALTHY, INCONCLUSIVE, NO_FAULT_NAMED, UNKNOWN, UNREADABLE
from ptda.diagnosis.views import Views
from ptda.diagnosis.zones import GROUPS
from ptda.monitoring.advice import Advice, time_text
from ptda.monitoring.plant import Point
from ptda.monitoring.series import read_times
from ptda.monitoring.trends import ALARM
from ptda.report import embedded
from ptda.report.pages import render

UNDESCRIBED: dict[str, Any] = {"orders": None, "group": "", "notes": [], "healthy": 0, "shown": []}
"""A sensor that has given nothing readable."""


def title(point: Point) -> str:
    """Such as "Pump 3, sensor DE, bearing 6205". A bearing's bare orders make no title alone."""
    is_named = point.bearing and (point.place or "=" not in point.bearing.split(",")[0])
    text = ", ".join(filter(None, [point.place, f"bearing {point.bearing}" if is_named else ""]))
    return text if point.machine else text[:1].upper() + text[1:] or "The machine"


def _worst_first(table: pd.DataFrame) -> pd.DataFrame:
    """Named faults by level, then the unknown by confidence, the inconclusive, and the healthy."""
    healthy, unknown, blind = (table["verdict"] == n for n in (HEALTHY, UNKNOWN, INCONCLUSIVE))
    level = table["severity_db"].fillna(table[["rotor_db", "level_db"]].max(axis=1))
    within = np.select([healthy, unknown], [table["confidence"], -table["confidence"]], -level)
    ranks = [within, unknown + 2 * blind + 3 * healthy, table["repaired"] != ""]
    return table.iloc[np.lexsort(ranks)]


def _key_rows(advice: Advice) -> dict[str, int]:
    """The recordings of a sensor that a reader should see first, by their place in the table."""
    rows, keys = advice.series.rows, {}
    alarms = [trend for trend in advice.trends if trend.status == ALARM]
    for finding in [t for t in alarms if t.name != UNKNOWN or t is alarms[0]] or advice.trends[:1]:
        keys[f"worst {finding.name}"] = finding.rows[finding.column].fillna(0).idxmax()
        if finding.persists:
            keys[f"onset of {finding.name}"] = finding.rows.index[0]
    if len(rows):
        keys["latest" if advice.series.is_timed else "last"] = rows.index[-1]
    return {name: int(place) for name, place in keys.items()}


def _sensor(advice: Advice, about: Mapping[str, Any], places: Sequence[int]) -> dict[str, Any]:
    """`places` are all its rows in order of time, those before a repair included."""
    series, keys = advice.series, _key_rows(advice)
    is_alarm = advice.status == ALARM
    drawn = {
        "title": title(series.point),
        "places": list(map(int, places)),
        "orders": about["orders"],
        "zones": GROUPS.get(about["group"], ()),
        "baselines": [name for name, _ in about["shown"]],
        "onsets": {t.name: t.rows["time"].iloc[0] for t in advice.trends[:2] if t.persists},
        "printed": [keys[name] for name in keys if is_alarm and name.startswith("worst")],
    }
    shown = {"title": drawn["title"], "findings": advice.trends, "links": keys, "drawn": drawn}
    return advice.row() | shown | {"about": about}


def diagnosis_page(
    table: pd.DataFrame,
    advice: list[Advice],
    points: Mapping[Point, Mapping[str, Any]],
    views: Callable[[Sequence[int]], dict[int, Views]],
    notices: list[str],
    simulated: bool,
) -> str:
    """`report.html`. `views` gives those of the rows at some places in the `table`."""
    readable = table[table["verdict"] != UNREADABLE]
    when = read_times(readable["time"].astype(str))[1]
    in_time = (
        readable.loc[when.sort_values(kind="stable").index].groupby(list(Point._fields)).groups
    )
    sensors: list[dict[str, Any]] = []
    machines = defaultdict(list)
    for number, each in enumerate(advice, 1):
        point = each.series.point
        places = in_time.get(point, pd.Index([], int))
        sensor = _sensor(each, points.get(point, UNDESCRIBED), places) | {"number": number}
        sensor["has_trend"] = when[places].notna().all() and when[places].nunique() > 1
        sensors.append(sensor)
        machines[point.machine].append(sensor)
    baselines = {
        f"baseline-{sensor['number']}-{count}": shown
        for sensor in sensors
        for count, (_, shown) in enumerate(sensor["about"]["shown"], 1)
    }
    keys = [place for sensor in sensors for place in sensor["links"].values()]
    return render(
        "diagnosis.html",
        sensors=sensors,
        machines=machines,
        statuses=Counter(sensor["status"] for sensor in sensors),
        entries=_worst_first(readable).to_dict("index"),
        unreadable=table[table["verdict"] == UNREADABLE].to_dict("records"),
        counts=Counter(readable["verdict"]),
        columns=[c for c in (*Point._fields, "time") if readable[c].nunique() > 1],
        values={
            "rows": embedded.columns(table),
            "sensors": [sensor["drawn"] for sensor in sensors],
            "views": embedded.plotted(readable.index, keys, baselines, views),
        },
        plotly=files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8"),
        notices=notices,
        simulated=simulated,
        time_text=time_text,
        kind=lambda verdict: verdict if verdict in NO_FAULT_NAMED else "fault",
    )
