"""Every recording that a result has seen, in one SQLite file. A change is one transaction."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ptda.diagnosis.findings import UNREADABLE
from ptda.diagnosis.views import Views
from ptda.errors import InputError
from ptda.io.table import Row
from ptda.monitoring.plant import Diagnosis, Point, described
from ptda.monitoring.table import COLUMNS, table_row, time_cell

NAME = "history.sqlite"
FORMAT = 1
APPLICATION = int.from_bytes(b"ptda")
_SCHEMA = f"""
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE recordings (id INTEGER PRIMARY KEY AUTOINCREMENT, cells TEXT NOT NULL, source TEXT);
CREATE INDEX by_source ON recordings (source);
CREATE TABLE views (id INTEGER PRIMARY KEY, views TEXT NOT NULL);
CREATE TABLE sources (source TEXT PRIMARY KEY, label TEXT NOT NULL);
CREATE TABLE points (point TEXT PRIMARY KEY, about TEXT NOT NULL);
CREATE TABLE repairs (machine TEXT, sensor TEXT, time TEXT, after_id INTEGER);
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE unwritten (name TEXT PRIMARY KEY, content BLOB NOT NULL);
"""


class Source(NamedTuple):
    """What makes a recording the same one. `content` is its file's checksum."""

    content: str
    machine: str
    sensor: str
    channel: str
    time: str

    @classmethod
    def of(cls, row: Row) -> "Source":
        channel = "" if row.sensor else row.channel
        return cls(row.checksum, row.machine, row.sensor, channel, str(time_cell(row.when)))

    def by_name(self, path: str) -> "Source":
        """An earlier release's table has no checksums, so only a name and a time can identify."""
        return self._replace(content=Path(path).name, channel="") if self.time else self


class Repair(NamedTuple):
    """`time` is as in the table, or "". It follows the recording `after_id` in the history."""

    machine: str
    sensor: str
    time: str
    after_id: int


