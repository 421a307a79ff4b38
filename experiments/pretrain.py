"""Trains the diagnoser's shipped weights, on simulated machines alone. It resumes.

Machine n is drawn from seed n. The first `held_out` train nothing, and give the reliability plot.
`--no-train` gives only that, for the weights that ship.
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


def reliability(weights: network.Weights, held_out: teaching.Lessons, out: Path) -> pd.DataFrame:
    """Draws the plot, and gives each answer's calibration error and its rates at 1/2."""
    chunks = np.split(held_out.inputs.astype(np.float32), len(held_out.inputs) // 200)
    logits = np.concatenate([network.logits(weights, chunk) for chunk in chunks], axis=1)
    opinions = [network.opinion_of(each) for each in logits.transpose(1, 0, 2)]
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
    machines: int = 56_000,
    held_out: int = 4000,
    steps: int = 12_000,
    networks: int = 3,
    weights_file: Path = SHIPPED,
    train: bool = True,
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    inputs, truth = simulate(out, held_out + machines if train else held_out)
    if train:
        rate = optax.warmup_cosine_decay_schedule(0, LEARNING_RATE, WARM_UP, steps)
        optimizer = optax.adamw(rate, weight_decay=WEIGHT_DECAY)
        config = ptda.Config(network.MODULE, steps, optimizer=optimizer)
        lessons = teaching.Lessons(inputs[held_out:], truth[held_out:])
        weights = teaching.pretrain(lessons, config, networks)
        weights_file.write_bytes(Arrays.pack(weights).content)
    else:
        weights = network.pretrained()
    table = reliability(weights, teaching.Lessons(inputs[:held_out], truth[:held_out]), out)
    table.to_csv(out / "reliability.csv", index=False, float_format="%.4f")
    print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    typer.run(main)
