"""The PTPAI paper's study of RF-Mixup's Beta(alpha, alpha)."""

from pathlib import Path

import typer

import ptda


def main(
    out: Path = Path("runs/beta"),
    dataset: str = "cwru",
    task: str = "C3",
    seeds: int = 2,
    recipe: str = "default",
) -> None:
    grid = {"alpha": (0.1, 0.5, 2, 5, 25, 500)}
    ptda.run_sweep(ptda.Sweep(dataset, ["ptpai"], [task], (0.01,), seeds, recipe, grid=grid), out)
    print(ptda.write_report(out))


if __name__ == "__main__":
    typer.run(main)
