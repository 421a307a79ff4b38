"""Which recordings a command is about: from files, folders, patterns or a table, to rows."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from ptda.errors import InputError, require_choice
from ptda.io.folders import expand, is_many
from ptda.io.readers import FORMATS
from ptda.io.reading import described_row
from ptda.io.stated_time import stated_time
from ptda.io.table import MAX_ROWS, Row, is_table, read_table, refuse
from ptda.io.times import DATE_ORDERS, date_in_name, parse_times
from ptda.signal.units import check_unit
from ptda.storage.files import PathLike, shown

EVERY_CHANNEL = "all"
MAX_BYTES = 2**36
"""All of a command's files together."""
TIME_SOURCES = ("name", "file", "modified", "none")


@dataclass(frozen=True)
class Recordings:
    """What to diagnose, and what is known of it. A table says most of this in its columns.

    Attributes:
        paths: files, folders and patterns; or one recordings table.
        rpm, sample_rate, tacho, pulses_per_rev, speed, force_rate: as for `read`.
        channels: a name or number, several, or "all". Each of several is a sensor of its own.
        healthy: files, folders and patterns of the machine when healthy.
        baseline: or take this many of each sensor's earliest recordings as healthy.
        units: of the vibration, such as "g" or "m/s2", where no file or row says.
        machine_group: of ISO 20816-3, such as "2-rigid", where no row says.
        time_from: "name", "file", "modified" or "none". By default a row's `time` is used, or
            else a date in the file's name, or else one that the file states.
        date_order: "dmy" or "mdy", for dates such as 03/04/2024.
        machine: its name, where no row says.
    """

    paths: PathLike | Sequence[PathLike]
    rpm: float | tuple[float, float] | None = None
    sample_rate: float | None = None
    channels: str | int | Sequence[str | int] = ()
    tacho: str | int | None = None
    pulses_per_rev: int | None = None
    speed: str | int | None = None
    force_rate: bool = False
    healthy: PathLike | Sequence[PathLike] = ()
    baseline: int = 0
    units: str | None = None
    machine_group: str | None = None
    time_from: str | None = None
    date_order: str | None = None
    machine: str | None = None


@dataclass
class Listing:
    """The rows of a command.

    Attributes:
        source: the table, or words for where else the rows are from.
        rows: those that make sense.
        problems: a line for each thing that stops the command.
        labels: of all the rows, with "" for those to diagnose.
        notices: what the user should know, though the command goes on.
        baseline: so many of each sensor's earliest unlabelled recordings are healthy.
        counts: how many recordings each machine's sensor had before these.
        spellings: of the sensors that there were, by machine and by their names in lower case.
        is_known: whether a row was met before, and so is passed over.
    """

    source: Path | str
    rows: list[Row]
    problems: list[str]
    labels: set[str]
    notices: list[str] = field(default_factory=list)
    baseline: int = 0
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    spellings: dict[tuple[str, str], str] = field(default_factory=dict)
    is_known: Callable[[Row], bool] = lambda row: False


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | int | os.PathLike) else list(given)


def _sensors(row: Row, channels: list[str]) -> list[Row]:
    """A row for each channel of a file."""
    if [name.casefold() for name in channels] == [EVERY_CHANNEL]:
        return [replace(row, every_channel=True)]
    if len(channels) > 1:
        return [replace(row, channel=name, sensor=name) for name in channels]
    return [replace(row, channel="".join(channels))]


def _from_files(given: Recordings) -> Listing:
    if not (given.rpm or given.tacho or given.speed):
        raise InputError("Give the speed with --rpm, --speed, or --tacho and --pulses-per-rev.")
    speeds = given.rpm, given.tacho, given.pulses_per_rev, given.speed
    like = described_row("", None, given.sample_rate, *speeds, given.force_rate)
    notices: list[str] = []
    healthy, asked = expand(_listed(given.healthy), notices), expand(_listed(given.paths), notices)
    known = {path.resolve() for path in healthy}
    labelled = [(path, "healthy") for path in healthy]
    labelled += [(path, "") for path in asked if asked[path] or path.resolve() not in known]
    channels = list(dict.fromkeys(map(str, _listed(given.channels))))
    rows: list[Row] = []
    for path, label in labelled:
        rows += _sensors(replace(like, path=shown(path), file=path, label=label), channels)
        if len(rows) > MAX_ROWS:
            raise InputError(f"That is past the limit of {MAX_ROWS:,} files times channels.")
    kinds = {
        re.sub(r"[\d\W_]+", " ", path.stem).strip().casefold()
        for path in asked
        if date_in_name(path.name)
    }
    if len(kinds) > 1:
        named = ", ".join(map(repr, sorted(map(shown, kinds))[:5]))
        notices.append(
            f"Files named {named} make one trend. If they are of several machines or sensors, "
            "give each a command, or say so in a table."
        )
    return Listing("The command", rows, [], {row.label for row in rows}, notices)


