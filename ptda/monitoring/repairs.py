"""A repair ends a sensor's trend. The recordings before it say so in their `repaired` cell."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from ptda.errors import InputError
from ptda.monitoring.history import Repair
from ptda.monitoring.series import read_times
from ptda.monitoring.trends import SECONDS_A_DAY

UNDATED = "yes"


def sensors_rows(table: pd.DataFrame, machine: str | None, sensor: str | None) -> pd.DataFrame:
    """Those of one machine, and of one of its sensors or of all."""
    chosen = table
    for column, name in ("machine", machine), ("sensor", sensor):
        known = ", ".join(map(repr, chosen[column].unique()))
        if name is not None:
            chosen = chosen[chosen[column].str.casefold() == str(name).strip().casefold()]
        if chosen.empty:
            raise InputError(f"The history has no {column} {name!r}, only {known}.")
        if column == "machine" and chosen[column].nunique() > 1:
            raise InputError(f"Say which machine was repaired, with --machine: {known}.")
    return chosen


def new_repairs(chosen: pd.DataFrame, time: str, last_id: int) -> list[Repair]:
    """One for each sensor of the `chosen` rows. With no `time`, it follows all of them."""
    if time and not (chosen["time"] != "").all():
        raise InputError("Those recordings have no times, so leave the repair's out.")
    try:
        spelled, when = read_times(pd.concat([chosen["time"].astype(str), pd.Series({-1: time})]))
    except InputError:
        example = chosen["time"].iloc[-1]
        raise InputError(f"Write the repair's time like {example}, not as {time!r}.") from None
    # A day's grace allows for time zones.
    if isinstance(spelled[-1], str) and when[-1] > datetime.now(UTC).timestamp() + SECONDS_A_DAY:
        raise InputError(f"{time} is in the future. Record a repair once it is done.")
    repairs = []
    for (machine_name, sensor_name), rows in chosen.groupby(["machine", "sensor"]):
        own = when[rows.index]
        at = spelled[-1 if time or own.isna().any() else own.idxmax()]
        repairs.append(Repair(machine_name, sensor_name, str(at), last_id))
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
        # Where the times cannot tell, what was added later came later.
        before = np.where(np.abs(gaps) > 0, gaps > 0, table.index[rows] <= repair.after_id)
        cells[rows[before]] = spelled[1][number] if repair.time else UNDATED
    return table.assign(repaired=cells)
