"""`update` and `repair`: a result's history grows, and its tables and report follow."""

import filecmp
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ptda.commands import Job, vouched
from ptda.diagnosis.learning import Training
from ptda.errors import InputError
from ptda.io.selection import Listing, Recordings
from ptda.io.table import Row
from ptda.monitoring import history as histories
from ptda.monitoring.history import History, Source
from ptda.monitoring.model_folder import DESCRIPTION, load_plant, other_weights, plant_files
from ptda.monitoring.plant import Plant, Point, described, in_known_places, same_bearing
from ptda.monitoring.remembered import inherited, remember_recordings
from ptda.monitoring.repairs import new_repairs, sensors_rows
from ptda.monitoring.series import stored_rows
from ptda.monitoring.survey import Earlier, diagnose_all
from ptda.report.diagnosis import title
from ptda.report.results import FILES, Results, alarm_names
from ptda.signal.specification import Bearing, bearing_names
from ptda.storage.files import PathLike, check_writable, claim, replace_file
from ptda.storage.output import Output, within

BEFORE = "before-update"
"""Keeps the files of a result that had no history, since its report's plots cannot be redrawn."""


def _begin_history(folder: Path) -> None:
    """From the table of a result that has none."""
    try:
        table = pd.read_csv(folder / FILES[0], dtype=str, keep_default_na=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{folder} has no history, and no {FILES[0]} to begin one: {error}"
        ) from None
    rows, plant = stored_rows(table), load_plant(folder / "model")
    with closing(History.new()) as history:
        history.add_rows(
            (Source("", r["machine"], r["sensor"], "", str(r["time"])).by_name(r["path"]), r)
            for r in rows
        )
        history.describe({point: described(diagnoser) for point, diagnoser in plant.items()})
        history.commit()
        for name in (name for name in FILES if (folder / name).is_file()):
            if not (folder / BEFORE / name).exists():
                replace_file(folder / BEFORE / name, (folder / name).read_bytes())
        replace_file(folder / histories.NAME, history.content())


def _write_model(output: Output, history: History) -> None:
    if files := history.unwritten():
        output.write(files, outdated=[name for name in output.own() if name.startswith("model/")])
        history.set_unwritten({})
        history.commit()


@contextmanager
def _growing(folder: Path) -> Iterator[tuple[Output, History]]:
    """Holds a result against other commands, and finishes what a kill left undone."""
    if not (folder / "model" / DESCRIPTION).is_file() or (folder / "model").is_symlink():
        raise InputError(
            f"{folder} is no result of `ptda diagnose --out`: it has no model of its own."
        )
    check_writable(folder)
    with claim(folder):
        if not (folder / histories.NAME).exists():
            _begin_history(folder)
        output = Output(folder, vouched)
        with histories.opened(folder / histories.NAME) as history:
            for name in set(FILES) - set(output.own()):
                kept, old = folder / BEFORE / name, folder / name
                if kept.is_file() and old.is_file() and filecmp.cmp(kept, old, shallow=False):
                    old.unlink()
            output.check(FILES)
            _write_model(output, history)
            yield output, history


def _publish(output: Output, history: History, **told: Any) -> Results:
    """Nothing is kept unless the whole history can still be reported."""
    history.remember("has grown", True)
    results = Results.of(history, **told)
    files = results.files(history.recall("simulated", False))
    history.commit()
    _write_model(output, history)
    output.write(files)
    return results


def _check_new(listing: Listing, plant: Plant, history: History) -> None:
    """What cannot be taken back is refused beforehand."""
    sources, known = history.sources(), {point[:2] for point in plant}
    dated = {(s.machine, s.sensor) for s in sources if s.time}
    dated -= {(s.machine, s.sensor) for s in sources if not s.time}
    machines = {machine for machine, _ in dated}
    for row in listing.rows:
        sensor = row.machine, row.sensor
        has_trend = row.machine in machines if row.every_channel else sensor in dated
        if not row.file.is_file():
            listing.problems.append(row.problem("there is no such file."))
        elif has_trend and row.when is None and not row.label:
            problem = "it has no time, which would end its sensor's trend. Put a date in its name, "
            listing.problems.append(row.problem(problem + "or give a table or --time-from."))
        elif row.label not in ("", "healthy") and sensor in known:
            problem = (
                "a sensor learns its labelled faults once. Diagnose all of them in a new result."
            )
            listing.problems.append(row.problem(problem))


def _check_bearings(listing: Listing, plant: Plant, usual: Sequence[str]) -> None:
    """A catalogue may have changed since the result was made, or be out of reach."""
    given = {(row.machine, name) for row in listing.rows for name in row.bearings}
    for point in (point for point in plant if (point.machine, point.bearing) in given):
        if not same_bearing(plant[point], point.bearing):
            listing.problems.append(
                f"the result has other orders for {point.bearing}. Give the new ones another name."
            )
    known = {point[:2] for point in plant} | {(point.machine, "") for point in plant}
    if any(not row.bearings and (row.machine, row.sensor) not in known for row in listing.rows):
        bearing_names(usual)


