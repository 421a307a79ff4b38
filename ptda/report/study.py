"""`ptda report`: a sweep's page, with its figures and tables as files."""

import base64
import io
from collections import defaultdict
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from ptda.benchmark import store
from ptda.report import figures, tables
from ptda.report.pages import PAGE, render
from ptda.storage.files import PathLike, csv_bytes
from ptda.storage.output import Output

BOLD = "Bold is the highest mean. It is no test of significance."


def _rendered(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=110)
    return buffer.getvalue()


def write_report(folder: PathLike) -> Path:
    """Write `report.html`, `figures/` and `tables/` into a results folder, and give the page."""
    folder = Path(folder)
    stored, results = store.read_config(folder), tables.read_results(folder)
    sweep = stored["sweep"]
    output = Output(folder)
    output.check([PAGE])
    captions, grid = tables.captions(results), store.grid_names(stored)
    runs, releases = defaultdict(list), set()
    embedded: dict[str, dict[str, Any]] = {}
    for run in store.read_runs(folder):
        caption = captions[tables.variant_name(run["row"], grid)]
        runs[caption].append({"classes": sweep["classes"]} | run)
        if caption not in embedded and "points" in (arrays := store.run_arrays(folder, run)):
            embedded[caption] = runs[caption][-1] | arrays
        releases.add(run["versions"]["ptda"])
    plotted = tables.counted(results).assign(variant=results["variant"].map(captions))

    made = {"overall": ("Means over tasks and rates", tables.overall(results))}
    for score in ("mean_recall", "b_accuracy", "macro_f1", "h_score"):
        if plotted[score].notna().any():
            made[score] = (f"{tables.SCORES[score]} by task", tables.by_task(results, score))
    if (picked := tables.selection(results)) is not None:
        made["selection"] = ("Choosing without target labels: mean recall and regret", picked)
    ranked = tables.ranking(results)
    if ranked:
        ranks = pd.DataFrame({"Method": ranked[0], "Mean rank": ranked[1].ranks.round(2)})
        made["ranks"] = ("Ranks by mean recall", ranks.sort_values("Mean rank"))
    files, unfinished = {}, f"Only {len(results)} of {sweep['runs']} runs are finished."
    for name, (_, table) in made.items():
        notes = [BOLD] * table.map(lambda cell: isinstance(cell, tables.Best)).any(axis=None).item()
        notes += [unfinished] * (len(results) < sweep["runs"])
        files[f"tables/{name}.csv"] = csv_bytes(table)
        files[f"tables/{name}.tex"] = tables.latex(table, notes).encode()

    # A dollar sign in a user's method name is not mathematics. Journals refuse Type 3 fonts.
    with matplotlib.rc_context({"text.parse_math": False, "pdf.fonttype": 42}):
        drawn = {
            "scores": ("Mean recall by task and rate", figures.scores(plotted)),
            "ranks": ("Nemenyi's test at 5%", ranked and figures.critical_distance(*ranked)),
            "confusion": (
                "Confusion, pooled over all tasks, rates and seeds",
                runs and figures.confusions(runs, sweep["classes"]),
            ),
            "class_weights": ("Class weights", figures.class_weights(plotted)),
            "curves": ("Training curves", runs and figures.curves(runs)),
            "tsne": (
                "t-SNE of both domains",
                embedded and figures.embeddings(embedded, sweep["classes"]),
            ),
        }
        images = {}
        for name, (title, figure) in drawn.items():
            if isinstance(figure, Figure):
                files[f"figures/{name}.pdf"] = _rendered(figure, "pdf")
                files[f"figures/{name}.png"] = _rendered(figure, "png")
                images[title] = base64.b64encode(files[f"figures/{name}.png"]).decode()
    page = render(
        "study.html",
        sweep=sweep,
        versions=stored["versions"],
        results=results,
        releases=sorted(releases),
        planned=sweep["runs"],
        tables=made.values(),
        ranking=ranked and ranked[1],
        images=images,
        bold=BOLD,
        is_best=lambda cell: isinstance(cell, tables.Best),
    )
    earlier = [name for name in output.own() if name.startswith(("tables/", "figures/"))]
    output.write(files | {PAGE: page.encode()}, outdated=earlier, withdrawn=[PAGE])
    return folder / PAGE
