"""Tables of a sweep's scores: means with intervals over seeds, as HTML, CSV, LaTeX or Markdown."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ptda.benchmark import store
from ptda.benchmark.ranks import Ranking, half_interval, rank_methods
from ptda.benchmark.selection import ORACLE, SCORERS, select_runs
from ptda.errors import InputError

SCORES = {
    "mean_recall": "Mean recall",
    "b_accuracy": "b-accuracy",
    "macro_f1": "Macro F1",
    "h_score": "H-score",
    "unknown_auroc": "Unknown AUROC",
    "unknown_rate": "Called unknown",
}
_NEED_NEW_CLASSES = ("h_score", "unknown_auroc")
FEWEST_SEEDS = 3
"""With two, Student's 95% interval is 13 standard errors wide each way, and says nothing."""
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "±": r"$\pm$",
    }
)


def variant_name(row: "pd.Series | dict", grid: list[str]) -> str:
    """A run's method, with the coefficients that the sweep varied."""
    changes = [f"{name}={row[name]:g}" for name in grid if pd.notna(row.get(name))]
    return " ".join([str(row["method"]), *changes])


def read_results(folder: Path) -> pd.DataFrame:
    """`results.csv` with a `variant` column, or the finished runs if a sweep was killed."""
    grid = store.grid_names(store.read_config(folder))
    table = pd.DataFrame([run["row"] for run in store.read_runs(folder)])
    try:
        table = table if len(table) else pd.read_csv(folder / "results.csv")
        table = table.astype(dict.fromkeys(SCORES, float) | {"diverged": bool})
        return table.assign(variant=[variant_name(row, grid) for _, row in table.iterrows()])
    except (FileNotFoundError, ValueError, KeyError) as error:
        raise InputError(f"{folder} has no readable results. Run its sweep again.") from error


def counted(results: pd.DataFrame) -> pd.DataFrame:
    """With each diverged run scored as the failure that it is: 0, and all called unknown."""
    filled, diverged = results.copy(), results["diverged"].astype(bool)
    none_survived = diverged.groupby(results["task"]).transform("all")
    for score in SCORES:
        defined = results[score].notna().groupby(results["task"]).transform("any")
        if score not in _NEED_NEW_CLASSES or defined.any():
            filled.loc[diverged & (defined | none_survived), score] = float(score == "unknown_rate")
    return filled


def marked(text: str, diverged: pd.Series) -> str:
    """The text, with a count of the diverged runs behind it if there are any."""
    return f"{text} ({diverged.sum()} of {len(diverged)} diverged)" if diverged.any() else text


def seed_interval(scores: pd.Series) -> float:
    """Half the 95% interval of a mean over seeds, at most the whole scale; NaN if there are few."""
    return min(half_interval(scores), 1.0) if scores.count() >= FEWEST_SEEDS else np.nan


class Best(str):
    """The text of a cell that no other in its row or column beats. It is set in bold."""


def are_comparable(results: pd.DataFrame) -> bool:
    """Whether every variant has run the same tasks, rates and seeds."""
    runs = results[["task", "rate", "seed"]].astype(str).agg(tuple, axis=1)
    return bool(runs.groupby(results["variant"]).agg(frozenset).nunique() == 1)


def with_best(cells: pd.Series) -> pd.Series:
    """Texts that begin with a score, the highest of them as `Best`."""
    means = pd.to_numeric(cells.str.partition(" ")[0], errors="coerce")
    is_best = (means == means.max()) & (means.nunique() > 1)
    return pd.Series(
        [Best(c) if best else c for c, best in zip(cells, is_best)], cells.index, object
    )


def with_interval(runs: pd.DataFrame, score: str) -> str:
    """The mean of `counted` runs, and half its 95% interval over seeds if there are enough."""
    by_seed = runs.groupby("seed")[score].mean()
    if by_seed.isna().all():
        return "–"
    half = seed_interval(by_seed)
    text = f"{by_seed.mean():.3f}" + (f" ± {half:.3f}" if np.isfinite(half) else "")
    return marked(text, runs.dropna(subset=score)["diverged"])


