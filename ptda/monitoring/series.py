"""From a table of verdicts, as it is or as it was read back from a file, to each point's series."""

import re
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ptda.diagnosis.findings import INCONCLUSIVE, NO_FAULT_NAMED, UNREADABLE
from ptda.diagnosis.zones import ALWAYS_TOO_HIGH, TOO_HIGH
from ptda.errors import InputError
from ptda.io.times import parse_times
from ptda.monitoring.plant import Point
from ptda.monitoring.table import COLUMNS, LIST_SEPARATOR, time_cell

_TEXTS = "path verdict findings reason zone units unchecked time".split()
_NUMBERS = [
    name for name in COLUMNS if name.endswith("_db")
] + "order rpm rms velocity_mm_s".split()


class Series(NamedTuple):
    """One point's recordings.

    Attributes:
        point: which.
        rows: the readable ones. If it `is_timed` they are in order, with `when` as a number.
        blind: those that told nothing, unless a later one did.
    """

    point: Point
    rows: pd.DataFrame
    is_timed: bool
    blind: pd.DataFrame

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
    return pd.to_numeric(
        cells.map(lambda c: c.replace(",", ".") if isinstance(c, str) else c), errors="coerce"
    ).astype(float)


def _names(cells: pd.Series) -> pd.Series:
    """pandas reads the name "01" as the number 1. That takes its spelling from other rows."""
    texts = cells[[isinstance(cell, str) for cell in cells]].map(_text).drop_duplicates()
    spelled = dict(zip(pd.to_numeric(texts, errors="coerce"), texts))
    return cells.map(lambda cell: _text(cell if pd.isna(cell) else spelled.get(cell, cell)))


def _times(texts: pd.Series) -> tuple[pd.Series, pd.Series]:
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


def _as_values(table: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        raise InputError("trends takes a table. Open a stored one with pandas.read_csv.")
    if missing := {"path", "verdict"} - set(table):
        raise InputError(f"That is no table of a diagnosis: it lacks {', '.join(sorted(missing))}.")
    table = table.reset_index(drop=True).reindex(columns=COLUMNS)
    table = table.assign(**{name: table[name].map(_text) for name in _TEXTS})
    table = table.assign(**{name: _numbers(table[name]) for name in _NUMBERS})
    time, when = _times(table["time"])
    rated = ~table["unchecked"].str.contains("level")
    return table.assign(
        **{name: _names(table[name]) for name in Point._fields},
        time=time,
        when=when,
        faults=list(map(_faults, table["verdict"], table["findings"])),
        unchecked=[frozenset(cell.split(LIST_SEPARATOR)) - {""} for cell in table["unchecked"]],
        too_high=table["zone"].isin(list(TOO_HIGH))
        | (table["velocity_mm_s"] > ALWAYS_TOO_HIGH) & rated,
    )


def _series(point: Point, rows: pd.DataFrame, unreadable: pd.DataFrame) -> Series:
    """A file that gave no sensor at all counts against each of its machine's, if it is dated."""
    is_timed = bool(rows["when"].notna().all() and rows["when"].nunique() > 1)
    rows = rows.sort_values("when", kind="stable") if is_timed else rows
    inconclusive = rows["verdict"] == INCONCLUSIVE
    sensors, dated = unreadable["sensor"], unreadable["when"].notna()
    own = (sensors == point.sensor) | (sensors == "") & dated
    lost = unreadable[own & (unreadable["machine"] == point.machine) & (dated | (not is_timed))]
    blind = pd.concat([rows[inconclusive], lost]).sort_values("when", kind="stable")
    last_told = np.nanmax([-np.inf, *rows["when"][~inconclusive]])
    return Series(point, rows, is_timed, blind[~(blind["when"] < last_told)])


def series_of(table: pd.DataFrame) -> list[Series]:
    """One for each point. A sensor that has no readable row gets one without rows."""
    # Runs may overlap, and a recording counts once.
    table = _as_values(table).drop_duplicates(
        ["path", "when", "verdict", *Point._fields], keep="last"
    )
    unreadable, readable = (table[(table["verdict"] == UNREADABLE) == side] for side in (1, 0))
    groups = readable.groupby(list(Point._fields), sort=False)
    points = {Point(*names): rows for names, rows in groups}
    heard = {point[:2] for point in points}
    for names in zip(unreadable["machine"], unreadable["sensor"]):
        if names not in heard and any(names):
            points[Point(*names, "")] = readable[:0]
    return [_series(point, rows, unreadable) for point, rows in points.items()]
