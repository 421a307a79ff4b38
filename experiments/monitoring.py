"""Trends and rotor faults on real rigs. Those that ptda cannot download are in PTDA_DATA."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from diagnose_rigs import Record, records, with_baseline

import ptda
from ptda.data import public
from ptda.data.download import data_folder
from ptda.diagnosis.detectors import change
from ptda.diagnosis.diagnoser import Diagnoser
from ptda.diagnosis.pairing import paired

BASELINE_SNAPSHOTS, BASELINE_RECORDS = 6, 5
FAN_RPM, FAN_RATE = (1134, 1248, 1344), 2551
GEARBOX_RATE = 200_000 / 3


def run_to_failure() -> pd.DataFrame:
    """Each sensor of ims, with the snapshot from which its finding persists.

    Its first alarm is raised by the snapshots up to then alone, as it would be in service.
    """
    folder = data_folder() / "ims"
    given = ptda.Recordings(folder, 2000, 20480, "all", baseline=BASELINE_SNAPSHOTS, units="g")
    table = ptda.diagnose(given, None, "ZA-2115")
    snapshots = pd.read_csv(folder / "index.csv", index_col="file")["snapshot"]
    table["snapshot"] = [snapshots[Path(path).name] for path in table["path"]]
    so_far = {
        last: ptda.trends(table[table["snapshot"] <= last]) for last in set(table["snapshot"])
    }
    alarms = pd.concat(so_far, names=["raised"]).reset_index().query("status == 'alarm'")
    sensors = ptda.trends(table).set_index("sensor")
    sensors["since"] = sensors["since_path"].map(table.groupby("path")["snapshot"].first())
    sensors["first alarm"] = alarms.groupby("sensor")["raised"].min()
    return sensors[["status", "finding", "since", "first alarm", "nearest"]].reset_index()


def unbalance(draws: int) -> pd.DataFrame:
    """Verdicts by true state, for the first five healthy records as the baseline, then any five."""
    found, rng, rows = list(records("unbalance")), np.random.default_rng(0), []
    healthy = sorted((r for r in found if r.name.startswith("healthy")), key=lambda r: r.name)
    orders = [np.arange(len(healthy)), *(rng.permutation(len(healthy)) for _ in range(draws))]
    for draw, order in enumerate(orders):
        baseline = [healthy[number] for number in order[:BASELINE_RECORDS]]
        diagnoser, used = with_baseline(baseline, None), {record.name for record in baseline}
        rows += [
            [draw, record.name.split("_")[0], record.assessed(diagnoser).verdict]
            for record in found
            if record.name not in used
        ]
    return pd.DataFrame(rows, columns=["draw", "truth", "verdict"]).value_counts().reset_index()


def healthy_sensors() -> Iterator[tuple[str, list[Record]]]:
    """Each sensor's healthy records, at all their speeds and loads."""
    for rig in ("cwru", "hit_sm", "uestc"):
        yield rig, [record for record in records(rig) if record.truth == "healthy"]
    gearbox = [record for record in records("sq_gearbox") if record.name.startswith("h")]
    for sensor in "1234":
        yield "sq_gearbox", [record for record in gearbox if record.name.endswith(f"{sensor}.npy")]
    spur = [found for found in public.recordings("phm2009") if found.label == "spur 1"]
    for column in (0, 1):
        each = [
            (r.name, "healthy", r.signal[:, column], r.sample_rate, 60 * r.shaft_hz) for r in spur
        ]
        yield "phm2009", [Record(*fields) for fields in each]
    fans = [np.load(data_folder() / f"field/fan_{number}_still.npy") for number in (1, 2, 3)]
    yield "field", [Record(str(rpm), "healthy", x, FAN_RATE, rpm) for x, rpm in zip(fans, FAN_RPM)]


def compared(record: Record, diagnoser: Diagnoser) -> dict:
    """The verdict; and whether the rules for levels and combs, and the network, find it worse."""
    analysis, baseline, limits = (
        diagnoser.analyse(record.reading()),
        diagnoser.baseline,
        diagnoser.limits,
    )
    changed = baseline.compare(analysis, limits)
    by_rules = change.detect(analysis, replace(baseline, tones=()), changed, limits).findings
    worse = {"rules": bool(by_rules), "network": paired(analysis, changed).opinion.worse > 0.5}
    return {"verdict": diagnoser.diagnose(analysis).verdict} | worse


def other_speeds() -> pd.DataFrame:
    """Each healthy record against each other one of its sensor, as the only baseline."""
    rows = []
    for rig, found in healthy_sensors():
        diagnosers = [with_baseline([record], None) for record in found]
        for base, other in itertools.permutations(range(len(found)), 2):
            about = {"rig": rig, "baseline": found[base].name, "record": found[other].name}
            rows.append(about | compared(found[other], diagnosers[base]))
    return pd.DataFrame(rows)


def gearbox_records(folder: str) -> Iterator[tuple[int, Record]]:
    """Of both sensors of PHM2009, named by their condition, at the nominal speed."""
    for path in sorted((data_folder() / folder).glob("spur*.zip")):
        case, hertz, load, _ = path.stem.split("_")
        columns, rpm = pd.read_csv(path, sep=r"\s+", header=None), 60 * int(hertz[:2])
        for sensor in (1, 2):
            signal = columns[sensor - 1].to_numpy()
            yield sensor, Record(f"{hertz} {load}", case, signal, GEARBOX_RATE, rpm)


def damaged_gears() -> pd.DataFrame:
    """Each gearbox, and a repeat of the healthy one, against spur 1 at the same speed and load."""
    found = list(gearbox_records("phm2009"))
    known = {(n, r.name): with_baseline([r], None) for n, r in found if r.truth == "spur 1"}
    asked = [(n, "damaged", r) for n, r in found if r.truth != "spur 1"]
    asked += [(n, "healthy", r) for n, r in gearbox_records("phm2009_repeat")]
    return pd.DataFrame(
        {"sensor": n, "truth": truth, "case": r.truth, "condition": r.name}
        | compared(r, known[n, r.name])
        for n, truth, r in asked
    )


def main(out: Path = Path("runs/monitoring"), draws: int = 10) -> None:
    out.mkdir(parents=True, exist_ok=True)
    tables = {
        "speeds": other_speeds,
        "unbalance": lambda: unbalance(draws),
        "ims": run_to_failure,
        "gears": damaged_gears,
    }
    for name, make in tables.items():
        if not (out / f"{name}.csv").exists():
            make().to_csv(out / f"{name}.csv", index=False, float_format="%.4g")
        print(pd.read_csv(out / f"{name}.csv").to_string(max_rows=30))


if __name__ == "__main__":
    typer.run(main)
