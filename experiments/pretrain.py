"""Trains the diagnoser's shipped weights, on simulated machines alone. It resumes.

Machine n is drawn from seed n. The first `held_out` train nothing, and give the reliability plot.
`--no-train` gives only that, for the weights that ship. `--growth` trains one network on each of
several counts of machines instead, for the same number of steps.
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import optax
import pandas as pd
import typer
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve

import ptda
from ptda.diagnosis import network, teaching
from ptda.signal.bearing import FAULTS
from ptda.storage.arrays import Arrays

SHARD = 2000
LEARNING_RATE, WARM_UP, WEIGHT_DECAY = 4e-3, 200, 0.15
BINS = 10
SHIPPED = Path(network.__file__).with_name(network.WEIGHTS_FILE)


def make_shard(first: int, path: Path) -> None:
    if not path.exists():
        made = teaching.simulated_lessons(range(first, first + SHARD))
        np.savez(path.with_suffix(".partial.npz"), **made._asdict())
        path.with_suffix(".partial.npz").rename(path)


def simulate(out: Path, count: int) -> teaching.Lessons:
    paths = {first: out / f"machines-{first:06}.npz" for first in range(0, count, SHARD)}
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        list(pool.map(make_shard, paths, paths.values()))
    shards = [np.load(path) for path in paths.values()]
    return teaching.Lessons(
        *(np.concatenate([s[name] for s in shards]) for name in teaching.Lessons._fields)
    )


def predicted(weights: network.Weights, held_out: teaching.Lessons) -> np.ndarray:
    """(networks, machines, outputs) logits."""
    chunks = np.split(held_out.inputs.astype(np.float32), len(held_out.inputs) // 200)
    return np.concatenate([network.logits(weights, chunk) for chunk in chunks], axis=1)


def trained(lessons: teaching.Lessons, steps: int, networks: int) -> network.Weights:
    rate = optax.warmup_cosine_decay_schedule(0, LEARNING_RATE, WARM_UP, steps)
    optimizer = optax.adamw(rate, weight_decay=WEIGHT_DECAY)
    return teaching.pretrain(
        lessons, ptda.Config(teaching.MODULE, steps, optimizer=optimizer), networks
    )


def growing(lessons: teaching.Lessons, held_out: teaching.Lessons, steps: int) -> pd.DataFrame:
    """The share of faults that are found, at the threshold that gives 1% of false alarms."""
    levels, rows = len(network.LEVELS_DB), []
    damage = slice(network.LEVELS_DB.index(network.DAMAGE_DB), len(FAULTS) * levels, levels)
    for count in len(lessons.inputs) // np.array([64, 16, 4, 1]):
        weights = trained(teaching.Lessons(*(part[:count] for part in lessons)), steps, 1)
        said, true = predicted(weights, held_out)[0, :, damage], held_out.truth[:, damage] > 0
        rows.append([count, (said[true] > np.quantile(said[~true], 0.99)).mean()])
    return pd.DataFrame(rows, columns=["machines", "found"])


def reliability(weights: network.Weights, held_out: teaching.Lessons, out: Path) -> pd.DataFrame:
    """Draws the plot, and gives each answer's calibration error and its rates at 1/2."""
    opinions = [network.opinion_of(each) for each in predicted(weights, held_out).swapaxes(0, 1)]
    said = np.array([[*opinion.probabilities, opinion.abnormal] for opinion in opinions])
    damage, levels = network.LEVELS_DB.index(network.DAMAGE_DB), len(network.LEVELS_DB)
    truth = held_out.truth[:, [*range(damage, len(FAULTS) * levels, levels), len(FAULTS) * levels]]

    figure, rows = Figure((4.6, 4.4), layout="constrained"), []
    panel = figure.add_subplot(xlabel="probability given", ylabel="share that was true")
    panel.plot([0, 1], [0, 1], color="grey", linewidth=1)
    for name, given, true in zip([*FAULTS, "abnormal"], said.T, truth.T > 0):
        observed, expected = calibration_curve(true, given, n_bins=BINS)
        counts = np.histogram(given, BINS, (0, 1))[0]
        panel.plot(expected, observed, "o-", markersize=4, label=name)
        error = np.average(np.abs(observed - expected), weights=counts[counts > 0])
        rows.append(
            [name, true.sum(), error, (given[true] > 0.5).mean(), (given[~true] > 0.5).mean()]
        )
    panel.legend(frameon=False)
    figure.savefig(out / "reliability.png", dpi=110)
    return pd.DataFrame(
        rows, columns=["answer", "cases", "calibration error", "found", "false alarms"]
    )


def main(
    out: Path = Path("runs/pretraining"),
    machines: int = 58_000,
    held_out: int = 2000,
    steps: int = 18_000,
    networks: int = 6,
    weights_file: Path = SHIPPED,
    train: bool = True,
    growth: bool = False,
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    every = simulate(out, held_out + machines if train else held_out)
    tested, lessons = map(teaching.Lessons, *(np.split(part, [held_out]) for part in every))
    if growth:
        growing(lessons, tested, steps).to_csv(out / "growth.csv", index=False, float_format="%.4f")
        return
    weights = trained(lessons, steps, networks) if train else network.pretrained()
    if train:
        weights_file.write_bytes(
            Arrays.of({name: np.float16(weights[name]) for name in weights}).content
        )
    table = reliability(weights, tested, out)
    table.to_csv(out / "reliability.csv", index=False, float_format="%.4f")
    print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    typer.run(main)
