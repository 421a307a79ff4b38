"""The Universal File Format's data sets 58 and 58b, with the units of 164, through pyuff."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyuff

from ptda.errors import InputError
from ptda.io.channels import Channel, Contents, check_size
from ptda.io.rates import axis_seconds

FUNCTION, UNITS = 58, 164
TIME_RESPONSE, GENERAL, TIME = 1, 0, 17
SI_UNITS = {11: "m/s", 12: "m/s²"}
"""By the ordinate's data type."""
DIRECTIONS = "", "X", "Y", "Z", "RX", "RY", "RZ"


def _label(text: str) -> str:
    return "" if text.strip().upper() == "NONE" else text.strip()


def _is_in_time(header: dict[str, Any]) -> bool:
    kind = header["func_type"], header["abscissa_spec_data_type"]
    return bool(kind[0] == TIME_RESPONSE or kind == (GENERAL, TIME))


def _place(header: dict[str, Any]) -> str:
    """Its node and direction, such as "12+Z"."""
    direction = header["rsp_dir"]
    sign = "+" if direction > 0 else "-" if direction else ""
    return f"{header['rsp_node']}{sign}{DIRECTIONS[abs(direction) % len(DIRECTIONS)]}"


def _ordinate(found: dict[str, Any], per_metre: float | None) -> tuple[np.ndarray, str]:
    """A label goes first. Without one, a motion along an axis is in the file's own lengths."""
    values, label = (
        np.real(found["data"][: found["num_pts"]]),
        _label(found["ordinate_axis_units_lab"]),
    )
    unit = SI_UNITS.get(found["ordinate_spec_data_type"])
    if label or not (unit and per_metre) or abs(found["rsp_dir"]) > 3:
        return values, label
    return values / per_metre, unit


def read(path: Path) -> Contents:
    file = pyuff.UFF(str(path))
    kinds = file.get_set_types()
    places = np.flatnonzero(kinds == FUNCTION).tolist()
    check_size(0, 0, len(places))
    headers = {place: file.read_sets(place, header_only=True) for place in places}
    counts = {place: header["num_pts"] for place, header in headers.items() if _is_in_time(header)}
    if not counts:
        raise InputError(
            "it is cut off, or has no time response (data set 58). Export the time signal."
        )
    check_size(max(counts.values()), sum(counts.values()))
    lengths = {n: file.read_sets(n)["length"] for n in np.flatnonzero(kinds == UNITS).tolist()}
    titles = Counter(headers[place]["id1"] for place in counts)

    channels, times = [], []
    for number, (place, count) in enumerate(counts.items(), 1):
        found = file.read_sets(place)
        if len(found["data"]) < count:
            raise InputError("it is cut off. Copy or export it again.")
        axis_unit = _label(found["abscissa_axis_units_lab"])
        if not (seconds := axis_seconds(axis_unit)):
            raise InputError(
                f"its axis is in {axis_unit}, and not in time. Export the time signal."
            )
        title, even = _label(found["id1"]), found["abscissa_spacing"] == 1
        name = (
            f"{title} {_place(found)}"
            if title and titles[found["id1"]] > 1
            else title or str(number)
        )
        values, unit = _ordinate(
            found, lengths.get(max((n for n in lengths if n < place), default=-1))
        )
        channels.append(
            Channel(
                name,
                values,
                aliases=tuple(filter(None, [_place(found), _label(found["ordinate_axis_lab"])])),
                number=number,
                stated_unit=unit,
                rate=float(f"{1 / (found['abscissa_inc'] * seconds):.6g}") if even else None,
                start=found["abscissa_min"] * seconds if even else 0.0,
            )
        )
        if not even:
            times.append(Channel(f"time of {name}", found["x"][:count] * seconds, stated_unit="s"))
    spectra = [
        _label(headers[place]["id1"]) or "a function" for place in places if place not in counts
    ]
    return Contents(
        times + channels, passed_over=tuple(f"{name} (not in time)" for name in spectra)
    )
