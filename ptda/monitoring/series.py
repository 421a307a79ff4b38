"""From a table of verdicts, as it is or as it was read back from a file, to each point's series."""

import re
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ptda.diagnosis.findings import INCONCLUSIVE, NO_FAULT_NAMED, UNREADABLE
from ptda.diagnosis.thresholds import Thresholds
from ptda.diagnosis.zones import ALWAYS_TOO_HIGH, TOO_HIGH
from ptda.errors import InputError
from ptda.io.times import parse_times
from ptda.monitoring.plant import Point
from ptda.monitoring.table import COLUMNS, LIST_SEPARATOR, TEXTS, time_cell

STOPPED = (
    f"It is over {Thresholds.stopped_db:.0f} dB quieter than this sensor has ever been, as when "
    "the machine is stopped."
)


class Series(NamedTuple):
    """One point's recordings.

    Attributes:
        point: which.
        rows: the readable ones since its last repair. If it `is_timed` they are in order, with
            `when` as a number.
        blind: those that told nothing, unless a later one did.
        repaired: when it last was; "" if never.
    """

    point: Point
    rows: pd.DataFrame
    is_timed: bool
    blind: pd.DataFrame
    repaired: str = ""

    @property
    def told(self) -> pd.DataFrame:
        """The rows that can raise an alarm, or clear one."""
        return self.rows[self.rows["verdict"] != INCONCLUSIVE]


def _text(cell: Any) -> str:
    """As it was before it was made safe for a spreadsheet, and before pandas read it."""
    text = "" if pd.isna(cell) else str(cell).removesuffix(".0" * isinstance(cell, float))
    return re.sub(r"^'(?=\s*[=+\-@])", "", text)


def _numbers(cells: pd.Series) -> pd.Series:
    """They may have been read as text, or saved with a decimal comma."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.astype(float)
    return pd.to_numeric(
        cells.map(lambda c: c.replace(",", ".") if isinstance(c, str) else c), errors="coerce"
    ).astype(float)


def _names(cells: pd.Series) -> pd.Series:
    """pandas reads the name "01" as the number 1. That takes its spelling from other rows."""
    texts = cells[[isinstance(cell, str) for cell in cells]].map(_text).drop_duplicates()
    spelled = dict(zip(pd.to_numeric(texts, errors="coerce"), texts))
    return cells.map(lambda cell: _text(cell if pd.isna(cell) else spelled.get(cell, cell)))


def read_times(texts: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The `time` cells in our own spelling, and as numbers, with dates in seconds."""
    distinct = [text for text in texts.unique() if text]
    try:
        times = dict(zip(distinct, parse_times(distinct)))
    except InputError as error:
        raise InputError(f"The table's times cannot be read: {error}") from None
    numbers = {
        text: time.replace(tzinfo=UTC).timestamp() if isinstance(time, datetime) else time
        for text, time in times.items()
    }
    return texts.map(lambda text: time_cell(times.get(text))), texts.map(numbers).astype(float)


def _faults(verdict: str, findings: str) -> tuple[str, ...]:
    """Only the first can be a user's label, which may hold any character; it is the verdict."""
    if verdict in NO_FAULT_NAMED:
        return ()
    return verdict, *filter(None, findings.removeprefix(verdict).split(LIST_SEPARATOR))


def _as_written(table: pd.DataFrame) -> pd.DataFrame:
    """With today's columns, each of its own type, and the time as a number in `when`."""
    if not isinstance(table, pd.DataFrame):
        raise InputError("trends takes a table. Open a stored one with pandas.read_csv.")
    if missing := {"path", "verdict"} - set(table):
        raise InputError(f"That is no table of a diagnosis: it lacks {', '.join(sorted(missing))}.")
    table = table.reset_index(drop=True).reindex(columns=COLUMNS)
    cells = {name: _numbers(table[name]) for name in COLUMNS if name not in TEXTS}
    cells |= {name: table[name].map(_text) for name in TEXTS}
    cells |= {name: _names(table[name]) for name in Point._fields}
    cells["time"], cells["when"] = read_times(cells["time"])
    return pd.DataFrame(cells)