def _skip_known(listing: Listing, history: History, again: bool) -> None:
    """A recording that was diagnosed may still be given a label."""
    sources, met = history.sources(), set[tuple[Source, tuple[str, ...]]]()

    def is_known(row: Row) -> bool:
        source = Source.of(row)
        label = sources.get(source, sources.get(source.by_name(row.path)))
        known = bool(label) or label is not None and not (again or row.label)
        known |= (source, row.bearings) in met
        met.add((source, row.bearings))
        return known

    listing.is_known = is_known
    listing.counts = Counter((source.machine, source.sensor) for source in sources)


def _in_use(plant: Plant, history: History) -> Plant:
    """Without a bearing whose recordings have all been judged again for another."""
    used = set(map(Point._make, history.table()[list(Point._fields)].to_numpy()))
    sensors = {point[:2] for point in used}
    return {point: plant[point] for point in plant if point in used or point[:2] not in sensors}


def grow(job: Job, bearings: Sequence[str], again: bool = False) -> Results:
    """Add a job's recordings to the result that is its `out`."""
    with _growing(Path(job.out or "")) as (output, history):
        before = load_plant(output.folder / "model")
        repaired = {tuple(sensor) for sensor in history.recall("baselines to renew", [])}
        earlier = Earlier(before, tuple(history.recall("bearings", ())), repaired)
        given = inherited(job.given, history)
        exact_rpm = job.exact_rpm or not job.given.rpm and history.recall("exact_rpm", False)
        listing = replace(job, recordings=given, exact_rpm=exact_rpm).listing(bearings, asks=False)
        in_known_places(listing, before)
        _check_new(listing, before, history)
        _check_bearings(listing, before, earlier.bearings)
        _skip_known(listing, history, again)
        for machine, sensor in repaired if job.given.baseline else ():
            del listing.counts[machine, sensor]
        labels = {label for d in before.values() if d.examples for label in d.examples.labels}
        failing = alarm_names(job.fail_on, labels | listing.labels)

        found = diagnose_all(listing, Training(*history.recall("training", ())), earlier)
        new = history.add(found.diagnoses, found.labelled)
        plant = _in_use(found.plant, history) if again else found.plant
        changed = {point: plant[point] for point in plant if plant[point] is not before.get(point)}
        if changed or len(plant) < len(before):
            history.describe({point: described(diagnoser) for point, diagnoser in changed.items()})
            history.set_unwritten(within("model", plant_files(plant)))
        learned = Counter((row.machine, row.sensor) for row in found.labelled)
        history.remember("baselines to renew", sorted(repaired - set(learned)))
        remember_recordings(given, history)
        notices = [
            f"{title(Point(machine, sensor, ''))}: {count} recording(s) were learned from, as a "
            "baseline or examples."
            for (machine, sensor), count in learned.items()
        ]
        notices += listing.notices + other_weights(before)
        return _publish(output, history, notices=notices, fail_on=failing, new=new)


def update(
    result: PathLike,
    table: PathLike | Recordings,
    orders: Bearing | Sequence[Bearing] | None = None,
    *,
    exact_rpm: bool = False,
    again: bool = False,
) -> pd.DataFrame:
    """Add recordings, sensors or machines to a result of `diagnose`, and rewrite its files.

    Recordings that it already has are passed over, and none of the earlier ones is needed.

    Args:
        result: the folder that `diagnose` wrote.
        table: a recordings table, or `Recordings`. What it leaves out is as it was the first time.
        orders: the bearing, where it is not the one that the result has.
        exact_rpm: take each `rpm` as it is.
        again: judge those that it already has anew, as after a wrong speed or bearing.

    Returns:
        The rows of `diagnosis.csv`, the earlier ones included.
    """
    return grow(Job(table, result, exact_rpm=exact_rpm), bearing_names(orders), again).warned()


def record_repair(
    folder: Path, machine: str | None, sensor: str | None, time: str, undo: bool
) -> Results:
    """As `repair`."""
    with _growing(folder) as (output, history):
        table, repairs = history.table(), history.repairs()
        chosen = sensors_rows(table, machine, sensor)
        sensors = set(zip(chosen["machine"], chosen["sensor"]))
        waiting = {tuple(names) for names in history.recall("baselines to renew", [])}
        if not undo:
            repairs += new_repairs(chosen, time.strip(), int(table.index.max()))
        elif latest := {each[:2]: n for n, each in enumerate(repairs) if each[:2] in sensors}:
            repairs = [each for n, each in enumerate(repairs) if n not in latest.values()]
        else:
            raise InputError("No repair is recorded for those sensors.")
        history.set_repairs(repairs)
        history.remember(
            "baselines to renew", sorted(waiting - sensors if undo else waiting | sensors)
        )
        return _publish(output, history, notices=[], new=[])


def repair(
    result: PathLike,
    machine: str | None = None,
    sensor: str | None = None,
    time: Any = None,
    *,
    undo: bool = False,
) -> pd.DataFrame:
    """Record a repair in a result, so that trends begin anew after it.

    Args:
        result: the folder that `diagnose` wrote.
        machine: needed if the result has several.
        sensor: by default all of that machine's.
        time: when, as a date or as the recordings count time; by default after the latest of them.
        undo: take back the one that was recorded last instead.

    Returns:
        The rows of `sensors.csv`.
    """
    return record_repair(
        Path(result), machine, sensor, "" if time is None else str(time), undo
    ).sensors
