"""Real recordings, altered so as to fool the diagnoser. Each case says which verdicts are right."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from diagnose_rigs import BASELINES, Record, bearing, records, with_baseline
from scipy.signal import resample_poly

import ptda
from ptda.signal.bearing import FAULTS

WRONG_SPEEDS = (0.5, 0.667, 0.85, 1.15, 1.5, 2)
WITHHELD = ("unknown", "inconclusive")
NO_FAULT = ("healthy", *WITHHELD)
RUN_UP = 1.3
Case = tuple[str, str, str, tuple[str, ...]]
"""Its kind, its record, the verdict, and the verdicts that are right."""


def replayed(record: Record) -> tuple[np.ndarray, tuple[float, float]]:
    """Played ever faster, and a range that holds the speed with a tenth to spare at each end."""
    share, start = np.linspace(0, 1, len(record.signal)), 2 / (1 + RUN_UP)
    places = start * (share + (RUN_UP - 1) * share**2 / 2) * (len(share) - 1)
    fine = resample_poly(record.signal, 8, 1)
    speeds = 0.9 * start * record.rpm, 1.1 * RUN_UP * start * record.rpm
    return np.interp(8 * places, np.arange(len(fine)), fine), speeds


def of_one_rig(rig: str) -> Iterator[Case]:
    found, orders = list(records(rig)), bearing(rig)
    known = with_baseline([r for r in found if r.name == BASELINES[rig]], orders)
    for record in found:
        signal, rate, rpm = record.signal, record.sample_rate, record.rpm

        def verdict(x=signal, at=rate, speed=rpm) -> str:
            return ptda.assess(x, at, speed, orders).verdict

        if record.truth == "healthy":
            yield from with_a_drive(record, orders)
            continue
        named, truth = verdict() == record.truth, (record.truth,)
        for ratio in WRONG_SPEEDS:
            right = (*truth, *WITHHELD) if named else (*truth, *NO_FAULT)
            kind = "wrong speed" if named else "wrong speed, a fault not named at the right one"
            yield kind, f"{record.name} x{ratio}", verdict(speed=ratio * rpm), right
        for smaller in (10, 1000):
            scaled = record._replace(signal=signal / smaller)
            kind, right = (
                ("smaller units", truth)
                if named
                else ("smaller units, unnamed", (*truth, *WITHHELD))
            )
            yield kind, f"{record.name} /{smaller}", scaled.assessed(known).verdict, right
        if named:
            ramp, speeds = replayed(record)
            yield "run-up", record.name, verdict(ramp, speed=speeds), truth
            repeated = np.tile(signal[:4096], 30)
            yield "repeated buffer", record.name, verdict(repeated), ("inconclusive",)
        if named and rig == "cwru":
            fast = resample_poly(signal, 16, 1)
            fast += np.random.default_rng(0).normal(0, 0.1 * fast.std(), len(fast))
            yield "192 kHz", record.name, verdict(fast, 16 * rate), truth


def with_a_drive(record: Record, orders: ptda.Orders) -> Iterator[Case]:
    """The recording is played at the rate that puts a fault's order on the drive's sidebands."""
    for fault in FAULTS[:3]:
        for beat_hz in (100, 120):
            rpm = 60 * beat_hz / getattr(orders, fault)
            rate = record.sample_rate * rpm / record.rpm
            time = np.arange(len(record.signal)) / rate
            tone = (1 + 0.8 * np.cos(2 * np.pi * beat_hz * time)) * np.sin(
                0.46 * np.pi * rate * time
            )
            found = ptda.assess(record.signal + record.signal.std() * tone, rate, rpm, orders)
            yield "drive tone", f"{record.name} {fault} {beat_hz}", found.verdict, NO_FAULT


def others() -> Iterator[Case]:
    for seed in range(20):
        noise = np.random.default_rng(seed).normal(size=12_000 * (1 + seed))
        yield (
            "white noise",
            str(seed),
            ptda.assess(noise, 12_000, 1500, "6205").verdict,
            ("inconclusive",),
        )
    for record in records("phm2009"):
        if record.truth == "spur 1":
            found = ptda.assess(record.signal, record.sample_rate, record.rpm, "ER-10K")
            yield "healthy gearbox", record.name, found.verdict, NO_FAULT
    cwru = list(records("cwru"))
    known = with_baseline([r for r in cwru if r.truth == "healthy"], bearing("cwru"))
    for record in cwru:
        if record.truth != "healthy":
            verdict = record.assessed(known).verdict
            yield "four CWRU baselines", record.name, verdict, (record.truth, *WITHHELD)


def main(out: Path = Path("runs/diagnosis")) -> None:
    cases = [*others(), *(case for rig in BASELINES for case in of_one_rig(rig))]
    rows = [(*case[:3], case[2] in case[3]) for case in cases]
    table = pd.DataFrame(rows, columns=["kind", "record", "verdict", "holds"])
    out.mkdir(parents=True, exist_ok=True)
    table.to_csv(out / "misleading.csv", index=False)
    print(
        table.groupby("kind", sort=False)["holds"].agg(["sum", "size"]),
        table[~table["holds"]].to_string(),
        sep="\n",
    )


if __name__ == "__main__":
    typer.run(main)
