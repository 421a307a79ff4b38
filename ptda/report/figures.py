"""The figures of a sweep. Each takes tables or stored runs, and gives a Matplotlib figure."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from ptda.benchmark.ranks import Ranking
from ptda.report.tables import seed_interval

TITLE_LETTERS_PER_INCH = 8
SCORES_WIDTH, LEGEND_WIDTH = 9, 2
Runs = Mapping[str, list[dict[str, Any]]]
"""The stored runs of each variant."""


def _panels(
    titles: Sequence[str], columns: int = 4, width: float = 3.2
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    figure = Figure((width * columns + LEGEND_WIDTH, 3 * rows), layout="constrained")
    wrapped = [textwrap.fill(title, int(TITLE_LETTERS_PER_INCH * width)) for title in titles]
    return figure, [figure.add_subplot(rows, columns, n, title=t) for n, t in enumerate(wrapped, 1)]


def _legend(figure: Figure, axes: Sequence[Axes]) -> None:
    handles = {name: handle for a in axes for handle, name in zip(*a.get_legend_handles_labels())}
    figure.legend(handles.values(), handles, loc="outside right upper", frameon=False)


def scores(results: pd.DataFrame) -> Figure:
    """Mean recall by task, with intervals over seeds, in a panel for each rate."""
    rates, tasks, variants = (list(results[name].unique()) for name in ("rate", "task", "variant"))
    figure, axes = _panels([f"Faults at {100 * rate:g}%" for rate in rates], 1, SCORES_WIDTH)
    for rate, panel in zip(rates, axes):
        for number, variant in enumerate(variants):
            chosen = results[(results["rate"] == rate) & (results["variant"] == variant)]
            cells = (
                chosen.groupby("task")["mean_recall"].agg(["mean", seed_interval]).reindex(tasks)
            )
            places = np.arange(len(tasks)) + 0.8 * ((number + 0.5) / len(variants) - 0.5)
            marker = "osD^"[number // 10 % 4]
            panel.errorbar(
                places,
                cells["mean"],
                cells["seed_interval"],
                fmt=marker,
                markersize=4,
                label=variant,
            )
        panel.set(
            xticks=range(len(tasks)), xticklabels=tasks, ylabel="mean recall", ylim=(-0.03, 1.03)
        )
        if max(map(len, tasks)) * len(tasks) > TITLE_LETTERS_PER_INCH * SCORES_WIDTH:
            panel.set_xticks(range(len(tasks)), tasks, rotation=30, ha="right")
        panel.grid(axis="y", alpha=0.3)
    _legend(figure, axes)
    return figure


def _confusion(record: dict[str, Any], names: list[str]) -> np.ndarray:
    """A run's counts among the classes of the whole sweep. A diverged one calls all unknown."""
    own = np.array(record["confusion"])
    if record["row"]["diverged"]:
        own = np.column_stack([np.zeros_like(own[:, :-1]), own.sum(1)])
    places = [*map(names.index, record["classes"]), len(names) - 1]
    counts = np.zeros((len(names), len(names)))
    counts[np.ix_(places, places)] = own
    return counts


def confusions(runs: Runs, classes: Sequence[str]) -> Figure:
    """Each variant's confusion matrix over all its runs, with rows scaled to sum 1."""
    figure, axes = _panels(list(runs))
    names = [*classes, "unknown"]
    for panel, records in zip(axes, runs.values()):
        counts = np.sum([_confusion(record, names) for record in records], axis=0)
        size = len(names) - (not (counts[-1].any() or counts[:, -1].any()))
        shares = (counts / np.maximum(counts.sum(1, keepdims=True), 1))[:size, :size]
        panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), share in np.ndenumerate(shares):
            colour = "white" if share > 0.55 else "black"
            panel.text(column, row, f"{share:.2f}", ha="center", va="center", color=colour, size=7)
        panel.set_xticks(range(size), names[:size], rotation=45, ha="right")
        panel.set(yticks=range(size), yticklabels=names[:size], xlabel="predicted", ylabel="true")
    figure.suptitle("Pooled over all tasks, rates and seeds", size="medium")
    return figure


