"""`diagnose` and `predict`: from recordings to a folder of results."""

import os
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path

import pandas as pd

from ptda.diagnosis.learning import Training
from ptda.diagnosis.zones import check_group
from ptda.errors import InputError
from ptda.io.selection import Listing, Recordings, select
from ptda.monitoring.history import NAME as HISTORY
from ptda.monitoring.history import History, opened
from ptda.monitoring.model_folder import (
    DESCRIPTION,
    load_plant,
    other_weights,
    plant_files,
    stored_plant_files,
)
from ptda.monitoring.plant import complete
from ptda.monitoring.remembered import remember_recordings
from ptda.monitoring.survey import diagnose_all, predict_all
from ptda.report.results import FILES, Results, alarm_names
from ptda.signal.specification import Bearing, bearing_names
from ptda.storage.files import PathLike, check_writable, claim, replace_file, sha256
from ptda.storage.output import Output, within

_MODEL = f"model/{DESCRIPTION}"
DIAGNOSIS_FILES = (*FILES, _MODEL)
_NOTHING = "there is nothing to diagnose. Leave `label` empty in the rows that you ask about."


def vouched(folder: Path) -> list[str]:
    """The files of a result's model."""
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

    @property
    def given(self) -> Recordings:
        given = self.recordings
        return given if isinstance(given, Recordings) else Recordings(given)

    def listing(self, bearings: Sequence[str], asks: bool = True) -> Listing:
        """If it `asks`, some row must be one to diagnose."""
        given = self.given
        check_group(given.machine_group or "")
        if self.exact_rpm and isinstance(given.rpm, tuple):
            raise InputError("A range of speeds cannot be exact. Give one speed.")
        listing = select(given)
        files = {row.file for row in listing.rows if self.out is not None}
        checksums = {f: sha256(f) for f in files if f.is_file() and os.access(f, os.R_OK)}
        listing.rows = [
            replace(row, exact_rpm=self.exact_rpm, checksum=checksums.get(row.file, ""))
            for row in listing.rows
        ]
        complete(listing, bearings)
        listing.problems += [_NOTHING] * (asks and "" not in listing.labels)
        return listing

    def _output(self, listing: Listing, names: Collection[str]) -> Output | None:
        if self.out is None:
            return None
        inputs = [Path(listing.source), *(row.file for row in listing.rows)]
        output = Output(Path(self.out), vouched, inputs)
        check_folder(output, names, self.overwrite)
        check_writable(output.folder)
        return output

    def diagnose(
        self, bearings: Sequence[str], seeds: int, steps: int | None, adapt: bool
    ) -> Results:
        """Learn each sensor from its labelled rows, and judge the others."""
        for name, count in ("seeds", seeds), ("steps", 1 if steps is None else steps):
            if not isinstance(count, Integral) or count < 1:
                raise InputError(f"{name} must be a whole number from 1 up, not {count!r}.")
        listing = self.listing(bearings)
        failing = alarm_names(self.fail_on, listing.labels)
        output = self._output(listing, DIAGNOSIS_FILES)
        found = diagnose_all(
            listing, training := Training(int(seeds), steps and int(steps), bool(adapt))
        )
        with closing(History.new()) as history:
            new = history.add(found.diagnoses, found.labelled)
            results = Results.of(history, new, listing.notices, failing)
            if not output:
                return results
            files = {**within("model", plant_files(found.plant)), **results.files(self.simulated)}
            remember_recordings(self.given, history)
            settings = {"bearings": bearings, "training": training, "exact_rpm": self.exact_rpm}
            for name, value in (settings | {"simulated": self.simulated}).items():
                history.remember(name, value)
            history.commit()
            with claim(output.folder):
                check_folder(output, DIAGNOSIS_FILES, self.overwrite)
                earlier = [name for name in output.own() if name.startswith("model/")]
                (output.folder / HISTORY).unlink(missing_ok=True)
                output.write(files, outdated=earlier, withdrawn=FILES)
                replace_file(output.folder / HISTORY, history.content())
        return results

    def predict(self, model: Path) -> Results:
        """Judge the unlabelled rows with a stored model."""
        plant, made_by = load_plant(model), sha256(model / DESCRIPTION)
        listing = self.listing(())
        labels = {label for d in plant.values() if d.examples for label in d.examples.labels}
        failing = alarm_names(self.fail_on, labels)
        output = self._output(listing, FILES)
        if output:
            _check_no_other_model(output, made_by)
        diagnoses = predict_all(listing, plant)
        with closing(History.new()) as history:
            notices = listing.notices + other_weights(plant)
            results = Results.of(history, history.add(diagnoses), notices, failing)
            if output:
                with claim(output.folder):
                    check_folder(output, FILES, self.overwrite)
                    _check_no_other_model(output, made_by)
                    output.write(results.files(self.simulated), withdrawn=FILES)
        return results


def check_folder(output: Output, names: Collection[str], overwrite: bool) -> None:
    """Refuse what is not ptda's to replace, and earlier results unless that was asked for."""
    if (model := output.folder / "model").is_symlink():
        raise InputError(
            f"{model} is a link, so its model could come to stand beside another's verdicts. "
            "Remove the link, or choose another folder."
        )
    output.check(names)
    if os.path.lexists(path := output.folder / HISTORY):
        with opened(path) as history:
            if history.recall("has grown"):
                raise InputError(
                    f"{path} has been added to, and may hold recordings that are nowhere else. Add "
                    "to it with `ptda update`, choose another folder, or move it away."
                )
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
    """Diagnose recordings, and write `report.html`, `diagnosis.csv`, `sensors.csv`, `model/` and
    the history that `update` adds to.

    Args:
        table: a recordings table, or `Recordings`.
        out: the folder to write to; None writes nothing.
        orders: the bearing, by name or by its orders, or a list of bearings. Without one no
            bearing fault is named. A row's own `bearing` goes first.
        seeds: how many networks are trained and vote, if there are labelled faults.
        steps: of that training, if not the default.
        adapt: False keeps the pretrained network from reading the baseline.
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

    Nothing is trained. It writes and returns what `diagnose` does, but for the model and the
    history. Its trends see only these recordings; `update` sees the earlier ones too.
    """
    return Job(table, out, overwrite, exact_rpm).predict(Path(model)).warned()
