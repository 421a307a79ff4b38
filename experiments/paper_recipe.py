"""PTPAI as printed, on its full schedule of 200 epochs, on C1 and a partial task."""

from pathlib import Path

import typer

import ptda


def main(out: Path = Path("runs/cwru-paper"), seeds: int = 3) -> None:
    sweep = ptda.Sweep("cwru", ["ptpai"], ["C1"], (1, 0.01), seeds, "paper")
    ptda.run_sweep(sweep, out)
    partial = out.with_name(f"{out.name}-partial")
    ptda.run_sweep(ptda.Sweep("cwru", ["ptpai"], ["C3"], (1,), seeds, "paper"), partial)
    print(ptda.write_report(out), ptda.write_report(partial))


if __name__ == "__main__":
    typer.run(main)
