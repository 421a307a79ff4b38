"""All the checks for a GPU in one run: the numbers, the best settings, and the speed.

It prints each stage as it ends, and skips what would start after nine minutes. Beside JAX, Flax,
optax, chex and PyTorch it needs only two small packages, lazy-loader and platformdirs.
"""

import argparse
import json
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch needs room too.

import jax
import numpy as np

import ptda
from ptda.benchmark import timing

LAST_START_SECONDS = 540


def loss_errors() -> dict[str, float]:
    """Each public discrepancy and its gradient against the CPU's, whole and in tiles."""
    errors = {}
    for count in 256, 3000:
        rng, labels = np.random.default_rng(0), np.arange(count) % 4
        source, target = rng.standard_normal((2, count, 64), np.float32)
        losses = {
            "mk_mmd": ptda.mk_mmd,
            "mk_mmsd": lambda a, b: ptda.mk_mmsd(a, b, (0.001, 0.01, 1, 10, 100)),
            "coral": ptda.coral,
            "lmmd": lambda a, b, y=labels: ptda.lmmd(a, b, y, np.eye(4)[y]),
            "wcdd": lambda a, b, y=labels: ptda.wcdd(a, b, y, y, 4),
        }
        shifted = source, 1.5 * target + 0.1 * np.float32(labels[:, None])
        for name, loss in losses.items():
            function = jax.jit(jax.value_and_grad(loss))
            on_cpu = function(*jax.device_put(shifted, jax.devices("cpu")[0]))
            errors[f"{name}, {count} samples"] = timing.relative_error(function(*shifted), on_cpu)
    return errors


def learns(method: str) -> float:
    """The accuracy of a default run on classes that are easy to tell apart. It should be near 1."""
    source, labels, target = timing.CASES[-1].arrays()
    return float((ptda.fit(method, source, labels, target).predict(target) == labels).mean())


def beside_pytorch(method: str, seeds: list[int], epochs: int) -> dict[str, Any]:
    import speed

    return speed.compare(method, seeds, epochs, repeats=2, compiled=speed.DEVICE == "cuda")


def best_settings(case: timing.Case, seeds: int, rounds: int) -> dict[str, Any]:
    rows = timing.bench([seeds], rounds, [case])
    return {"advice": timing.advice(rows), "rows": rows}


def stages(quick: bool) -> Iterator[tuple[str, Callable[[], Any]]]:
    """The most needed first."""
    seeds, epochs = ([1, 2], 1) if quick else ([1, 10, 100], 10)
    yield "relative error of the losses", loss_errors
    for method in "ptpai", "asy-wlb":
        yield f"accuracy of {method}", lambda m=method: learns(m)
    for method in "ptpai", "asy-wlb":
        yield f"{method} beside PyTorch", lambda m=method: beside_pytorch(m, seeds, epochs)
    for case in timing.CASES[-1:] if quick else timing.CASES:
        name = f"settings for {case.method}, {case.recipe}"
        yield name, lambda case=case: best_settings(case, seeds[1], epochs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/accelerator.json"))
    parser.add_argument("--quick", action="store_true", help="small sizes, to try it on a CPU")
    options, start = parser.parse_args(), time.monotonic()
    options.out.parent.mkdir(parents=True, exist_ok=True)
    results: dict[str, Any] = {"device": jax.devices()[0].device_kind, "jax": jax.__version__}
    for name, stage in stages(options.quick):
        results[name] = stage() if time.monotonic() - start < LAST_START_SECONDS else "not run"
        print(f"{time.monotonic() - start:.0f} s, {name}: {results[name]}", flush=True)
        options.out.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
