"""The values that a diagnosis's page draws from, kept within a size that can be sent by mail."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from ptda.diagnosis.views import Views, thinned
from ptda.io.recording import spread

MOST_PLOTTED = 1000
"""Past this many recordings, the others keep their text but have no plots."""
CURVE_BYTES = 3_000_000
"""For all the curves. With Plotly's 4.8 MB, a page of 1,000 recordings stays under 10 MB."""
KEY_SHARE = 0.4
"""Of those bytes, the most for the recordings that a reader should see first."""
COLUMNS = """path verdict reason notes time rpm channel machine sensor bearing repaired rms units
peak crest_factor kurtosis velocity_mm_s zone level_db inner_db outer_db ball_db cage_db rotor_db
p_inner p_outer p_ball p_cage""".split()


def columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    """With null for a number that is missing."""
    return {name: json.loads(table[name].to_json(orient="values")) for name in COLUMNS}


def _size(views: Mapping[Any, Views]) -> int:
    return sum(len(curve["bytes"]) for each in views.values() for curve in each["curves"].values())


def _within(views: Mapping[Any, Views], most_bytes: float) -> dict[Any, Views]:
    factor = int(_size(views) // most_bytes) + 1
    return {
        key: each | {"curves": {name: thinned(c, factor) for name, c in each["curves"].items()}}
        for key, each in views.items()
    }


def plotted(
    places: pd.Index,
    keys: Sequence[int],
    baselines: Mapping[str, Views],
    views: Callable[[Sequence[int]], dict[int, Views]],
) -> dict[str, Views]:
    """By their anchors. The `keys` among the `places` and the baselines keep the most detail."""
    keys = list(dict.fromkeys(keys))[:MOST_PLOTTED]
    others = places.difference(keys)
    first, rest = (
        {f"recording-{place + 1}": each for place, each in views(list(chosen)).items()}
        for chosen in (keys, others[spread(len(others), MOST_PLOTTED - len(keys))])
    )
    first = _within({**first, **baselines}, KEY_SHARE * CURVE_BYTES)
    return first | _within(rest, CURVE_BYTES - _size(first))
