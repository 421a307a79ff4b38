"""The network for faults that the user has labelled examples of. It needs no bearing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ptda.diagnosis.profile import at_rate
from ptda.features.gear import GearFrontEnd
from ptda.io.recording import Recording, spread
from ptda.model import Model

WINDOWS = 48
"""The most windows of one recording that the network sees."""


def gear_inputs(front: GearFrontEnd, stretches: list[Recording], most: int = WINDOWS) -> np.ndarray:
    """Up to `most` (windows, bins, 3) inputs of the network."""
    stretches = at_rate(stretches, front.sample_rate, front.span)
    turns = sum(stretch.turns for stretch in stretches)
    counts = [max(1, round(most * stretch.turns / turns)) for stretch in stretches]
    inputs = np.concatenate(list(map(front.measure, stretches, counts)))
    return inputs[spread(len(inputs), most)]


def excerpt(stretches: Sequence[Recording], windows: int) -> list[Recording]:
    """Copies of enough of a recording for so many windows, evenly spread."""
    span, turns = GearFrontEnd.span + 1, sum(stretch.turns for stretch in stretches)
    if turns > windows * span:
        counts = [int(np.ceil(windows * stretch.turns / turns)) for stretch in stretches]
        cut = [w for part, n in zip(stretches, counts) for w in part.windows(span, n)]
        stretches = cut or [max(stretches, key=lambda stretch: stretch.turns)]
    return [stretch.copy() for stretch in stretches]


class Examples(NamedTuple):
    """`means` is each class's mean input, and the first of the `labels` is healthy."""

    front: GearFrontEnd
    model: Model
    labels: tuple[str, ...]
    means: np.ndarray

    def signature(self, inputs: np.ndarray, label: str) -> float:
        """The cosine between a recording and a class, both less healthy."""
        healthy, voted = self.means[[0, self.labels.index(label)]]
        seen, expected = (inputs.mean(0) - healthy).ravel(), (voted - healthy).ravel()
        return float(seen @ expected / (np.linalg.norm(seen) * np.linalg.norm(expected) + 1e-20))
