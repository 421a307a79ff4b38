"""The ASY-WLB paper's gearbox study, on the PHM2009 gearbox in its place."""

from pathlib import Path

import typer
from protocol import changed

import ptda

METHODS = ["asy-wlb", "source-only", "dann", "osbp", "uniudan", "dcc", "ovanet"]
ABLATION = changed("asy-wlb", "no alignment", reversal=0, discrepancy=0)


def main(out: Path = Path("runs"), seeds: int = 3, dataset: list[str] | None = None) -> None:
    for name in dataset or ("phm2009", "phm2009-load"):
        ptda.run_sweep(ptda.Sweep(name, [*METHODS, ABLATION], seeds=seeds), out / name)
        print(ptda.write_report(out / name))


if __name__ == "__main__":
    typer.run(main)
