"""Finds a file's format, and hands it to that format's module."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from ptda.errors import InputError
from ptda.io.channels import MAX_FILE_BYTES, Contents

FORMATS = {
    "matlab": (".mat",),
    "numpy_files": (".npy", ".npz"),
    "audio": (".wav", ".flac", ".rf64", ".w64"),
    "parquet": (".parquet",),
    "hdf5": (".h5", ".hdf5", ".hdf"),
    "tdms": (".tdms",),
    "uff": (".uff", ".unv", ".uff58"),
    "labview": (".lvm",),
    "workbook": (".xlsx", ".xlsm"),
    "text": (".csv", ".tsv", ".txt"),
}
"""Modules of `ptda.io.formats`, which are imported only when a file needs them."""
_OPENINGS = {
    "uff": rb"\s*-1 *\r?\n +\d{2,4}b?( [^\n]*)?\r?\n",
    "labview": rb"(\xef\xbb\xbf)?LabVIEW Measurement",
}
"""Formats that are often saved under the extension of plain text."""
OPENING_BYTES = 512


def check_file(path: Path) -> None:
    """Refuse a missing, empty or oversized file without reading it."""
    if not path.is_file():
        raise InputError("there is no such file. Check the path.")
    if not path.stat().st_size:
        raise InputError("it is empty. Copy or export it again.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"it is past the limit of {MAX_FILE_BYTES >> 20} MiB a file. Split it.")


def file_format(path: Path) -> str:
    """The name of the module that reads it."""
    with path.open("rb") as file:
        opening = file.read(OPENING_BYTES)
    if re.match(rb"\s*<(!doctype|html)", opening, re.I):
        raise InputError("it is a web page, not a recording. Download the file itself again.")
    by_name = next((name for name in FORMATS if path.suffix.lower() in FORMATS[name]), "text")
    if by_name != "text":
        return by_name
    by_opening = next((name for name in _OPENINGS if re.match(_OPENINGS[name], opening)), "text")
    if by_opening == "text" and re.search(rb"[\x01-\x08]|\0\0\0\0", opening):
        known = ", ".join(suffix for suffixes in FORMATS.values() for suffix in suffixes)
        raise InputError(f"it is not text, and ptda knows other files by their extension: {known}.")
    return by_opening


@contextmanager
def as_damage(path: Path) -> Iterator[None]:
    """Each library has its own ways of saying "damaged". This makes them an `InputError`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"it is cut off, damaged or not a {path.suffix.lower()} file of numbers ({error}). "
            "Copy, download or export it again."
        ) from error


def read_channels(path: Path) -> Contents:
    """The channels of a file. An `InputError` says what is wrong; the caller adds the name."""
    check_file(path)
    module = import_module(f"ptda.io.formats.{file_format(path)}")
    with as_damage(path):
        contents: Contents = module.read(path)
    return contents
