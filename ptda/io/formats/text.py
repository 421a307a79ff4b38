"""CSV files and instruments' text exports."""

import io
import re
import statistics
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ptda.errors import InputError
from ptda.io.channels import FEWEST_SAMPLES, Channel, Contents, check_size
from ptda.io.rates import INTERVAL_NAME, RATE_NAME, RATES, hertz_per_unit, stated_rate
from ptda.io.sniffing import LONGEST_SNIFFED, NUMBER, cells, find_separator, parse_number, read_text
from ptda.signal.units import is_a_unit

HEAD = 400
"""Lines in which the header must end and the numbers begin."""
SNIFFED_LINES, CONFIRMING_ROWS, LONGEST_FOOTER, LAYOUT_ROWS = 40, 8, 16, 3
MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "--")
HALF_A_DAY = 43_200
_BLANK = " \t,;|"
_TIME_OF_DAY = r"(?P<hour>\d{1,2}):(?P<minute>\d\d):(?P<second>\d\d(?:[.,:]\d+)?)"
_DATE = r"\w+[-./]\w+[-./]\d+|(\d\d?\.? [^\W\d]{3,9}\.?|[^\W\d]{3,9}\.? \d\d?,?) \d{4}"
_STAMP = re.compile(rf"(({_DATE})[ T_]+)?{_TIME_OF_DAY} ?([AP]M|Z|UTC|[+-]\d\d:?\d\d)?", re.I)
_FAILURE = re.compile(
    r"#.*[!?]|\*+|\?+|err\w*|ov(e?r)?(flow|load|range)?|ovf|bad|invalid|timeout", re.I
)
_BEGINS_AS_NUMBER = re.compile(r"\W*\d")
_STATED = re.compile(
    rf"(?<![a-z])(?P<name>(?:{RATE_NAME}|{INTERVAL_NAME})(?:[ _]?[(\[][^)\]]*[)\]]|_k?hz)?)"
    r'[\s:=,;"]+'
    r"(?P<value>\d[\d.,]*(?:e[+-]?\d+)?)[ \t]*(?P<unit>[^\W\d][\w/]*(?![\w ]*[:=])|%)?",
    re.I,
)
_UNIT_LINE = re.compile(
    r"(?:\bunits?\b[\s:=,;\"]+|\by\s*:\s*\()(?P<unit>[^\s,;\"()]+)[\s,;\")]*$", re.I
)


class _Layout(NamedTuple):
    """The first row of samples, the number of columns, and which hold numbers and time stamps."""

    start: int
    width: int
    numeric: list[int]
    stamped: list[int]


def _is_sample(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell)) or cell.casefold() in MISSING


