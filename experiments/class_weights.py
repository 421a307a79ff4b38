"""The PTPAI paper's figure of class weights on a partial task."""

from pathlib import Path

import typer

import ptda


def main(out: Path = Path("runs/class-weights"), seeds: int = 3, recipe: str = "default") -> None:
    ptda.run_sweep(ptda.Sweep("cwru", ["ptpai", "cwatn"], ["C2"], (1,), seeds, recipe), out)
    print(ptda.write_report(out).parent / "figures" / "class_weights.pdf")


if __name__ == "__main__":
    typer.run(main)
