"""Several machines, sensors and bearings in one run, each with a diagnoser of its own."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ptda.diagnosis.analysis import NO_BEARING
from ptda.diagnosis.diagnoser import Diagnoser
from ptda.diagnosis.findings import HEALTHY, Assessment
from ptda.diagnosis.views import Views
from ptda.diagnosis.zones import check_group
from ptda.errors import InputError
from ptda.io.selection import Listing, by_sensor
from ptda.io.table import Row
from ptda.signal.bearing import Orders
from ptda.signal.specification import check_orders, plausible_orders


class Point(NamedTuple):
    """A bearing as one sensor hears it. Any of the names may be empty."""

    machine: str
    sensor: str
    bearing: str

    @property
    def place(self) -> str:
        """Such as "Pump 3, sensor DE"."""
        return ", ".join(filter(None, [self.machine, self.sensor and f"sensor {self.sensor}"]))


Plant = Mapping[Point, Diagnoser]


class Diagnosis(NamedTuple):
    """A recording and what was made of it at one point; or the `cause` of its being unreadable."""

    row: Row
    point: Point
    found: Assessment | None = None
    views: Views | None = None
    diagnoser: Diagnoser | None = None
    cause: str = ""


def orders_of(bearing: str) -> Orders | None:
    """Of a bearing as a row names it; None for none."""
    return check_orders(bearing) if bearing else None


def described(diagnoser: Diagnoser) -> dict[str, Any]:
    """What a report says of a point, as plain values."""
    baseline = diagnoser.baseline
    return {
        "orders": diagnoser.orders and diagnoser.orders._asdict(),
        "is_estimated": bool(diagnoser.other_counts),
        "group": diagnoser.machine_group,
        "notes": diagnoser.notes,
        "healthy": len(baseline.tiers[0].profiles[HEALTHY]) if baseline else 0,
        "shown": baseline.shown if baseline else [],
    }


def points_of(row: Row) -> list[Point]:
    """One for each of the row's bearings, or one without."""
    return [Point(row.machine, row.sensor, bearing) for bearing in row.bearings or [""]]


def complete(listing: Listing, bearings: Sequence[str]) -> None:
    """Check each row's bearings and group. An empty cell takes the command's, or its sensor's."""
    filled, checked = {}, cache(check_orders)
    for rows in by_sensor(listing.rows).values():
        named = {row.bearings for row in rows} - {()}
        usual = tuple(bearings) or (named.pop() if len(named) == 1 else ())
        groups = {row.machine_group for row in rows} - {""}
        usual_group = groups.pop() if len(groups) == 1 else ""
        for row in rows:
            try:
                list(map(checked, row.bearings))
                group = check_group(row.machine_group or usual_group)
            except InputError as error:
                listing.problems.append(row.problem(error))
                continue
            own = row.bearings or (() if row.label else usual)
            filled[row] = replace(row, bearings=own, machine_group=group)
    listing.rows = [filled[row] for row in listing.rows if row in filled]
    named_bearings = dict.fromkeys(name for row in listing.rows for name in row.bearings)
    listing.notices += [
        f"{note}." for name in named_bearings if (note := plausible_orders(name)[1])
    ]


def in_known_places(listing: Listing, plant: Plant) -> None:
    """Spell each row's names as the plant does. With none, it is the only machine or sensor."""
    machines = {point.machine.casefold(): point.machine for point in plant}
    sensors = {(point.machine, point.sensor.casefold()): point.sensor for point in plant}
    counts, rows = Counter(machine for machine, _ in sensors), []
    for row in listing.rows:
        machine = machines.get(row.machine.casefold(), row.machine)
        if not machine and len(machines) == 1:
            (machine,) = machines.values()
        sensor = sensors.get((machine, (row.sensor or row.channel).casefold()), row.sensor)
        if not machine and machines and "" not in machines:
            listing.problems.append(row.problem("say which machine it is of, with --machine."))
        elif not (sensor or row.every_channel or (machine, "") in sensors) and counts[machine]:
            own = [name for (of, _), name in sensors.items() if of == machine]
            if len(own) > 1:
                problem = f"say which of the sensors {', '.join(own)} it is of, in a table."
                listing.problems.append(row.problem(problem))
            sensor = own[0]
        rows.append(replace(row, machine=machine, sensor=sensor))
    listing.rows, listing.spellings = rows, sensors


def same_bearing(diagnoser: Diagnoser, bearing: str) -> bool:
    """However each was written."""
    return np.allclose(diagnoser.orders or 0, orders_of(bearing) or NO_BEARING, rtol=1e-3)


def stored_diagnosers(plant: Plant, row: Row, lone_sensor: bool) -> Plant:
    """Those of a stored plant that suit a later row. `lone_sensor`: all rows are of one sensor."""

    def folded(names: Iterable[str]) -> list[str]:
        return [name.casefold() for name in names]

    sensor = [row.machine, row.sensor or row.channel]
    found = {p: plant[p] for p in plant if folded(p[:2]) == folded(sensor)}
    anonymous = {p: plant[p] for p in plant if not p.place}
    if not found and (lone_sensor or not row.sensor or not any(d.baseline for d in plant.values())):
        found = {Point(row.machine, row.sensor, p.bearing): anonymous[p] for p in anonymous}
    if not found and not (row.machine or row.sensor) and len({p.place for p in plant}) == 1:
        found = dict(plant)
    if not found:
        places = "; ".join(dict.fromkeys(p.place or "one unnamed sensor" for p in plant))
        raise InputError(f"the model has no baseline for its sensor, only for: {places}.")
    chosen = {}
    for bearing in row.bearings:
        alike = [p for p, d in found.items() if same_bearing(d, bearing)]
        if not alike:
            raise InputError(f"the model was not made for the bearing {bearing!r}.")
        chosen[alike[0]] = found[alike[0]]
    return chosen or found
