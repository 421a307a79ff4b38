"""The PTPAI paper's study of RF-Mixup's decision boundary m."""

from pathlib import Path

import typer

import ptda


def main(
    out: Path = Path("runs/boundary"),
    dataset: str = "cwru",
    task: str = "C3",
    seeds: int = 2,
    recipe: str = "default",
) -> None:
    grid = {"ratio": (0.1, 0.3, 0.5, 0.7, 0.9)}
    ptda.run_sweep(ptda.Sweep(dataset, ["ptpai"], [task], (0.05,), seeds, recipe, grid=grid), out)
    print(ptda.write_report(out))


if __name__ == "__main__":
    typer.run(main)
