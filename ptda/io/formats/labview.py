"""LabVIEW measurement files, through lvm_read. It is given the text, since it loads pickles."""

from pathlib import Path
from typing import Any, NamedTuple

import lvm_read
import numpy as np

from ptda.errors import InputError
from ptda.io.channels import Channel, Contents, check_size
from ptda.io.rates import axis_seconds
from ptda.io.sniffing import read_text
from ptda.signal.units import find_unit

TIME_COLUMN, COMMENT = "X_Value", "Comment"
MAX_VALUES = 2**24
"""lvm_read takes about 150 bytes for each."""
_APART = "Save each to a file of its own."


class Part(NamedTuple):
    """One column of one segment. `start` and `step` are in seconds, or NaN."""

    values: np.ndarray
    start: float
    step: float
    unit: str
    axis_unit: str


def _part(segment: dict[str, Any], column: int, place: int) -> Part:
    """`place` is that of the column's facts in the segment's header."""

    def fact(key: str, default: Any) -> Any:
        return next(iter(segment.get(key, [])[place:]), default)

    axis_unit = fact("X_Unit_Label", "")
    if not (seconds := axis_seconds(axis_unit, fact("X_Dimension", ""))):
        raise InputError("it is not over time, and may be a spectrum. Export the waveform.")
    start, step = (seconds * fact(key, np.nan) for key in ("X0", "Delta_X"))
    return Part(segment["data"][:, column], start, step, fact("Y_Unit_Label", ""), axis_unit)


def _in_unit(part: Part, unit: str) -> np.ndarray:
    if part.unit == unit:
        return part.values
    ours, theirs = find_unit(part.unit), find_unit(unit)
    if not (ours and theirs and ours.quantity == theirs.quantity):
        raise InputError(f"its segments are in {unit!r} and in {part.unit!r}. {_APART}")
    return part.values * (ours.size / theirs.size)


def _joined(parts: list[Part], has_times: bool) -> np.ndarray:
    """Without times, a missing sample parts two segments unless their starts show no gap."""
    first = parts[0]
    if other := next((p for p in parts if abs(p.step - first.step) > 1e-3 * first.step), None):
        raise InputError(
            f"its segments have steps of {first.step:g} and {other.step:g} s. {_APART}"
        )
    joined = [first.values]
    for before, part in zip(parts, parts[1:]):
        gap = part.start - before.start - len(before.values) * before.step
        follows = has_times or abs(gap) < first.step / 2
        joined.append(np.r_[[] if follows else [np.nan], _in_unit(part, first.unit)])
    return np.concatenate(joined)


def read(path: Path) -> Contents:
    text = read_text(path)
    lines = text.count("\n")
    cells = lines + max(text.count("\t"), text.count(","))
    check_size(lines, cells)
    if cells > MAX_VALUES:
        raise InputError(f"it is past the limit of {MAX_VALUES:,} values. Split it, or save TDMS.")
    stored = lvm_read.read_str(text)
    segments = [stored[n] for n in range(stored["Segments"]) if len(stored[n]["data"])]
    names = segments[0]["Channel names"]
    if any(segment["Channel names"] != names for segment in segments):
        raise InputError(f"its segments hold different channels. {_APART}")
    skipped, has_times = stored.get("X_Columns") != "No", TIME_COLUMN in names
    channels = []
    for column, name in enumerate(names[: segments[0]["data"].shape[1]]):
        if name == TIME_COLUMN:  # Its facts are those of the channel that follows it.
            parts = [_part(segment, column, column) for segment in segments]
            times = np.concatenate([p.values * (axis_seconds(p.axis_unit) or 1) for p in parts])
            channels.append(Channel("Time", times, number=column + 1, stated_unit="s"))
        elif name != COMMENT:
            parts = [_part(segment, column, column - skipped) for segment in segments]
            step, unit = parts[0].step, parts[0].unit
            # The header rounds Delta_X, often to six decimals, so a time column is more exact.
            rate = 1 / step if step > 0 and step != 1 and not has_times else None
            values = _joined(parts, has_times)
            channels.append(Channel(name, values, number=column + 1, stated_unit=unit, rate=rate))
    return Contents(channels)
