"""From one real bearing rig to another, whole and partial."""

from pathlib import Path

import typer
from protocol import RATES

import ptda

METHODS = ["ptpai", "source-only", "deep-coral"]


def main(out: Path = Path("runs/cross-machine"), seeds: int = 3) -> None:
    ptda.run_sweep(ptda.Sweep("cross-machine", METHODS, rates=RATES, seeds=seeds), out)
    print(ptda.write_report(out))


if __name__ == "__main__":
    typer.run(main)
