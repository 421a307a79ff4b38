"""A default `fit` of DANN beside skada's, with the same network and steps. It needs `bench`.

Each trial is a new process, which fits twice. Imports are timed too, but apart.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import typer

TRIAL = """
import time
times = [time.perf_counter()]
import ptda
from ptda.benchmark.timing import CASES
{imports}
x, y, target = CASES[-1].arrays()
for _ in range(2):
    times.append(time.perf_counter())
    {fit}
times.append(time.perf_counter())
print(*(b - a for a, b in zip(times, times[1:])))
"""
OURS = TRIAL.format(imports="", fit='ptda.fit("dann", x, y, target)')
THEIRS = TRIAL.format(
    imports="import skada_peer",
    fit='skada_peer.predictions("skada DANN", ptda.Task("a", x, y, target, x[:8], y[:8]), 0)',
)


def trial(program: str, cache: str) -> list[float]:
    environment = os.environ | {"XDG_CACHE_HOME": cache, "JAX_COMPILATION_CACHE_DIR": ""}
    command = [sys.executable, "-c", program]
    output = subprocess.check_output(command, env=environment, cwd=Path(__file__).parent)
    return [float(seconds) for seconds in output.split()]


def main(out: Path = Path("runs/speed/fit.csv"), repeats: int = 3) -> None:
    programs = {"skada": THEIRS, "ptda": OURS, "ptda, in a later process": OURS}
    trials = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as cache:
            trials.append([trial(program, cache) for program in programs.values()])
    medians = pd.DataFrame(np.median(trials, 0), programs, ["imports", "first fit", "second fit"])
    out.parent.mkdir(parents=True, exist_ok=True)
    medians.to_csv(out, index_label="seconds", float_format="%.2f")
    print(medians)


if __name__ == "__main__":
    typer.run(main)
