"""`ptda report`: a sweep's page, with its figures and tables as files."""

import base64
import io
from collections import defaultdict
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from ptda.benchmark import store
from ptda.files import PathLike, write_atomically, write_table
from ptda.report import figures, tables
from ptda.report.pages import render


def _save_figure(figure: Figure, stem: Path) -> str:
    """Write the PDF and the PNG, and give the PNG in base 64."""
    for kind in ("pdf", "png"):
        buffer = io.BytesIO()
        figure.savefig(buffer, format=kind, dpi=110)
        write_atomically(stem.with_suffix(f".{kind}"), buffer.getvalue())
    return base64.b64encode(buffer.getvalue()).decode()


def write_report(folder: PathLike) -> Path:
    """Write `report.html`, `figures/` and `tables/` into a results folder, and give the page."""
    folder = Path(folder)
    stored, results = store.read_config(folder), tables.read_results(folder)
    sweep = stored["sweep"]
    runs = defaultdict(list)
    for run in store.read_runs(folder):
        if not run["row"]["diverged"]:
            runs[tables.variant_name(run["row"], [name for name, _ in sweep["grid"]])].append(run)

    made = {"overall": ("Means over tasks and rates", tables.overall(results))}
    for score in ("mean_recall", "b_accuracy", "macro_f1", "h_score"):
        if results[score].notna().any():
            made[score] = (f"{tables.SCORES[score]} by task", tables.by_task(results, score))
    ranked = tables.ranking(results)
    if ranked:
        ranks = pd.DataFrame({"Method": ranked[0], "Mean rank": ranked[1].ranks.round(2)})
        made["ranks"] = ("Ranks by mean recall", ranks.sort_values("Mean rank"))
    for name, (_, table) in made.items():
        write_table(folder / "tables" / f"{name}.csv", table)
        write_atomically(folder / "tables" / f"{name}.tex", tables.latex(table))

    # A dollar sign in a user's method name is not mathematics.
    with matplotlib.rc_context({"text.parse_math": False}):
        drawn = {
            "scores": ("Mean recall by task and rate", figures.scores(results)),
            "ranks": ("Nemenyi's test at 5%", ranked and figures.critical_distance(*ranked)),
            "confusion": ("Confusion", runs and figures.confusions(runs, sweep["classes"])),
            "class_weights": ("Class weights", figures.class_weights(results)),
            "curves": ("Training curves", runs and figures.curves(runs)),
            "tsne": ("t-SNE of both domains", figures.embeddings(runs, sweep["classes"])),
        }
        images = {
            title: _save_figure(figure, folder / "figures" / name)
            for name, (title, figure) in drawn.items()
            if isinstance(figure, Figure)
        }
    page = render(
        "study.html",
        sweep=sweep,
        versions=stored["versions"],
        results=results,
        planned=sweep["runs"],
        tables=made.values(),
        ranking=ranked and ranked[1],
        images=images,
    )
    write_atomically(folder / "report.html", page)
    return folder / "report.html"
