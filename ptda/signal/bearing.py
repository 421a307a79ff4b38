"""The rates at which a bearing's faults strike, in orders (events per shaft revolution)."""

import math
from typing import NamedTuple

from ptda.errors import InputError

CLASSES = ("healthy", "inner", "ball", "outer")
"""The simulators' classes, by number."""
FAULTS = ("inner", "outer", "ball", "cage")
"""In the order of `Orders`."""


class Orders(NamedTuple):
    """Fault orders. `ball` is the impact rate, which is twice the ball spin."""

    inner: float
    outer: float
    ball: float
    cage: float


def fault_orders(
    elements: float, element_diameter: float, pitch_diameter: float, contact_degrees: float = 0.0
) -> Orders:
    """The orders of a bearing whose inner ring turns. The diameters share any one unit.

    With r = (element / pitch) cos(contact): inner = Z (1 + r) / 2, outer = Z (1 - r) / 2,
    ball = (pitch / element) (1 - r^2) and cage = (1 - r) / 2.
    """
    if not (elements >= 3 and elements % 1 == 0 and 0 < element_diameter < pitch_diameter):
        raise InputError(
            "A bearing has a whole number of rolling elements, 3 or more, and their diameter "
            "is above 0 and below the pitch diameter."
        )
    if not 0 <= contact_degrees <= 90:
        raise InputError(f"The contact angle must be 0 to 90 degrees, not {contact_degrees}.")
    ratio = element_diameter / pitch_diameter * math.cos(math.radians(contact_degrees))
    return Orders(
        inner=elements * (1 + ratio) / 2,
        outer=elements * (1 - ratio) / 2,
        ball=pitch_diameter / element_diameter * (1 - ratio**2),
        cage=(1 - ratio) / 2,
    )
