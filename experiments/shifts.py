"""Both default methods on one half of `shifts`, beside the simplest things that could match."""

from pathlib import Path

import numpy as np
import pandas as pd
import typer
from protocol import CLOSED_SET, OPEN_SET, VALIDATION, changed, shift_tasks

import ptda
from ptda.benchmark.plain import logistic_regression, one_distance
from ptda.benchmark.shifts.suite import Shifts

NO_ALIGNMENT = changed("ptpai", "no alignment", reversal=0, discrepancy=0, floor=1)
STRENGTHS = (0.001, 0.01, 0.1, 1)


def logistic_rows(half: str, how: ptda.Preparation, strength: float) -> list[dict]:
    """It never sees the target, so it has one seed."""
    suite, rows = Shifts(how), []
    for task in shift_tasks(half, CLOSED_SET):
        draw = suite.draw(task, 1, 0)
        found = ptda.scores(draw.test_y, logistic_regression(draw, strength))
        rows.append({"task": task, "seed": 0, "method": "logistic regression", **found})
    return rows


def one_distance_rows(folder: Path) -> list[dict]:
    """PTPAI's labels, with `one_distance` to say unknown."""
    suite, rows = Shifts(ptda.Preparation()), []
    for run in ptda.read_predictions(folder):
        if run.row["method"] == "ptpai":
            task, seed = run.row["task"], run.row["seed"]
            novelty, threshold = one_distance(suite.draw(task, 1, seed))
            found = ptda.scores(run.truth, np.where(novelty > threshold, -1, run.labels), novelty)
            rows.append({"task": task, "seed": seed, "method": "ptpai and one distance", **found})
    return rows


def main(out: Path = Path("runs/shifts"), half: str = "held-out", seeds: int = 3) -> None:
    for name, kinds, methods in (
        ("closed-set", CLOSED_SET, ["ptpai", "source-only", NO_ALIGNMENT, "asy-wlb"]),
        ("open-set", OPEN_SET, ["asy-wlb", "ptpai"]),
    ):
        sweep = ptda.Sweep("shifts", methods, shift_tasks(half, kinds), seeds=seeds)
        ptda.run_sweep(sweep, out / name)

    def on_development(strength: float) -> float:
        rows = logistic_rows("development", VALIDATION, strength)
        return np.mean([row["mean_recall"] for row in rows])

    rows = logistic_rows(half, ptda.Preparation(), max(STRENGTHS, key=on_development))
    rows += one_distance_rows(out / "closed-set") + one_distance_rows(out / "open-set")
    table = pd.DataFrame(rows).filter(regex="^(?!recall_)")
    table.to_csv(out / "plain.csv", index=False, float_format="%.6g")


if __name__ == "__main__":
    typer.run(main)
