"""What each aid in `ptda.networks.cpu` is worth: training is timed without each in turn."""

import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

import jax
import numpy as np
import pandas as pd
import typer
from protocol import OwnNetwork

import ptda
from ptda.benchmark.timing import CASES
from ptda.networks import cpu

SMALL_AIDS = "fences", "hashed dropout", "compiler options"
JOBS = {
    "default ptpai": (CASES[2], {"steps": 100}, (*SMALL_AIDS, "products")),
    "printed asy-wlb": (CASES[1], {"steps": 11}, SMALL_AIDS),
    "ptpai, own network": (CASES[2], {"steps": 20, "backbone": OwnNetwork()}, ("patching",)),
}


def timed(job: str, repeats: int) -> list[dict]:
    """The variants take turns, so that a busy spell of the machine slows them alike."""
    case, options, aids = JOBS[job]
    arrays = [array[: 2 * case.batch_size] for array in case.arrays()]
    options = options | {"round_steps": options["steps"], "recipe": case.recipe}
    # A copy of the method has a compilation of its own.
    methods = {
        aid: replace(ptda.get_method(case.method, case.recipe)) for aid in ("nothing", *aids)
    }

    def seconds(without: str) -> float:
        with mock.patch.object(cpu, "uses", lambda aid: aid != without):
            start = time.process_time()
            ptda.fit(methods[without], *arrays, **options)
            return time.process_time() - start

    first, *later = ([seconds(aid) for aid in methods] for _ in range(1 + repeats))
    return [
        {
            "job": job,
            "without": aid,
            "compiling, s": cold - warm,
            "ms a step": 1000 * warm / options["steps"],
        }
        for aid, cold, warm in zip(methods, first, np.median(later, 0))
    ]


def main(out: Path = Path("runs/speed/aids.csv"), repeats: int = 7) -> None:
    jax.config.update("jax_enable_compilation_cache", False)
    ptda.fit("ptpai", *CASES[2].arrays(), steps=4)  # The first run also pays for imports.
    out.parent.mkdir(parents=True, exist_ok=True)
    table = pd.DataFrame(row for job in JOBS for row in timed(job, repeats))
    table.to_csv(out, index=False, float_format="%.3g")
    print(out.read_text())


if __name__ == "__main__":
    typer.run(main)
