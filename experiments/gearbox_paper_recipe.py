"""ASY-WLB as reconstructed, on the speed suite, over all of its 3300 steps."""

from pathlib import Path

import typer

import ptda


def main(out: Path = Path("runs/phm2009-paper-full"), seeds: int = 3) -> None:
    ptda.run_sweep(ptda.Sweep("phm2009", ["asy-wlb"], seeds=seeds, recipe="paper"), out)
    print(ptda.write_report(out))


if __name__ == "__main__":
    typer.run(main)
