"""All that a diagnosis found, as files, as JSON and as text."""

import json
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from ptda.diagnosis.findings import HEALTHY, ROTOR, UNKNOWN, UNREADABLE
from ptda.diagnosis.views import Views
from ptda.errors import require_choice
from ptda.monitoring.advice import Advice, advise, in_context
from ptda.monitoring.history import History
from ptda.monitoring.plant import Point
from ptda.monitoring.repairs import with_repairs
from ptda.monitoring.trends import ALARM, SILENT, WATCH
from ptda.report.diagnosis import diagnosis_page, title
from ptda.signal.bearing import FAULTS
from ptda.storage.files import csv_bytes
from ptda.storage.output import Files

FILES = ("diagnosis.csv", "sensors.csv", "report.html")
JSON_FORMAT = 1
MOST_LINES = 60


def alarm_names(choices: Sequence[str], labels: Collection[str]) -> set[str]:
    """The findings and statuses that the values of `--fail-on` stand for, in lower case."""
    faults = {*FAULTS, ROTOR, *map(str.casefold, labels)} - {"", HEALTHY}
    meanings = {
        "any": {*faults, UNKNOWN, *SILENT},
        "fault": faults,
        "silent": set(SILENT),
        WATCH: {WATCH},
    }
    meanings = {name: {name} for name in (*sorted(faults), UNKNOWN)} | meanings
    folded = [choice.strip().casefold() for choice in choices]
    names = [
        n.strip() for text in folded for n in ([text] if text in meanings else text.split(","))
    ]
    for name in names:
        require_choice("finding to fail on named", name, meanings)
    return {finding for name in names for finding in meanings[name]}


@dataclass(frozen=True)
class Results:
    """A history's tables.

    Attributes:
        table, advice: of all its recordings.
        new: the places in the table of those that were just added.
        points: what is known of each.
        views: gives those of the rows at some places, while the history is open.
        notices: concern the whole run.
        fail_on: as `alarm_names` gives them.
    """

    table: pd.DataFrame
    advice: list[Advice]
    new: Sequence[int]
    points: Mapping[Point, Mapping[str, Any]]
    views: Callable[[Sequence[int]], dict[int, Views]]
    notices: list[str]
    fail_on: Collection[str] = ()

    @classmethod
    def of(
        cls, history: History, new: Sequence[int], notices: list[str], fail_on: Collection[str] = ()
    ) -> "Results":
        """`new` are ids in the history."""
        table = with_repairs(history.table(), history.repairs())
        ids, table = table.index, table.reset_index(drop=True)
        advice, notices = advise(table), list(notices)
        for series in (each.series for each in advice):
            undated = series.rows["path"][series.rows["when"].isna()]
            if 0 < len(undated) < len(series.rows):
                notices.append(
                    f"{title(series.point)}: no trend, as {undated.iloc[0]} has no time."
                )

        def views(places: Sequence[int]) -> dict[int, Views]:
            return {ids.get_loc(n): found for n, found in history.views(ids[places]).items()}

        table, places = in_context(table, advice), list(ids.get_indexer(new))
        late = table.iloc[places].loc[
            lambda rows: (rows["repaired"] != "") & (rows["verdict"] != HEALTHY)
        ]
        if len(late):
            notices.append(
                f"{len(late)} recording(s) that are not healthy raise no alarm, as they are from "
                f"before the repair of {late['repaired'].iloc[0]}. If that is wrong, use "
                "`ptda repair --undo`."
            )
        return cls(table, advice, places, history.points(), views, notices, fail_on)

    @cached_property
    def sensors(self) -> pd.DataFrame:
        return pd.DataFrame(each.row() for each in self.advice)

    @property
    def unreadable(self) -> pd.DataFrame:
        """Among the new."""
        return self.table.iloc[self.new].loc[lambda rows: rows["verdict"] == UNREADABLE]

    @property
    def fails(self) -> bool:
        """Whether some sensor has an alarm or a status that is one of `fail_on`."""
        alarms = [t.name for each in self.advice for t in each.trends if t.status == ALARM]
        alarms += [each.status for each in self.advice if each.status in SILENT]
        alarms += [t.status for each in self.advice for t in each.trends if t.status == WATCH]
        return any(name.casefold() in self.fail_on for name in alarms)

    def warned(self) -> pd.DataFrame:
        """The table, for a program. Each notice becomes a warning."""
        for notice in self.notices:
            warnings.warn(notice, stacklevel=3)
        return self.table

    def files(self, simulated: bool) -> Files:
        page = diagnosis_page(
            self.table, self.advice, self.points, self.views, self.notices, simulated
        )
        return {
            "report.html": page.encode(),
            "sensors.csv": csv_bytes(self.sensors),
            "diagnosis.csv": csv_bytes(self.table),
        }

    def json(self) -> str:
        """Both tables and the notices. A number that is missing is null."""
        tables = {"sensors": self.sensors, "recordings": self.table}
        rows = {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}
        return json.dumps({"format": JSON_FORMAT, **rows, "notices": self.notices}, indent=1)

    def text(self, with_reasons: bool) -> str:
        """For a terminal: the new recordings, and then what to do."""
        table = self.table.iloc[self.new]
        varying = [name for name in ("sensor", "bearing") if self.table[name].nunique() > 1]
        levels = ["velocity_mm_s", "zone"] if table["velocity_mm_s"].notna().any() else []
        levels += ["shaft_1x", "shaft_2x"] if table["rotor_db"].isna().all() else []
        shown = table[["path", *varying, "verdict", "confidence", "rpm", *levels]]
        lines = [shown.to_string(index=False, max_rows=MOST_LINES)] if len(table) else []
        readable = table[table["verdict"] != UNREADABLE]
        if len(readable) == 1 or with_reasons and len(readable) <= MOST_LINES:
            for _, row in readable.iterrows():
                notes = f" Note: {row['notes']}." if row["notes"] else ""
                lines.append(f"{', '.join(row[['path', *varying]])}: {row['reason']}{notes}")
        used = {point.bearing: about["orders"] for point, about in self.points.items()}
        for bearing, orders in used.items():
            if orders:
                listed = ", ".join(f"{name} {order:.3f}" for name, order in orders.items())
                lines.append(f"Fault orders{f' of {bearing}' * (len(used) > 1)}: {listed}")
        lines += [f"{title(d.series.point)}: {d.status}. {d.action}" for d in self.advice]
        return "\n".join(lines)
