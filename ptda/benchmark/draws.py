"""One run's data: which rows of a pool are its source and its target, and what it is scored on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ptda.benchmark.definitions import Transfer
from ptda.benchmark.preparation import Windows
from ptda.methods.base import UNKNOWN

HEALTHY = 0
PADDING = -1


class Draw(NamedTuple):
    """One run's data. Runs that share a `pool` share its place on the devices.

    Attributes:
        pool: (N, length, channels) inputs of both domains.
        source_rows, source_labels, target_rows: as in `Problem`.
        test_x, test_y: what the run is scored on.
        classes: their names.
        unseen_source: inputs and labels of the source that are not trained on, if there are any.
        source_domains, target_labels: as in `Problem`.
        has_target: if not, `target_rows` are the source's.
    """

    pool: np.ndarray
    source_rows: np.ndarray
    source_labels: np.ndarray
    target_rows: np.ndarray
    test_x: np.ndarray
    test_y: np.ndarray
    classes: tuple[str, ...]
    unseen_source: tuple[np.ndarray, np.ndarray] | None = None
    source_domains: np.ndarray | None = None
    target_labels: np.ndarray | None = None
    has_target: bool = True

    def source(self) -> tuple[np.ndarray, np.ndarray]:
        """The source's inputs and labels, without padding."""
        labelled = self.source_labels != PADDING
        return self.pool[self.source_rows[labelled]], self.source_labels[labelled]

    def target(self) -> np.ndarray:
        """The inputs that are adapted to, without padding."""
        return self.pool[self.target_rows[self.target_rows != PADDING]]


def shuffled(rows: np.ndarray, seed: int) -> np.ndarray:
    """Samples usually lie class by class, so a method could read the labels off their order."""
    return np.random.default_rng([seed, 1]).permutation(np.sort(rows))


def _padded(values: np.ndarray, size: int, fill: int) -> np.ndarray:
    return np.pad(values, (0, size - len(values)), constant_values=fill).astype(np.int32)


def _thinned_target(pool: Windows, transfer: Transfer, rate: float, seed: int) -> np.ndarray:
    """Keep a share of each fault. This is the only use of the target's labels in training."""
    rng, kept = np.random.default_rng(seed), []
    for label in transfer.target_classes:
        rows = rng.permutation(pool.rows(transfer.target, [label]))
        kept.append(rows if label == HEALTHY else rows[: max(1, round(rate * len(rows)))])
    return shuffled(np.concatenate(kept), seed)


def drawn(
    windows: tuple[Windows, Windows],
    classes: tuple[str, ...],
    transfer: Transfer,
    siblings: Sequence[Transfer],
    rate: float,
    seed: int,
) -> Draw:
    """From a pool and its held-out windows, padded to the size of the largest of `siblings`."""
    pool, held_out = windows
    sources = max(len(pool.rows(t.source, t.source_classes)) for t in siblings)
    targets = max(len(pool.rows(t.target, t.target_classes)) for t in siblings)
    source = pool.rows(transfer.source, transfer.source_classes)
    unseen = held_out.rows(transfer.source, transfer.source_classes)
    test = shuffled(held_out.rows(transfer.target, transfer.target_classes), 0)
    truth = held_out.labels[test]
    return Draw(
        pool=pool.x,
        source_rows=_padded(source, sources, source[0]),
        source_labels=_padded(pool.labels[source], sources, PADDING),
        target_rows=_padded(_thinned_target(pool, transfer, rate, seed), targets, PADDING),
        test_x=held_out.x[test],
        test_y=np.where(np.isin(truth, transfer.source_classes), truth, UNKNOWN),
        classes=classes,
        unseen_source=(held_out.x[unseen], held_out.labels[unseen]) if len(unseen) else None,
    )
