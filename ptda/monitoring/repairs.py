"""A repair ends a sensor's trend. The recordings before it say so in their `repaired` cell."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ptda.errors import InputError
from ptda.monitoring.history import Repair
from ptda.monitoring.series import read_times

UNDATED = "yes"


def new_repairs(
    table: pd.DataFrame, machine: str | None, sensor: str | None, time: str
) -> list[Repair]:
    """One for each sensor that the names pick. With no `time`, it follows all that is recorded."""
    chosen = table
    for column, name in ("machine", machine), ("sensor", sensor):
        known = ", ".join(map(repr, chosen[column].unique()))
        if name is not None:
            chosen = chosen[chosen[column].str.casefold() == str(name).strip().casefold()]
        if chosen.empty:
            raise InputError(f"The history has no {column} {name!r}, only {known}.")
        if column == "machine" and chosen[column].nunique() > 1:
            raise InputError(f"Say which machine was repaired, with --machine: {known}.")
    if time and not (chosen["time"] != "").all():
        raise InputError("Those recordings have no times, so leave the repair's out.")
    spelled, when = read_times(pd.concat([chosen["time"].astype(str), pd.Series({-1: time})]))
    repairs = []
    for (machine_name, sensor_name), rows in chosen.groupby(["machine", "sensor"]):
        own = when[rows.index]
        at = spelled[-1 if time or own.isna().any() else own.idxmax()]
        repairs.append(Repair(machine_name, sensor_name, str(at), int(table.index.max())))
    return repairs


def with_repairs(table: pd.DataFrame, repairs: Sequence[Repair]) -> pd.DataFrame:
    """Each row with the time of the first repair that followed it. Its index is its id."""
    if not repairs:
        return table
    texts = pd.Series([*table["time"].astype(str), *(repair.time for repair in repairs)])
    spelled, when = (np.split(part.to_numpy(), [len(table)]) for part in read_times(texts))
    sensors, cells = table.groupby(["machine", "sensor"]).indices, np.full(len(table), "", object)
    for number in np.argsort(-when[1], kind="stable"):
        repair = repairs[number]
        rows = sensors.get(repair[:2], np.array([], int))
        gaps = when[1][number] - when[0][rows]
        before = np.where(np.isnan(gaps), table.index[rows] <= repair.after_id, gaps >= 0)
        cells[rows[before]] = spelled[1][number] if repair.time else UNDATED
    return table.assign(repaired=cells)
