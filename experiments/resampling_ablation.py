"""ASY-WLB and source-only, with and without angular resampling."""

from pathlib import Path

import typer

import ptda
from ptda.report import tables


def main(out: Path = Path("runs/resampling"), dataset: str = "phm2009", seeds: int = 3) -> None:
    for name, resample in (("with", True), ("without", False)):
        how = ptda.Preparation(resample=resample)
        sweep = ptda.Sweep(dataset, ["asy-wlb", "source-only"], seeds=seeds, preparation=how)
        ptda.run_sweep(sweep, out / name)
        print(name, tables.overall(tables.read_results(out / name)), sep="\n")


if __name__ == "__main__":
    typer.run(main)
