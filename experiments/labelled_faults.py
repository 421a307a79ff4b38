"""Should the network for a user's labelled faults adapt to the recordings that it diagnoses?

PHM2009's six gearboxes are labelled under one speed and load, and diagnosed under the other three.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from diagnose_rigs import Record
from monitoring import gearbox_records

from ptda.diagnosis.diagnoser import Diagnoser
from ptda.diagnosis.examples import gear_inputs
from ptda.diagnosis.learning import Learner, Training
from ptda.fitting import fit_network
from ptda.recipes import DEFAULT


def label(record: Record) -> str:
    return "healthy" if record.truth == "spur 1" else record.truth


def adapted(plain: Diagnoser, labelled: list[Record], asked: list[Record]) -> Diagnoser:
    """The same, with ASY-WLB in place of its network."""
    examples = plain.examples
    source, target = (
        [gear_inputs(examples.front, plain.analyse(record.reading()).stretches) for record in side]
        for side in (labelled, asked)
    )
    numbers = np.array([examples.labels.index(label(record)) for record in labelled], np.int32)
    network = replace(examples.model.network, method=DEFAULT.methods["asy-wlb"])
    arrays = np.concatenate(source), numbers.repeat(list(map(len, source))), np.concatenate(target)
    model = fit_network(network, *arrays, examples.model.seeds)
    return replace(plain, examples=examples._replace(model=model))


def verdicts(records: list[Record], condition: str) -> Iterator[list[str]]:
    labelled = [record for record in records if record.name == condition]
    learner = Learner(None, Training(), list(map(label, labelled)))
    for record in labelled:
        learner.add(record.name, label(record), record.reading())
    plain, asked = learner.finish(), [record for record in records if record.name != condition]
    for method, each in {"source-only": plain, "asy-wlb": adapted(plain, labelled, asked)}.items():
        for record in asked:
            yield [method, condition, record.name, label(record), record.assessed(each).verdict]


def main(out: Path = Path("runs/monitoring")) -> None:
    records = [record for sensor, record in gearbox_records("phm2009") if sensor == 1]
    rows = [row for name in sorted({r.name for r in records}) for row in verdicts(records, name)]
    table = pd.DataFrame(rows, columns=["method", "labelled", "condition", "truth", "verdict"])
    out.mkdir(parents=True, exist_ok=True)
    table.to_csv(out / "labels.csv", index=False)
    print(pd.crosstab([table.method, table.truth], table.verdict).to_string())


if __name__ == "__main__":
    typer.run(main)
