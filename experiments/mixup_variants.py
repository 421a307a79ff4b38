"""The PTPAI paper's mixup variants and ablations, where its alignment is at full strength."""

from dataclasses import replace
from pathlib import Path

import typer
from protocol import VALIDATION, at_full_strength

import ptda
from ptda.methods import mixers

ACTIVE = at_full_strength("RF-Mixup")
METHODS = [
    ACTIVE,
    at_full_strength("no mixup", mixer=None),
    at_full_strength("mixup", mixer=mixers.inputs),
    at_full_strength("manifold mixup", mixer=mixers.manifold),
    at_full_strength("CutMix", mixer=mixers.pasted),
    at_full_strength("MK-MMD", discrepancy=ptda.mk_mmd),
    at_full_strength("no weights", weighted=False),
    replace(
        ACTIVE,
        name="no alignment",
        coefficients={**ACTIVE.coefficients, "reversal": 0, "discrepancy": 0},
    ),
]


def main(
    out: Path = Path("runs/mixup"), dataset: str = "cwru", task: str = "C3", seeds: int = 3
) -> None:
    sweep = ptda.Sweep(dataset, METHODS, [task], (1, 0.1, 0.01), seeds, preparation=VALIDATION)
    ptda.run_sweep(sweep, out)
    print(ptda.write_report(out))


if __name__ == "__main__":
    typer.run(main)
