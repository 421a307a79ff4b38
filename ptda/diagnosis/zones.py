"""The zones of ISO 20816-3, by which industrial machines are rated on their velocity."""

import re
from bisect import bisect_left

from ptda.errors import InputError

GROUPS = {
    "1-rigid": (2.3, 4.5, 7.1),
    "1-flexible": (3.5, 7.1, 11.0),
    "2-rigid": (1.4, 2.8, 4.5),
    "2-flexible": (2.3, 4.5, 7.1),
}
"""Where zones A, B and C end, in mm/s RMS. Group 1 is above 300 kW, and 2 from 15 to 300 kW."""
ZONES = "ABCD"
TOO_HIGH = {"C": "too high for long running", "D": "high enough to do damage"}
ALWAYS_TOO_HIGH = max(ends[1] for ends in GROUPS.values())
"""From this velocity every group is in zone C or D."""


def check_group(text: str) -> str:
    """A group as people type it, such as "Group 2, rigid"; "" stays so."""
    name = "-".join(re.findall(r"\d+|[a-z]+", text.casefold().replace("group", "")))
    if text and name not in GROUPS:
        raise InputError(
            f"There is no machine group {text!r}. Choose from: {', '.join(GROUPS)}. Group 1 is "
            "above 300 kW and group 2 from 15 to 300 kW; the word is for the foundation."
        )
    return name


def possible_zones(mm_s: float, group: str) -> list[str]:
    """The zone for a group; for "", those of all the groups, the best first."""
    groups = [GROUPS[group]] if group else GROUPS.values()
    return sorted({ZONES[bisect_left(ends, mm_s)] for ends in groups})
