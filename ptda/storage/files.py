"""Writing results so that a kill, a full disk or a second process cannot lose any."""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

from ptda.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]


def shown(path: PathLike) -> str:
    """A name as text that can be written out. Bytes that are not UTF-8 are spelled as \\xe9."""
    return os.fspath(path).encode(errors="surrogateescape").decode(errors="backslashreplace")


def remove_stale(folder: Path, within: str = "") -> list[Path]:
    """Remove what a kill left staged. Only for one who knows that no other process writes there.

    `within` is a pattern of subfolders, such as "model/**/".
    """
    stale = list(folder.glob(f"{within}.{'[0-9a-f]' * 32}.partial"))
    for path in stale:
        path.unlink(missing_ok=True)
    return stale


@contextmanager
def staged(path: Path, content: bytes) -> Iterator[Path]:
    """A new file beside `path` with the whole content, to rename. Otherwise it is removed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        try:
            with partial.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from error
        yield partial
    finally:
        partial.unlink(missing_ok=True)


def json_bytes(version: int, content: Mapping[str, Any]) -> bytes:
    """A JSON object with its format version."""
    return (json.dumps({"format": version, **content}, indent=1) + "\n").encode()


def replace_file(path: Path, content: bytes) -> None:
    """Leave `path` either as it was or whole with the new content."""
    with staged(path, content) as partial:
        partial.replace(path)


def write_json(path: Path, version: int, content: Mapping[str, Any]) -> None:
    replace_file(path, json_bytes(version, content))


def read_json(path: Path, newest: int, remedy: str, needs: Iterable[str] = ()) -> dict[str, Any]:
    """Read an object of a "format" up to `newest`, that has the keys in `needs`."""
    damaged = InputError(f"{path} is damaged, or is not ptda's. {remedy}")
    try:
        content = json.loads(path.read_bytes())
        too_new = content["format"] > newest
    except FileNotFoundError:
        raise InputError(f"{path} is missing. {remedy}") from None
    except (ValueError, KeyError, TypeError, IsADirectoryError):
        raise damaged from None
    if too_new:
        raise InputError(
            f"{path} has format {content['format']}, and this ptda reads up to {newest}. "
            "Upgrade ptda."
        )
    if not set(needs) <= set(content):
        raise damaged
    return content


def csv_bytes(table: "pd.DataFrame") -> bytes:
    """A CSV file in which no text can be taken for a spreadsheet formula."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell

    safe = table.map(inert).rename(columns=inert)
    return safe.to_csv(index=False, float_format="%.6g", lineterminator="\n").encode()


def lock(folder: Path, purpose: str) -> filelock.BaseFileLock:
    """A lock between processes, on an empty file in `folder`. It ends with the process."""
    path = folder / f".ptda-lock-{purpose}"
    if path.is_symlink() or path.exists() and (path.is_dir() or path.stat().st_size):
        raise InputError(f"{path} is not ptda's lock. Move it away, or choose another folder.")
    return filelock.FileLock(path)


@contextmanager
def claim(folder: Path, process: int = 0) -> Iterator[None]:
    """Make `folder` and hold it against other commands. Each process of a cluster has a claim."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = lock(folder, str(process)).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"Another ptda is writing to {folder}. Wait for it, or choose another folder."
        ) from None
    with held:
        yield


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be made or written to, without making it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write to {nearest}. Choose another folder.")


def sha256(path: Path) -> str:
    """The checksum of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def versions() -> dict[str, str]:
    """The versions of the packages that results depend on."""
    names = ("ptda", "jax", "jaxlib", "flax", "optax", "numpy", "scipy")
    return {name: metadata.version(name) for name in names}
