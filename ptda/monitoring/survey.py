"""One pass over a listing: each sensor is learned from its labelled rows, and the rest judged."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from ptda.diagnosis.diagnoser import Diagnoser
from ptda.diagnosis.findings import HEALTHY
from ptda.diagnosis.learning import Learner, Training
from ptda.diagnosis.views import views_of
from ptda.errors import InputError
from ptda.io.selection import Listing, by_sensor
from ptda.io.table import Row, refuse
from ptda.io.walk import Visit, walk
from ptda.monitoring.plant import (
    Diagnosis,
    Plant,
    Point,
    orders_of,
    points_of,
    same_bearing,
    stored_diagnosers,
)
from ptda.signal.specification import plausible_orders
from ptda.storage.files import shown

NO_BASELINE = "it has no healthy recording of its own, so a change in it cannot be seen"
Placed = list[tuple[int, Diagnosis]]
"""Each with the place of its row in the listing."""


class Earlier(NamedTuple):
    """What a result already has.

    Attributes:
        plant: its diagnosers.
        bearings: for a new sensor that names none.
        repaired: each machine and sensor whose next healthy recordings replace its baseline.
    """

    plant: Plant
    bearings: tuple[str, ...]
    repaired: Collection[tuple[str, ...]]


class Surveyed(NamedTuple):
    """A diagnoser for each point, each other row's diagnosis, and the rows that were learned."""

    plant: Plant
    diagnoses: list[Diagnosis]
    labelled: list[Row]


def _unreadable(visit: Visit, error: InputError) -> tuple[int, Diagnosis]:
    point = Point(visit.row.machine, visit.row.sensor, "")
    return visit.place, Diagnosis(visit.row, point, cause=shown(str(error)))


def _problems(placed: Placed) -> list[str]:
    return [d.row.problem(d.cause) for _, d in sorted(placed, key=lambda p: p[0]) if d.cause]


def _judged(visit: Visit, diagnosers: Callable[[Row], Plant]) -> Placed:
    """A verdict at each of the row's points, or else the one cause of there being none."""
    row, found = visit.row, []
    try:
        reading = visit.read()
        for point, own in diagnosers(row).items():
            diagnoser = replace(own, machine_group=row.machine_group or own.machine_group)
            analysis = diagnoser.analyse(reading)
            verdict = diagnoser.diagnose(analysis)
            views, verdict = views_of(analysis, verdict.spectra), replace(verdict, spectra=())
            found.append((visit.place, Diagnosis(row, point, verdict, views, diagnoser)))
    except InputError as error:
        return [_unreadable(visit, error)]
    return found


def _in_order(listing: Listing, placed: Placed, needs_one: bool = True) -> list[Diagnosis]:
    if needs_one and not any(diagnosis.found for _, diagnosis in placed):
        refuse(listing.source, _problems(placed) or ["the baseline leaves nothing to diagnose."])
    return [diagnosis for _, diagnosis in sorted(placed, key=lambda item: item[0])]


