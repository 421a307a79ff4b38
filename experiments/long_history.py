"""Times `ptda update` on a long history, a sensor's baseline, and the trends of many sensors."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import typer

import ptda
from ptda.commands import Job
from ptda.data.machine import DEMO_ORDERS, shaft_profile, vibration
from ptda.monitoring.history import NAME, opened
from ptda.monitoring.model_folder import load_plant
from ptda.monitoring.survey import predict_all

RATE, SECONDS, SENSORS, FIRST_DAY = 25_600, 10, 20, datetime(2020, 1, 1)


def seconds(job: Callable, *arguments: object) -> float:
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start


def a_round(folder: Path, day: int, label: str = "") -> Path:
    """A table of one recording of each sensor, of which every fourth has a fault."""
    rng, lines = np.random.default_rng(day), ["path,sample_rate,rpm,machine,sensor,time,label"]
    for sensor in range(SENSORS):
        faults = ["outer"] * (sensor % 4 == 0 and not label)
        signal = vibration(rng, shaft_profile([25, 25], SECONDS, RATE), RATE, DEMO_ORDERS, faults)
        np.save(folder / f"{day}-{sensor}.npy", signal)
        when = FIRST_DAY + timedelta(day)
        lines.append(f"{day}-{sensor}.npy,{RATE},1500,M{sensor // 4},S{sensor},{when},{label}")
    (folder / f"{day}.csv").write_text("\n".join(lines))
    return folder / f"{day}.csv"


def main(out: Path = Path("runs/speed/history.csv"), recordings: int = 10_000) -> None:
    figures = {}
    with tempfile.TemporaryDirectory() as name:
        folder, days = Path(name), recordings // SENSORS
        first, result = a_round(folder, 1), folder / "result"
        both = pd.concat(map(pd.read_csv, [a_round(folder, 0, "healthy"), first]))
        both.to_csv(folder / "both.csv", index=False)
        table = ptda.diagnose(first, None, "6205")
        alone = seconds(ptda.diagnose, first, None, "6205")
        learned = seconds(ptda.diagnose, folder / "both.csv", None, "6205")
        figures["what a baseline adds for each sensor"] = f"{(learned - alone) / SENSORS:.2f} s"

        # The history is one round's verdicts, under each day's date.
        ptda.diagnose(folder / "both.csv", result, "6205")
        judged = predict_all(Job(first, None).listing(()), load_plant(result / "model"))
        with opened(result / NAME) as history:
            for when in (FIRST_DAY + timedelta(day) for day in range(2, days + 1)):
                history.add([each._replace(row=replace(each.row, when=when)) for each in judged])
            history.commit()
        command = [sys.executable, "-m", "ptda", "update", result, a_round(folder, days + 1)]
        took = seconds(subprocess.check_output, command)
        figures[f"`ptda update`, adding {SENSORS} recordings to {recordings:,}"] = f"{took:.1f} s"
        for file in NAME, "report.html":
            figures[f"its `{file}`"] = f"{(result / file).stat().st_size / 1e6:.0f} MB"

    for count in 60, 600:
        rows = [table[:1].assign(sensor=str(n), time=t) for n in range(count) for t in range(10)]
        took = seconds(ptda.trends, pd.concat(rows))
        figures[f"`trends` of {count} sensors of one machine, all in alarm"] = f"{took:.1f} s"
    out.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(figures.items(), columns=["job", "takes"]).to_csv(out, index=False)
    print(out.read_text())


if __name__ == "__main__":
    typer.run(main)
