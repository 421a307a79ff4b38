"""The diagnoser's network, for NumPy and JAX alike.

It is trained in JAX and applied in NumPy, so that a verdict waits for no import or compilation.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Dense = Callable[[str, Any, int], Any]
"""Applies the dense layer of a name to an array, giving so many channels."""


class Channels(NamedTuple):
    """How many inputs each comb has of each kind, in the order in which they come."""

    bands: int
    in_a_band: int
    of_the_comb: int
    bandwidth: int
    baseline: int


class Layout(NamedTuple):
    """The network's sizes.

    Attributes:
        faults: how many there are. The first combs are theirs, `guesses` each.
        guesses: combs for each fault. Any combs after those belong to no fault.
        channels: of the inputs.
        levels: logits for each fault: is it at least so strong?
        questions: further logits about the whole recording, alone and with a baseline.
        width: of the hidden layers.
    """

    faults: int
    guesses: int
    channels: Channels
    levels: int
    questions: tuple[int, int]
    width: int = 72


def comb_logits(layout: Layout, dense: Dense, x: Any) -> Any:
    """From (n, combs, channels) inputs to logits: alone, of the bandwidth, and with a baseline.

    It weighs each comb in each band, and then each comb against the others. Every comb goes
    through the same weights, so what is learned of one fault serves the others. The answers alone
    never see the baseline's inputs.
    """
    xp, count, width = x.__array_namespace__(), len(x), layout.width

    def silu(x: Any) -> Any:
        return x * (1 + xp.tanh(x / 2)) / 2

    def perceptron(name: str, *parts: Any, width: int = width) -> Any:
        hidden = silu(dense(f"{name}_first", xp.concat(parts, axis=-1), width))
        return silu(dense(f"{name}_second", hidden, width))

    def answers(name: str, combs: Any, questions: int) -> list[Any]:
        context = perceptron(f"{name}_recording", combs.max(1), combs.mean(1), combs[:, -1])
        guessed = combs[:, : layout.faults * layout.guesses]
        best = guessed.reshape(count, layout.faults, layout.guesses, -1).max(2)
        faults = perceptron(f"{name}_fault", best, xp.broadcast_to(context[:, None], best.shape))
        levels = dense(f"{name}_levels", faults, layout.levels).reshape(count, -1)
        return [levels, dense(f"{name}_questions", context, questions)]

    bands, in_a_band, *others = layout.channels
    starts = np.cumsum([bands * in_a_band, *others[:-1]])
    in_bands, of_combs, bandwidth, baseline = xp.split(x, starts, -1)
    about_comb = perceptron("comb", of_combs)
    in_band = dense("band_first", in_bands.reshape(*x.shape[:2], bands, -1), width)
    in_band += dense("band_context", about_comb, width)[:, :, None]
    in_band = silu(dense("band_second", silu(in_band), width))
    combs = perceptron("pooled", in_band.max(2), in_band.mean(2), about_comb)

    alone = answers("alone", combs, layout.questions[0])
    blind = dense("blind", perceptron("bandwidth", bandwidth[:, 0], width=width // 2), 1)
    paired = answers("pair", combs + perceptron("paired", combs, baseline), layout.questions[1])
    return xp.concat([*alone, blind, *paired], axis=-1)
