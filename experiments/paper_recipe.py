"""PTPAI as printed on C1, over its full 200 epochs, beside the same run with no alignment.

Its seeds differ widely, so it is also run on as many more as make up its paper's ten.
"""

from pathlib import Path

import typer
from protocol import changed

import ptda

METHODS = ["ptpai", changed("ptpai", "no alignment", "paper", reversal=0, discrepancy=0)]
REPEATS = 10


def main(out: Path = Path("runs/cwru-paper"), seeds: int = 3) -> None:
    ptda.run_sweep(ptda.Sweep("cwru", METHODS, ["C1"], (1,), seeds, "paper"), out)
    if more := list(range(seeds, REPEATS)):
        sweep = ptda.Sweep("cwru", METHODS[:1], ["C1"], (1,), more, "paper")
        ptda.run_sweep(sweep, out.with_name(f"{out.name}-more"))
    print(ptda.write_report(out))


if __name__ == "__main__":
    typer.run(main)
