"""The PTPAI paper's study of RF-Mixup's decision boundary m, with alignment at full strength."""

from pathlib import Path

import typer
from protocol import VALIDATION, at_full_strength

import ptda

GRID = {"ratio": (0.1, 0.3, 0.5, 0.7, 0.9)}


def main(
    out: Path = Path("runs/boundary"), dataset: str = "cwru", task: str = "C3", seeds: int = 3
) -> None:
    methods = [at_full_strength("ptpai")]
    ptda.run_sweep(
        ptda.Sweep(dataset, methods, [task], (0.1,), seeds, grid=GRID, preparation=VALIDATION), out
    )
    print(ptda.write_report(out))


if __name__ == "__main__":
    typer.run(main)
