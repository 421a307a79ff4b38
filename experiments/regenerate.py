"""Measures every table in docs/results again, and rewrites the pages. It resumes. Linux only.

Each job has one core, since the rounding of sums, and so a run's result, depends on their number.
The shipped weights of the diagnoser are not trained again.
"""

import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from queue import SimpleQueue

import typer

HERE = Path(__file__).absolute().parent
JOBS = {
    "steps": "speed.py",
    "steps-avx2": "avx2_only.py speed.py --out runs/speed/steps-avx2.json",
    "fit": "fit_speed.py",
    "aids": "cpu_aids.py",
    "scaling": "scaling.py",
    "history": "long_history.py",
    "stream": "stream_memory.py",
    "shifts": "shifts.py",
    "cwru-paper": "paper_recipe.py",
    "cwru-load-paper": "paper_recipe_asy_wlb.py",
    "skada": "skada_peer.py",
    "settings": "settings.py",
    "cwru": "-m ptda run --dataset cwru --rate 1 0.01 --method ptpai source-only "
    "--seeds 3 --out runs/cwru",
    "phm2009": "-m ptda run --dataset phm2009 --method asy-wlb source-only "
    "--seeds 3 --out runs/phm2009",
    "cross-machine": "cross_machine.py",
    "other-settings": "other_settings.py",
    "stretching": "stretching.py",
    "rigs": "diagnose_rigs.py",
    "hard": "hard_bearings.py",
    "misleading": "misleading.py",
    "monitoring": "monitoring.py",
    "labelled": "labelled_faults.py",
    "calibration": "pretrain.py --no-train",
    "growth": "pretrain.py --growth --steps 6000",
}


def run(cores: SimpleQueue, name: str, command: str) -> bool:
    """One job in the folder above `runs`, unless it is done. Gives whether it succeeded."""
    done, log = (Path("runs/jobs", name + suffix) for suffix in (".done", ".log"))
    if done.exists():
        return True
    words = [str(HERE / word) if word.endswith(".py") else word for word in shlex.split(command)]
    core = cores.get()
    with log.open("w") as output:
        pinned = ["taskset", "--cpu-list", str(core), sys.executable, *words]
        failed = subprocess.call(pinned, stdout=output, stderr=subprocess.STDOUT)
    cores.put(core)
    print(f"{name}: {f'failed; see {log}' if failed else 'done'}", flush=True)
    if not failed:
        done.touch()
    return not failed


def main(only: list[str] | None = None) -> None:
    Path("runs/jobs").mkdir(parents=True, exist_ok=True)
    cores = SimpleQueue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    chosen = {name: JOBS[name] for name in only or JOBS}
    with ThreadPoolExecutor(cores.qsize()) as pool:
        succeeded = list(pool.map(partial(run, cores), chosen, chosen.values()))
    if not all(succeeded):
        raise typer.Exit(1)
    subprocess.check_call([sys.executable, HERE.parent / "docs/make_results.py", "runs"])


if __name__ == "__main__":
    typer.run(main)
