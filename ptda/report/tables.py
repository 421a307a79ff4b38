"""Tables of a sweep's scores: means with intervals over seeds, as HTML, CSV, LaTeX or Markdown."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ptda.benchmark import store
from ptda.benchmark.ranks import Ranking, half_interval, rank_methods
from ptda.errors import InputError

SCORES = {
    "mean_recall": "Mean recall",
    "b_accuracy": "b-accuracy",
    "macro_f1": "Macro F1",
    "h_score": "H-score",
    "unknown_auroc": "Unknown AUROC",
    "unknown_rate": "Called unknown",
}


def variant_name(row: "pd.Series | dict", grid: list[str]) -> str:
    """A run's method, with the coefficients that the sweep varied."""
    changes = [f"{name}={row[name]:g}" for name in grid if pd.notna(row.get(name))]
    return " ".join([str(row["method"]), *changes])


def read_results(folder: Path) -> pd.DataFrame:
    """`results.csv` with a `variant` column, or the finished runs if a sweep was killed."""
    grid = [name for name, _ in store.read_config(folder)["sweep"]["grid"]]
    table = pd.DataFrame([run["row"] for run in store.read_runs(folder)])
    try:
        table = table if len(table) else pd.read_csv(folder / "results.csv")
        table = table.astype(dict.fromkeys(SCORES, float))
        return table.assign(variant=[variant_name(row, grid) for _, row in table.iterrows()])
    except (FileNotFoundError, ValueError, KeyError) as error:
        raise InputError(f"{folder} has no readable results. Run its sweep again.") from error


def with_interval(values: pd.Series) -> str:
    """The mean, and half its 95% interval where there are two or more values."""
    if values.isna().all():
        return "–"
    half = half_interval(values)
    return f"{values.mean():.3f}" + (f" ± {half:.3f}" if np.isfinite(half) else "")


def overall(results: pd.DataFrame) -> pd.DataFrame:
    """Each variant's scores, averaged over tasks and rates for each seed."""
    scores = [name for name in SCORES if results[name].notna().any()]
    if "h_score" not in scores and not results["unknown_rate"].any():
        scores = [name for name in scores if name != "unknown_rate"]
    by_seed = results.groupby(["variant", "seed"], sort=False)[scores].mean()
    table = by_seed.groupby("variant", sort=False).agg(with_interval).rename(columns=SCORES)
    return table.rename_axis("Method").reset_index()


def by_task(results: pd.DataFrame, score: str = "mean_recall") -> pd.DataFrame:
    """One score for each task and rate, with a column for each variant."""
    cells = results.groupby(["task", "rate", "variant"], sort=False)[score].agg(with_interval)
    table = cells.unstack(sort=False).fillna("–").rename_axis(columns=None).reset_index()
    table["rate"] = [f"{100 * rate:g}%" for rate in table["rate"]]
    return table.rename(columns={"task": "Task", "rate": "Rate"})


def ranking(results: pd.DataFrame) -> tuple[list[str], Ranking] | None:
    """The variants, and their ranks by mean recall over tasks and rates; None if too few."""
    means = results.pivot_table("mean_recall", ["task", "rate"], "variant", sort=False).dropna()
    # Rounding lets equal scores tie, whatever the order in which seeds were added.
    return (list(means), rank_methods(means.round(9).to_numpy())) if min(means.shape) > 1 else None


def latex(table: pd.DataFrame) -> str:
    """A `tabular` for the booktabs package."""
    special = {"\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}", "±": r"$\pm$", "–": "--"}

    def line(cells: "pd.Index | tuple") -> str:
        escaped = (
            re.sub(r"[\\~^±–&%$#_{}]", lambda c: special.get(c[0], "\\" + c[0]), str(cell))
            for cell in cells
        )
        return " & ".join(escaped) + r" \\"

    head = [rf"\begin{{tabular}}{{{'l' * table.shape[1]}}}", r"\toprule", line(table.columns)]
    rows = map(line, table.itertuples(index=False))
    return "\n".join([*head, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])


def markdown(table: pd.DataFrame) -> str:
    """A pipe table."""
    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows)