def stored_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows of a table that was read from a file, less what their neighbours added."""
    rows = _as_written(table)[COLUMNS]
    reasons = rows["reason"].str.replace(r" It probably comes from the fault at .*", "", regex=True)
    return list(rows.assign(reason=reasons, nearest="").to_dict("records"))


def _as_values(table: pd.DataFrame) -> pd.DataFrame:
    table = _as_written(table)
    rated = ~table["unchecked"].str.contains("level")
    return table.assign(
        faults=list(map(_faults, table["verdict"], table["findings"])),
        unchecked=[frozenset(cell.split(LIST_SEPARATOR)) - {""} for cell in table["unchecked"]],
        too_high=table["zone"].isin(list(TOO_HIGH))
        | (table["velocity_mm_s"] > ALWAYS_TOO_HIGH) & rated,
    )


def _is_stopped(rows: pd.DataFrame) -> list[bool]:
    """Of rows in order of time: far quieter than any before in that unit, whatever its speed."""
    levels = 20 * np.log10(rows["rms"].to_numpy())
    # Vibration grows with up to the square of the speed.
    levels = np.stack([levels, levels - 40 * np.log10(rows["rpm"].to_numpy())], 1)
    lowest: dict[str, np.ndarray] = {}
    stopped = []
    for own, unit, verdict, faults in zip(levels, rows["units"], rows["verdict"], rows["faults"]):
        before = lowest.get(unit, own)
        stopped.append(not faults and bool((own < before - Thresholds.stopped_db).all()))
        if not stopped[-1] and verdict != INCONCLUSIVE:
            lowest[unit] = np.fmin(before, own)
    return stopped


def _series(point: Point, rows: pd.DataFrame, lost: pd.DataFrame) -> Series:
    """`lost` are the unreadable rows that may be its sensor's."""
    is_timed = bool(rows["when"].notna().all() and rows["when"].nunique() > 1)
    if is_timed:
        rows = rows.sort_values("when", kind="stable")
        if any(stopped := _is_stopped(rows)):
            rows.loc[stopped, ["verdict", "reason"]] = INCONCLUSIVE, STOPPED
    repairs = [cell for cell in rows["repaired"] if cell]
    rows, lost = rows[rows["repaired"] == ""], lost[lost["repaired"] == ""]
    inconclusive = rows["verdict"] == INCONCLUSIVE
    lost = lost[lost["when"].notna()] if is_timed else lost
    blind = pd.concat([rows[inconclusive], lost]).sort_values("when", kind="stable")
    last_told = np.nanmax([-np.inf, *rows["when"][~inconclusive]])
    blind = blind[~(blind["when"] < last_told)]
    return Series(point, rows, is_timed and len(rows) > 0, blind, repairs[-1] if repairs else "")


def series_of(table: pd.DataFrame) -> list[Series]:
    """One for each point. A sensor that has no readable row gets one without rows."""
    # Runs may overlap, and a recording counts once.
    table = _as_values(table).drop_duplicates(
        ["path", "when", "verdict", *Point._fields], keep="last"
    )
    unreadable, readable = (table[(table["verdict"] == UNREADABLE) == side] for side in (1, 0))
    groups = readable.groupby(list(Point._fields), sort=False)
    points = {Point(*names): rows for names, rows in groups}
    heard, lost = {point[:2] for point in points}, unreadable.groupby(["machine", "sensor"]).indices
    points |= {
        Point(names[0], names[1], ""): readable[:0]
        for names in lost
        if names not in heard and any(names)
    }
    is_dated = unreadable["when"].notna().to_numpy()

    def lost_of(point: Point) -> pd.DataFrame:
        """A dated file that gave no sensor at all counts against each of its machine's."""
        of_machine = [n for n in lost.get((point.machine, ""), ()) if is_dated[n]]
        return unreadable.iloc[sorted({*lost.get(point[:2], ()), *of_machine})]

    return [_series(point, rows, lost_of(point)) for point, rows in points.items()]
