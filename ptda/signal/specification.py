"""A bearing as users write it: a catalogue name, its dimensions, or `inner=5.4,outer=3.6,...`."""

import csv
import difflib
import os
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import dropwhile
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ptda.errors import InputError, require_choice
from ptda.signal.bearing import Orders, fault_orders
from ptda.signal.designations import estimate

Bearing = Orders | Mapping[str, float] | str


def _pairs(text: str, needed: tuple[str, ...], optional: tuple[str, ...]) -> dict[str, float]:
    form = ",".join(f"{name}=N" for name in needed + optional)
    try:
        items = [item.split("=") for item in re.split("[,;]", text) if item.strip()]
        pairs = {name.strip().casefold(): float(value) for name, value in items}
    except ValueError:
        raise InputError(f"Cannot read {text!r}. Write {form}, with decimal points.") from None
    if len(pairs) < len(items) or not set(needed) <= set(pairs) <= {*needed, *optional}:
        lacking = ", ".join(name for name in needed if name not in pairs)
        raise InputError(
            f"{text!r} {f'lacks {lacking}' if lacking else 'has a stray name'}. Write {form}."
        )
    return pairs


_SUFFIX = re.compile(r"([-/ .]?(2?RS[A-Z1]?|2?RZ|2?Z|ZZ|DDU|LLU|LLB|C[2-5]|TVP|JEM))+$")
"""Seals, shields and clearance, which leave the orders as they are."""
_MAKER = re.compile(r"^(SKF|FAG|INA|NSK|NTN|SNR|NKE|ZKL|KOYO|NACHI|TIMKEN|REXNORD|SCHAEFFLER)\W*")
OWN_CATALOGUE = "PTDA_BEARINGS"
"""The environment variable that names a user's catalogue."""
_NAME_COLUMN = re.compile(r'(^|[,;\t])[" ]*name[" ]*([,;\t]|$)', re.I)
_COLUMNS = {"element_mm": "diameter", "pitch_mm": "pitch", "contact_degrees": "angle"}
_COLUMNS |= {name: name for name in ("elements", *Orders._fields)}
_TURNING = re.compile(r"\s*[,;]\s*turning\s*=\s*(\w*)\s*$", re.I)
FASTEST_CAGE = 5
"""A planet's bearing spins some times in each turn of the carrier. More is a frequency in Hz."""
HALF_THE_BALL = 0.33, 0.55
"""The races give the ball order, times the cosine of the contact angle. These shares of that are
the spin alone, at angles of up to 45 degrees."""


def _plain(name: str) -> str:
    # A spreadsheet takes 6205 for a number, and adds ".0".
    whole = re.sub(r"[.,]0$", "", normalize("NFC", name).strip().upper())
    return re.sub(r"[-\s,.]", "", _SUFFIX.sub("", _MAKER.sub("", whole)))


def catalogue() -> dict[str, dict[str, str]]:
    """The bearings that are known by name, with their dimensions and the source of those."""
    text = files("ptda.signal").joinpath("bearings.csv").read_text("utf-8")
    return {row["name"]: row for row in csv.DictReader(text.splitlines())}


def _own_catalogue() -> dict[str, str]:
    """Each of the user's bearings, as text that `plausible_orders` reads."""
    if not (path := os.environ.get(OWN_CATALOGUE)):
        return {}
    try:
        lines = Path(path).read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"The catalogue {path} must be a CSV file in UTF-8: {error}") from None
    lines = list(dropwhile(lambda line: not _NAME_COLUMN.search(line), lines))
    if not lines:
        raise InputError(f"The catalogue {path} has no header with the column `name`.")
    own: dict[str, str] = {}
    for row in csv.DictReader(lines, delimiter=max(",;\t", key=lines[0].count), restval=""):
        cells = {key.strip().casefold().replace(" ", "_"): row[key].strip() for key in row if key}
        if None in row and any(row[None]):
            raise InputError(f"In {path}, {cells['name']} has more cells than the header.")
        given = [f"{_COLUMNS[c]}={cells[c].replace(',', '.')}" for c in _COLUMNS if cells.get(c)]
        text = ",".join(given) or "elements="
        if cells["name"] and own.setdefault(_plain(cells["name"]), text) != text:
            raise InputError(f"The catalogue {path} has two bearings named {cells['name']}.")
    return own


def _estimated(name: str, known: Sequence[str] = ()) -> tuple[list[Orders], str]:
    if found := estimate(_plain(name)):
        return found
    nearest = ", ".join(difflib.get_close_matches(_plain(name), known, 4, 0))
    raise InputError(
        f"No bearing {name!r} is known, and it is of no standard series that ptda can estimate. "
        + f"The nearest names are {nearest}. " * bool(nearest)
        + "For any other, give elements=N,diameter=N,pitch=N or inner=N,outer=N,ball=N."
    )


