"""What each default setting is worth: the default, with that one put back as it is printed.

It runs on the development half of `shifts`.
"""

from dataclasses import replace
from pathlib import Path

import typer
from protocol import CLOSED_SET, OPEN_SET, VALIDATION, changed, shift_tasks

import ptda
from ptda.methods import asy_wlb, ptpai
from ptda.recipes import DEFAULT_ASY_WLB, DEFAULT_PTPAI

PTPAI = [
    "ptpai",
    changed("ptpai", "printed reversal", reversal=1),
    changed("ptpai", "no weights in the alignment", share_power=0),
    changed("ptpai", "printed class weights", sharpness=1, floor=0.5),
    changed("ptpai", "no warm-up", delay=0),
    ptpai.variant(
        "printed kernels", ptpai.Parts(dict(DEFAULT_PTPAI.coefficients, discrepancy=0.05))
    ),
]
ASY_WLB = [
    "asy-wlb",
    changed("asy-wlb", "printed reversal", reversal=1),
    changed("asy-wlb", "no trust", trust=0),
    changed("asy-wlb", "no warm-up", delay=0),
    changed("asy-wlb", "no alignment", reversal=0, discrepancy=0),
    replace(asy_wlb.PRINTED, name="printed similarity", coefficients=DEFAULT_ASY_WLB.coefficients),
]


def main(
    out: Path = Path("runs/settings"), seeds: int = 1, method: list[str] | None = None
) -> None:
    for name in method or ("ptpai", "asy-wlb"):
        methods, kinds = (PTPAI, CLOSED_SET) if name == "ptpai" else (ASY_WLB, OPEN_SET)
        tasks = shift_tasks("development", kinds)
        sweep = ptda.Sweep("shifts", methods, tasks, seeds=seeds, preparation=VALIDATION)
        print(ptda.run_sweep(sweep, out / name).groupby("method")["mean_recall"].mean())


if __name__ == "__main__":
    typer.run(main)
