"""Times ptda against its PyTorch twin, in turn in one run. It needs the `bench` extra.

For an older processor, run it through avx2_only.py. For a GPU, see accelerator.py.
"""

import json
import os
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import torch
from torch_twin import AsyWlb, Ptpai, Twin

import ptda
from ptda.benchmark import timing
from ptda.losses.mixup import symmetric_beta
from ptda.networks.backbone import ARCHITECTURES
from ptda.recipes import ROUND_EPOCHS
from ptda.storage.files import versions

TWINS = {"ptpai": Ptpai, "asy-wlb": AsyWlb}
CASES = {case.method: case for case in timing.CASES if case.recipe == "paper"}
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
torch.backends.cudnn.benchmark = True
torch.set_float32_matmul_precision("high" if DEVICE == "cuda" else "highest")


def seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    jax.block_until_ready(function())
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def agreement(name: str) -> dict[str, float]:
    """Relative differences in loss and gradient from the same weights and batch, dropout off."""
    case = CASES[name]
    source, labels, target = (array[: case.batch_size] for array in case.arrays())
    # A few steps first, so that the gates are open and the weights are not all 1.
    model = ptda.fit(name, source, labels, target, recipe="paper", steps=30, precision="float32")
    learned = model.runs[0].learned
    ours, gradient = timing.loss_and_gradient(model.network, learned, source, labels, target)
    shares = symmetric_beta(jax.random.split(jax.random.key(0))[0], 0.5, case.batch_size)
    twin = TWINS[name](case.shape[0], case.classes)
    for parameter, value in twin.pairs(learned.params):
        parameter.data = torch.tensor(value)
    for key, value in learned.memory.items():
        getattr(twin, key).copy_(torch.tensor(value))
    for module in twin.modules():
        module.train(not isinstance(module, torch.nn.Dropout))
    batch = np.concatenate([source, target]).swapaxes(1, 2), labels, np.array(shares), 0.3
    theirs = twin.loss(*map(torch.tensor, batch))
    theirs.backward()
    pairs = twin.pairs(jax.device_get(gradient))
    a, b = (
        np.concatenate([np.ravel(g) for g in side])
        for side in zip(*((p.grad.numpy(), g) for p, g in pairs))
    )
    return {
        "loss": abs(float(ours) / theirs.item() - 1),
        "gradient": float(np.linalg.norm(a - b) / np.linalg.norm(a)),
    }


def torch_run(name: str, steps: int, mode: str | None) -> Callable[[], None]:
    """As many steps and target passes as `ptda.fit` makes, with the data on the device."""
    case = CASES[name]
    size, count = case.batch_size, case.samples
    twin: Twin = TWINS[name](case.shape[0], case.classes).to(DEVICE)
    source, labels, target = (torch.tensor(a.squeeze(), device=DEVICE) for a in case.arrays())
    optimizer, loss = twin.optimizer(), torch.compile(twin.loss, mode=mode) if mode else twin.loss
    half = torch.tensor(0.5, device=DEVICE)
    beta = torch.distributions.Beta(half, half, validate_args=False)

    def run() -> None:
        for step in range(1, steps + 1):
            rows = torch.randint(count, (2, size), device=DEVICE)
            x = torch.cat([source[rows[0]], target[rows[1]]])[:, None]
            optimizer.zero_grad()
            loss(x, labels[rows[0]], beta.sample((size,)), half).backward()
            optimizer.step()
            if step % (count // size) == 0:
                twin.refresh(target[:, None])

    return run


def step_flops(name: str) -> float:
    """Of the backbone's direct convolutions and dense layers, forward and backward."""
    length, size = CASES[name].shape[0], CASES[name].batch_size
    shape, channels, total = ARCHITECTURES[name], 1, 0
    for number, (width, stride, features, pool) in enumerate(shape.blocks):
        length = -(-length // stride)
        total += length * width * channels * features * (3 if number else 2)
        length, channels = length // (1 + pool), features
    total += 3 * shape.neck[0] * (channels * (shape.cells or 1) + shape.neck[1])
    return 4.0 * size * total


def compare(name: str, seeds: Sequence[int], epochs: int, repeats: int, compiled: bool) -> dict:
    """Milliseconds for one step of one seed, on each side. PyTorch trains one seed at a time."""
    case = CASES[name]
    steps, data = epochs * case.round_steps, case.arrays()

    def ours(count: int) -> ptda.Model:
        round_steps = min(steps, ROUND_EPOCHS[name] * case.round_steps)
        return ptda.fit(name, *data, count, recipe="paper", steps=steps, round_steps=round_steps)

    square, product = jnp.ones((1024, 1024)), jax.jit(jnp.matmul)
    # Each entry is a function, and how many steps or products it makes.
    entries = {
        "matrix product": (lambda: [product(square, square) for _ in range(20)], 20),
        **{f"ptda, {count} seed(s)": (partial(ours, count), steps * count) for count in seeds},
        "PyTorch eager": (torch_run(name, steps, None), steps),
    }
    if compiled:
        mode = "reduce-overhead" if DEVICE == "cuda" else "default"
        entries["PyTorch compiled"] = (torch_run(name, steps, mode), steps)
    first = {label: seconds(function) for label, (function, _) in entries.items()}
    rounds = [
        {label: seconds(entry[0]) for label, entry in entries.items()} for _ in range(repeats)
    ]
    medians = {label: statistics.median(times[label] for times in rounds) for label in entries}
    each = {label: 1000 * medians[label] / entries[label][1] for label in entries}
    return {
        "ms": each | {"floor": each["matrix product"] * step_flops(name) / (2 * 1024**3)},
        "compile_s": {label: max(0.0, first[label] - medians[label]) for label in entries},
        "agreement": agreement(name),
    }


def main(
    out: Path = Path("runs/speed/steps.json"),
    epochs: int = 3,
    repeats: int = 3,
    compiled: bool = True,
) -> None:
    results = {
        "device": f"{jax.devices()[0].device_kind}, {len(os.sched_getaffinity(0))} core(s)",
        "versions": versions() | {"torch": torch.__version__},
        **{name: compare(name, [1], epochs, repeats, compiled) for name in CASES},
    }
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(json.dumps(results, indent=1) + "\n")
    print(out.read_text())


if __name__ == "__main__":
    import typer  # accelerator.py imports this file, and must run without it.

    typer.run(main)
