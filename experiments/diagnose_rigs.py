"""The diagnoser on real rigs: alone, with a baseline, and with the unlabelled recordings too.

A classical envelope rule runs beside it. `ims`, `unbalance` and `sq_gearbox` are read from
PTDA_DATA, each with an `index.csv`.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
import typer
from scipy.ndimage import median_filter
from scipy.signal import butter, hilbert, sosfiltfilt, welch
from scipy.stats import kurtosis

import ptda
from ptda.data import public
from ptda.data.download import catalogue, data_folder
from ptda.diagnosis import teaching
from ptda.diagnosis.checks import Summary
from ptda.diagnosis.diagnoser import Diagnoser, hear
from ptda.diagnosis.learning import learn
from ptda.diagnosis.specification import check_orders
from ptda.io.loading import Loaded, load_array
from ptda.io.table import Row
from ptda.signal.bearing import FAULTS

BASELINES = {"cwru": "97.mat", "hit_sm": "Normal_900.mat", "uestc": "N_1000_1.mat", "ims": "0"}
FAULTY_SNAPSHOTS = range(560, 941)
SOUND_RIGS = ("unbalance", "sq_gearbox")
INDEXED_RIGS = ("ims", *SOUND_RIGS)
SOUND_BEARINGS = ("6203", "6205", "6208", "N204", "ZA-2115")


class Record(NamedTuple):
    name: str
    truth: str
    signal: np.ndarray
    sample_rate: float
    rpm: float

    def loaded(self) -> Loaded:
        return load_array(self.signal, self.sample_rate, self.rpm, exact_rpm=False)


def records(rig: str) -> Iterator[Record]:
    """With the nominal speed. A sound rig's `truth` is healthy whatever ails its rotor or gears."""
    if rig not in INDEXED_RIGS:
        for entry in catalogue(rig):
            found = public.read_entry(entry)
            yield Record(
                entry.file, entry.label, found.signal[:, 0], found.sample_rate, float(entry.rpm)
            )
        return
    for row in pd.read_csv(data_folder() / rig / "index.csv").itertuples():
        path = data_folder() / rig / row.file
        if rig != "ims":
            yield Record(row.file, "healthy", np.load(path).ravel(), row.sample_rate, row.rpm)
        elif row.snapshot in FAULTY_SNAPSHOTS or row.bearing_1 == "healthy":
            truth = "outer" if row.snapshot in FAULTY_SNAPSHOTS else "healthy"
            yield Record(str(row.snapshot), truth, np.loadtxt(path)[:, 0], row.sample_rate, row.rpm)


def bearing(rig: str) -> ptda.Orders:
    return check_orders("ZA-2115") if rig == "ims" else public.ORDERS[rig]


def with_baseline(healthy: list[Record], orders: ptda.Orders | None) -> Diagnoser:
    """What `ptda diagnose` learns from these healthy recordings."""
    with TemporaryDirectory() as folder:
        summaries = []
        for number, record in enumerate(healthy):
            np.save(path := Path(folder) / f"{number}.npy", record.signal)
            row = Row(0, record.name, path, record.sample_rate, record.rpm, label="healthy")
            summaries.append(Summary(row, record.sample_rate, record.rpm / 60))
        # A slower recording among those to diagnose adds a tier at its rate, as CWRU's faults do.
        summaries.append(
            Summary(replace(row, label=""), min(record.sample_rate, 12_000), record.rpm / 60)
        )
        return learn(summaries, orders, seeds=3, steps=None, adapt=True)


def _also_on_the_target(batch: ptda.Batch) -> dict[str, jax.Array]:
    """PTPAI's default terms for a target: a small MK-MMSD, and the entropy of the answers."""
    source, target = batch.source.embedding, batch.target.embedding
    chances = jax.nn.sigmoid(target)
    entropy = (jax.nn.softplus(target) - chances * target).sum(1).mean()
    return teaching.answering(batch) | {
        "discrepancy": 0.003 * ptda.ramp(batch.progress) * ptda.mk_mmsd(source, target),
        "entropy": 0.3 * ptda.ramp(batch.progress) * entropy,
    }


