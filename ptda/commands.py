"""`diagnose`, `predict` and `demo`: from recordings to a folder of results."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ptda.data.demo import DEMO_TABLE, demo_files
from ptda.diagnosis.learning import Training
from ptda.diagnosis.zones import check_group
from ptda.errors import InputError
from ptda.io.selection import Listing, Recordings, select
from ptda.monitoring.model_folder import (
    DESCRIPTION,
    load_plant,
    other_weights,
    plant_files,
    stored_plant_files,
)
from ptda.monitoring.plant import complete
from ptda.monitoring.survey import diagnose_all, predict_all
from ptda.report.results import FILES, Results, alarm_names
from ptda.signal.specification import Bearing, bearing_names
from ptda.storage.files import PathLike, check_writable, claim, sha256
from ptda.storage.output import Output, within
from ptda.training.config import Config
from ptda.training.inputs import check_seeds

_MODEL = f"model/{DESCRIPTION}"
_NOTHING = "there is nothing to diagnose. Leave `label` empty in the rows that you ask about."


def _vouched(folder: Path) -> list[str]:
    return [f"model/{name}" for name in stored_plant_files(folder / "model")]


@dataclass(frozen=True)
class Job:
    """What `diagnose` and `predict` share."""

    recordings: Recordings | PathLike
    out: PathLike | None
    overwrite: bool = False
    exact_rpm: bool = False
    simulated: bool = False
    fail_on: Sequence[str] = ()

    def _listing(self, bearings: Sequence[str]) -> Listing:
        given = self.recordings
        given = given if isinstance(given, Recordings) else Recordings(given)
        check_group(given.machine_group or "")
        if self.exact_rpm and isinstance(given.rpm, tuple):
            raise InputError("A range of speeds cannot be exact. Give one speed.")
        listing = select(given)
        listing.rows = [replace(row, exact_rpm=self.exact_rpm) for row in listing.rows]
        complete(listing, bearings)
        listing.problems += [_NOTHING] * ("" not in listing.labels)
        return listing

    def _output(self, listing: Listing, names: Collection[str]) -> Output | None:
        if self.out is None:
            return None
        inputs = [Path(listing.source), *(row.file for row in listing.rows)]
        output = Output(Path(self.out), _vouched, inputs)
        _check(output, names, self.overwrite)
        check_writable(output.folder)
        return output

    def diagnose(
        self, bearings: Sequence[str], seeds: int, steps: int | None, adapt: bool
    ) -> Results:
        """Learn each sensor from its labelled rows, and judge the others."""
        check_seeds(seeds)
        Config(steps=1 if steps is None else steps)
        listing = self._listing(bearings)
        failing = alarm_names(self.fail_on, listing.labels)
        output = self._output(listing, (*FILES, _MODEL))
        plant, diagnoses = diagnose_all(listing, Training(seeds, steps, adapt))
        results = Results.of(diagnoses, listing.notices, failing)
        if output:
            files = {**within("model", plant_files(plant)), **results.files(self.simulated)}
            with claim(output.folder):
                _check(output, (*FILES, _MODEL), self.overwrite)
                earlier = [name for name in output.own() if name.startswith("model/")]
                output.write(files, outdated=earlier, withdrawn=FILES)
        return results

    def predict(self, model: Path) -> Results:
        """Judge the unlabelled rows with a stored model."""
        plant, made_by = load_plant(model), sha256(model / DESCRIPTION)
        listing = self._listing(())
        labels = {label for d in plant.values() if d.examples for label in d.examples.labels}
        failing = alarm_names(self.fail_on, labels)
        output = self._output(listing, FILES)
        if output:
            _check_no_other_model(output, made_by)
        diagnoses = predict_all(listing, plant)
        results = Results.of(diagnoses, listing.notices + other_weights(plant), failing)
        if output:
            with claim(output.folder):
                _check(output, FILES, self.overwrite)
                _check_no_other_model(output, made_by)
                output.write(results.files(self.simulated), withdrawn=FILES)
        return results


def _check(output: Output, names: Collection[str], overwrite: bool) -> None:
    """Refuse what is not ptda's to replace, and earlier results unless that was asked for."""
    if (model := output.folder / "model").is_symlink():
        raise InputError(
            f"{model} is a link, so its model could come to stand beside another's verdicts. "
            "Remove the link, or choose another folder."
        )
    output.check(names)
    if not overwrite and (found := [name for name in names if (output.folder / name).exists()]):
        raise InputError(
            f"{output.folder} already holds {', '.join(found)}. Choose another folder, or ask for "
            "--overwrite."
        )


def _check_no_other_model(output: Output, checksum: str) -> None:
    if (output.folder / _MODEL).is_file() and sha256(output.folder / _MODEL) != checksum:
        raise InputError(
            f"{output.folder} holds another model, which these verdicts would seem to be from. "
            "Choose another folder."
        )


def diagnose(
    table: PathLike | Recordings,
    out: PathLike | None,
    orders: Bearing | Sequence[Bearing] | None = None,
    *,
    seeds: int = 3,
    steps: int | None = None,
    adapt: bool = True,
    overwrite: bool = False,
    simulated: bool = False,
    exact_rpm: bool = False,
) -> pd.DataFrame:
    """Diagnose recordings, and write `report.html`, `diagnosis.csv`, `sensors.csv` and `model/`.

    Args:
        table: a recordings table, or `Recordings`.
        out: the folder to write to; None writes nothing.
        orders: the bearing, by name or by its orders, or a list of bearings. Without one no
            bearing fault is named. A row's own `bearing` goes first.
        seeds: how many networks are trained and vote, if there are labelled rows.
        steps: of that training, if not the default.
        adapt: False keeps the pretrained network as it is.
        overwrite: replace earlier results in `out`, but never a file that ptda did not write.
        simulated: say in the report that the recordings are simulated.
        exact_rpm: take each `rpm` as it is.

    Returns:
        The rows of `diagnosis.csv`. A file that cannot be used has the verdict "unreadable".
        What concerns the whole run is told in a warning.

    Raises:
        InputError: the table is at fault, or no file of some label, or to diagnose, can be used.
    """
    job = Job(table, out, overwrite, exact_rpm, simulated)
    return job.diagnose(bearing_names(orders), seeds, steps, adapt).warned()


def predict(
    model: PathLike,
    table: PathLike | Recordings,
    out: PathLike | None,
    *,
    overwrite: bool = False,
    exact_rpm: bool = False,
) -> pd.DataFrame:
    """Diagnose unlabelled recordings with the `model` folder of an earlier `diagnose`.

    Nothing is trained. It writes and returns what `diagnose` does, but for the model.
    """
    return Job(table, out, overwrite, exact_rpm).predict(Path(model)).warned()


def demo(out: PathLike, *, overwrite: bool = False) -> Results:
    """Write months of recordings of two simulated machines, and diagnose them."""
    output = Output(Path(out), _vouched)
    with claim(output.folder):
        _check(output, (*FILES, _MODEL), overwrite)
        output.write(within("recordings", demo_files(np.random.default_rng(0))))
    job = Job(output.folder / "recordings" / DEMO_TABLE, out, overwrite, simulated=True)
    return job.diagnose((), seeds=3, steps=None, adapt=True)
