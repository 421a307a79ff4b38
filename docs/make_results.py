"""Writes results.md and performance.md from their .md.in files and the files in results/.

Given a folder such as `runs`, it first copies each result that the page uses from there.
"""

import json
import shutil
import sys
from functools import cache
from pathlib import Path

import jinja2
import pandas as pd

from ptda.report import tables
from ptda.signal.bearing import FAULTS

DOCS = Path(__file__).parent
RESULTS = DOCS / "results"
CLASSICAL_DB = range(6, 41)


@cache
def read(name: str) -> pd.DataFrame:
    return tables.counted(tables.read_results(RESULTS / name))


def pick(name: str, query: str = "") -> pd.DataFrame:
    """The runs of the sweeps that `name` matches, with their `folder`, that satisfy `query`."""
    folders = sorted(path.relative_to(RESULTS) for path in RESULTS.glob(name))
    runs = pd.concat(read(str(f)).assign(folder=f.name) for f in folders).reset_index(drop=True)
    return runs.query(query) if query else runs


def shown(runs: pd.DataFrame, score: str = "mean_recall") -> str:
    return tables.marked(f"{runs[score].mean():.3f}", runs["diverged"])


def mean(name: str, query: str = "", score: str = "mean_recall") -> str:
    return shown(pick(name, query), score)


def pivot(name: str, rows: list[str]) -> str:
    """Each method's mean recall, over whatever is not a row."""
    return _pivot(pick(name), rows)


def _pivot(runs: pd.DataFrame, rows: list[str]) -> str:
    table = runs.pivot_table(
        "mean_recall", rows, "method", lambda cell: shown(runs.loc[cell.index]), sort=False
    )
    return tables.markdown(table.astype(object).apply(tables.with_best, axis=1).reset_index())


def shifts(kinds: str) -> pd.DataFrame:
    """Every method's held-out runs on the "closed-set" or the "open-set" tasks."""
    own = pick(f"shifts/{kinds}")
    others = pd.concat(map(stored, ("skada/scores.csv", "shifts/plain.csv")))
    others = others[others["task"].isin(own["task"])]
    runs = pd.concat([own, others.assign(rate=1.0, diverged=False, variant=others["method"])])
    return runs.assign(pair=runs["task"].str.rpartition("-")[0].to_numpy()).reset_index(drop=True)


def gaps(runs: pd.DataFrame, method: str = "ptpai") -> pd.Series:
    """How far a method is above source-only on each task and rate."""
    means = runs.fillna({"rate": 1}).pivot_table("mean_recall", ["task", "rate"], "method")
    return means[method] - means["source-only"]


def gains() -> str:
    runs = shifts("closed-set")
    rows = [
        {
            "Method": method,
            "Mean recall": tables.with_interval(own, "mean_recall"),
            "Gain": f"{gaps(runs, method).mean():+.3f}",
            "Tasks that lose over 0.05": (gaps(runs, method) < -0.05).sum(),
            "Worst": f"{gaps(runs, method).min():+.2f}",
        }
        for method, own in runs.groupby("method", sort=False)
    ]
    return tables.markdown(pd.DataFrame(rows))


def by_pair(*methods: str) -> str:
    return _pivot(shifts("closed-set").query("method in @methods"), ["pair"])


def stretching() -> str:
    own = pick("stretching")
    plain = shifts("closed-set").query("task in @own.task and method in ['ptpai', 'source-only']")
    return overall(pd.concat([plain, own], ignore_index=True), ["Mean recall"])


def overall(runs: pd.DataFrame, columns: list[str]) -> str:
    return tables.markdown(tables.overall(runs)[["Method", *columns]])


def _tallied(found: pd.DataFrame) -> pd.DataFrame:
    faulty, named = found["truth"] != "healthy", found["verdict"].isin(FAULTS)
    counts = {
        "faults": faulty,
        "named rightly": faulty & (found["verdict"] == found["truth"]),
        "named wrongly": faulty & named & (found["verdict"] != found["truth"]),
        "called healthy": faulty & (found["verdict"] == "healthy"),
        "sound": ~faulty,
        "sound, given a fault": ~faulty & named,
        "sound, unknown": ~faulty & (found["verdict"] == "unknown"),
        "sound, rotor": ~faulty & (found["verdict"] == "rotor"),
        "inconclusive": found["verdict"] == "inconclusive",
    }
    return pd.DataFrame(counts).set_index([found["method"], found["rig"]])


