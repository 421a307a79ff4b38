"""How arrays are stored: by their names, in an .npz file that is named by its checksum."""

import hashlib
import io
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ptda.errors import InputError
from ptda.storage.files import sha256

NAME_DIGITS = 16


class Arrays(NamedTuple):
    """The content of such a file, and its SHA-256."""

    content: bytes
    checksum: str

    @classmethod
    def of(cls, arrays: Mapping[str, Any]) -> "Arrays":
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        return cls(buffer.getvalue(), hashlib.sha256(buffer.getbuffer()).hexdigest())


def file_name(stem: str, checksum: str) -> str:
    """Other content has another name, so writing it never replaces what a description names."""
    return f"{stem}-{checksum[:NAME_DIGITS]}.npz"


def is_whole(folder: Path, stem: str, checksum: str) -> bool:
    """Whether the file is there, and still has this checksum."""
    path = folder / file_name(stem, checksum)
    return path.is_file() and sha256(path) == checksum


def read_arrays(folder: Path, stem: str, checksum: str, remedy: str) -> dict[str, np.ndarray]:
    """The leaves by their paths."""
    path = folder / file_name(stem, checksum)
    if not is_whole(folder, stem, checksum):
        raise InputError(f"{path} is missing or damaged. {remedy}")
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)


def flat(value: Any, path: str = "") -> dict[str, Any]:
    """What nested dicts and lists hold, by such paths as "shaft/0/power". None is left out."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if not isinstance(value, dict | list):
        return {} if value is None else {path[1:]: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {name: leaf for key, part in items for name, leaf in flat(part, f"{path}/{key}").items()}


def nested(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """From those paths back to dicts. A list comes back with its numbers as keys."""
    whole: dict[str, Any] = {}
    for path, array in arrays.items():
        *parents, name = path.split("/")
        reduce(lambda level, key: level.setdefault(key, {}), parents, whole)[name] = array
    return whole
