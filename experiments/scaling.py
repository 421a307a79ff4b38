"""Time and peak memory of the large jobs, each in a process of its own. Linux only."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jax
import numpy as np
import typer

import ptda
from ptda.data.machine import DEMO_ORDERS, pulses, shaft_profile, vibration

KERNEL = """
import jax, ptda
x, y = jax.random.normal(jax.random.key(0), (2, 20_000, 128))
jax.block_until_ready(jax.value_and_grad(ptda.mk_mmsd)(x, y, (0.001, 0.01, 1, 10, 100)))
"""
COMPILATION = """
import json, sys, time, ptda
from ptda.benchmark.timing import CASES
arrays, fit, seconds = CASES[-1].arrays(), ptda.fit, []
for _ in range(2):
    start = time.perf_counter()
    steps = fit(sys.argv[1], *arrays).network.config.steps
    seconds.append(time.perf_counter() - start)
print(json.dumps([seconds[0] - seconds[1], 1000 * seconds[1] / steps]))
"""


def compilation(method: str) -> dict[str, float]:
    """A default method's first `fit` less its second: the median of three fresh processes."""
    environment = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    command = [sys.executable, "-c", COMPILATION, method]
    trials = [json.loads(subprocess.check_output(command, env=environment)) for _ in range(3)]
    return dict(zip(("compilation, s", "ms a step"), np.median(trials, 0).tolist()))


def measure(cache: Path, *arguments: object) -> dict[str, float]:
    start, environment = (
        time.perf_counter(),
        os.environ | {"XDG_CACHE_HOME": str(cache), "JAX_COMPILATION_CACHE_DIR": ""},
    )
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    result = {"seconds": time.perf_counter() - start, "megabytes": usage.ru_maxrss / 1024}
    print(result, flush=True)
    return result


def resampling() -> dict[str, float]:
    angle = shaft_profile((14, 26), 10, 200_000)
    signal, encoder = np.random.default_rng(0).standard_normal(len(angle)), pulses(angle, 1024)
    times = []
    for _ in range(4):
        start = time.perf_counter()
        found = ptda.shaft_angle(encoder, 1024)
        middle = time.perf_counter()
        jax.block_until_ready(ptda.angular_resample(signal, found, 1024))
        times.append((middle - start, time.perf_counter() - middle))
    return dict(zip(("shaft_angle", "angular_resample"), np.median(times[1:], 0).tolist()))


def warm_call(rate: int) -> dict[str, float]:
    angle = shaft_profile([25, 25], 10, rate)
    signal, times = vibration(np.random.default_rng(0), angle, rate, DEMO_ORDERS, ["outer"]), []
    for _ in range(6):
        start = time.perf_counter()
        ptda.assess(signal, rate, 1500, "6205")
        times.append(time.perf_counter() - start)
    return {"seconds": float(np.median(times[1:]))}


def write_recordings(folder: Path, count: int, rate: int) -> Path:
    rng, lines = np.random.default_rng(0), ["path,sample_rate,rpm,label"]
    for number in range(count):
        rpm = rng.uniform(1450, 1550)
        faults = [[], ["inner"], ["outer"], ["ball"]][number % 4 if number >= 4 else 0]
        signal = vibration(rng, shaft_profile([rpm / 60] * 2, 10, rate), rate, DEMO_ORDERS, faults)
        np.save(folder / f"{number}.npy", signal)
        lines.append(f"{number}.npy,{rate},{rpm:.0f},{'healthy' * (number < 4)}")
    (folder / "table.csv").write_text("\n".join(lines))
    return folder / "table.csv"


def main(out: Path = Path("runs/scaling.json"), rate: int = 25_600) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # These go first: a child starts from its parent's peak memory.
        results = {
            "mk_mmsd": measure(folder / "cache", "-c", KERNEL),
            "help": measure(folder / "cache", "-m", "ptda", "--help"),
            "demo": measure(folder / "cache", "-m", "ptda", "demo", "--out", folder / "first"),
        }
        first_step = "run", "--dataset", "cwru", "--task", "C1", "--steps", 4, "--out"
        for job in ("run", "run again"):
            results[job] = measure(folder / "run cache", "-m", "ptda", *first_step, folder / job)
        table = write_recordings(folder, 404, rate)
        files = [folder / f"{number}.npy" for number in range(4, 404)]
        stated = "--rpm", 1500, "--sample-rate", rate
        jobs = {
            "one file": (files[0], *stated),
            "one file, with a report": (files[0], *stated, "--out", folder / "one"),
            "one file and a healthy one": (files[0], *stated, "--healthy", folder / "0.npy"),
            "400 files": (*files, *stated, "--out", folder / "alone"),
            "400 files and 4 healthy ones": (table, "--out", folder / "compared"),
        }
        for job, arguments in jobs.items():
            command = "-m", "ptda", "diagnose", *arguments, "--bearing", 6205
            results[job] = measure(folder / job, *command)
    results |= {name: compilation(name) for name in ("source-only", "dann", "ptpai", "asy-wlb")}
    results["assess"] = warm_call(rate)
    results["order tracking"] = resampling()
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(json.dumps(results, indent=1) + "\n")
    print(out.read_text())


if __name__ == "__main__":
    typer.run(main)
