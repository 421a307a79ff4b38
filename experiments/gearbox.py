"""The ASY-WLB paper's gearbox study, on the PHM2009 gearbox in its place."""

from pathlib import Path

import typer

import ptda

METHODS = ["asy-wlb", "source-only", "dann", "osbp", "uniudan", "dcc"]


def main(out: Path = Path("runs"), seeds: int = 3) -> None:
    for dataset in ("phm2009", "phm2009-load"):
        ptda.run_sweep(ptda.Sweep(dataset, METHODS, seeds=seeds), out / dataset)
        print(ptda.write_report(out / dataset))


if __name__ == "__main__":
    typer.run(main)
