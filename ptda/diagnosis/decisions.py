"""What to do about each sensor: the rows of `sensors.csv`."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ptda.diagnosis.plant import Point
from ptda.diagnosis.trends import (
    ALARM,
    CLEARED,
    HEARD,
    OK,
    STATUSES,
    WATCH,
    Finding,
    Series,
    findings_of,
    series_of,
)
from ptda.diagnosis.verdict import HEALTHY, ROTOR, UNKNOWN, UNREADABLE
from ptda.diagnosis.zones import TOO_HIGH
from ptda.signal.bearing import FAULTS

STRONG_DB = 4.0
"""From this severity a fault's impacts rule the signal, and its bearing should not wait."""
_PARTS = {"inner": "the inner race", "outer": "the outer race", "ball": "a rolling element"}


def time_text(time: Any) -> str:
    """A cell of the `time` column, as a reader sees it."""
    return time.removesuffix(" 00:00:00") if isinstance(time, str) else f"{time:.12g}"


def _other(point: Point, here: Point) -> str:
    if point.sensor == here.sensor:
        return f"bearing {point.bearing}"
    return f"sensor {point.sensor}" if point.sensor else "the unnamed sensor"


def _what(finding: Finding) -> str:
    if finding.name in FAULTS:
        return f"a fault of {_PARTS[finding.name]}"
    named = {ROTOR: "a rise in the shaft's harmonics", UNKNOWN: "something abnormal"}
    return named.get(finding.name, f"the fault “{finding.name}”")


def _remedy(finding: Finding) -> str:
    if finding.name in FAULTS and finding.severity_db >= STRONG_DB:
        return "Change this bearing at the next chance"
    if finding.name in FAULTS:
        return "Plan to change this bearing, and record it more often"
    if finding.name == ROTOR:
        return "Check the balance, the alignment and the mounting"
    return "Have the machine and its sensor inspected"


def _action(finding: Finding) -> str:
    here, what = finding.series.point, _what(finding)
    since = f" since {time_text(finding.rows['time'].iloc[0])}" if finding.persists else ""
    if finding.status == HEARD and finding.nearest:
        source = _other(finding.nearest, here)
        if finding.name == UNKNOWN:
            return (
                f"Nothing to do here until the fault at {source} is mended, which may explain it."
            )
        return f"Nothing to do here: it hears {what}, but {source} is nearer to that."
    if finding.status == WATCH:
        return f"Record it again soon: the latest recording alone shows {what}."
    if finding.status == CLEARED:
        return f"Nothing to do: the latest recordings no longer show {what}, which they had{since}."
    where = ", and no other sensor hears it as strongly" if finding.nearest == here else ""
    if finding.rivals:
        rivals = " and ".join(_other(point, here) for point in finding.rivals)
        return f"Inspect here and at {rivals}: {what}{since} fits them about equally."
    return f"{_remedy(finding)}: it shows {what}{since}{where}."


class Decision(NamedTuple):
    """A point's recordings, and its findings with the most urgent first."""

    series: Series
    findings: list[Finding]

    @property
    def status(self) -> str:
        if self.series.rows.empty:
            return UNREADABLE
        return self.findings[0].status if self.findings else OK

    @property
    def zone(self) -> str:
        """The latest; or the worst, where there is no order of time."""
        zones = list(self.series.rows["zone"]) or [""]
        return str(zones[-1] if self.series.is_timed else max(zones))

    @property
    def urgency(self) -> tuple[Any, ...]:
        rest = self.findings[0].urgency[1:] if self.findings else ()
        return STATUSES.index(self.status), self.zone != "D", *rest

    @property
    def action(self) -> str:
        """One sentence."""
        if self.status == UNREADABLE:
            return "Check this sensor and its files: none of them could be used."
        if not self.findings:
            odd = self.series.rows["verdict"][self.series.rows["verdict"] != HEALTHY]
            passing = f"{len(odd)} recording(s) were {' or '.join(odd.unique())}"
            return (
                f"Nothing to do: {passing}, but only in passing." if len(odd) else "Nothing to do."
            )
        action = _action(self.findings[0])
        if self.zone in TOO_HIGH:
            return f"{action[:-1]}; its velocity is in zone {self.zone}, {TOO_HIGH[self.zone]}."
        return action

    def row(self) -> dict[str, Any]:
        first = self.findings[0] if self.findings else None
        onset = first.rows.iloc[0] if first and first.persists else {"time": "", "path": ""}
        velocities = self.series.rows["velocity_mm_s"]
        return {
            **self.series.point._asdict(),
            "status": self.status,
            "finding": first.name if first else "",
            "since": onset["time"],
            "since_path": onset["path"],
            "severity_db": round(first.severity_db, 1) if first else np.nan,
            "nearest": first.nearest.sensor if first and first.nearest else "",
            "alarms": "; ".join(found.name for found in self.findings if found.status == ALARM),
            "velocity_mm_s": velocities.iloc[-1] if self.series.is_timed else velocities.max(),
            "zone": self.zone,
            "recordings": len(self.series.rows),
            "action": self.action,
        }


def decide(table: pd.DataFrame) -> list[Decision]:
    """For each point of a diagnosis, the worst first."""
    every = series_of(table)
    findings = findings_of(every)
    decisions = [Decision(series, findings[series.point]) for series in every]
    return sorted(decisions, key=lambda decision: decision.urgency)


def with_nearest(table: pd.DataFrame, decisions: list[Decision]) -> pd.DataFrame:
    """Where several points hear a recording's finding, say in its row which is nearest."""
    table = table.copy()
    for finding in (finding for decision in decisions for finding in decision.findings):
        if nearest := finding.nearest:
            own = finding.rows.index[finding.rows["verdict"] == finding.name]
            table.loc[own, "nearest"] = nearest.sensor
            if finding.status == HEARD:
                source = _other(nearest, finding.series.point)
                table.loc[own, "reason"] += f" It probably comes from the fault at {source}."
    return table


def trends(table: pd.DataFrame) -> pd.DataFrame:
    """The state of each sensor and bearing, the worst first: the rows of `sensors.csv`.

    `table` is what `diagnose` or `predict` gave, or several of those joined by `pd.concat`.
    """
    return pd.DataFrame(decision.row() for decision in decide(table))
