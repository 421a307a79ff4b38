"""A plant's files: one description, and each diagnoser's arrays and network of labelled faults."""

import hashlib
import json
import uuid
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ptda.diagnosis.baseline import Baseline, Tier
from ptda.diagnosis.diagnoser import Diagnoser
from ptda.diagnosis.network import pretrained_name
from ptda.diagnosis.profile import Averaged, Profile
from ptda.diagnosis.shaft import ShaftLines
from ptda.diagnosis.thresholds import Thresholds
from ptda.diagnosis.tones import Tones
from ptda.errors import InputError
from ptda.features.bands import Bands
from ptda.monitoring.plant import Plant, Point
from ptda.signal.bearing import Orders
from ptda.signal.units import check_unit
from ptda.storage.arrays import Arrays, file_name, flat, is_whole, nested, read_arrays
from ptda.storage.diagnoser_formats import from_format_1, from_format_2
from ptda.storage.files import json_bytes, read_json
from ptda.storage.output import Files, within

if TYPE_CHECKING:
    from ptda.diagnosis.examples import Examples

FORMAT = 3
DESCRIPTION, ARRAYS = "diagnoser.json", "arrays"
_REMEDY = "Give the `model` folder that `ptda diagnose` wrote, restore it, or diagnose again."


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _stored(point: Point, diagnoser: Diagnoser) -> tuple[dict[str, Any], Files]:
    """One diagnoser's entry in the description, and the files that it names."""
    examples, network = diagnoser.examples, f"network-{uuid.uuid4().hex[:8]}"
    baseline = diagnoser.baseline or Baseline(tiers=())
    profiles = [
        [[vars(profile) for profile in labelled] for labelled in tier.profiles.values()]
        for tier in baseline.tiers
    ]
    arrays = Arrays.of(
        flat(
            {
                "profiles": profiles,
                "means": examples and examples.means,
                "shaft": list(baseline.shaft),
                "tones": list(baseline.tones),
            }
        )
    )
    entry = {
        "point": point,
        "orders": diagnoser.orders,
        "origin": diagnoser.origin,
        "other_counts": diagnoser.other_counts,
        "reads_baseline": diagnoser.reads_baseline,
        "sound": baseline.sound,
        "shown": baseline.shown,
        "shows_impacts": baseline.shows_impacts,
        "notes": diagnoser.notes,
        "thresholds": asdict(diagnoser.limits),
        "units": baseline.unit and baseline.unit.name,
        "machine_group": diagnoser.machine_group,
        "tiers": [{"bands": bands._asdict(), "labels": list(by)} for bands, by in baseline.tiers],
        "examples": examples
        and {"front": asdict(examples.front), "network": network, "labels": examples.labels},
        "arrays": arrays.checksum,
    }
    files = within(network, examples.model.files() if examples else {})
    return entry, files | {file_name(ARRAYS, arrays.checksum): arrays.content}


def plant_files(plant: Plant) -> Files:
    """The files of a `model` folder. The description comes last, since it names the others."""
    entries, named = zip(*map(_stored, plant, plant.values()))
    content = {"diagnosers": entries}
    description = json_bytes(FORMAT, {"sha256": _checksum(content), **content})
    return {name: files[name] for files in named for name in files} | {DESCRIPTION: description}


def _read(folder: Path) -> dict[str, Any]:
    stored = read_json(folder / DESCRIPTION, FORMAT, _REMEDY, needs=("sha256",))
    content = {name: stored[name] for name in stored if name not in ("format", "sha256")}
    if stored["sha256"] != _checksum(content):
        raise InputError(f"{folder / DESCRIPTION} is damaged. {_REMEDY}")
    return stored


