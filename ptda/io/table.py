"""Reads the recordings table: which files to use, and what is known about each."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ptda.errors import InputError
from ptda.io.rates import RATES
from ptda.io.readers import FORMATS, as_damage, check_file
from ptda.io.sniffing import cells as split_cells
from ptda.io.sniffing import find_separator, parse_number, read_text
from ptda.io.times import When
from ptda.signal.units import check_unit, find_unit

MAX_ROWS = 10_000
HEAD_BYTES, HEAD_LINES = 2**13, 50
SPEEDS = (6.0, 300_000.0)
WIDEST_RANGE = 10
Speed = float | tuple[float, float]
"""In rpm: a steady one, or the lowest and highest of one that changes."""
COLUMNS = (
    *("path", "sample_rate", "rpm", "tacho", "pulses_per_rev", "speed", "channel", "label"),
    *("time", "machine", "sensor", "bearing", "units", "machine_group"),
)
_SYNONYMS = {"date": "date", "datetime": "time", "timestamp": "time"}
"""A `date` is the day of the `time`, if there is one."""
_NEAR = {
    "machine": r"(machine|asset|equipment)[ _]?(name|id|tag)?",
    "sensor": r"(sensor|(measur\w+ )?point)[ _]?(name|id)?",
    "units": r"(engineering |vibration )?units?( \(eu\))?",
}
"""Headings that stand for a column, where the table lacks that one."""
_EMPTY = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null")


@dataclass(frozen=True)
class Row:
    """One recording of the table.

    Attributes:
        line: its line in the table; 0 for a file that was named directly.
        path: as the table gives it.
        file: where that leads.
        sample_rate, rpm, tacho, pulses_per_rev, speed, channel: the columns; None or "" if empty.
        label: "healthy", a fault's name, or "" for a recording to diagnose.
        exact_rpm: `rpm` is not to be checked or refined.
        force_rate: `sample_rate` holds, whatever the file says.
        time, machine, sensor, units, machine_group: the columns; "" if empty.
        bearings: those of its `bearing` cell.
        when: its time, from that column or from elsewhere, once all the times have been read.
        every_channel: it stands for each of its file's sensors.
        checksum: of its file, where a history is kept.
    """

    line: int
    path: str
    file: Path
    sample_rate: float | None = None
    rpm: Speed | None = None
    tacho: str = ""
    pulses_per_rev: int = 0
    speed: str = ""
    channel: str = ""
    label: str = ""
    exact_rpm: bool = False
    force_rate: bool = False
    time: str = ""
    machine: str = ""
    sensor: str = ""
    units: str = ""
    machine_group: str = ""
    bearings: tuple[str, ...] = ()
    when: When | None = None
    every_channel: bool = False
    checksum: str = ""

    def problem(self, error: object) -> str:
        """A line for a list of problems."""
        return f"line {self.line}, {self.path}: {error}" if self.line else f"{self.path}: {error}"


def refuse(table: Path | str, problems: list[str]) -> None:
    """Raise one error that lists every problem, if there are any."""
    if problems:
        raise InputError("\n  ".join([f"{table} has {len(problems)} problem(s):", *problems]))


def _column(cell: str) -> str:
    """ "Sample Rate (Hz)" is sample_rate. Any other unit keeps a column from being recognised."""
    name = re.sub(r"[\s_]*[(\[](hz|rpm)[)\]]$", "", cell.strip().casefold())
    squeezed = re.sub(r"[\s_-]", "", name)
    return next(
        (known for known in COLUMNS if known.replace("_", "") == squeezed),
        _SYNONYMS.get(squeezed, ""),
    )


def _records(text: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, and the numbered rows below it, by whichever separator shows most columns."""
    lines = text.split("\n")
    separators = [find_separator([line], _column, ",;\t|") for line in lines[:HEAD_LINES]]
    named = [set(map(_column, split_cells(*pair))) - {""} for pair in zip(lines, separators)]
    start = max(
        range(len(named)), key=lambda number: len(named[number]) * ("path" in named[number])
    )
    if "path" not in named[start]:
        raise InputError(f"it has no header row with a `path` column. Use: {', '.join(COLUMNS)}.")
    body = io.StringIO("\n".join(lines[start:]))
    reader = csv.reader(body, delimiter=separators[start], skipinitialspace=True)
    titles = next(reader)
    header = list(map(_column, titles))
    records = [(reader.line_num + start, cells) for cells in reader if "".join(cells).strip()]
    for place, title in enumerate(titles):
        for name in (name for name in _NEAR if name not in header and not header[place]):
            # In a plant a "unit" may be a machine, so it counts only if it holds units.
            fits = name != "units" or any(
                find_unit("".join(c[place : place + 1])) for _, c in records
            )
            if re.fullmatch(_NEAR[name], title.strip(), re.I) and fits:
                header[place] = name
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise InputError(f"it has the column {twice.pop()} twice. Delete one.")
    return header, [record for record in records if record[1] != titles]


def _number(
    cells: dict[str, str], column: str, unit: str, limits: tuple[float, float]
) -> float | None:
    if not cells[column]:
        return None
    text = cells[column].casefold().removesuffix(unit).strip()
    scale = 1000 if text.endswith("k") else 1
    try:
        return scale * parse_number(text.removesuffix("k"), limits[0] / scale, limits[1] / scale)
    except InputError as error:
        raise InputError(f"{column} {error}") from None


def check_range(low: float, high: float) -> Speed:
    """The range of a changing speed."""
    if not low <= high <= WIDEST_RANGE * low:
        raise InputError(
            f"the range {low:g}-{high:g} rpm must rise, by a factor of {WIDEST_RANGE} at most."
        )
    return low if low == high else (low, high)


