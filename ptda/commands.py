"""`diagnose`, `predict` and `demo`: from a recordings table to a folder of results."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from ptda.data.bearing_features import BearingFrontEnd
from ptda.data.gear_features import GearFrontEnd
from ptda.data.machine import DEMO_ORDERS, write_demo
from ptda.data.table import Row, read_table
from ptda.diagnosis.checks import check_rows, check_usable, each_loaded
from ptda.diagnosis.diagnoser import Diagnoser
from ptda.diagnosis.learning import NO_BEARING, learn
from ptda.diagnosis.specification import check_orders
from ptda.diagnosis.storage import load_diagnoser, save_diagnoser
from ptda.errors import InputError
from ptda.files import PathLike, claim, write_atomically, write_table
from ptda.report.diagnosis import diagnosis_page, diagnosis_table
from ptda.signal.bearing import Orders
from ptda.training.config import Config
from ptda.training.inputs import check_seeds

_RESULTS = ("diagnosis.csv", "report.html")
_NOTHING = "there is nothing to diagnose. Leave `label` empty in the rows that you ask about."


def _refuse_earlier(folder: Path, names: tuple[str, ...]) -> None:
    if found := [name for name in names if (folder / name).exists()]:
        raise InputError(
            f"{folder} already holds {', '.join(found)}. Choose another folder, or ask for "
            "--overwrite."
        )


@contextmanager
def _output(folder: Path, protected: tuple[str, ...]) -> Iterator[None]:
    with claim(folder):
        _refuse_earlier(folder, protected)
        yield


def _judge(diagnoser: Diagnoser, rows: list[Row], folder: Path, simulated: bool) -> pd.DataFrame:
    diagnoses = [diagnoser.diagnose(*item) for item in each_loaded("Diagnosing", rows)]
    table = diagnosis_table(diagnoses)
    write_atomically(folder / "report.html", diagnosis_page(diagnoses, diagnoser, simulated))
    write_table(folder / "diagnosis.csv", table)
    return table


def diagnose(
    table: PathLike,
    out: PathLike,
    orders: Orders | Mapping[str, float] | str | None = None,
    *,
    seeds: int = 3,
    steps: int | None = None,
    adapt: bool = True,
    overwrite: bool = False,
    simulated: bool = False,
) -> pd.DataFrame:
    """Train on a recordings table, and write `diagnosis.csv`, `report.html` and `model/`.

    Args:
        table: the recordings table.
        out: the folder to write to.
        orders: the bearing's; optional if some rows carry fault labels.
        seeds: how many networks vote.
        steps: of training, if not the default.
        adapt: False trains on the source alone.
        overwrite: replace earlier results in `out`.
        simulated: say in the report that the recordings are simulated.

    Returns:
        The rows of `diagnosis.csv`.

    Raises:
        InputError: before any training, listing every problem with the table and its files.
    """
    table, folder = Path(table), Path(out)
    bearing = None if orders is None else check_orders(orders)
    check_seeds(seeds)
    Config(steps=1 if steps is None else steps)
    protected = () if overwrite else (*_RESULTS, "model/diagnoser.json")
    _refuse_earlier(folder, protected)

    rows, problems, labels = read_table(table)
    has_faults = bool(labels - {"", "healthy"})
    if "healthy" not in labels:
        problems.append("no row is labelled `healthy`. Add a recording of the healthy machine.")
    if "" not in labels:
        problems.append(_NOTHING)
    if not bearing and not has_faults:
        problems.append("no row has a fault label, so give the bearing: --orders or --bearing.")
    shape = bearing or NO_BEARING
    span = max(BearingFrontEnd.design(shape, 1, 1).span, has_faults * GearFrontEnd.span) + 1
    summaries = check_rows(table, rows, problems, lambda item: check_usable(item, span, max(shape)))

    with _output(folder, protected):
        diagnoser = learn(summaries, bearing, seeds, steps, adapt)
        save_diagnoser(diagnoser, folder / "model")
        return _judge(diagnoser, [row for row in rows if not row.label], folder, simulated)


def predict(
    model: PathLike, table: PathLike, out: PathLike, *, overwrite: bool = False
) -> pd.DataFrame:
    """Diagnose a table's unlabelled rows with the `model` folder of an earlier `diagnose`.

    Nothing is trained. It writes `diagnosis.csv` and `report.html`, and returns the former's rows.
    """
    table, folder = Path(table), Path(out)
    protected = () if overwrite else _RESULTS
    _refuse_earlier(folder, protected)
    diagnoser = load_diagnoser(Path(model))
    rows, problems, labels = read_table(table)
    rows = [row for row in rows if not row.label]
    check_rows(table, rows, problems + [_NOTHING] * ("" not in labels), diagnoser.check)
    with _output(folder, protected):
        return _judge(diagnoser, rows, folder, simulated=False)


def demo(out: PathLike, *, overwrite: bool = False) -> pd.DataFrame:
    """Write recordings of a simulated machine with changing speed, and diagnose them."""
    folder = Path(out)
    with _output(folder, () if overwrite else (*_RESULTS, "model", "recordings")):
        table = write_demo(folder / "recordings", np.random.default_rng(0))
    return diagnose(table, folder, DEMO_ORDERS, overwrite=overwrite, simulated=True)
