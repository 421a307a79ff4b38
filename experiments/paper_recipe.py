"""PTPAI as printed on C1, over its full 200 epochs, beside the same run with no alignment."""

from pathlib import Path

import typer
from protocol import changed

import ptda

METHODS = ["ptpai", changed("ptpai", "no alignment", "paper", reversal=0, discrepancy=0)]


def main(out: Path = Path("runs/cwru-paper"), seeds: int = 3) -> None:
    ptda.run_sweep(ptda.Sweep("cwru", METHODS, ["C1"], (1,), seeds, "paper"), out)
    print(ptda.write_report(out))


if __name__ == "__main__":
    typer.run(main)