class History:
    """A connection to one. Nothing lasts until `commit`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql, self._each = connection.execute, connection.executemany
        self.commit, self.content = connection.commit, connection.serialize
        self.close = connection.close

    @classmethod
    def new(cls) -> "History":
        """In memory. `content` gives its file."""
        connection = sqlite3.connect(":memory:")
        connection.executescript(_SCHEMA)
        return cls(connection)

    def add_rows(self, rows: Iterable[tuple[Source, Mapping[str, Any]]]) -> list[int]:
        """Rows of the table, each with its recording. Gives their ids."""
        insert, ids = "INSERT INTO recordings (source, cells) VALUES (?, ?)", []
        for source, row in rows:
            ids.append(self._sql(insert, [json.dumps(source), json.dumps(row)]).lastrowid or 0)
            if row["verdict"] != UNREADABLE:
                self._sql("INSERT OR IGNORE INTO sources VALUES (?, '')", [json.dumps(source)])
        return ids

    def add(self, diagnoses: Sequence[Diagnosis], labelled: Sequence[Row] = ()) -> list[int]:
        """Gives their ids. A new try at a recording takes the place of any earlier one."""
        self._forget_unreadable([*(d.row for d in diagnoses), *labelled])
        for row in [*labelled, *(d.row for d in diagnoses if d.found)]:
            self._forget(Source.of(row))
            self._forget(Source.of(row).by_name(row.path))
        learned = [(json.dumps(Source.of(row)), row.label) for row in labelled]
        self._each("INSERT OR REPLACE INTO sources VALUES (?, ?)", learned)
        ids = self.add_rows((Source.of(d.row), table_row(d)) for d in diagnoses)
        views = [(n, json.dumps(d.views)) for n, d in zip(ids, diagnoses) if d.views]
        self._each("INSERT INTO views VALUES (?, ?)", views)
        self.describe(
            {p: described(d) for p, d in {d.point: d.diagnoser for d in diagnoses}.items() if d}
        )
        return ids

    def _forget(self, source: Source) -> None:
        key = [json.dumps(source)]
        self._sql("DELETE FROM views WHERE id IN (SELECT id FROM recordings WHERE source = ?)", key)
        self._sql("DELETE FROM recordings WHERE source = ?", key)

    def _forget_unreadable(self, rows: Sequence[Row]) -> None:
        tried = {
            (r.file.name, r.machine, s, time_cell(r.when)) for r in rows for s in (r.sensor, "")
        }
        found = self._sql("SELECT id, cells FROM recordings WHERE instr(cells, ?)", [UNREADABLE])
        for number, cells in [(number, json.loads(text)) for number, text in found]:
            key = Path(cells["path"]).name, cells["machine"], cells["sensor"], cells["time"]
            if cells["verdict"] == UNREADABLE and key in tried:
                self._sql("DELETE FROM recordings WHERE id = ?", [number])

    def table(self) -> pd.DataFrame:
        """The rows as each was judged alone, by their ids."""
        found = dict(self._sql("SELECT id, cells FROM recordings ORDER BY id"))
        return pd.DataFrame(map(json.loads, found.values()), list(found), COLUMNS)

    def views(self, ids: Iterable[int]) -> dict[int, Views]:
        """Of those that have any."""
        query = "SELECT id, views FROM views WHERE id = ?"
        return {n: json.loads(text) for each in ids for n, text in self._sql(query, [int(each)])}

    def sources(self) -> dict[Source, str]:
        """Every recording that could be used, with its label; "" if it was diagnosed."""
        return {
            Source(*json.loads(key)): label for key, label in self._sql("SELECT * FROM sources")
        }

    def describe(self, points: Mapping[Point, Mapping[str, Any]]) -> None:
        rows = [(json.dumps(point), json.dumps(about)) for point, about in points.items()]
        self._each("INSERT OR REPLACE INTO points VALUES (?, ?)", rows)

    def points(self) -> dict[Point, dict[str, Any]]:
        """What `described` gave for each."""
        found = self._sql("SELECT * FROM points")
        return {Point(*json.loads(point)): json.loads(about) for point, about in found}

    def set_repairs(self, repairs: Iterable[Repair]) -> None:
        self._sql("DELETE FROM repairs")
        self._each("INSERT INTO repairs VALUES (?, ?, ?, ?)", repairs)

    def repairs(self) -> list[Repair]:
        return [Repair(*row) for row in self._sql("SELECT * FROM repairs ORDER BY rowid")]

    def remember(self, name: str, value: Any) -> None:
        self._sql("INSERT OR REPLACE INTO settings VALUES (?, ?)", [name, json.dumps(value)])

    def recall(self, name: str, otherwise: Any = None) -> Any:
        found = self._sql("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        return json.loads(found[0]) if found else otherwise

    def set_unwritten(self, files: Mapping[str, bytes]) -> None:
        """A changed model waits here until it is on the disk, so a kill cannot part the two."""
        self._sql("DELETE FROM unwritten")
        self._each("INSERT INTO unwritten VALUES (?, ?)", files.items())

    def unwritten(self) -> dict[str, bytes]:
        return dict(self._sql("SELECT * FROM unwritten ORDER BY rowid"))


@contextmanager
def opened(path: Path) -> Iterator[History]:
    """The history in a file. What is not committed is undone."""
    foreign = f"{path} is damaged, or is not ptda's history. Restore it, or move it away."
    if path.is_symlink() or not path.is_file():
        raise InputError(foreign)
    try:
        with closing(sqlite3.connect(path)) as connection:
            if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION:
                raise InputError(foreign)
            if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise InputError(
                    f"{path} has format {version}, and this ptda reads up to {FORMAT}. "
                    "Upgrade ptda."
                )
            yield History(connection)
    except sqlite3.OperationalError as error:
        raise InputError(f"{path} cannot be used: {error}. Nothing was changed.") from None
    except sqlite3.DatabaseError:
        raise InputError(foreign) from None
