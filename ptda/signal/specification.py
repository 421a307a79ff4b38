"""A bearing as users write it: a catalogue name, its dimensions, or `inner=5.4,outer=3.6,...`."""

import csv
import difflib
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

from ptda.errors import InputError
from ptda.signal.bearing import Orders, fault_orders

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
HALF_THE_BALL = 0.33, 0.55
"""The races give the ball order, times the cosine of the contact angle. These shares of that are
the spin alone, at angles of up to 45 degrees."""


def catalogue() -> dict[str, dict[str, str]]:
    """The bearings that are known by name, with their dimensions and the source of those."""
    text = files("ptda.signal").joinpath("bearings.csv").read_text("utf-8")
    return {row["name"]: row for row in csv.DictReader(text.splitlines())}


def _named(name: str) -> Orders:
    known = {key.replace("-", ""): row for key, row in catalogue().items()}
    plain = re.sub(r"[.,]0$", "", name.strip().upper())  # A spreadsheet takes 6205 for a number.
    wanted = re.sub(r"[-\s,.]", "", _SUFFIX.sub("", _MAKER.sub("", plain)))
    if wanted not in known:
        nearest = [known[key]["name"] for key in difflib.get_close_matches(wanted, known, 4, 0)]
        raise InputError(
            f"The catalogue has no bearing {name!r}. The nearest names are {', '.join(nearest)}. "
            "For any other, give elements=N,diameter=N,pitch=N or inner=N,outer=N,ball=N."
        )
    dimensions = ("elements", "element_mm", "pitch_mm", "contact_degrees")
    return fault_orders(*(float(known[wanted][column]) for column in dimensions))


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


def read_orders(orders: Bearing) -> tuple[Orders, str]:
    """A bearing in any form, and a note if it was mended. The races give a missing `cage`."""
    if isinstance(orders, str | int) and "=" not in str(orders):
        return _named(str(orders)), ""
    if isinstance(orders, str) and re.search("elements|diameter|pitch", orders, re.I):
        return _from_dimensions(orders), ""
    orders = orders if isinstance(orders, str) else _spelled(orders)
    pairs = _pairs(orders, ("inner", "outer", "ball"), ("cage",))
    if not all(1 < pairs[name] < 60 for name in ("inner", "outer", "ball")):
        raise InputError("Orders are impacts per revolution, not Hz: each is between 1 and 60.")
    if pairs["inner"] < pairs["outer"]:
        raise InputError("The inner order is always above the outer one. Are they swapped?")
    found = Orders(**{"cage": pairs["outer"] / (pairs["inner"] + pairs["outer"])} | pairs)
    if not 0 < found.cage < 1:
        raise InputError(f"The cage order must be between 0 and 1, not {found.cage}.")
    return _with_impact_rate(found)


def check_orders(orders: Bearing) -> Orders:
    """The same, without the note."""
    return read_orders(orders)[0]


def bearing_names(bearings: Bearing | Sequence[Bearing] | None) -> list[str]:
    """One bearing or a list of them, each checked, as text that `check_orders` reads."""
    given: Any = [] if bearings is None else bearings
    several = isinstance(given, list | tuple) and not any(isinstance(b, float) for b in given)
    names = []
    for bearing in given if several else [given]:
        check_orders(bearing)
        names.append(str(bearing).strip() if isinstance(bearing, str | int) else _spelled(bearing))
    return list(dict.fromkeys(names))