def overall(results: pd.DataFrame) -> pd.DataFrame:
    """Each variant's scores, averaged over tasks and rates for each seed.

    Means over different runs have no best, and each says how many runs it has.
    """
    says_unknown = results["h_score"].notna().any() or results["unknown_rate"].any()
    results = counted(results)
    scores = [name for name in SCORES if results[name].notna().any()]
    scores = [name for name in scores if says_unknown or name != "unknown_rate"]
    table = pd.DataFrame(
        {"Method": variant, **{SCORES[score]: with_interval(runs, score) for score in scores}}
        for variant, runs in results.groupby("variant", sort=False)
    )
    if not are_comparable(results):
        return table.assign(Runs=results.groupby("variant", sort=False).size().to_numpy())
    ranked = [SCORES[score] for score in scores if score != "unknown_rate"]
    return table.assign(**{name: with_best(table[name]) for name in ranked})


def selection(results: pd.DataFrame) -> pd.DataFrame | None:
    """For a grid: the mean recall of the oracle's picks, and what each scorer's fall short by."""
    results = counted(results)
    has_grid = results.groupby("method")["variant"].transform("nunique") > 1
    if not has_grid.any() or f"select_{SCORERS[0]}" not in results:
        return None
    tried = results[has_grid]
    means = {name: select_runs(tried, name) for name in (ORACLE, *SCORERS)} | {"at random": tried}
    table = pd.DataFrame(
        {n: runs.groupby("method", sort=False)["mean_recall"].mean() for n, runs in means.items()}
    )
    regrets = table.drop(columns=ORACLE).rsub(table[ORACLE], axis=0).add_prefix("regret: ")
    return table[[ORACLE]].join(regrets).map("{:.3f}".format).rename_axis("Method").reset_index()


def by_task(results: pd.DataFrame, score: str = "mean_recall") -> pd.DataFrame:
    """One score for each task and rate, with a column for each variant."""
    variants, rows = results["variant"].unique(), []
    for (task, rate), runs in counted(results).groupby(["task", "rate"], sort=False):
        cells = [with_interval(runs[runs["variant"] == variant], score) for variant in variants]
        is_whole = runs["variant"].nunique() == len(variants) and are_comparable(runs)
        rows.append(
            [task, f"{100 * rate:g}%", *(with_best(pd.Series(cells)) if is_whole else cells)]
        )
    return pd.DataFrame(rows, columns=["Task", "Rate", *variants], dtype=object)


def captions(results: pd.DataFrame) -> dict[str, str]:
    """Each variant's name, `marked` for a legend or title."""
    groups = results.groupby("variant", sort=False)["diverged"]
    return {str(variant): marked(str(variant), diverged) for variant, diverged in groups}


def ranking(results: pd.DataFrame) -> tuple[list[str], Ranking] | None:
    """The variants' `captions`, and their ranks by mean recall; None if there are too few."""
    means = counted(results).pivot_table("mean_recall", ["task", "rate"], "variant", sort=False)
    means = means.dropna().rename(columns=captions(results))
    # Rounding lets equal scores tie, whatever the order in which seeds were added.
    return (list(means), rank_methods(means.round(9).to_numpy())) if min(means.shape) > 1 else None


def _latex_text(cell: object) -> str:
    """Brackets and stars are braced, since a line break before them would take them as options."""
    text = re.sub(r"[\x00-\x20]+", " ", str(cell)).translate(_LATEX)
    text = re.sub(r"-(?=-)", "-{}", text).replace("–", "--")
    return rf"\textbf{{{text}}}" if isinstance(cell, Best) else text


def latex(table: pd.DataFrame, notes: Sequence[str] = ()) -> str:
    """A `tabular` for the booktabs package. The `notes` go below it, a line each."""

    def line(cells: "pd.Index | tuple") -> str:
        return " & ".join(map(_latex_text, cells)) + r" \\"

    head = [rf"\begin{{tabular}}{{{'l' * table.shape[1]}}}", r"\toprule", line(table.columns)]
    rows = map(line, table.itertuples(index=False))
    span = rf"\multicolumn{{{table.shape[1]}}}{{l}}"
    below = [rf"{span}{{\footnotesize {_latex_text(note)}}} \\" for note in notes]
    return "\n".join([*head, r"\midrule", *rows, r"\bottomrule", *below, r"\end{tabular}", ""])


def markdown(table: pd.DataFrame) -> str:
    """A pipe table."""
    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    texts = [
        [f"**{cell}**" if isinstance(cell, Best) else str(cell) for cell in row] for row in rows
    ]
    return "\n".join("| " + " | ".join(row) + " |" for row in texts)
