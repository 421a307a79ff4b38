"""The PTPAI paper's table of four mixup variants."""

from pathlib import Path

import typer

import ptda


def main(
    out: Path = Path("runs/mixup"),
    dataset: str = "cwru",
    task: str = "C3",
    seeds: int = 2,
    recipe: str = "default",
) -> None:
    methods = ["mixup", "manifold-mixup", "cutmix", "ptpai"]
    ptda.run_sweep(ptda.Sweep(dataset, methods, [task], (0.1, 0.01), seeds, recipe), out)
    print(ptda.write_report(out))


if __name__ == "__main__":
    typer.run(main)
