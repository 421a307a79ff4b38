"""From one speed, load or fault size to another, on the same rig."""

from pathlib import Path

import typer
from protocol import REAL_TO_REAL

import ptda


def main(out: Path = Path("runs"), seeds: int = 3) -> None:
    for dataset in REAL_TO_REAL:
        methods = ["ptpai", "asy-wlb", "source-only"]
        ptda.run_sweep(ptda.Sweep(dataset, methods, seeds=seeds), out / dataset)
        print(ptda.write_report(out / dataset))


if __name__ == "__main__":
    typer.run(main)
