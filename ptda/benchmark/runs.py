"""One run of a sweep, and its score."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from ptda.benchmark.draws import Draw
from ptda.benchmark.metrics import class_columns, confusion, scores
from ptda.benchmark.selection import score_outcome
from ptda.methods.base import UNKNOWN, Method
from ptda.storage.files import versions
from ptda.training.prediction import predict_run
from ptda.training.runner import Outcome
from ptda.training.state import Network

EMBEDDED = 128
"""Samples of each domain whose embeddings are kept for the report."""


class Run(NamedTuple):
    """A point of a sweep. `changes` are to the method's coefficients."""

    method: Method
    task: str
    rate: float
    changes: Mapping[str, float]
    seed: int


def _embeddings(
    network: Network, outcome: Outcome, draw: Draw, on_test: np.ndarray
) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    source_x, source_y = draw.source()
    source = rng.permutation(len(source_y))[:EMBEDDED]
    target = rng.permutation(len(on_test))[:EMBEDDED]
    on_source = predict_run(network, outcome.learned, source_x[source]).embedding
    return {
        "points": np.concatenate([on_source, on_test[target]]),
        "point_labels": np.concatenate([source_y[source], draw.test_y[target]]),
        "point_is_source": np.arange(len(source) + len(target)) < len(source),
    }


def _label_free(network: Network, outcome: Outcome, draw: Draw) -> dict[str, float]:
    source, labels = draw.unseen_source or draw.source()
    found = score_outcome(network, outcome, source, labels, draw.target())
    return {f"select_{name}": value for name, value in found.items()}


def score_run(
    network: Network, outcome: Outcome, draw: Draw, embed: bool
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The run's record, with its `row` of scores, and its arrays. Diverged scores are NaN."""
    labels, novelty, probabilities, embedding = predict_run(network, outcome.learned, draw.test_x)
    if outcome.diverged:
        labels = np.full_like(labels, UNKNOWN)
    row = scores(draw.test_y, labels, novelty, draw.classes)
    memory = outcome.learned.memory
    if isinstance(memory, Mapping) and "class_weights" in memory:
        row |= dict(zip(class_columns("weight", draw.classes), memory["class_weights"].tolist()))
    row |= _label_free(network, outcome, draw)
    if outcome.diverged:
        row = dict.fromkeys(row, np.nan)
    record = {
        "row": row | {"diverged": outcome.diverged, "device": jax.local_devices()[0].device_kind},
        "classes": draw.classes,
        "confusion": confusion(draw.test_y, labels, network.classes).tolist(),
        "history": {name: values.tolist() for name, values in outcome.history.items()},
        "versions": versions(),
    }
    arrays = {
        "truth": draw.test_y,
        "labels": labels,
        "novelty": novelty,
        "probabilities": probabilities,
    }
    if embed and not outcome.diverged:
        arrays |= _embeddings(network, outcome, draw, embedding)
    return record, arrays
