"""The PTPAI paper's main comparison: its nine ranked methods, and source-only."""

from pathlib import Path

import typer

import ptda

METHODS = [
    "ptpai",
    "source-only",
    "dtlcnn",
    "dann",
    "cdan",
    "sdsan",
    "cwatn",
    "paip",
    "pair",
    "paim",
]


def main(
    out: Path = Path("runs/cwru"), dataset: str = "cwru", seeds: int = 3, all_rates: bool = False
) -> None:
    rates = (1, 0.1, 0.05, 0.01) if all_rates else (1, 0.01)
    ptda.run_sweep(ptda.Sweep(dataset, METHODS, rates=rates, seeds=seeds), out)
    print(ptda.write_report(out))


if __name__ == "__main__":
    typer.run(main)
