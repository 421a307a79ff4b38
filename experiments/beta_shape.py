"""The PTPAI paper's study of RF-Mixup's Beta(alpha, alpha), with its alignment at full strength."""

from pathlib import Path

import typer
from protocol import VALIDATION, at_full_strength

import ptda

GRID = {"alpha": (0.1, 0.5, 2, 5, 25, 500)}


def main(
    out: Path = Path("runs/beta"), dataset: str = "cwru", task: str = "C3", seeds: int = 3
) -> None:
    methods = [at_full_strength("ptpai")]
    ptda.run_sweep(
        ptda.Sweep(dataset, methods, [task], (0.1,), seeds, grid=GRID, preparation=VALIDATION), out
    )
    print(ptda.write_report(out))


if __name__ == "__main__":
    typer.run(main)