def stored_plant_files(folder: Path) -> list[str]:
    """The description of the plant in `folder`, and the files that it vouches for."""
    try:
        stored = _read(folder)
    except (InputError, NotADirectoryError):
        return []
    names = [DESCRIPTION]
    for entry in [stored] if stored["format"] == 1 else stored["diagnosers"]:
        for network in filter(
            None, [entry.get("bearing"), (entry["examples"] or {}).get("network")]
        ):
            from ptda.model import stored_files  # Only labelled faults need JAX.

            names += [f"{network}/{name}" for name in stored_files(folder / network)]
        if "arrays" in entry and is_whole(folder, ARRAYS, entry["arrays"]):
            names.append(file_name(ARRAYS, entry["arrays"]))
    return names


def _listed(numbered: dict[str, Any]) -> list[Any]:
    return [numbered[str(number)] for number in range(len(numbered))]


def _profile(stored: dict[str, Any]) -> Profile:
    lines = [
        Averaged(int(a["span"]), a["heights"], int(a["windows"])) for a in _listed(stored["lines"])
    ]
    return Profile(lines, **{name: stored[name] for name in stored if name != "lines"})


def _tier(described: dict[str, Any], arrays: dict[str, Any]) -> Tier:
    bands = described["bands"] | {"edges": tuple(map(tuple, described["bands"]["edges"]))}
    profiles = [list(map(_profile, _listed(labelled))) for labelled in _listed(arrays)]
    return Tier(Bands(**bands), dict(zip(described["labels"], profiles)))


def _baseline(stored: dict[str, Any], arrays: dict[str, Any]) -> Baseline:
    return Baseline(
        tiers=list(map(_tier, stored["tiers"], _listed(arrays["profiles"]))),
        shaft=[ShaftLines(**lines) for lines in _listed(arrays.get("shaft", {}))],
        tones=[Tones(**tones) for tones in _listed(arrays.get("tones", {}))],
        unit=stored["units"] and check_unit(stored["units"]),
        sound=stored["sound"],
        shown=stored["shown"],
        shows_impacts=stored["shows_impacts"],
    )


def _examples(folder: Path, stored: dict[str, Any], means: np.ndarray) -> "Examples":
    from ptda.diagnosis.examples import Examples  # Only labelled faults need JAX.
    from ptda.features.gear import GearFrontEnd
    from ptda.model import load

    network = load(folder / stored["network"])
    return Examples(GearFrontEnd(**stored["front"]), network, tuple(stored["labels"]), means)


def _diagnoser(folder: Path, stored: dict[str, Any], leaves: dict[str, np.ndarray]) -> Diagnoser:
    arrays, examples = nested(leaves), stored["examples"]
    return Diagnoser(
        orders=stored["orders"] and Orders(*stored["orders"]),
        baseline=_baseline(stored, arrays) if stored["tiers"] else None,
        reads_baseline=stored["reads_baseline"],
        origin=stored["origin"],
        examples=examples and _examples(folder, examples, arrays["means"]),
        notes=stored["notes"],
        limits=Thresholds(**stored["thresholds"]),
        machine_group=stored["machine_group"],
        other_counts=[Orders(*orders) for orders in stored["other_counts"]],
    )


def load_plant(folder: Path) -> Plant:
    """Open a folder of `plant_files`, of any format."""
    if not folder.is_dir():
        raise InputError(f"There is no model folder {folder}. {_REMEDY}")
    stored = _read(folder)
    if stored["format"] == 1:
        entries = [from_format_1(stored)]
    else:
        entries = [
            (
                from_format_2(entry) if stored["format"] == 2 else entry,
                read_arrays(folder, ARRAYS, entry["arrays"], _REMEDY),
            )
            for entry in stored["diagnosers"]
        ]
    return {Point(*entry["point"]): _diagnoser(folder, entry, leaves) for entry, leaves in entries}


def other_weights(plant: Plant) -> list[str]:
    """A notice, if any of the plant is now read by weights that it was not made with."""
    earlier = {d.origin for d in plant.values()} - {pretrained_name()}
    notice = (
        f"The model was made with the network {', '.join(sorted(earlier))}, but this ptda's is "
    )
    return [f"{notice}{pretrained_name()}, so verdicts may differ from its own."] * bool(earlier)