def _time_text(row: Row, source: str | None, stated_in: Callable[[Path], str]) -> str:
    if source == "modified" and row.file.is_file():
        return datetime.fromtimestamp(int(row.file.stat().st_mtime), UTC).isoformat()
    if source is None and row.time:
        return row.time
    named = date_in_name(row.file.name) if source in (None, "name") else ""
    stated = stated_in(row.file) if source in (None, "file") and not named else ""
    in_folder = date_in_name(Path(row.path).parent.name) if source in (None, "name") else ""
    return named or stated or in_folder


def _with_times(listing: Listing, given: Recordings) -> None:
    """Doubtful dates stop a command only if it asks for a trend, as a folder or a column does."""
    stated_in = cache(stated_time)  # A file has a row for each of its channels.
    texts = [_time_text(row, given.time_from, stated_in) for row in listing.rows]
    dated = list(filter(None, texts))
    try:
        times = dict(zip(dated, parse_times(dated, given.date_order)))
    except InputError as error:
        has_times = given.time_from or given.baseline or any(row.time for row in listing.rows)
        if has_times or any(map(is_many, _listed(given.paths))):
            listing.problems.append(f"{error} To do without a trend, give --time-from none.")
        elif len({row.file for row in listing.rows if not row.label}) > 1:
            listing.notices.append(f"There is no trend, because {error}")
        return
    listing.rows = [replace(row, when=times.get(text)) for row, text in zip(listing.rows, texts)]


def by_sensor(rows: Iterable[Row]) -> dict[tuple[str, str], list[Row]]:
    """The rows of each machine's sensor."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.machine, row.sensor].append(row)
    return groups


def _with_baseline(listing: Listing, count: int) -> None:
    """Which they are is settled as the files are read, since a file may hold any sensors."""
    asked = [row for row in listing.rows if not row.label]
    if undated := next((row for row in asked if row.when is None), None):
        listing.problems.append(
            f"--baseline needs to know the earliest recordings, but {undated.path} has no time. "
            "Name them with --healthy, or give a `time` column or --time-from."
        )
    listing.baseline, listing.labels = count, listing.labels | {"healthy"}


def _check_total_size(listing: Listing) -> None:
    files = {row.file for row in listing.rows}
    if sum(file.stat().st_size for file in files if file.is_file()) > MAX_BYTES:
        problem = f"its files are past the limit of {MAX_BYTES >> 30} GiB. Split it."
        refuse(listing.source, [problem])


def names_a_table(given: Recordings) -> bool:
    """Whether any of its paths is a recordings table."""
    return any(is_table(Path(path)) for path in _listed(given.paths))


def select(given: Recordings) -> Listing:
    """The rows that `given` stands for, with their times and labels."""
    require_choice("--time-from", given.time_from or "name", TIME_SOURCES)
    require_choice("--date-order", given.date_order or "dmy", DATE_ORDERS)
    if given.baseline not in range(MAX_ROWS):
        raise InputError(f"--baseline is a count of recordings, not {given.baseline!r}.")
    units = check_unit(given.units).name if given.units else ""
    first, *others = map(Path, _listed(given.paths) or [""])
    speed = given.rpm or given.tacho or given.speed
    described = speed or given.sample_rate or given.channels or given.force_rate or given.healthy
    never_a_table = (FORMATS[kind] for kind in FORMATS.keys() - {"text", "workbook"})
    is_recording = any(first.suffix.lower() in suffixes for suffixes in never_a_table)
    if not (described or others or is_recording or is_many(first)):
        listing = Listing(first, *read_table(first))
    elif names_a_table(given):
        raise InputError(
            "A recordings table goes alone, with speeds, rates and channels in its columns."
        )
    else:
        listing = _from_files(given)

    group, machine = given.machine_group or "", (given.machine or "").strip()
    listing.rows = [
        replace(
            row,
            units=row.units or units,
            machine_group=row.machine_group or group,
            machine=row.machine or machine,
        )
        for row in listing.rows
    ]
    _check_total_size(listing)
    _with_times(listing, given)
    if given.baseline and not listing.problems:
        _with_baseline(listing, given.baseline)
    return listing