def class_weights(results: pd.DataFrame) -> Figure | None:
    """The last class weights by task, for each variant that has them, at the first rate."""
    columns = [name for name in results if name.startswith("weight_")]
    chosen = results[results["rate"] == results["rate"].iloc[0]].dropna(subset=columns, how="all")
    if not columns or chosen.empty:
        return None
    figure, axes = _panels(list(chosen["variant"].unique()), 2, 4.5)
    for panel, (_, rows) in zip(axes, chosen.groupby("variant", sort=False)):
        means = rows.groupby("task", sort=False)[columns].mean()
        for number, name in enumerate(columns):
            places = np.arange(len(means)) + 0.8 * ((number + 0.5) / len(columns) - 0.5)
            panel.bar(places, means[name], 0.8 / len(columns), label=name.removeprefix("weight_"))
        panel.set_xticks(range(len(means)), means.index, rotation=30, ha="right")
        panel.set_ylabel("class weight")
    _legend(figure, axes)
    return figure


def curves(runs: Runs) -> Figure:
    """Each loss term by round, as the median over a variant's runs."""
    figure, axes = _panels(list(runs))
    colours: dict[str, str] = {}
    for panel, records in zip(axes, runs.values()):
        for term in records[0]["history"]:
            values = pd.DataFrame([record["history"][term] for record in records])
            values = values.where(np.isfinite(values)).median()
            colour = colours.setdefault(term, f"C{len(colours)}")
            panel.plot(values.index + 1, values, ".-", color=colour, label=term)
        panel.set(xlabel="round", ylabel="loss")
    _legend(figure, axes)
    return figure


def embeddings(runs: Mapping[str, dict[str, Any]], classes: Sequence[str]) -> Figure:
    """t-SNE of both domains, for one run of each variant."""
    figure, axes = _panels([f"{variant}, {run['row']['task']}" for variant, run in runs.items()])
    for panel, run in zip(axes, runs.values()):
        points, labels, is_source = run["points"], run["point_labels"], run["point_is_source"]
        tsne = TSNE(
            perplexity=min(30, len(points) / 4), max_iter=400, init="random", random_state=0
        )
        places = tsne.fit_transform(points)
        for label in np.unique(labels):
            name = "unknown" if label < 0 else run["classes"][label]
            colour = "black" if label < 0 else f"C{classes.index(name)}"
            for domain, chosen, marker in (("source", is_source, "."), ("target", ~is_source, "x")):
                if (shown := chosen & (labels == label)).any():
                    caption = f"{name}, {domain}"
                    panel.plot(*places[shown].T, marker, color=colour, markersize=4, label=caption)
        panel.set(xticks=[], yticks=[])
    _legend(figure, axes)
    return figure


def critical_distance(names: Sequence[str], ranking: Ranking) -> Figure:
    """Demšar's diagram: a bar joins methods whose mean ranks do not differ significantly."""
    order, count = np.argsort(ranking.ranks), len(names)
    ranks, distance = ranking.ranks[order], ranking.critical_distance
    reaches = np.searchsorted(ranks, ranks + distance, side="right") - 1
    bars = [(i, j) for i, j in enumerate(reaches) if j > i and (i == 0 or j > reaches[i - 1])]
    figure = Figure((8, 1.6 + 0.17 * count + 0.1 * len(bars)), layout="constrained")
    panel = figure.add_subplot(yticks=[], xticks=range(1, count + 1), xlim=(0.7, count + 0.3))
    for place, (rank, index) in enumerate(zip(ranks, order)):
        left = place < count / 2
        depth = -0.4 * len(bars) - 1 - (place if left else count - 1 - place)
        edge = 0.7 if left else count + 0.3
        panel.plot([rank, rank, edge], [0, depth, depth], color="grey", linewidth=1)
        caption = f" {names[index]} ({rank:.2f}) "
        panel.text(edge, depth, caption, ha="right" if left else "left", va="center")
    for number, (i, j) in enumerate(bars, 1):
        panel.plot(ranks[[i, j]], [-0.4 * number] * 2, color="black", linewidth=3)
    panel.set_ylim(top=0)
    panel.xaxis.tick_top()
    panel.spines[["left", "right", "bottom"]].set_visible(False)
    panel.set_title(f"Mean rank; critical distance {distance:.2f}")
    return figure