@dataclass
class _School:
    """A learner for each point, until its first recording is to be judged; then its diagnoser."""

    listing: Listing
    training: Training
    earlier: Earlier | None
    plant: dict[Point, Diagnoser] = field(default_factory=dict)
    learners: dict[Point, Learner] = field(default_factory=dict)
    learned: list[Row] = field(default_factory=list)
    unsound: Placed = field(default_factory=list)
    unused: dict[Point, list[Row]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        self._sensors, self._known = by_sensor(self.listing.rows), defaultdict(list)
        self.plant |= self.earlier.plant if self.earlier else {}
        for point in self.plant:
            self._known[point[:2]].append(point)

    def _rows_like(self, row: Row) -> list[Row]:
        """Those of the listing that are of its sensor."""
        return self._sensors[row.machine, "" if row.every_channel else row.sensor]

    def _points(self, row: Row, bearings: tuple[str, ...]) -> list[Point]:
        """Of the row's sensor. A result's own stand for those of the same orders, or for none."""
        known = self._known[row.machine, row.sensor]
        if not bearings and self.earlier:
            return known or points_of(replace(row, bearings=self.earlier.bearings))
        return [
            next((own for own in known if same_bearing(self.plant[own], point.bearing)), point)
            for point in points_of(replace(row, bearings=bearings))
        ]

    def learn(self, visit: Visit) -> Placed:
        """Nothing, unless the recording cannot be used."""
        row, rows = visit.row, self._rows_like(visit.row)
        asked = dict.fromkeys(
            [r.bearings for r in rows if not r.label] or [row.bearings] * bool(self.earlier)
        )
        points = dict.fromkeys(point for names in asked for point in self._points(row, names))
        own = [p for p in points if not row.bearings or p in self._points(row, row.bearings)]
        if not own:
            self.unused[Point(row.machine, row.sensor, "")].append(row)
            return []
        labels = [r.label for r in rows if r.label] + [HEALTHY] * self.listing.baseline
        try:
            reading = visit.read()
            for point in own:
                earlier = self.plant.get(point)
                orders = earlier.orders if earlier else orders_of(point.bearing)
                new = Learner(orders, self.training, labels).continuing(earlier)
                learner = self.learners.setdefault(point, new)
                refused = len(learner.refusals)
                learner.add(row.path, row.label, reading)
                if self.earlier and len(learner.refusals) > refused:
                    alone = {point: Diagnoser(orders)}
                    self.unsound += _judged(visit, partial(lambda plant, _: plant, alone))
        except InputError as error:
            return [_unreadable(visit, error)]
        self.learned.append(row)
        return []

    def diagnosers(self, row: Row) -> Plant:
        """Those of the row's points."""
        points = self._points(row, row.bearings)
        for point in (p for p in points if p in self.learners or p not in self.plant):
            group = next((r.machine_group for r in self._rows_like(row) if r.machine_group), "")
            diagnoser = self._graduate(point)
            self.plant[point] = replace(diagnoser, machine_group=diagnoser.machine_group or group)
        return {point: self.plant[point] for point in points}

    def _graduate(self, point: Point) -> Diagnoser:
        learner = self.learners.pop(point, None)
        diagnoser = learner.finish() if learner else Diagnoser(orders_of(point.bearing))
        prefix = point.place and f"{point.place}: "
        for refusal in learner.refusals if learner else ():
            self.listing.notices.append(f"{prefix}{refusal}. It will not hide that in others.")
        if self.earlier and (before := self.plant.get(point)):
            baseline = diagnoser.baseline or before.baseline
            if before.baseline and diagnoser.baseline:
                replaces = point[:2] in self.earlier.repaired
                baseline = before.baseline.with_newer(diagnoser.baseline, replaces)
            return replace(before, baseline=baseline, notes=[*before.notes, *diagnoser.notes])
        if not diagnoser.baseline and HEALTHY in self.listing.labels:
            name = point.place or point.bearing or "The machine"
            self.listing.notices.append(f"{name} has no baseline: {NO_BASELINE}.")
        counts = plausible_orders(point.bearing)[0][1:] if point.bearing else []
        return replace(diagnoser, other_counts=counts)

    def finish(self) -> Plant:
        """With the points that have a baseline, but no recording that could be judged."""
        for point, rows in self.unused.items():
            self.listing.notices.append(
                f"{len(rows)} labelled recording(s) of {point.place or 'no sensor'}, such as "
                f"{rows[0].path}, were not used: nothing of that sensor and bearing is to be "
                "diagnosed."
            )
        return self.plant | {point: self._graduate(point) for point in list(self.learners)}


def _check_labels(listing: Listing) -> None:
    for (machine, sensor), rows in by_sensor(listing.rows).items():
        labels, place = {row.label for row in rows}, Point(machine, sensor, "").place
        if "" in labels and len(labels) > 1 and HEALTHY not in labels and not listing.baseline:
            problem = "faults are labelled, but no row is `healthy`. Add a healthy recording."
            listing.problems.append((place and f"{place}: ") + problem)


def _unusable(visits: Iterable[Visit]) -> Placed:
    found = []
    for visit in visits:
        try:
            visit.read()
        except InputError as error:
            found.append(_unreadable(visit, error))
    return found


def diagnose_all(listing: Listing, training: Training, earlier: Earlier | None = None) -> Surveyed:
    """Learn from the labelled rows, and judge the others. An unusable file gets a diagnosis too.

    Raises:
        InputError: the listing has problems, or some label has no usable file at all.
    """
    _check_labels(listing)
    if listing.problems:  # The files' own are listed too, so that all are mended at once.
        unusable = _unusable(walk(listing, True)) + _unusable(walk(listing, False))
        refuse(listing.source, listing.problems + _problems(unusable))

    school, placed, usable = _School(listing, training, earlier), [], {""}
    for visit in walk(listing, labelled=True):
        failed = school.learn(visit)
        placed += failed
        usable |= set() if failed else {visit.row.label}
    if placed and {row.label for row in listing.rows} - usable:
        refuse(listing.source, _problems(placed))
    for visit in walk(listing, labelled=False):
        placed += school.learn(visit) if visit.row.label else _judged(visit, school.diagnosers)
    # A faulty baseline is told by its sensor's other recordings. With none, it must tell itself.
    told = {diagnosis.point for _, diagnosis in placed}
    placed += [(place, each) for place, each in school.unsound if each.point not in told]
    diagnoses = _in_order(listing, placed, needs_one=not earlier)
    return Surveyed(school.finish(), diagnoses, school.learned)


def predict_all(listing: Listing, plant: Plant) -> list[Diagnosis]:
    """The same with stored diagnosers. Labelled rows are passed over."""
    refuse(listing.source, listing.problems)
    sensors, placed = set(by_sensor(row for row in listing.rows if not row.every_channel)), []
    for visit in walk(listing, labelled=False):
        sensors.add((visit.row.machine, visit.row.sensor))
        lone = len(sensors) == visit.siblings == 1
        if not visit.row.label:
            placed += _judged(visit, partial(stored_diagnosers, plant, lone_sensor=lone))
    return _in_order(listing, placed)
