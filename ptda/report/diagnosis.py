"""The page of a diagnosis: the sensors with their trends, and then each recording."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ptda.diagnosis.findings import HEALTHY, INCONCLUSIVE, UNKNOWN, UNREADABLE
from ptda.diagnosis.views import POINTS
from ptda.io.recording import spread
from ptda.monitoring.advice import Advice, time_text
from ptda.monitoring.plant import Diagnosis, Point
from ptda.report.pages import render
from ptda.report.plots import plots
from ptda.report.trend_chart import kind, trend_chart

MOST_PLOTTED = 1000
"""Past this many recordings, the others keep their text but have no plots."""
POINTS_IN_ALL = 400_000
"""Shared among the plotted recordings, for each curve. It keeps the page under 5 MB."""
MOST_OPEN = 12


def title(point: Point) -> str:
    """Such as "Pump 3, sensor DE, bearing 6205". A bearing's bare orders make no title alone."""
    is_named = point.bearing and (point.place or "=" not in point.bearing)
    text = ", ".join(filter(None, [point.place, f"bearing {point.bearing}" if is_named else ""]))
    return text if point.machine else text[:1].upper() + text[1:] or "The machine"


def _worst_first(table: pd.DataFrame) -> pd.DataFrame:
    """Named faults by level, then the unknown by confidence, the inconclusive, and the healthy."""
    healthy, unknown, blind = (table["verdict"] == n for n in (HEALTHY, UNKNOWN, INCONCLUSIVE))
    level = table["severity_db"].fillna(table[["rotor_db", "level_db"]].max(axis=1))
    within = np.select([healthy, unknown], [table["confidence"], -table["confidence"]], -level)
    return table.iloc[np.lexsort([within, unknown + 2 * blind + 3 * healthy])]


def _key_rows(advice: Advice) -> dict[str, int]:
    """The recordings of a sensor that a reader should see first, by their place in the table."""
    rows, keys = advice.series.rows, {}
    for finding in advice.trends[:1]:
        if finding.persists:
            keys["first"] = finding.rows.index[0]
        keys["worst"] = finding.rows[finding.column].fillna(0).idxmax()
    if len(rows) and (advice.series.is_timed or not keys):
        keys["latest" if advice.series.is_timed else "last"] = rows.index[-1]
    return keys


def _sensor(advice: Advice, diagnoses: list[Diagnosis]) -> dict[str, Any]:
    rows = advice.series.rows
    diagnoser = diagnoses[rows.index[-1]].diagnoser if len(rows) else None
    group = diagnoser.machine_group if diagnoser else ""
    return advice.row() | {
        "title": title(advice.series.point),
        "findings": advice.trends,
        "diagnoser": diagnoser,
        "keys": _key_rows(advice),
        "period": list(rows["time"].iloc[[0, -1]]) if advice.series.is_timed else None,
        "chart": trend_chart(advice, group) if advice.series.is_timed else None,
    }


def diagnosis_page(
    diagnoses: list[Diagnosis],
    table: pd.DataFrame,
    advice: list[Advice],
    notices: list[str],
    simulated: bool,
) -> str:
    """`report.html`, for a `table` with a row for each of `diagnoses`."""
    sensors = [_sensor(each, diagnoses) for each in advice]
    judged = _worst_first(table[table["verdict"] != UNREADABLE])
    numbers = {place: number for number, place in enumerate(judged.index, 1)}
    keys = [place for sensor in sensors for place in sensor["keys"].values()]
    keys = list(dict.fromkeys(keys))[:MOST_PLOTTED]
    others = judged.index.difference(keys)
    plotted = [*keys, *others[spread(len(others), MOST_PLOTTED - len(keys))]]
    points = min(POINTS, POINTS_IN_ALL // len(plotted))
    entries = [
        row
        | {
            "kind": kind(row["verdict"]),
            "band_hz": found.evidence.band_hz,
            "open": len(judged) <= MOST_OPEN or numbers[place] == 1,
        }
        for place, row in judged.to_dict("index").items()
        if (found := diagnoses[place].found)
    ]
    return render(
        "diagnosis.html",
        sensors=sensors,
        entries=entries,
        numbers=numbers,
        plots={numbers[place]: plots(diagnoses[place], points) for place in plotted},
        unreadable=table[table["verdict"] == UNREADABLE].to_dict("records"),
        counts=Counter(judged["verdict"]),
        columns=[c for c in ("machine", "sensor", "bearing", "time") if judged[c].nunique() > 1],
        notices=notices,
        simulated=simulated,
        time_text=time_text,
    )
