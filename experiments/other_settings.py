"""Several sources, no target, a few labels, no source and streams, each beside its simplest rival.

Two rigs have four working conditions each. Each condition in turn is the target, and the other
three are the sources. The inputs are the log spectra of `shifts`.
"""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import typer

import ptda
from ptda.benchmark.shifts.inputs import prepare_pair
from ptda.benchmark.shifts.pairs import PAIRS

RIGS = {
    "phm2009-load": ("50hz_Low", ["30hz_Low", "30hz_High", "50hz_Low", "50hz_High"]),
    "uestc-speed": ("_800_", ["_800_", "_1000_", "_1200_", "_1400_"]),
}
"""A pair of `shifts`, the condition in its source's file names, and all the conditions."""
LABELS_A_CLASS, BATCH = 3, 64


def condition(pair: str, name: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """Its inputs and labels: those that train, and those that score."""
    like = PAIRS[pair]
    files = tuple(file.replace(RIGS[pair][0], name) for file in like.source.files)
    both = prepare_pair(
        like._replace(
            source=like.source._replace(files=files), target=like.target._replace(files=files[:1])
        ),
        ptda.Preparation(),
    )
    return [
        (part.x[part.domains == "source"], part.labels[part.domains == "source"]) for part in both
    ]


def shuffled_batches(seed: int, *arrays: np.ndarray) -> Iterator:
    rng = np.random.default_rng(seed)
    for _ in count():
        rows = rng.choice(len(arrays[0]), BATCH, replace=False)
        yield tuple(array[rows] for array in arrays) if len(arrays) > 1 else arrays[0][rows]


def models(sources: list, target: tuple, seed: int) -> Iterator[tuple[str, str, ptda.Model]]:
    """Each setting, a way of meeting it, and its model."""
    x, y = map(np.concatenate, zip(*sources))
    domains, (unlabelled, truth) = np.repeat(range(3), len(x) // 3), target
    rng, few = np.random.default_rng(seed), np.full(len(truth), -1)
    for label in np.unique(truth):
        few[rng.choice(np.flatnonzero(truth == label), LABELS_A_CLASS, replace=False)] = label

    def fit(method: str, target_x=unlabelled, **options) -> ptda.Model:
        return ptda.fit(method, x, y, target_x, [seed], **options)

    plain = fit("source-only")
    yield "one target", "no adaptation", plain
    yield "one target", "dann, sources pooled", fit("dann")
    yield "one target", "dann, with domains", fit("dann", source_domains=domains)
    yield "one target", "dann, from the unadapted model", fit("dann", start=plain)
    yield "one target", "ptpai", fit("ptpai")
    streams = shuffled_batches(seed, x, y), shuffled_batches(seed, unlabelled)
    yield "one target", "ptpai, streamed", ptda.fit_stream("ptpai", *streams, y.max() + 1, [seed])
    for method in "dann", "deep-coral":
        yield "no target", method, fit(method, None, source_domains=domains)
    for method in "shot", "batch-statistics":
        yield "no source", method, ptda.adapt(plain, unlabelled, method)
    labelled = unlabelled[few >= 0], few[few >= 0]
    tuning = {"start": plain, "steps": 100, "learning_rate": 2e-4}
    yield (
        "a few labels",
        "fine-tuning",
        ptda.fit("source-only", *labelled, unlabelled, [seed], **tuning),
    )
    for method in "source-only", "ptpai":
        yield "a few labels", method, fit(method, target_y=few)


def main(out: Path = Path("runs/other-settings"), seeds: int = 3) -> None:
    out.mkdir(parents=True, exist_ok=True)
    path = out / "scores.csv"
    rows = pd.read_csv(path).to_dict("records") if path.exists() else []
    for pair, (_, names) in RIGS.items():
        prepared = {name: condition(pair, name) for name in names}
        for name, seed in ((name, seed) for name in names for seed in range(seeds)):
            about = {"rig": PAIRS[pair].source.rig, "target": name.strip("_"), "seed": seed}
            if any(all(str(row[key]) == str(about[key]) for key in about) for row in rows):
                continue
            (target, (test_x, test_y)), sources = (
                prepared[name],
                [prepared[n][0] for n in names if n != name],
            )
            for setting, way, model in models(sources, target, seed):
                recall = ptda.scores(test_y, model.predict(test_x)[0])["mean_recall"]
                rows.append(about | {"setting": setting, "way": way, "mean_recall": recall})
            pd.DataFrame(rows).to_csv(path, index=False, float_format="%.4f")
    print(pd.DataFrame(rows).pivot_table("mean_recall", ["setting", "way"], "rig", sort=False))


if __name__ == "__main__":
    typer.run(main)
