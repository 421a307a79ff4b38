"""The network for faults that the user has labelled examples of. It needs no bearing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ptda.diagnosis.findings import HEALTHY
from ptda.diagnosis.profile import at_rate
from ptda.features.bands import EXAMPLE_WINDOWS
from ptda.features.gear import GearFrontEnd
from ptda.fitting import fit_network
from ptda.io.recording import Recording, spread
from ptda.model import Model
from ptda.recipes import DEFAULT, given
from ptda.training.config import Config
from ptda.training.state import Network


def gear_inputs(
    front: GearFrontEnd, stretches: list[Recording], most: int = EXAMPLE_WINDOWS
) -> np.ndarray:
    """Up to `most` (windows, bins, 3) inputs of the network."""
    stretches = at_rate(stretches, front.sample_rate, front.span)
    turns = sum(stretch.turns for stretch in stretches)
    counts = [max(1, round(most * stretch.turns / turns)) for stretch in stretches]
    inputs = np.concatenate(list(map(front.measure, stretches, counts)))
    return inputs[spread(len(inputs), most)]


class Examples(NamedTuple):
    """`means` is each class's mean input, and the first of the `labels` is healthy."""

    front: GearFrontEnd
    model: Model
    labels: tuple[str, ...]
    means: np.ndarray

    def inputs(self, stretches: list[Recording]) -> np.ndarray:
        return gear_inputs(self.front, stretches)

    def signature(self, inputs: np.ndarray, label: str) -> float:
        """The cosine between a recording and a class, both less healthy."""
        healthy, voted = self.means[[0, self.labels.index(label)]]
        seen, expected = (inputs.mean(0) - healthy).ravel(), (voted - healthy).ravel()
        return float(seen @ expected / (np.linalg.norm(seen) * np.linalg.norm(expected) + 1e-20))


def train_examples(
    front: GearFrontEnd, source: Sequence[tuple[str, np.ndarray]], seeds: int, steps: int | None
) -> Examples:
    """From each recording's label and inputs. `experiments/labelled_faults.py` shows why it does
    not adapt to the recordings that it is to diagnose."""
    labels = tuple(dict.fromkeys([HEALTHY, *(label for label, _ in source)]))
    x = np.concatenate([inputs for _, inputs in source])
    y = np.concatenate([np.full(len(own), labels.index(label), np.int32) for label, own in source])
    means = np.stack([x[y == number].mean(0) for number in range(len(labels))])
    config = Config(**{**DEFAULT.gear_config, **given({"steps": steps})})
    network = Network(DEFAULT.methods["source-only"], config, len(labels))
    return Examples(front, fit_network(network, x, y, x[:1], tuple(range(seeds))), labels, means)
