"""The ASY-WLB paper's grid over its two trade-off weights, on a validation stretch."""

from pathlib import Path

import typer
from protocol import VALIDATION

import ptda
from ptda.report import tables

GRID = {"reversal": (0, 0.1, 1, 2), "discrepancy": (0, 0.1, 1, 2)}


def main(
    out: Path = Path("runs/trade-off"), dataset: str = "phm2009", task: str = "T2", seeds: int = 3
) -> None:
    methods = ["asy-wlb"]
    sweep = ptda.Sweep(dataset, methods, [task], seeds=seeds, grid=GRID, preparation=VALIDATION)
    ptda.run_sweep(sweep, out)
    print(tables.overall(tables.read_results(out)).to_string(index=False))


if __name__ == "__main__":
    typer.run(main)
