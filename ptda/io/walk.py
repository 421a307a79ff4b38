"""Reads the rows of a listing, each file once and one at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ptda.errors import InputError
from ptda.io.channels import LISTED, Contents
from ptda.io.readers import read_channels
from ptda.io.reading import Reading, read_contents
from ptda.io.selection import Listing
from ptda.io.table import MAX_ROWS, Row
from ptda.progress import progress_bar


class Visit(NamedTuple):
    """One sensor of one row.

    Attributes:
        place: of that row in the listing.
        row: with its sensor and label settled.
        contents: of its file; None if that cannot be read, for the `cause`.
        siblings: how many sensors the row stood for.
    """

    place: int
    row: Row
    contents: Contents | None
    cause: str = ""
    siblings: int = 1

    def read(self) -> Reading:
        """Raises `InputError` with the cause, if it cannot be used."""
        if self.contents is None:
            raise InputError(self.cause)
        return read_contents(self.row, self.contents)


def _sensor_rows(row: Row, contents: Contents, passed_over: dict[str, str]) -> list[Row]:
    if not row.every_channel:
        return [row]
    taken = [contents.named(name) for name in (row.tacho, row.speed) if name]
    sensors = contents.sensors(taken)
    for other in contents.others(taken + sensors):
        passed_over.setdefault(other, row.path)
    return [replace(row, channel=each.name, sensor=each.name) for each in sensors] or [row]


def _visits(
    file: Path, rows: Sequence[tuple[int, Row]], passed_over: dict[str, str]
) -> list[Visit]:
    try:
        contents = read_channels(file)
        each = [(place, _sensor_rows(row, contents, passed_over)) for place, row in rows]
    except (InputError, OSError) as error:
        return [Visit(place, row, None, str(error)) for place, row in rows]
    return [Visit(place, row, contents, "", len(own)) for place, own in each for row in own]


def walk(listing: Listing, labelled: bool) -> Iterator[Visit]:
    """The rows that the listing has labelled, or else the others.

    Among those others, a sensor's baseline comes before the rest of its rows.
    """
    rows = [(place, row) for place, row in enumerate(listing.rows) if bool(row.label) == labelled]
    baseline = 0 if labelled else listing.baseline
    first = {row.file: place for place, row in reversed(rows)}
    rows.sort(key=lambda item: (baseline and item[1].when, first[item[1].file]))
    seen, visited, known = listing.counts.copy(), 0, 0
    passed_over: dict[str, str] = {}
    with progress_bar("Labelled recordings" if labelled else "Diagnosing", len(rows)) as advance:
        for file, group in groupby(rows, lambda item: item[1].file):
            given = list(group)
            new = [(place, r) for place, r in given if r.every_channel or not listing.is_known(r)]
            known += len(given) - len(new)
            for visit in _visits(file, new, passed_over) if new else ():
                advance(1 / visit.siblings)
                names = visit.row.machine, visit.row.sensor.casefold()
                if visit.row.every_channel and names in listing.spellings:
                    visit = visit._replace(row=replace(visit.row, sensor=listing.spellings[names]))
                if visit.row.every_channel and listing.is_known(visit.row):
                    known += 1
                    continue
                seen[sensor := (visit.row.machine, visit.row.sensor)] += 1
                if (visited := visited + 1) > MAX_ROWS:
                    raise InputError(
                        f"That is past the limit of {MAX_ROWS:,} files times channels."
                    )
                is_early = seen[sensor] <= baseline and visit.contents is not None
                yield visit._replace(row=replace(visit.row, label="healthy")) if is_early else visit
    if known:
        listing.notices.append(
            f"{known} recording(s) were passed over, as the history has them. "
            "--again judges them anew."
        )
    if listed := ", ".join(f"{other} in {path}" for other, path in [*passed_over.items()][:LISTED]):
        listing.notices.append(f"Passed over, as no vibration: {listed}. To judge one, name it.")
