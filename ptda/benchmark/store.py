"""A results folder: its config, one file for each finished run, and `results.csv`."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import pandas as pd

from ptda.errors import InputError
from ptda.files import read_json, versions, write_json, write_table

FORMAT = 1


def _differences(old: Any, new: Any, name: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), f"{name}.{key}" if name else key)
    elif old != new:
        yield f"{name} was {json.dumps(old)} and is now {json.dumps(new)}"


def read_config(folder: Path) -> dict[str, Any]:
    """What a folder was made with."""
    return read_json(folder / "config.json", FORMAT, "Give a folder that `ptda run` wrote.")


def open_folder(folder: Path, config: Mapping[str, Any]) -> None:
    """Record `config` in a new folder, or check that it is what an old one was made with."""
    with filelock.FileLock(folder / ".lock-files"):
        if (folder / "config.json").exists():
            changes = list(
                _differences(read_config(folder)["sweep"], json.loads(json.dumps(config)))
            )
            if changes:
                raise InputError(
                    f"{folder} holds a sweep with another config: {'; '.join(changes[:8])}. "
                    "Repeat the first command, or choose another folder."
                )
        elif (folder / "results.csv").exists() or any(folder.glob("runs/*.json")):
            raise InputError(f"{folder} holds results but no config.json. Choose another folder.")
        else:
            write_json(folder / "config.json", FORMAT, {"sweep": config, "versions": versions()})


def run_path(folder: Path, number: int) -> Path:
    """Where the run with this place in the sweep is kept."""
    return folder / "runs" / f"{number:06}.json"


def read_runs(folder: Path) -> Iterator[dict[str, Any]]:
    """The finished runs, in the sweep's order."""
    for path in sorted(folder.glob("runs/*.json")):
        yield read_json(path, FORMAT, "Delete it, and run the same command to make it again.")


def write_results(folder: Path) -> pd.DataFrame:
    """Gather the finished runs into `results.csv`."""
    with filelock.FileLock(folder / ".lock-files"):
        table = pd.DataFrame([run["row"] for run in read_runs(folder)])
        if len(table):
            write_table(folder / "results.csv", table)
    return table
