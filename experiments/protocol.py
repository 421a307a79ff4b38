"""Which tasks are for development, and which are run once the settings are frozen."""

from dataclasses import replace
from typing import Any

import ptda
from ptda.benchmark.shifts.pairs import PAIRS
from ptda.methods.ptpai import variant
from ptda.recipes import DEFAULT_PTPAI

VALIDATION = ptda.Preparation("validation")
RATES = (1, 0.01)
CLOSED_SET, OPEN_SET = ("closed", "rare", "partial"), ("open", "universal")


def shift_tasks(half: str, kinds: tuple[str, ...]) -> list[str]:
    """The tasks of `shifts` of some kinds, in one half."""
    return [f"{name}-{kind}" for name, pair in PAIRS.items() if pair.half == half for kind in kinds]


def changed(method: str, name: str, recipe: str = "default", **coefficients: float) -> ptda.Method:
    """A method under another name, with some coefficients changed."""
    original = ptda.get_method(method, recipe)
    return replace(original, name=name, coefficients={**original.coefficients, **coefficients})


def at_full_strength(name: str, **parts: Any) -> ptda.Method:
    """The default PTPAI with the printed reversal, so that a change to what D reads can show.

    `parts` are for `variant`.
    """
    coefficients = {**DEFAULT_PTPAI.coefficients, "reversal": 1.0}
    return variant(name, replace(DEFAULT_PTPAI, coefficients=coefficients), **parts)