def _dialect(lines: list[str]) -> tuple[str, str]:
    """The separator and the decimal mark, from the last of the first lines."""
    filled = [line.strip() for line in lines if line.strip(_BLANK)]
    body = filled[-min(SNIFFED_LINES, len(filled) // 2 + 1) :]
    separator = find_separator(body, lambda cell: NUMBER.fullmatch(cell) or _STAMP.fullmatch(cell))
    if all(map(NUMBER.fullmatch, body)) and sum("," in line for line in body) > len(body) / 2:
        # "12,5" is one number, or two whole ones.
        titles = [line for line in filled if re.search(r"[a-df-z]", line, re.I)]
        padded = any(re.search(r",0\d|^-0,", line) for line in filled[len(filled) // 2 :])
        if not padded and not titles:
            raise InputError(
                f"{body[-1]!r} may be one number with a decimal comma, or two columns. "
                "Add a header row, or save it with decimal points."
            )
        separator = "," if not padded and "," in titles[-1] else ";"
    numbers = [cell for line in body for cell in cells(line, separator) if NUMBER.fullmatch(cell)]
    return separator, "," if any("," in cell for cell in numbers) else "."


def _header_rate(lines: list[str]) -> float | None:
    """A value in any other unit, such as the `FS: 2000 mg` of a full scale, is no rate."""
    for found in (found for line in lines for found in _STATED.finditer(line[:LONGEST_SNIFFED])):
        name, number, unit = found["name"], found["value"].rstrip(".,"), found["unit"] or ""
        if re.match(INTERVAL_NAME, name, re.I):
            rate = NUMBER.fullmatch(number) and stated_rate(
                name, float(number.replace(",", ".")), unit
            )
        elif scale := hertz_per_unit(unit) and stated_rate(name, 1, unit):
            try:
                rate = scale * parse_number(number, RATES[0] / scale, RATES[1] / scale)
            except InputError:
                if unit or len(name) > len("fs"):
                    raise
                rate = None
        else:
            rate = None
        if rate:
            return rate
    return None


def _header_unit(lines: list[str]) -> str:
    """The one unit of such lines as `Units: g`, leaving out those of time."""
    found = filter(None, (_UNIT_LINE.search(line[:LONGEST_SNIFFED]) for line in lines))
    units = {match["unit"] for match in found if is_a_unit(match["unit"])} - {"Hz", "rpm"}
    return units.pop() if len(units) == 1 else ""


def _layout(rows: list[list[str]]) -> _Layout:
    used = [number for number, row in enumerate(rows) if any(row)]
    filled = [rows[number] for number in used]
    body = filled[len(filled) // 2 :][-SNIFFED_LINES:]
    width = statistics.mode([*map(len, body), 0])
    columns = [[row[column] for row in body if len(row) > column] for column in range(width)]
    stamped = [n for n, column in enumerate(columns) if any(map(_STAMP.fullmatch, column))]
    numeric = [
        n
        for n, column in enumerate(columns)
        if sum(map(_is_sample, column)) > len(body) / 5 and n not in stamped
    ]

    fits = [len(row) == width and all(_is_sample(row[c]) for c in numeric) for row in filled]
    # A row of units may hold dashes, which otherwise stand for missing samples.
    has_number = [any(map(NUMBER.fullmatch, row)) or "-" not in row for row in filled]
    first = next(
        (n for n in range(len(used)) if all(fits[n : n + CONFIRMING_ROWS]) and has_number[n]), None
    )
    if not numeric or first is None:
        odd = next((row for row, fit in zip(filled[::-1], fits[::-1]) if not fit), None)
        example = f" (one row reads {' '.join(odd)[:60]!r})" if odd else ""
        raise InputError(
            f"it has no columns of plain numbers in its first {HEAD} lines{example}. "
            "Export it again."
        )

    def is_spoilt_data(place: int) -> bool:
        """No header: it holds a failure or a marred number, or is under samples."""
        row = filled[place]
        above = place >= 2 and fits[place - 1] and fits[place - 2] and has_number[place - 1]
        failed = len(row) == width and all(
            _is_sample(row[c]) or _FAILURE.fullmatch(row[c]) for c in numeric
        )
        # A header's numbers are whole, or follow a name. Samples lead with a number of their own.
        lead, below = row[numeric[0]] if len(row) == width else "", filled[place + 1]
        is_time_0 = lead == "0" and len(below) == width and not below[numeric[0]].isdecimal()
        marred = len(row) == width and (
            all(_BEGINS_AS_NUMBER.match(row[c]) for c in numeric)
            and any(NUMBER.fullmatch(row[c]) for c in numeric)
            or bool(NUMBER.fullmatch(lead))
            and (not lead.isdecimal() or is_time_0 or place > 0 and len(filled[place - 1]) == width)
        )
        return above or (failed or marred) and not fits[place]

    while first and (is_spoilt_data(first - 1) or fits[first - 1] and has_number[first - 1]):
        first -= 1
    return _Layout(used[first], width, numeric, stamped)


def _numbers(column: pd.Series, decimal: str, first_line: int, step: int = 1) -> np.ndarray:
    """A column as floats. Text is an error, unless it is a footer below the last number."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float)
    texts = column.astype("string").str.strip().fillna("")
    numbers = pd.to_numeric(texts.str.replace(decimal, "."), errors="coerce")
    values = numbers.to_numpy(float, na_value=np.nan)
    text = np.flatnonzero(np.isnan(values) & ~texts.str.casefold().isin(MISSING).to_numpy())
    if len(text) and np.isfinite(values[text[0] :]).sum() > CONFIRMING_ROWS:
        raise InputError(
            f"line {first_line + step * text[0]} has {texts.iloc[text[0]][:40]!r} among its "
            "numbers. Mend it, or leave the cell empty."
        )
    return values


def _seconds(column: pd.Series) -> np.ndarray:
    """Only the time of day is read, so the order of day and month does not matter."""
    parts = column.astype("string").str.extract(_TIME_OF_DAY)
    hour, minute, second = (
        pd.to_numeric(parts[name].str.replace("[,:]", ".", regex=True)).to_numpy(
            float, na_value=np.nan
        )
        for name in parts
    )
    seconds, known = 3600 * hour + 60 * minute + second, np.isfinite(hour)
    seconds[known] = np.unwrap(seconds[known], period=HALF_A_DAY)
    return seconds


def _kept_rows(values: np.ndarray, body: bytes) -> np.ndarray:
    """A few empty rows are layout, and a labelled row at the end is a footer.

    A longer run of empty rows is a drop-out, and keeps its place.
    """
    keep = np.ones(len(values), bool)
    absent = np.flatnonzero(np.isnan(values).all(1))
    if len(absent):
        every = body.split(b"\n")
        empty = np.array([row for row in absent if not every[row].strip(_BLANK.encode())], int)
        for run in np.split(empty, np.flatnonzero(np.diff(empty) > 1) + 1):
            keep[run] = len(run) > LAYOUT_ROWS
    usually_filled = np.isfinite(values[keep]).mean(0) > 0.5 if keep.any() else False
    lacking = (np.isnan(values[-LONGEST_FOOTER:]) & usually_filled).any(1)
    keep[len(keep) - len(lacking) :] &= ~np.logical_and.accumulate(lacking[::-1])[::-1]
    return keep


def _header_rows(above: list[list[str]], layout: _Layout) -> list[list[str]]:
    """Up to three rows of names and units, directly above the samples."""
    headers: list[list[str]] = []
    for row in reversed([row for row in above if any(row)][-3:]):
        if len(row) <= max(layout.numeric) or row[0].endswith((":", "=")):
            break
        if headers and (any(map(NUMBER.fullmatch, row)) or not all(row[1 : layout.width])):
            break
        headers.insert(0, [cell.lstrip("#% ") for cell in (row[1:] if row[0] == "#" else row)])
    return headers


def _in_columns(text: str, lines: list[str], separator: str, decimal: str) -> Contents:
    rows = [cells(line, separator) for line in lines]
    start, width, numeric, stamped = layout = _layout(rows)
    count = text.count("\n") - start
    check_size(count, count * width, width)
    body = text[sum(len(line) + 1 for line in lines[:start]) :].encode()
    try:
        table = pd.read_csv(
            io.BytesIO(body),
            sep=r"\s+" if separator == " " else separator,
            decimal=decimal,
            names=range(width),
            usecols=range(width),
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except ValueError as error:
        raise InputError(f"its rows cannot be read ({error}). Export it again.") from error
    columns = sorted(numeric + stamped)
    values = np.stack(
        [
            _seconds(table[c]) if c in stamped else _numbers(table[c], decimal, start + 1)
            for c in columns
        ],
        axis=1,
    )
    keep, headers, channels = _kept_rows(values, body), _header_rows(rows[:start], layout), []
    for place, column in enumerate(columns):
        names = [row[column] for row in headers if column < len(row) and row[column]]
        if names or np.isfinite(values[:, place]).any():
            name, *aliases = names or [str(column + 1)]
            channels.append(
                Channel(
                    name, values[keep, place], tuple(aliases), column + 1, stamps=column in stamped
                )
            )
    return Contents(
        channels,
        _header_rate(lines[:start]),
        notes=_doubtful_header(rows[:start], width),
        unit=_header_unit(lines[:start]),
    )


def _doubtful_header(above: list[list[str]], width: int) -> tuple[str, ...]:
    """A note, if the row over the samples may have been one of them."""
    number, row = next(((n, r) for n, r in reversed([*enumerate(above, 1)]) if any(r)), (0, []))
    has_sample = any(NUMBER.fullmatch(cell) and not cell.isdecimal() for cell in row)
    if not has_sample or len(row) != width or _STATED.search(" ".join(row)):
        return ()
    return (f"line {number} has text beside its numbers, and was taken for a header",)


def _in_rows(lines: list[str], places: list[int], separator: str, decimal: str) -> Contents:
    """Each long line is a channel, and may begin with its name."""
    channels = []
    for number, place in enumerate(places, 1):
        line = lines[place].strip(_BLANK).replace('"', "")
        values = line.count(separator) if separator != " " else len(line) // 16
        check_size(values, values * len(places))
        first, *rest = line.split(None if separator == " " else separator)
        name, samples = (
            (str(number), [first, *rest]) if _is_sample(first.strip()) else (first, rest)
        )
        check_size(len(samples), len(samples) * len(places))
        channels.append(
            Channel(name, _numbers(pd.Series(samples), decimal, place + 1, step=0), number=number)
        )
    return Contents(
        channels, _header_rate(lines[: places[0]]), unit=_header_unit(lines[: places[0]])
    )


def parse_signals(text: str) -> Contents:
    """The numbers in a text, below any titles, `key: value` lines and header rows."""
    if not text.strip(_BLANK + "\n"):
        raise InputError("it is empty. Export it again.")
    text = text.replace("\u2212", "-").replace("\xa0", " ")
    blank_lines = len(text) - len(text.lstrip("\n"))
    lines = text.split("\n", blank_lines + HEAD)[: blank_lines + HEAD]
    if not "".join(lines).strip(_BLANK):
        raise InputError(f"its first {HEAD} lines are empty. Delete them.")
    separator, decimal = _dialect(lines)
    if text.count("\n") < FEWEST_SAMPLES:
        counts = [sum(map(bool, map(NUMBER.fullmatch, cells(line, separator)))) for line in lines]
        if long := [place for place, count in enumerate(counts) if count >= FEWEST_SAMPLES]:
            return _in_rows(lines, long, separator, decimal)
    return _in_columns(text, lines, separator, decimal)


def read(path: Path) -> Contents:
    return parse_signals(read_text(path))