WITH_TARGET = ptda.Method("diagnoser with a target", _also_on_the_target)


def with_unlabelled(known: Diagnoser, healthy: Record, others: list[Record]) -> Diagnoser:
    heard = [hear(r.loaded(), known.orders, False, known.limits) for r in (healthy, *others)]
    pieces = [piece.faster(heard[0].moved) for piece in heard[0].pieces]
    target = np.stack([found.inputs for one in heard[1:] for found in one.landmarks])
    groups = teaching.machine_lessons(pieces, known.orders)
    return replace(known, weights=teaching.adapt(groups, 3, method=WITH_TARGET, unlabelled=target))


def classical(record: Record, orders: ptda.Orders) -> tuple[str, float]:
    """The fault with the tallest three harmonics in the most impulsive band, and their mean dB."""
    edges = [
        (low, low + width) for width in (0.1, 0.2) for low in np.arange(0.05, 0.46 - width, 0.05)
    ]
    bands = [
        sosfiltfilt(butter(4, band, "bandpass", fs=1, output="sos"), record.signal)
        for band in edges
    ]
    envelope, per_rev = (
        np.abs(hilbert(max(bands, key=kurtosis))),
        record.sample_rate * 60 / record.rpm,
    )
    size = min(len(envelope), int(60 * per_rev))
    order, power = (
        a[: int(8 * size / per_rev * max(orders))]
        for a in welch(envelope, per_rev, nperseg=size, nfft=2 * size)
    )
    heights = 10 * np.log10(power / median_filter(power, 201))
    harmonics = np.linspace(0.93, 1.07, 281)[:, None] * np.arange(1, 4)
    scores = {
        name: np.interp(getattr(orders, name) * harmonics, order, heights).mean(1).max()
        for name in FAULTS
    }
    return max(scores.items(), key=lambda item: item[1])


def judged(
    rig: str, name: str, diagnosers: dict[str, Diagnoser], found: list[Record]
) -> Iterator[dict]:
    for record in found:
        about = {"rig": rig, "bearing": name, "record": record.name, "truth": record.truth}
        for method, diagnoser in diagnosers.items():
            result = diagnoser.diagnose(record.loaded())
            yield about | {
                "method": method,
                "verdict": result.verdict,
                "score": result.confidence,
                "rpm": result.rpm,
            }
        fault, height = classical(record, diagnosers["alone"].orders)
        yield about | {"method": "classical", "verdict": fault, "score": height}


def main(out: Path = Path("runs/diagnosis"), unlabelled: bool = True) -> None:
    out.mkdir(parents=True, exist_ok=True)
    jobs = [(rig, "") for rig in BASELINES] + [(r, b) for r in SOUND_RIGS for b in SOUND_BEARINGS]
    for rig, name in jobs:
        path = out / f"{rig}-{name or 'own'}.csv"
        if path.exists():
            continue
        found, orders = list(records(rig)), check_orders(name) if name else bearing(rig)
        baseline = BASELINES.get(rig) or next(r.name for r in found if r.name.startswith("h"))
        healthy = next(record for record in found if record.name == baseline)
        diagnosers = {"alone": Diagnoser(orders), "baseline": with_baseline([healthy], orders)}
        if unlabelled:
            others = [record for record in found if record is not healthy]
            diagnosers["unlabelled"] = with_unlabelled(diagnosers["baseline"], healthy, others)
        pd.DataFrame(judged(rig, name, diagnosers, found)).to_csv(
            path, index=False, float_format="%.4g"
        )
    table = pd.concat(pd.read_csv(out / f"{rig}-{name or 'own'}.csv") for rig, name in jobs)
    table.to_csv(out / "verdicts.csv", index=False)
    print(pd.crosstab([table.method, table.rig, table.truth], table.verdict).to_string())


if __name__ == "__main__":
    typer.run(main)
