"""The diagnoser on real rigs: alone, with a baseline, with no bearing, and at a route's 1 kHz.

A classical envelope rule runs beside it. `ims`, `unbalance` and `sq_gearbox` are read from
PTDA_DATA, each with an `index.csv`.
"""

import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import typer
from scipy.ndimage import median_filter
from scipy.signal import butter, hilbert, resample_poly, sosfiltfilt, welch
from scipy.stats import kurtosis

import ptda
from ptda.data import public
from ptda.data.download import catalogue, data_folder
from ptda.diagnosis.diagnoser import Diagnoser
from ptda.diagnosis.learning import Learner, Training
from ptda.io.reading import described_row, read_array
from ptda.signal.bearing import FAULTS
from ptda.signal.specification import check_orders

BASELINES = {"cwru": "97.mat", "hit_sm": "Normal_900.mat", "uestc": "N_1000_1.mat", "ims": "0"}
FAULTY_SNAPSHOTS = range(560, 941)
SOUND_RIGS = ("unbalance", "sq_gearbox")
INDEXED_RIGS = ("ims", *SOUND_RIGS)
SOUND_BEARINGS = ("6203", "6205", "6208", "N204", "ZA-2115")
ROUTE_RATE = 2560


class Record(NamedTuple):
    name: str
    truth: str
    signal: np.ndarray
    sample_rate: float
    rpm: float

    def reading(self) -> ptda.Reading:
        return read_array(self.signal, described_row("", "signal", self.sample_rate, self.rpm))

    def assessed(self, diagnoser: Diagnoser) -> ptda.Assessment:
        return diagnoser.diagnose(diagnoser.analyse(self.reading()))

    def on_a_route(self) -> "Record":
        ratio = Fraction(ROUTE_RATE / self.sample_rate).limit_denominator(500)
        signal = resample_poly(self.signal, ratio.numerator, ratio.denominator)
        return self._replace(signal=signal, sample_rate=ROUTE_RATE)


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
    learner = Learner(orders, Training(), ["healthy"] * len(healthy))
    for record in healthy:
        learner.add(record.name, "healthy", record.reading())
    return learner.finish()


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
        for name in FAULTS[:3]
    }
    return max(scores.items(), key=lambda item: item[1])


def judged(
    rig: str, name: str, diagnosers: dict[str, Diagnoser], found: list[Record]
) -> Iterator[dict]:
    for record in found:
        about = {"rig": rig, "bearing": name, "record": record.name, "truth": record.truth}
        results = {method: record.assessed(each) for method, each in diagnosers.items()}
        if rig in BASELINES:
            results["no bearing"] = record.assessed(Diagnoser(None))
            results["1 kHz"] = record.on_a_route().assessed(diagnosers["alone"])
        for method, result in results.items():
            yield about | {
                "method": method,
                "verdict": result.verdict,
                "score": result.confidence,
                "rpm": result.rpm,
                "like": "".join(re.findall(r"like an (\w+)-race", result.reason)),
            }
        fault, height = classical(record, diagnosers["alone"].orders)
        yield about | {"method": "classical", "verdict": fault, "score": height}


def main(out: Path = Path("runs/diagnosis")) -> None:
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
        pd.DataFrame(judged(rig, name, diagnosers, found)).to_csv(
            path, index=False, float_format="%.4g"
        )
    table = pd.concat(pd.read_csv(out / f"{rig}-{name or 'own'}.csv") for rig, name in jobs)
    table.to_csv(out / "verdicts.csv", index=False)
    print(pd.crosstab([table.method, table.rig, table.truth], table.verdict).to_string())


if __name__ == "__main__":
    typer.run(main)
