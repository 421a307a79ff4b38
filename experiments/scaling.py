"""The time of each feature at two sizes, one ten times the other, and of whole commands."""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import typer
from protocol import OwnNetwork

import ptda
from ptda.benchmark.timing import Case
from ptda.data.machine import DEMO_ORDERS, pulses, shaft_profile, vibration

RATE = 25_600
Job = Callable[[], object]
FOLDER = tempfile.TemporaryDirectory()
_numbers = itertools.count()


def new_folder() -> Path:
    return Path(FOLDER.name) / str(next(_numbers))


def arrays(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of a shape that no setting was chosen on."""
    return Case("", "", (300, 2), 5, count, 0, 0).arrays()


def signal(seconds: int, seed: int = 0, faults: tuple[str, ...] = ("outer",)) -> np.ndarray:
    angle = shaft_profile([25, 25], seconds, RATE)
    return vibration(np.random.default_rng(seed), angle, RATE, DEMO_ORDERS, faults)


@cache
def recording(number: int) -> Path:
    """10 s. Every fourth, from the first, is healthy."""
    path = Path(FOLDER.name) / f"{number}.npy"
    np.save(path, signal(10, number, [(), ("inner",), ("outer",), ("ball",)][number % 4]))
    return path


def recordings(count: int) -> ptda.Recordings:
    return ptda.Recordings([recording(number) for number in range(1, count + 1)], 1500, RATE)


@cache
def model() -> ptda.Model:
    return ptda.fit("ptpai", *arrays(500), steps=100)


def fit(count: int, method: str = "ptpai", **options: object) -> Job:
    return partial(ptda.fit, method, *arrays(count), steps=count // 5, **options)


def fit_stream(steps: int) -> Job:
    x, y, target = arrays(60)
    streams = itertools.repeat((x, y)), itertools.repeat(target)
    return partial(ptda.fit_stream, "ptpai", *streams, 5, steps=steps)


def sweep(seeds: int) -> ptda.Sweep:
    x, y, target = arrays(500)
    task = ptda.Task("task", x, y, target, target, y)
    return ptda.Sweep([task], ["ptpai"], seeds=seeds, config={"steps": 100})


def study_report(seeds: int) -> Job:
    ptda.run_sweep(sweep(seeds), folder := new_folder())
    return partial(ptda.write_report, folder)


def update(count: int) -> Job:
    ptda.diagnose(ptda.Recordings(recording(0), 1500, RATE), begun := new_folder(), "6205")
    return lambda: ptda.update(shutil.copytree(begun, new_folder()), recordings(count))


def kernel(loss: Callable, count: int) -> Job:
    x, y = jax.random.normal(jax.random.key(0), (2, count, 128))
    labels = np.arange(count) % 4
    more = {ptda.lmmd: (labels, np.eye(4)[labels]), ptda.wcdd: (labels, labels, 4)}.get(loss, ())
    return partial(jax.jit(jax.value_and_grad(lambda x, y: loss(x, y, *more))), x, y)


def order_tracking(seconds: int) -> Job:
    angle = shaft_profile((14, 26), seconds, 200_000)
    samples, encoder = np.random.default_rng(0).standard_normal(len(angle)), pulses(angle, 1024)
    return lambda: ptda.angular_resample(samples, ptda.shaft_angle(encoder, 1024), 1024)


FEATURES: dict[str, tuple[int, str, Callable[[int], Job]]] = {
    "fit, ptpai": (500, "samples; a fifth as many steps", fit),
    "fit, asy-wlb": (500, "samples; a fifth as many steps", partial(fit, method="asy-wlb")),
    "fit, own network": (
        500,
        "samples; a fifth as many steps",
        partial(fit, backbone=OwnNetwork()),
    ),
    "predict": (2000, "samples", lambda n: partial(model().predict, arrays(n)[0])),
    "fit_stream": (100, "steps", fit_stream),
    "adapt": (
        500,
        "samples; a fifth as many steps",
        lambda n: partial(ptda.adapt, model(), arrays(n)[2], steps=n // 5),
    ),
    "run_sweep": (1, "seed of 100 steps", lambda n: lambda: ptda.run_sweep(sweep(n), new_folder())),
    "write_report": (1, "run", study_report),
    "assess": (5, "s at 25.6 kHz", lambda n: partial(ptda.assess, signal(n), RATE, 1500, "6205")),
    "diagnose, with its report": (
        10,
        "files of 10 s",
        lambda n: lambda: ptda.diagnose(recordings(n), new_folder(), "6205"),
    ),
    "update": (10, "files of 10 s", update),
    **{
        f"{loss.__name__}, with its gradient": (1000, "samples a side", partial(kernel, loss))
        for loss in (ptda.mk_mmd, ptda.mk_mmsd, ptda.lmmd, ptda.wcdd)
    },
    "order tracking": (3, "s at 200 kHz", order_tracking),
    "simulate_machines": (
        16,
        "machines",
        lambda n: partial(ptda.simulate_machines, jax.random.key(0), n, 2**14),
    ),
}


def seconds(job: Job) -> float:
    """The quicker of two calls, after one that compiles."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        jax.block_until_ready(job())
        times.append(time.perf_counter() - start)
    return min(times[1:])


def features() -> pd.DataFrame:
    rows = []
    for name, (size, unit, job) in FEATURES.items():
        small, large = seconds(job(size)), seconds(job(10 * size))
        rows.append((name, f"{size} {unit}", small, large, large / small))
        print(rows[-1], flush=True)
    return pd.DataFrame(rows, columns=["feature", "size", "seconds", "at ten times", "ratio"])


def commands() -> pd.DataFrame:
    """The first use has no compilations to reuse."""
    one = "diagnose", recording(1), "--rpm", 1500, "--sample-rate", RATE, "--bearing", 6205
    jobs = {
        "ptda --help": lambda: ("--help",),
        "ptda diagnose, one file of 10 s": lambda: one,
        "the same, with a baseline and a report": lambda: (
            *one,
            "--healthy",
            recording(0),
            "--out",
            new_folder(),
        ),
        "ptda demo": lambda: ("demo", "--out", new_folder()),
    }
    rows = []
    for name, arguments in jobs.items():
        cache = {"XDG_CACHE_HOME": str(new_folder()), "JAX_COMPILATION_CACHE_DIR": ""}
        times = []
        for _ in range(2):
            command = [sys.executable, "-m", "ptda", *map(str, arguments())]
            start = time.perf_counter()
            subprocess.check_output(command, env=os.environ | cache)
            times.append(time.perf_counter() - start)
        rows.append((name, *times))
    return pd.DataFrame(rows, columns=["command", "first use, s", "second use, s"])


def main(out: Path = Path("runs/speed")) -> None:
    warnings.simplefilter("ignore")  # Short runs on random arrays are timed, not judged.
    out.mkdir(parents=True, exist_ok=True)
    for measure in features, commands:
        table = measure()
        table.to_csv(out / f"{measure.__name__}.csv", index=False, float_format="%.3g")
        print(table.to_string(index=False))


if __name__ == "__main__":
    typer.run(main)