def check_rpm(rpm: Speed, exact: bool) -> Speed:
    """A speed, or the lowest and the highest of one that changes."""
    try:
        values = np.asarray(rpm, float)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if values.shape not in ((), (2,)) or not np.all((SPEEDS[0] <= values) & (values <= SPEEDS[1])):
        raise InputError(
            f"rpm must be a number or (low, high), from {SPEEDS[0]:g} to {SPEEDS[1]:,.0f}, "
            f"not {rpm!r}."
        )
    if values.ndim and exact:
        raise InputError(
            "A range of speeds cannot be exact. Give one speed, or leave that option out."
        )
    return check_range(*values.tolist()) if values.ndim else float(values)


def parse_speed(text: str) -> Speed | None:
    """A speed as people type it, or a range such as 700-1100; None if there is no text."""
    ends = re.split(r"(?<=[\dmM])\s*(?:-|–|\.\.|to)\s*(?=\d)", text.strip(), maxsplit=1)
    low, *high = (_number({"rpm": end}, "rpm", "rpm", SPEEDS) for end in ends)
    return check_range(low, high[0]) if low and high and high[0] else low


def _text(path: Path, head: bool = False) -> str:
    """Of a text file, or of a workbook's sheet that has a `path` column; or only its `head`."""
    if path.suffix.lower() not in FORMATS["workbook"]:
        return read_text(path, HEAD_BYTES if head else -1)
    from ptda.io.formats.workbook import sheet_texts  # openpyxl is slow to import.

    with as_damage(path):
        texts = sheet_texts(path, HEAD_LINES if head else None)
    tables = [title for title in texts if "path" in map(_column, re.split("[\t\n]", texts[title]))]
    if len(tables) > 1 and not head:
        raise InputError(f"its sheets {tables[0]!r} and {tables[1]!r} are both tables. Keep one.")
    return texts[tables[0]] if tables else ""


def is_table(path: Path) -> bool:
    """Whether a file has the header of a recordings table, rather than samples."""
    try:
        return path.stat().st_size <= 1000 * MAX_ROWS and bool(_records(_text(path, head=True)))
    except (InputError, OSError, csv.Error):
        return False


def _row(line: int, cells: dict[str, str], folder: Path) -> Row:
    forced = cells["sample_rate"].endswith("!")
    cells = cells | {"sample_rate": cells["sample_rate"].removesuffix("!").strip()}
    rate, rpm = _number(cells, "sample_rate", "hz", RATES), parse_speed(cells["rpm"])
    pulses = _number(cells, "pulses_per_rev", "", (1, 2**16 - 1)) if cells["tacho"] else 0
    if not cells["path"]:
        raise InputError("the path is empty. Fill it in, or delete the row.")
    if not (rpm or cells["tacho"] or cells["speed"]):
        raise InputError("it has no speed. Give `rpm`, `tacho` with `pulses_per_rev`, or `speed`.")
    if pulses is None or pulses % 1:
        raise InputError("a `tacho` needs a whole number in `pulses_per_rev`.")
    file = folder / Path(cells["path"].replace("\\", "/")).expanduser()
    tacho, speed, channel, label = (cells[name] for name in ("tacho", "speed", "channel", "label"))
    return Row(
        line,
        cells["path"],
        file,
        rate,
        rpm,
        tacho,
        int(pulses),
        speed,
        channel,
        label,
        force_rate=forced and bool(rate),
        time=cells["time"]
        if cells["date"] in cells["time"]
        else f"{cells['date']} {cells['time']}".strip(),
        machine=cells["machine"],
        sensor=cells["sensor"],
        units=cells["units"] and check_unit(cells["units"]).name,
        machine_group=cells["machine_group"],
        bearings=tuple(filter(None, map(str.strip, cells["bearing"].split("+")))),
    )


def read_table(table: Path) -> tuple[list[Row], list[str], set[str]]:
    """The rows that make sense, a line for each that does not, and the labels of both."""
    try:
        check_file(table)
        if table.stat().st_size > 1000 * MAX_ROWS:
            raise InputError(f"it is past the limit of {MAX_ROWS:,} rows. Split it.")
        header, records = _records(_text(table))
        if len(records) > MAX_ROWS:
            raise InputError(f"it is past the limit of {MAX_ROWS:,} rows. Split it.")
    except (InputError, csv.Error) as error:
        hint = " If it is a recording and not a table, give --rpm." * table.is_file()
        raise InputError(f"{table}: {error}{hint}") from None

    # Names that differ only in case are one, under the first spelling.
    labels = {name: name for name in ("healthy", "inner", "outer", "ball", "cage", "rotor")}
    labels |= {"unknown": "", "inconclusive": "", "unreadable": "", "normal": "healthy"}
    spellings: dict[str, dict[str, str]] = {"machine": {}, "sensor": {}, "bearing": {}}
    spellings["label"] = labels
    rows, problems, used = [], [], set()
    for line, record in records:
        cells = dict.fromkeys([*COLUMNS, "date"], "") | {
            name: "" if cell.strip().casefold() in _EMPTY else cell.strip()
            for name, cell in zip(header, record)
        }
        is_note = record[0].startswith("#") and not any(cells[name] for name in COLUMNS[1:])
        if is_note or [_column(cell) for cell in record] == header:
            continue
        for column, known in spellings.items():
            cells[column] = known.setdefault(cells[column].casefold(), cells[column])
        used.add(cells["label"])
        try:
            if "".join(record[len(header) :]).strip():
                raise InputError("it has more cells than the header. Quote any with a separator.")
            rows.append(_row(line, cells, table.parent))
        except (InputError, RuntimeError) as error:  # the second is from an unknown ~user
            problems.append(f"line {line}, {cells['path']}: {error}")
    return rows, problems, used
