"""A results folder: its config, two files for each finished run, and `results.csv`."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ptda.errors import InputError
from ptda.storage.arrays import file_name, read_arrays
from ptda.storage.files import PathLike, csv_bytes, lock, read_json, staged, versions, write_json
from ptda.storage.output import Output
from ptda.storage.trees import pack

FORMAT = 2
RESULTS = "results.csv"
_REMEDY = "Move that run's .json file away, and the same command makes the run again."


def _differences(old: Any, new: Any, name: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), f"{name}.{key}" if name else key)
    elif old != new:
        yield f"{name} was {json.dumps(old)} and is now {json.dumps(new)}"


def read_config(folder: Path) -> dict[str, Any]:
    """What a folder was made with."""
    remedy = "Give a folder that `ptda run` wrote."
    return read_json(folder / "config.json", FORMAT, remedy, needs=("sweep", "versions"))


def open_folder(folder: Path, config: Mapping[str, Any]) -> None:
    """Record `config` in a new folder, or check that it is what an old one was made with."""
    with lock(folder, "sweep"):
        if os.path.lexists(folder / "config.json"):
            now = json.loads(json.dumps(config))
            if changes := list(_differences(read_config(folder)["sweep"], now)):
                raise InputError(
                    f"{folder} holds a sweep with another config: {'; '.join(changes[:8])}. "
                    "Repeat the first command, or choose another folder."
                )
        elif found := _run_paths(folder):
            raise InputError(
                f"{folder} holds {found[0].name} but no config.json. Choose another folder."
            )
        Output(folder, _vouched).check([RESULTS])
        if not (folder / "config.json").exists():
            write_json(folder / "config.json", FORMAT, {"sweep": config, "versions": versions()})
    write_results(folder)


def run_path(folder: Path, number: int) -> Path:
    """Where the run with this place in the sweep is kept."""
    return folder / "runs" / f"{number:06}.json"


def _run_paths(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"runs/{'[0-9]' * 6}.json"))


def read_runs(folder: Path) -> Iterator[dict[str, Any]]:
    """The finished runs, in the sweep's order."""
    for path in _run_paths(folder):
        yield read_json(path, FORMAT, _REMEDY, needs=("row", "confusion", "history"))


def write_run(
    folder: Path, number: int, record: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Store a finished run. Its record comes last, since that is what marks it as finished."""
    path, packed = run_path(folder, number), pack(dict(arrays))
    target = path.with_name(file_name(path.stem, packed.checksum))
    if not os.path.lexists(target):
        with staged(target, packed.content) as partial:
            partial.replace(target)
    elif target.read_bytes() != packed.content:
        raise InputError(f"{target} is not ptda's. Move it away.")
    write_json(path, FORMAT, {**record, "arrays": {"stem": path.stem, "checksum": packed.checksum}})


def run_arrays(folder: Path, record: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """A run's predictions and embeddings. Format 1 has only embeddings, as text in the record."""
    if "arrays" in record:
        return read_arrays(folder / "runs", remedy=_REMEDY, **record["arrays"])
    if "embedding" not in record:
        return {}
    stored = record["embedding"]
    return {
        "points": np.array([point.split() for point in stored["points"]], float),
        "point_labels": np.array(stored["labels"]),
        "point_is_source": np.arange(len(stored["labels"])) < stored["sources"],
    }


class SavedRun(NamedTuple):
    """A run's `row` of `results.csv`, and for each scored sample the truth and the prediction."""

    row: dict[str, Any]
    truth: np.ndarray
    labels: np.ndarray
    novelty: np.ndarray
    probabilities: np.ndarray


def read_predictions(folder: PathLike) -> Iterator[SavedRun]:
    """A sweep's finished runs, in the order of `results.csv`. A new score needs no training."""
    folder = Path(folder)
    read_config(folder)
    for record in read_runs(folder):
        arrays = run_arrays(folder, record)
        if "truth" not in arrays:
            raise InputError(f"{folder} has runs of format 1, which kept no predictions.")
        yield SavedRun(record["row"], *(arrays[name] for name in SavedRun._fields[1:]))


def grid_names(config: Mapping[str, Any]) -> list[str]:
    """The coefficients that a stored sweep varied, for any method."""
    return list(dict.fromkeys(entry[0] for entry in config["sweep"]["grid"]))


def _table(folder: Path) -> pd.DataFrame:
    return pd.DataFrame([run["row"] for run in read_runs(folder)])


def _vouched(folder: Path) -> list[str]:
    """Without a record, `results.csv` is ptda's if the stored runs give each of its lines."""
    if not (folder / RESULTS).is_file():
        return []
    lines = set((folder / RESULTS).read_bytes().splitlines())
    return [RESULTS] if lines and lines <= set(csv_bytes(_table(folder)).splitlines()) else []


def write_results(folder: Path) -> pd.DataFrame:
    """Gather the finished runs into `results.csv`."""
    with lock(folder, "sweep"):
        table = _table(folder)
        if len(table):
            Output(folder, _vouched).write({RESULTS: csv_bytes(table)})
    return table
