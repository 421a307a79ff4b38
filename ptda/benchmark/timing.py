"""`ptda bench`: the speed of training on this device, for each way of computing it."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree

from ptda.fitting import fit
from ptda.methods.base import Params
from ptda.progress import progress_bar
from ptda.training.state import Learned, Network
from ptda.training.step import forward

TOLERANCE = 0.05
"""A setting is sound if its loss and gradient are within this share of the CPU's, in float32."""
WORTH_CHANGING = 0.9
"""A setting is advised over the default if it takes less than this share of the time."""
DEFAULT_SETTING = "auto", "tensorfloat32"
Row = dict[str, Any]


class Case(NamedTuple):
    """A method on random inputs of the sizes that it usually meets."""

    method: str
    recipe: str
    shape: tuple[int, int]
    classes: int
    samples: int
    batch_size: int
    round_steps: int

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The source, its labels and the target. Each class is one pattern under noise."""
        rng, labels = np.random.default_rng(0), np.arange(self.samples) % self.classes
        patterns = rng.standard_normal((self.classes, *self.shape), np.float32)[labels]
        source, target = patterns + rng.standard_normal((2, *patterns.shape), np.float32)
        return source, labels, target


CASES = (
    Case("ptpai", "paper", (1000, 1), 4, 4864, 128, 38),
    Case("asy-wlb", "paper", (5000, 1), 6, 704, 64, 11),
    Case("ptpai", "default", (256, 4), 4, 4800, 64, 100),
)


@partial(jax.jit, static_argnums=0)
def loss_and_gradient(
    network: Network, learned: Learned, source: Array, labels: Array, target: Array
) -> tuple[Array, Params]:
    """On one batch of each domain, without dropout, three tenths of the way through a run."""
    inputs = source, labels, target, jnp.arange(len(target)), jnp.float32(0.3), jax.random.key(0)

    def loss(params: Params) -> Array:
        batch = forward(network, learned._replace(params=params), *inputs, None)[0]
        return jnp.asarray(sum(network.method.loss(batch).values()))

    with jax.default_matmul_precision(network.config.precision):
        return jax.value_and_grad(loss)(learned.params)


def relative_error(here: Any, on_cpu: Any) -> float:
    """The larger of the relative errors of two (loss, gradient) pairs."""
    sides = jax.device_get((here, on_cpu))
    pairs = [[np.asarray(ravel_pytree(side)[0]) for side in pair] for pair in zip(*sides)]
    return float(np.max([np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in pairs]))


def difference(network: Network, learned: Learned, arrays: Sequence[np.ndarray]) -> float:
    """The `relative_error` of one batch on this device, against the CPU's in float32."""
    config = network.config
    inputs = learned, *(array[: config.batch_size] for array in arrays)
    exact = replace(network, config=replace(config, convolution="auto", precision="float32"))
    on_cpu = loss_and_gradient(exact, *jax.device_put(inputs, jax.devices("cpu")[0]))
    return relative_error(loss_and_gradient(network, *inputs), on_cpu)


def _settings() -> list[tuple[str, str]]:
    """A CPU has one precision, and its native convolution is far too slow to be worth the wait."""
    if jax.default_backend() == "cpu":
        return [DEFAULT_SETTING, ("blocked", "tensorfloat32")]
    others = [("auto", "float32"), ("auto", "bfloat16")]
    return [DEFAULT_SETTING, *others, ("blocked", "tensorfloat32"), ("blocked", "bfloat16")]


def _timed(case: Case, seeds: Sequence[int], rounds: int) -> Iterator[Row]:
    arrays, steps = case.arrays(), rounds * case.round_steps
    sizes = {"steps": steps, "batch_size": case.batch_size, "round_steps": case.round_steps}
    for count in seeds:
        for convolution, precision in _settings():
            options: Any = sizes | {"convolution": convolution, "precision": precision}
            seconds = []
            for _ in range(2):
                start = time.perf_counter()
                model = fit(case.method, *arrays, count, recipe=case.recipe, **options)
                seconds.append(time.perf_counter() - start)
            yield {
                "case": f"{case.method}, {case.recipe}",
                "seeds": count,
                "convolution": convolution,
                "precision": precision,
                "ms a seed-step": 1000 * seconds[1] / (steps * count),
                "compile s": max(seconds[0] - seconds[1], 0),
                "off the CPU's by": difference(model.network, model.runs[0].learned, arrays),
            }


def bench(seeds: Sequence[int] = (), rounds: int = 0, cases: Sequence[Case] = CASES) -> list[Row]:
    """Time `fit`. By default: 1 seed and 4 rounds on CPU; 1 and 10, and 20, on an accelerator."""
    on_cpu = jax.default_backend() == "cpu"
    seeds, rounds = seeds or ([1] if on_cpu else [1, 10]), rounds or (4 if on_cpu else 20)
    rows = []
    with progress_bar("Timing", len(cases) * len(seeds) * len(_settings())) as advance:
        for row in (row for case in cases for row in _timed(case, seeds, rounds)):
            rows.append(row | {"sound": row["off the CPU's by"] <= TOLERANCE})
            advance(1)
    return rows


def advice(rows: Sequence[Row]) -> list[str]:
    """For each case and count of seeds in what `bench` gave, the fastest setting that is sound."""

    def is_default(row: Row) -> bool:
        return (row["convolution"], row["precision"]) == DEFAULT_SETTING

    def cost(row: Row) -> float:
        return row["ms a seed-step"] * (WORTH_CHANGING if is_default(row) else 1)

    lines = []
    for (case, seeds), tried in groupby(rows, itemgetter("case", "seeds")):
        setting = "no setting agrees with the CPU."
        if best := min(filter(itemgetter("sound"), tried), key=cost, default=None):
            setting = f'convolution="{best["convolution"]}", precision="{best["precision"]}"'
            setting += " (the default)" * is_default(best)
        lines.append(f"{case}, {seeds} seed(s): {setting}")
    return lines
