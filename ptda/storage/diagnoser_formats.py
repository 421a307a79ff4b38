"""Turns a stored diagnoser of an earlier format into today's."""

import base64
from typing import Any

import numpy as np

from ptda.storage.arrays import flat

Stored = tuple[dict[str, Any], dict[str, np.ndarray]]
"""A diagnoser's entry in the description, and its arrays."""


def _array(packed: dict[str, Any]) -> np.ndarray:
    return np.frombuffer(base64.b64decode(packed["float32"]), "<f4").reshape(packed["shape"])


def _profile(stored: dict[str, Any]) -> dict[str, Any]:
    lines = [item | {"heights": _array(item["heights"])} for item in stored["lines"]]
    return {name: np.array(stored[name]) for name in stored if name != "lines"} | {"lines": lines}


def _tier(stored: dict[str, Any]) -> dict[str, Any]:
    front = stored["front"]
    bands = {name: front[name] for name in ("sample_rate", "span", "bins")}
    return {"bands": bands | {"edges": front["bands"]}, "labels": list(stored["profiles"])}


def from_format_1(stored: dict[str, Any]) -> Stored:
    """Its bearing, baselines and labelled faults carry over.

    Its own bearing network only voted beside rules that are gone, so the pretrained network takes
    the place of both. It kept no lines of the shaft, so it cannot find `rotor`.
    """
    examples = stored["examples"]
    profiles = [
        [list(map(_profile, labelled)) for labelled in tier["profiles"].values()]
        for tier in stored["tiers"]
    ]
    arrays = {"profiles": profiles, "means": examples and _array(examples["means"])}
    if examples:
        front = {name: value for name, value in examples["front"].items() if name != "paper"}
        examples = examples | {"front": front}
    tiers = list(map(_tier, stored["tiers"]))
    unstated: Any = {"point": ["", "", ""], "thresholds": {}, "units": None, "machine_group": ""}
    entry = stored | unstated | {"tiers": tiers, "examples": examples}
    return from_format_2(entry), flat(arrays)


def from_format_2(entry: dict[str, Any]) -> dict[str, Any]:
    """Its baseline has no tones. The network that reads a baseline replaces its adapted one."""
    fastest = max((tier["bands"]["sample_rate"] for tier in entry["tiers"]), default=0)
    baseline: dict[str, Any] = {"sound": True, "shown": [], "shows_impacts": fastest >= 10_000}
    return entry | baseline | {"origin": "15737447", "reads_baseline": True, "other_counts": []}
