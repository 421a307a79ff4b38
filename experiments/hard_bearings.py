"""The diagnoser on hard bearings: orders near whole numbers, machines in service, and no geometry.

`mfs` and `mfpt_field` are read from PTDA_DATA, each with an `index.csv`.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from diagnose_rigs import Record, classical, records
from scipy.signal import iirpeak, lfilter

import ptda
from ptda.data.download import data_folder
from ptda.data.machine import shaft_profile, vibration

SECONDS, RATE = 2, 25_600


def near_whole(seed: int) -> tuple[Record, ptda.Orders]:
    """From `ptda.data.machine`, which trained nothing, with one or two knocks a revolution."""
    rng, truth = np.random.default_rng(seed), ("healthy", "inner", "outer")[seed % 3]
    elements, whole = [(8, 3), (10, 4), (12, 5), (14, 6)][rng.integers(4)]
    outer = whole * (1 + rng.uniform(-0.01, 0.01))
    orders, hz = ptda.fault_orders(elements, 1 - 2 * outer / elements, 1), rng.uniform(10, 40)
    angle, faults = shaft_profile([hz, hz], SECONDS, RATE), [truth] * (truth != "healthy")
    signal = vibration(rng, angle, RATE, orders, faults, severity=2 ** rng.uniform(-1.5, 1))
    turns = np.arange(angle[-1] - 1) + rng.random((rng.integers(1, 3), 1))
    force = np.zeros(len(angle))
    force[np.searchsorted(angle, turns)] = rng.lognormal(0, 0.2, turns.shape)
    knocks = lfilter(*iirpeak(rng.uniform(1000, 6000), 8, RATE), force)
    signal += knocks * (signal.std() / knocks.std() * rng.uniform(0.1, 0.6))
    return Record(str(seed), truth, signal, RATE, 60 * hz * rng.uniform(0.99, 1.01)), orders


def cases(machines: int) -> Iterator[tuple[str, Record, ptda.Orders | str]]:
    for seed in range(machines):
        yield "near whole", *near_whole(seed)
    for rig in "mfs", "mfpt_field":
        for row in pd.read_csv(data_folder() / rig / "index.csv").itertuples():
            signal = np.load(data_folder() / rig / row.path).ravel()
            orders = ptda.Orders(row.inner, row.outer, row.ball, row.cage)
            yield rig, Record(row.path, row.truth, signal, row.sample_rate, row.rpm), orders
    for rig in "cwru", "hit_sm":
        yield from (("estimated", record, "estimate=6205") for record in records(rig))


def judged(kind: str, record: Record, bearing: ptda.Orders | str) -> dict:
    found = ptda.assess(record.signal, record.sample_rate, record.rpm, bearing)
    row = {"kind": kind, "record": record.name, "truth": record.truth, "verdict": found.verdict}
    if kind == "near whole":
        row["classical"], row["height_db"] = classical(record, bearing)
    return row | {"findings": " and ".join(found.findings)}


def main(out: Path = Path("runs/diagnosis"), machines: int = 600) -> None:
    out.mkdir(parents=True, exist_ok=True)
    table = pd.DataFrame(judged(*case) for case in cases(machines))
    table.to_csv(out / "hard.csv", index=False, float_format="%.1f")
    print(pd.crosstab([table.kind, table.truth, table.height_db > 22], table.verdict).to_string())
    print(table[table.kind.str.startswith("mf")].to_string())


if __name__ == "__main__":
    typer.run(main)
