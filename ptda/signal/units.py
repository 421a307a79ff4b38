"""The units that a vibration channel may be in."""

import re
import unicodedata
from typing import NamedTuple

from ptda.errors import InputError

GRAVITY, INCH = 9.80665, 0.0254


class Unit(NamedTuple):
    """Its usual name, what it measures, and its size in m/s², m/s, volts or counts."""

    name: str
    quantity: str
    size: float

    @property
    def is_motion(self) -> bool:
        return self.quantity in ("acceleration", "velocity")


_UNITS = [
    Unit("g", "acceleration", GRAVITY),
    Unit("mg", "acceleration", GRAVITY / 1000),
    Unit("m/s²", "acceleration", 1.0),
    Unit("mm/s²", "acceleration", 1e-3),
    Unit("µg", "acceleration", GRAVITY / 1e6),
    Unit("cm/s²", "acceleration", 1e-2),
    Unit("ft/s²", "acceleration", 12 * INCH),
    Unit("in/s²", "acceleration", INCH),
    Unit("m/s", "velocity", 1.0),
    Unit("mm/s", "velocity", 1e-3),
    Unit("cm/s", "velocity", 1e-2),
    Unit("µm/s", "velocity", 1e-6),
    Unit("in/s", "velocity", INCH),
    Unit("V", "voltage", 1.0),
    Unit("mV", "voltage", 1e-3),
    Unit("counts", "counts", 1.0),
]
_SYNONYMS = {"gs": "g", "ips": "in/s", "volt": "v", "volts": "v", "lsb": "counts"}
_SYNONYMS |= {
    "gal": "cm/s2",
    "gn": "g",
    "milli-g": "mg",
    "millig": "mg",
    "count": "counts",
    "ug": "μg",
    "um/s": "μm/s",
}
_OTHER = re.compile(
    r"\w+/(s|min|hz|√hz|v|g)\w*|g2.*|[km]?pa|bar|psi|[kmμu]m|mils?|ma|kn|pc|db.*|°[cf]?|%|rpm|k?hz|ge"
)
"""Text that is some unit, unlike the "(DE)" or "(X)" that may follow a sensor's name."""


def _plain(text: str) -> str:
    """One spelling for m/s², m/s^2, m/sec**2, m/s/s and m·s⁻²."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("sec", "s")
    text = re.sub(r"[\s_-]*\(?(pk|peak)\)?$", "", text)
    text = re.sub(r"[\s^*·.'()\[\]]", "", text).replace("/s/s", "/s2")
    text = re.sub(r"s[-−]2$", "/s2", re.sub(r"s[-−]1$", "/s", text))
    return _SYNONYMS.get(text, text)


def find_unit(text: str) -> Unit | None:
    """The unit that some text names, if it names one."""
    return next((unit for unit in _UNITS if _plain(unit.name) == _plain(text)), None)


def is_a_unit(text: str) -> bool:
    """Whether it reads as one, even if ptda cannot convert it."""
    return bool(find_unit(text) or _OTHER.fullmatch(_plain(text)))


def check_unit(text: str) -> Unit:
    """The same for what a user typed."""
    if unit := find_unit(text):
        return unit
    names = ", ".join(unit.name for unit in _UNITS)
    raise InputError(f"There is no unit {text!r}. Choose from: {names}.")
