"""Excel workbooks, through openpyxl. A sheet is then read as the same table in text would be."""

import csv
import io
import warnings
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import openpyxl

from ptda.errors import InputError
from ptda.io.channels import Contents, check_unpacked
from ptda.io.formats.text import parse_signals

MAX_UNPACKED_BYTES, MAX_CELLS = 2**28, 2**23


def _check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"it is past the limit of {MAX_CELLS:,} cells. Save it as CSV.")


def _as_text(sheet: Any, most_rows: int | None) -> str:
    sheet.reset_dimensions()  # The size that a sheet states may be far too large.
    rows, width = [], 0
    for row in sheet.iter_rows(max_row=most_rows, values_only=True):
        rows.append(row)
        width = max(width, len(row))
        _check_cells(len(rows) * max(width, 1))
    text = io.StringIO()
    padded = ([*row, *[None] * (width - len(row))] for row in rows)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(padded)
    return text.getvalue()


def sheet_texts(path: Path, most_rows: int | None = None) -> dict[str, str]:
    """Each sheet by its title, as text with tabs."""
    with zipfile.ZipFile(path) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), MAX_UNPACKED_BYTES)
        # Counting the cells' closing tags is a hundred times as fast as reading them.
        sheets = [name for name in archive.namelist() if "worksheets/" in name]
        _check_cells(sum(archive.read(name).count(b"</c>") for name in sheets))
    with (
        warnings.catch_warnings(action="ignore"),  # about styles and charts
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        return {sheet.title: _as_text(sheet, most_rows) for sheet in book.worksheets}


def read(path: Path) -> Contents:
    texts, found, errors = sheet_texts(path), {}, []
    for title, text in texts.items():
        try:
            found[title] = parse_signals(text)
        except InputError as error:
            errors.append((len(text), InputError(f"in sheet {title!r}, {error}")))
    # A sheet of notes may fail to read, but not the largest one.
    if errors and max(size for size, _ in errors) >= max(map(len, texts.values())):
        raise max(errors, key=lambda item: item[0])[1]
    if len(found) == 1:
        return found.popitem()[1]
    return Contents(
        [
            replace(channel, name=f"{title}.{channel.name}", number=None, rate=sheet.sample_rate)
            for title, sheet in found.items()
            for channel in sheet.channels
        ]
    )
