"""All that a diagnosis found, as files, as JSON and as text."""

import json
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from ptda.diagnosis.findings import HEALTHY, ROTOR, UNKNOWN, UNREADABLE
from ptda.errors import require_choice
from ptda.monitoring.advice import Advice, advise, with_nearest
from ptda.monitoring.plant import Diagnosis
from ptda.monitoring.table import diagnosis_table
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
    """`table` has a row for each of `diagnoses`. `notices` concern the whole run."""

    diagnoses: list[Diagnosis]
    table: pd.DataFrame
    advice: list[Advice]
    notices: list[str]
    fail_on: Collection[str] = ()

    @classmethod
    def of(
        cls, diagnoses: list[Diagnosis], notices: list[str], fail_on: Collection[str] = ()
    ) -> "Results":
        table = diagnosis_table(diagnoses)
        advice = advise(table)
        for series in (each.series for each in advice):
            undated = series.rows["path"][series.rows["when"].isna()]
            if 0 < len(undated) < len(series.rows):
                notices = [
                    *notices,
                    f"{title(series.point)}: no trend, as {undated.iloc[0]} has no time.",
                ]
        return cls(diagnoses, with_nearest(table, advice), advice, notices, fail_on)

    @property
    def sensors(self) -> pd.DataFrame:
        return pd.DataFrame(each.row() for each in self.advice)

    @property
    def unreadable(self) -> pd.DataFrame:
        return self.table[self.table["verdict"] == UNREADABLE]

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
        page = diagnosis_page(self.diagnoses, self.table, self.advice, self.notices, simulated)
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
        """For a terminal: the recordings, and then what to do."""
        varying = [name for name in ("sensor", "bearing") if self.table[name].nunique() > 1]
        levels = ["velocity_mm_s", "zone"] if self.table["velocity_mm_s"].notna().any() else []
        levels += ["shaft_1x", "shaft_2x"] if self.table["rotor_db"].isna().all() else []
        shown = self.table[["path", *varying, "verdict", "confidence", "rpm", *levels]]
        lines = [shown.to_string(index=False, max_rows=MOST_LINES)]
        readable = self.table[self.table["verdict"] != UNREADABLE]
        if len(readable) == 1 or with_reasons and len(readable) <= MOST_LINES:
            for _, row in readable.iterrows():
                notes = f" Note: {row['notes']}." if row["notes"] else ""
                lines.append(f"{', '.join(row[['path', *varying]])}: {row['reason']}{notes}")
        used = {d.point.bearing: d.diagnoser.orders for d in self.diagnoses if d.diagnoser}
        for bearing, orders in used.items():
            if orders:
                listed = ", ".join(
                    f"{name} {order:.3f}" for name, order in orders._asdict().items()
                )
                lines.append(f"Fault orders{f' of {bearing}' * (len(used) > 1)}: {listed}")
        lines += [f"{title(d.series.point)}: {d.status}. {d.action}" for d in self.advice]
        return "\n".join(lines)
