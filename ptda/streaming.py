"""`fit_stream`: training on data that does not fit in memory, one round's worth at a time."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from ptda.conversion import as_array
from ptda.errors import InputError
from ptda.fitting import check_scales, finished
from ptda.methods.base import Method
from ptda.model import Model
from ptda.progress import progress_bar
from ptda.recipes import get_method, make_config
from ptda.training.config import LONGEST_ROUND, ConfigChanges, round_length
from ptda.training.inputs import check_coefficients, check_inputs, check_seeds
from ptda.training.runner import Callback, run_streamed
from ptda.training.sampling import PADDING
from ptda.training.scales import extremes
from ptda.training.state import Network, Problem

Samples = tuple[np.ndarray, np.ndarray]
BUFFER_BYTES = 2**27
"""By default a round is so short that its samples of both domains fit in this."""


class _Stream:
    """Takes any number of checked samples from an iterable of batches."""

    def __init__(self, name: str, batches: Iterable[Any], classes: int | None) -> None:
        self.name, self.classes, self.taken = name, classes, 0
        self.shape: tuple[int, ...] | None = None
        self.extremes: np.ndarray | None = None
        if not isinstance(batches, Iterable) or hasattr(batches, "shape"):
            raise InputError(
                f"Expected the {name} to be an iterable of batches. For arrays, use fit."
            )
        self._batches: Iterator[Samples] = map(self._checked, batches)
        self._rest: Samples | None = None

    def _checked(self, batch: Any) -> Samples:
        is_pair = isinstance(batch, tuple | list) and len(batch) == 2 and np.ndim(batch[0]) > 1
        if is_pair != bool(self.classes):
            expected = "a pair (x, y)" if self.classes else "x alone, with no labels"
            raise InputError(f"Expected each batch of the {self.name} to be {expected}.")
        where = f"The {self.name}'s batch after {self.taken} samples"
        x = check_inputs(where, batch[0] if is_pair else batch, self.shape)
        y = as_array(batch[1]) if is_pair else np.zeros(len(x))
        if y.shape != (len(x),) or not np.isin(y, range(self.classes or 1)).all():
            raise InputError(
                f"{where} has the labels {np.unique(y)[:20].tolist()} in the shape {y.shape}. "
                f"Expected {len(x)} of them, from 0 to {(self.classes or 1) - 1}."
            )
        self.shape = x.shape[1:]
        return x, y

    def peek(self) -> np.ndarray:
        """The inputs of the first batch."""
        if (first := next(self._batches, None)) is None:
            raise InputError(f"The {self.name} has no batches.")
        self._batches = chain([first], self._batches)
        return first[0]

    def fill(self, x: np.ndarray, y: np.ndarray, needed: int) -> None:
        """Write the next samples into both arrays. The run has `needed` in all."""
        filled = 0
        while filled < len(x):
            batch = self._rest or next(self._batches, None)
            if batch is None:
                raise InputError(
                    f"The {self.name} ended after {self.taken} samples. Expected steps times "
                    f"batch_size, which is {needed}. Repeat it, or take fewer steps."
                )
            count = min(len(batch[0]), len(x) - filled)
            x[filled : filled + count], y[filled : filled + count] = (a[:count] for a in batch)
            self._rest = (batch[0][count:], batch[1][count:]) if count < len(batch[0]) else None
            filled, self.taken = filled + count, self.taken + count
        self.extremes = extremes(x, self.extremes)


def _rounds(
    network: Network, streams: tuple[_Stream, _Stream], coefficients: Mapping[str, Any]
) -> Iterator[tuple[np.ndarray, Problem]]:
    """A pool for each round. That of a short last round is padded."""
    config, (source, target) = network.config, streams
    size, needed = config.round_steps * config.batch_size, config.steps * config.batch_size
    for done in range(0, needed, size):
        count, pool = (
            min(size, needed - done),
            np.zeros((2 * size, *(source.shape or ())), np.float32),
        )
        labels, rows = np.full(size, PADDING, np.int32), np.arange(size, dtype=np.int32)
        source.fill(pool[:count], labels[:count], needed)
        target.fill(pool[size : size + count], np.empty(count), needed)
        check_scales(
            network.method, pool[:count], labels[:count], pool[size : size + count], same=not done
        )
        yield (
            pool,
            Problem(rows, labels, np.where(rows < count, size + rows, PADDING), coefficients),
        )


def fit_stream(
    method: str | Method,
    source: Iterable[Any],
    target: Iterable[Any],
    classes: int,
    seeds: int | Iterable[int] = 1,
    *,
    coefficients: Mapping[str, float] | None = None,
    callback: Callback | None = None,
    **config: Unpack[ConfigChanges],
) -> Model:
    """`fit`, from iterables of batches. Memory does not grow with the data.

    Each round reads as many samples as it trains on, and draws its batches from those. A method's
    pass over both domains reads the same, so shuffle the streams.

    Args:
        method: a name, or your own `Method`.
        source: batches (x, y), with x as for `fit`, and y from 0 to `classes` - 1.
        target: batches x. Each stream must have `steps` times `batch_size` samples, or more.
        classes: how many there are.
        seeds, coefficients, callback: as for `fit`. All the seeds share one reading.
        **config: as for `fit`. By default `batch_size` is that of the source's first batch.

    Raises:
        InputError: a stream ends early, changes shape, or has values that `fit` would refuse.
    """
    if not isinstance(classes, Integral) or classes < 2:
        raise InputError(f"Expected classes to be a count of 2 or more, not {classes!r}.")
    method, seeds = get_method(method), check_seeds(seeds)
    streams = _Stream("source", source, int(classes)), _Stream("target", target, None)
    first = streams[0].peek()
    streams[1].shape = first.shape[1:]
    changes = {**config, "batch_size": config.get("batch_size") or max(len(first), 2)}
    settings = make_config(method.family, "default", 0, changes)
    longest = int(
        np.clip(BUFFER_BYTES // (2 * settings.batch_size * first[0].nbytes), 1, LONGEST_ROUND)
    )
    changes["round_steps"] = config.get("round_steps") or round_length(settings.steps, longest)
    network = Network(method, make_config(method.family, "default", 0, changes), int(classes))
    rounds = _rounds(network, streams, check_coefficients(method, coefficients or {}))
    with progress_bar("Training", 1) as advance:
        runs, last_target = run_streamed(
            network, rounds, seeds, advance, callback or (lambda metrics: None)
        )
    seen = extremes(last_target, streams[0].extremes)
    return finished(network, "default", seeds, runs, last_target, seen)
