"""Four trials of each baseline's main strength, on the development half of `shifts`.

The best trial is chosen by target labels, so on these tasks it is an oracle. It is for a study to
use: a baseline's default stays its authors' strength.
"""

from pathlib import Path

import typer
from protocol import CLOSED_SET, OPEN_SET, VALIDATION, shift_tasks

import ptda
from ptda.report import tables

STRENGTHS = (0.01, 0.1, 1, 10)
GRIDS = {
    **{name: {"reversal": STRENGTHS} for name in ("dann", "cdan", "pada", "osbp", "uniudan")},
    **{name: {"discrepancy": STRENGTHS} for name in "deep-coral dtlcnn sdsan cwatn dcc".split()},
    "mcc": {"confusion": STRENGTHS},
    "ovanet": {"entropy": STRENGTHS},
    "adabn": {"target_share": (0.1, 0.25, 0.5, 1)},
}


def main(out: Path = Path("runs/tuning"), method: list[str] | None = None) -> None:
    for name in method or GRIDS:
        kinds = OPEN_SET if ptda.get_method(name).family == "asy-wlb" else CLOSED_SET
        tasks = shift_tasks("development", kinds)
        sweep = ptda.Sweep("shifts", [name], tasks, grid=GRIDS[name], preparation=VALIDATION)
        ptda.run_sweep(sweep, out / name)
        print(tables.overall(tables.read_results(out / name)).to_string(index=False))


if __name__ == "__main__":
    typer.run(main)
