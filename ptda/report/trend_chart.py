"""A sensor's level and severities over time, as the coordinates of a drawing."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from ptda.diagnosis.findings import NO_FAULT_NAMED, ROTOR
from ptda.diagnosis.zones import GROUPS, ZONES
from ptda.monitoring.advice import Advice
from ptda.signal.bearing import FAULTS

WIDTH, HEIGHT = 420, 120
"""Of a panel's area, in the units of its SVG."""
SECONDS_A_DAY = 86_400


def kind(verdict: str) -> str:
    """How a verdict is coloured."""
    return verdict if verdict in NO_FAULT_NAMED else "fault"


def _time_ticks(rows: pd.DataFrame) -> list[tuple[float, str]]:
    ends = rows["when"].iloc[[0, -1]].tolist()
    if not isinstance(rows["time"].iloc[0], str):
        return [(tick, f"{tick:g}") for tick in MaxNLocator(5).tick_values(*ends)]
    locator = AutoDateLocator(minticks=3, maxticks=7)
    days = locator.tick_values(*(datetime.fromtimestamp(end, UTC) for end in ends))
    return list(
        zip(np.array(days) * SECONDS_A_DAY, ConciseDateFormatter(locator).format_ticks(days))
    )


def _panel(title: str, x: np.ndarray, curves: dict[str, pd.Series], least: list[float]) -> Any:
    """`least` are values that the axis must include."""
    everything = np.concatenate([least, *(values.dropna() for values in curves.values())])
    ticks = MaxNLocator(4).tick_values(everything.min(), everything.max())

    def y(values: Any) -> Any:
        return np.round(HEIGHT * (ticks[-1] - values) / (ticks[-1] - ticks[0]), 1)

    def points(values: pd.Series) -> str:
        return " ".join(f"{a:g},{b:g}" for a, b in zip(x, y(values)) if np.isfinite(b))

    return {
        "title": title,
        "curves": {name: points(values) for name, values in curves.items()},
        "ticks": [(y(tick), f"{tick:.4g}") for tick in ticks],
        "y": y,
        "zones": [],
    }


def _level_panel(x: np.ndarray, rows: pd.DataFrame, group: str) -> Any:
    if rows["velocity_mm_s"].isna().any():
        units = set(rows["units"]) - {""}
        title = f"Level, {units.pop() + ' ' if len(units) == 1 else ''}RMS"
        return _panel(title, x, {"level": rows["rms"]}, [0])
    edges = GROUPS.get(group, ())
    panel = _panel("Velocity, mm/s RMS", x, {"level": rows["velocity_mm_s"]}, [0, *edges[:2]])
    tops = [*panel["y"](np.array(edges)).clip(min=0), 0]
    bands = zip(ZONES, tops, [HEIGHT, *tops])
    panel["zones"] = [(zone, top, foot - top) for zone, top, foot in bands if edges and foot > top]
    return panel


def trend_chart(advice: Advice, group: str) -> dict[str, Any]:
    """For a series that is timed. `group` is the machine's, or ""."""
    rows = advice.series.rows
    first, last = rows["when"].iloc[[0, -1]]

    def place(when: Any) -> Any:
        return np.round(WIDTH * (when - first) / (last - first), 1)

    x = place(rows["when"].to_numpy())
    severities = {name: rows[f"{name}_db"] for name in (*FAULTS, ROTOR)}
    severities["other"] = rows["level_db"]
    severities = {name: values.clip(lower=-15) for name, values in severities.items()}
    present = {name: values for name, values in severities.items() if values.notna().any()}
    onsets = [found.rows["when"].iloc[0] for found in advice.trends[:1] if found.persists]
    return {
        "panels": [_level_panel(x, rows, group), _panel("Severity, dB", x, present, [-10, 10])],
        "ticks": [(place(at), text) for at, text in _time_ticks(rows) if first <= at <= last],
        "onsets": list(map(place, onsets)),
        "marks": list(zip(x, rows.index, map(kind, rows["verdict"]))),
        "width": WIDTH,
        "height": HEIGHT,
    }