def verdicts(by: str, method: str = "") -> str:
    """The classical rule gets the threshold that suits these very records best."""
    found = pd.read_csv(RESULTS / "diagnosis" / "verdicts.csv")

    def at(height_db: int) -> pd.DataFrame:
        quiet = (found["method"] == "classical") & (found["score"] < height_db)
        return _tallied(found.assign(verdict=found["verdict"].mask(quiet, "healthy")))

    def merit(tally: pd.DataFrame) -> int:
        total = tally.loc["classical"].sum()
        return total["named rightly"] - total["named wrongly"] - total["sound, given a fault"]

    tally = max(map(at, CLASSICAL_DB), key=merit)
    tally = tally.loc[method] if method else tally
    return tables.markdown(tally.groupby(by, sort=False).sum().reset_index())


def misleading() -> str:
    cases = pd.read_csv(RESULTS / "diagnosis" / "misleading.csv")
    rows = [
        {
            "kind": kind,
            "cases": len(group),
            "hold": group["holds"].sum(),
            "the others are": ", ".join(
                f"{count} {verdict}"
                for verdict, count in group["verdict"][~group["holds"]].value_counts().items()
            ),
        }
        for kind, group in cases.groupby("kind", sort=False)
    ]
    return tables.markdown(pd.DataFrame(rows))


def near_whole() -> str:
    found = stored("diagnosis/hard.csv").query("kind == 'near whole'")
    tall, sound = found["height_db"] > 22, found["truth"] == "healthy"
    named = {"ptda": found["verdict"], "classical": found["classical"].where(tall)}
    rows = [
        {
            "method": method,
            "faults": (tall & ~sound).sum(),
            "named rightly": (tall & ~sound & (said == found["truth"])).sum(),
            "sound": sound.sum(),
            "sound, given a fault": (sound & said.isin(FAULTS)).sum(),
        }
        for method, said in named.items()
    ]
    return tables.markdown(pd.DataFrame(rows))


def worse() -> str:
    speeds = stored("monitoring/speeds.csv").assign(truth="healthy, at another speed or load")
    found = pd.concat([speeds, stored("monitoring/gears.csv")]).assign(recordings=1)
    return tables.markdown(
        found.groupby("truth")[["recordings", "rules", "network"]].sum().reset_index()
    )


def labelled() -> str:
    found = stored("monitoring/labels.csv")
    right, faulty = found["verdict"] == found["truth"], found["truth"] != "healthy"
    counts = {
        "recordings": True,
        "right": right,
        "given a wrong label": ~right & found["verdict"].str.startswith("spur"),
        "faults called healthy": faulty & (found["verdict"] == "healthy"),
    }
    return tables.markdown(pd.DataFrame(counts).groupby(found["method"]).sum().reset_index())


def steps() -> str:
    rows = []
    for name, instructions in ("steps", "AVX-512"), ("steps-avx2", "AVX2"):
        timed = json.loads((RESULTS / "speed" / f"{name}.json").read_text())
        for method in "ptpai", "asy-wlb":
            ms = timed[method]["ms"]
            ours, theirs = ms["ptda, 1 seed(s)"], [ms["PyTorch eager"], ms["PyTorch compiled"]]
            times = [f"{each:.0f}" for each in (ours, *theirs)]
            rows.append([method, instructions, *times, f"{min(theirs) / ours:.1f}"])
    columns = "method", "instructions", "ptda, ms", "eager, ms", "compiled, ms", "times as fast"
    return tables.markdown(pd.DataFrame(rows, columns=columns))


def stored(*names: str) -> pd.DataFrame:
    return pd.concat([pd.read_csv(RESULTS / name) for name in names], ignore_index=True)


def page(name: str) -> str:
    functions = [pick, mean, pivot, shifts, gaps, gains, by_pair, stretching, overall]
    functions += [verdicts, near_whole, worse, misleading, labelled, stored, steps]
    helpers = {function.__name__: function for function in functions} | {"table": tables.markdown}
    source = (DOCS / f"{name}.md.in").read_text(encoding="utf-8")
    return jinja2.Template(source, keep_trailing_newline=True).render(helpers)


if __name__ == "__main__":
    for runs in map(Path, sys.argv[1:]):
        for kept in RESULTS.rglob("*.*"):
            if (newer := runs / kept.relative_to(RESULTS)).exists():
                shutil.copy(newer, kept)
    for name in "results", "performance":
        (DOCS / f"{name}.md").write_text(page(name), encoding="utf-8")
