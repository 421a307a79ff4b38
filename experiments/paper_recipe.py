"""PTPAI as printed, on its full schedule of 200 epochs, on task C1."""

from pathlib import Path

import typer

import ptda


def main(out: Path = Path("runs/cwru-paper"), seeds: int = 1) -> None:
    sweep = ptda.Sweep("cwru", ["ptpai"], ["C1"], (1, 0.01), seeds, "paper")
    ptda.run_sweep(sweep, out)
    print(ptda.write_report(out))


if __name__ == "__main__":
    typer.run(main)
