"""What `ptda.stretched` adds between two bearing rigs, on the held-out pairs of that kind."""

from pathlib import Path

import typer
from protocol import CLOSED_SET

import ptda

TASKS = [f"{pair}-{kind}" for pair in ("hit_sm-uestc", "uestc-mfs") for kind in CLOSED_SET]


def main(out: Path = Path("runs/stretching"), seeds: int = 3) -> None:
    methods = [ptda.stretched(ptda.get_method(name)) for name in ("ptpai", "source-only")]
    ptda.run_sweep(ptda.Sweep("shifts", methods, TASKS, seeds=seeds), out)
    print(ptda.write_report(out))


if __name__ == "__main__":
    typer.run(main)