def _named(name: str) -> tuple[list[Orders], str]:
    """The user's catalogue goes first, then ours, and then an estimate."""
    own, ours = _own_catalogue(), {_plain(key): row for key, row in catalogue().items()}
    if (wanted := _plain(name)) in own:
        try:
            return plausible_orders(own[wanted])
        except InputError as error:
            raise InputError(
                f"In the catalogue {os.environ[OWN_CATALOGUE]}, {name}: {error}"
            ) from None
    if wanted not in ours:
        return _estimated(name, [*own, *ours])
    dimensions = ("elements", "element_mm", "pitch_mm", "contact_degrees")
    return [fault_orders(*(float(ours[wanted][column]) for column in dimensions))], ""


def _from_dimensions(text: str) -> Orders:
    """From `elements=9,diameter=7.94,pitch=39.04`, with `angle` in degrees if it is not 0."""
    pairs = _pairs(text, ("elements", "diameter", "pitch"), ("angle",))
    return fault_orders(pairs["elements"], pairs["diameter"], pairs["pitch"], pairs.get("angle", 0))


def _spelled(orders: Orders | Mapping[str, float]) -> str:
    try:
        named = orders if isinstance(orders, Mapping) else Orders(*orders)._asdict()
        return ",".join(f"{name}={float(value):.10g}" for name, value in named.items())
    except (TypeError, ValueError):
        raise InputError(
            f"A bearing is a name, or its orders as numbers; not {orders!r}."
        ) from None


def _with_impact_rate(orders: Orders) -> tuple[Orders, str]:
    """Tables print the ball spin, but a damaged ball strikes both races in each of its turns."""
    ratio = (orders.inner - orders.outer) / (orders.inner + orders.outer)
    if not HALF_THE_BALL[0] < orders.ball * ratio / (1 - ratio**2) < HALF_THE_BALL[1]:
        return orders, ""
    return orders._replace(ball=2 * orders.ball), (
        f"ball={orders.ball:g} is the ball spin, by the other orders, so {2 * orders.ball:g} was "
        "used; for a thrust bearing, give its dimensions"
    )


def plausible_orders(orders: Bearing) -> tuple[list[Orders], str]:
    """A bearing in any form, and a note if it was mended or estimated.

    An estimate has orders for each count of elements, the likeliest first.
    """
    if isinstance(orders, str) and (ring := _TURNING.search(orders)):
        require_choice("turning ring", ring[1].casefold(), ("inner", "outer"))
        faster = max if ring[1].casefold() == "outer" else min
        counts, note = plausible_orders(_TURNING.sub("", orders))
        return [each._replace(cage=faster(each.cage, 1 - each.cage)) for each in counts], note
    if isinstance(orders, str | int) and "=" not in str(orders):
        return _named(str(orders))
    if isinstance(orders, str) and (asked := re.fullmatch(r"\s*estimate\s*=(.*)", orders, re.I)):
        return _estimated(asked[1])
    if isinstance(orders, str) and re.search("elements|diameter|pitch", orders, re.I):
        return [_from_dimensions(orders)], ""
    orders = orders if isinstance(orders, str) else _spelled(orders)
    pairs = _pairs(orders, ("inner", "outer", "ball"), ("cage",))
    if not all(1 < pairs[name] < 60 for name in ("inner", "outer", "ball")):
        raise InputError("Orders are impacts per revolution, not Hz: each is between 1 and 60.")
    if pairs["inner"] < pairs["outer"]:
        raise InputError("The inner order is always above the outer one. Are they swapped?")
    found = Orders(**{"cage": pairs["outer"] / (pairs["inner"] + pairs["outer"])} | pairs)
    if not 0 < found.cage < FASTEST_CAGE:
        raise InputError(f"The cage order is usually about 0.4, and cannot be {found.cage}.")
    found, note = _with_impact_rate(found)
    return [found], note


def check_orders(orders: Bearing) -> Orders:
    """The likeliest of `plausible_orders`. The races give a missing `cage`."""
    return plausible_orders(orders)[0][0]


def bearing_names(bearings: Bearing | Sequence[Bearing] | None) -> list[str]:
    """One bearing or a list of them, each checked, as text that `check_orders` reads."""
    given: Any = [] if bearings is None else bearings
    several = isinstance(given, list | tuple) and not any(isinstance(b, float) for b in given)
    names = []
    for bearing in given if several else [given]:
        check_orders(bearing)
        names.append(str(bearing).strip() if isinstance(bearing, str | int) else _spelled(bearing))
    return list(dict.fromkeys(names))
