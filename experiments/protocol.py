"""What the experiments share: which tasks are for development, and some variants to compare."""

from dataclasses import replace
from typing import Any

import flax.linen as nn
import jax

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


class OwnNetwork(nn.Module):
    """A backbone as a user would write it, from Flax's own layers."""

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        for channels in 16, 32:
            x = nn.Conv(channels, (5,), strides=2)(x)
            x = nn.relu(nn.BatchNorm(not train, momentum=0.9)(x))
        x = nn.Dropout(0.2, deterministic=not train)(x.reshape(len(x), -1))
        return nn.relu(nn.Dense(64)(x))
