"""Estimates a standard bearing's orders from its designation, which fixes only its outer size."""

import math
import re
from typing import NamedTuple

from ptda.signal.bearing import Orders, fault_orders

BORES_MM = (10, 12, 15, 17, *range(20, 115, 5), 120, 130, 140, 150)
_OUTSIDE_MM = {
    "0": "26 28 32 35 42 47 55 62 68 75 80 90 95 100 110 115 125 130 140 145 150 160 170 180 200 "
    "210 225",
    "2": "30 32 35 40 47 52 62 72 80 85 90 100 110 120 125 130 140 150 160 170 180 190 200 215 230 "
    "250 270",
    "3": "35 37 42 47 52 62 72 80 90 100 110 120 130 140 150 160 170 180 190 200 215 225 240 260 "
    "280 300 320",
    "4": "0 0 0 62 72 80 90 100 110 120 130 140 150 160 180 190 200 210 225",
}
"""For each diameter series of ISO 15, at each of `BORES_MM`."""


class Kind(NamedTuple):
    """Proportions of a kind of bearing, with a bore d and an outside diameter D.

    Attributes:
        pattern: of its designations, whose groups are the diameter series and the bore's code.
        element: what it rolls on.
        sizes: an element's diameter over D - d, in the light series and in the heavy 3 and 4.
        filling: the least, the usual and the greatest share of the pitch circle that they fill.
    """

    pattern: str
    element: str
    sizes: tuple[float, float]
    filling: tuple[float, float, float]


KINDS = (
    # The catalogue's six have sizes of 0.28 to 0.30, and fill 0.56 to 0.60. Balls go in only while
    # the rings are pushed apart. A 6309's are commonly quoted as 17.46 mm, or 0.317; unchecked.
    Kind(r"6([0234])(\d\d)", "balls", (0.295, 0.315), (0.525, 0.59, 0.655)),
    # The catalogue's N204 has 0.28 and 0.77. Reinforced designs have a roller or two more.
    Kind(
        r"(?:N|NU|NJ|NUP|NF)(?:1(?=0)|2(?=[23]\d\d))?([0234])(\d\d)[A-Z]*",
        "rollers",
        (0.28, 0.28),
        (0.7, 0.8, 0.9),
    ),
)


class Estimate(NamedTuple):
    """Orders for each plausible count of elements, the likeliest first, and a note that says so."""

    orders: list[Orders]
    note: str


def estimate(designation: str) -> Estimate | None:
    """Of a deep groove ball or a cylindrical roller bearing, such as "6309" or "NU210"."""
    for kind in KINDS:
        if not (match := re.fullmatch(kind.pattern, designation)):
            continue
        code = int(match[2])
        bore = BORES_MM[code] if code < 4 else 5 * code
        if not (outside := dict(zip(BORES_MM, map(int, _OUTSIDE_MM[match[1]].split()))).get(bore)):
            return None
        size, pitch = kind.sizes[match[1] in "34"] * (outside - bore), (outside + bore) / 2
        fewest, usual, most = (share * math.pi * pitch / size for share in kind.filling)
        plausible = range(math.floor(fewest + 0.5), math.floor(most + 0.5) + 1)
        counts = sorted(plausible, key=lambda count: abs(count - usual))
        note = (
            f"the orders of {designation} are estimated from its size of {bore} x {outside} mm, "
            f"with {min(counts)} to {max(counts)} {kind.element}; its maker's are surer"
        )
        return Estimate([fault_orders(count, size, pitch) for count in counts], note)
    return None
