"""ASY-WLB as reconstructed, over its 300 epochs, beside the same run with no alignment.

By default the shift is a mild one, as its paper's are. `--dataset phm2009` is a hard one.
"""

from pathlib import Path

import typer
from protocol import changed

import ptda

METHODS = ["asy-wlb", changed("asy-wlb", "no alignment", "paper", reversal=0, discrepancy=0)]
WITH_NEW_CLASSES = ["T3", "T4", "T5", "T6", "T7", "T8"]


def main(
    out: Path = Path("runs"), dataset: str = "cwru-load", seeds: int = 3, windows: int = 24
) -> None:
    how, folder = ptda.Preparation(windows=windows), out / f"{dataset}-paper"
    sweep = ptda.Sweep(dataset, METHODS, WITH_NEW_CLASSES, (1,), seeds, "paper", preparation=how)
    ptda.run_sweep(sweep, folder)
    print(ptda.write_report(folder))


if __name__ == "__main__":
    typer.run(main)
