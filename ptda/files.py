"""Writing results so that a kill, a full disk or a second process cannot lose any."""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock
import pandas as pd

from ptda.errors import InputError

PathLike = str | os.PathLike[str]


def write_atomically(path: Path, content: str | bytes) -> None:
    """Leave `path` either as it was or whole with the new content."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, version: int, content: Mapping[str, Any]) -> None:
    """Write a JSON object with its format version."""
    write_atomically(path, json.dumps({"format": version, **content}, indent=1) + "\n")


def read_json(path: Path, version: int, remedy: str) -> dict[str, Any]:
    """Read what `write_json` wrote, refusing a damaged file or another format version."""
    try:
        content = json.loads(path.read_bytes())
        found = content.pop("format")
    except FileNotFoundError:
        raise InputError(f"{path} is missing. {remedy}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged. {remedy}") from None
    if found != version:
        raise InputError(f"{path} has format {found}, and this ptda reads {version}. Upgrade ptda.")
    return content


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write a CSV file in which no text can be taken for a spreadsheet formula."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell

    safe = table.map(inert).rename(columns=inert)
    write_atomically(path, safe.to_csv(index=False, float_format="%.6g", lineterminator="\n"))


@contextmanager
def claim(folder: Path, name: str = ".lock") -> Iterator[None]:
    """Make `folder` and hold it against other processes. The claim ends with the process."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / name).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"Another ptda is writing to {folder}. Wait for it, or choose another folder."
        ) from None
    with held:
        yield


def sha256(path: Path) -> str:
    """The checksum of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def versions() -> dict[str, str]:
    """The versions of the packages that results depend on."""
    names = ("ptda", "jax", "jaxlib", "flax", "optax", "numpy", "scipy")
    return {name: metadata.version(name) for name in names}
