import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import ptda
from ptda.cli import main
from ptda.monitoring.model_folder import load_plant
from tests.helpers import FIXTURES, finish, machine, start

pytestmark = pytest.mark.filterwarnings("ignore:.*were learned from")
SEVERITIES = [0, 0, 0, 0.3, 0.4, 0.6, 0.9, 1.2]


def recorded(folder, day, severity=0.0, gain=1.0):
    signal = machine(["outer"] * bool(severity), seconds=2, seed=day, severity=severity)
    np.save(folder / f"2024-03-{day:02}.npy", gain * signal)
    return folder / f"2024-03-{day:02}.npy"


@pytest.fixture(scope="module")
def pump(tmp_path_factory):
    """A bearing's recordings as it wears, and the result of one run over them."""
    folder = tmp_path_factory.mktemp("pump")
    files = [recorded(folder, day, severity) for day, severity in enumerate(SEVERITIES, 1)]
    ptda.diagnose(ptda.Recordings(files, 1500, 12000, baseline=2), folder / "whole", "6205")
    return files, folder / "whole"


@pytest.fixture
def result(pump, tmp_path):
    return shutil.copytree(pump[1], tmp_path / "result")


def state(folder):
    return pd.read_csv(folder / "sensors.csv", keep_default_na=False).iloc[0]


def tables(folder):
    return [(folder / name).read_text() for name in ("diagnosis.csv", "sensors.csv")]


def test_one_at_a_time_ends_as_one_run_does(pump, tmp_path):
    files, whole = pump
    ptda.diagnose(ptda.Recordings(files[:3], 1500, 12000, baseline=2), tmp_path, "6205")
    for file in files[3:]:
        ptda.update(tmp_path, file)
    assert tables(tmp_path) == tables(whole) and state(whole)["status"] == "alarm"
    assert state(whole)["rise_db_per_day"] == pytest.approx(3, abs=1.5)  # Four times in four days.


@pytest.mark.filterwarnings("ignore:Files named")
def test_the_same_file_counts_once_under_any_name_and_old_ones_are_not_needed(
    pump, result, tmp_path
):
    before, new = tables(result), recorded(tmp_path, 9, 1.5)
    copy = shutil.copy(pump[0][-1], tmp_path / "copy of 2024-03-08.npy")
    with pytest.warns(UserWarning, match="9 recording.* passed over"):
        ptda.update(result, ptda.Recordings([*pump[0], copy]))
    assert tables(result) == before
    ptda.update(result, new)
    new.unlink()
    assert len(ptda.update(result, recorded(tmp_path, 10, 1.5))) == 8


def test_a_new_machine_gathers_its_baseline_and_takes_no_others_speed(result, tmp_path):
    files = [recorded(tmp_path, day, gain=10 if day < 14 else 100) for day in range(11, 15)]
    with pytest.raises(ptda.InputError, match="Give the speed with --rpm"):
        ptda.update(result, ptda.Recordings(files[0], machine="Fan"))
    ptda.update(result, ptda.Recordings(files[0], 1500, 12000, machine="Fan"))
    table = [ptda.update(result, ptda.Recordings(file, machine="fan")) for file in files[1:]][-1]
    assert list(table.query("machine == 'Fan'")["verdict"]) == ["healthy", "unknown"]
    assert [len(d.baseline.shaft) for d in load_plant(result / "model").values()] == [2, 2]


def test_a_repair_begins_the_trend_anew_and_the_next_baseline_replaces_the_old(result, tmp_path):
    assert ptda.repair(result)["status"][0] == "repaired"
    healthy, later = (recorded(tmp_path, day, gain=0.2) for day in (9, 10))
    table = ptda.update(result, ptda.Recordings(later, healthy=healthy))
    assert (state(result)["status"], state(result)["recordings"]) == ("ok", 1) and len(table) == 7
    assert ptda.trends(pd.read_csv(result / "diagnosis.csv"))["status"][0] == "ok"
    for day in 11, 12:
        ptda.update(result, recorded(tmp_path, day, 0.5, gain=0.2))
    assert state(result)["since"].startswith("2024-03-11")


def test_a_repair_that_is_recorded_late_ends_only_what_came_before_it(result):
    assert ptda.repair(result, time="2024-03-05 12:00")["since"][0].startswith("2024-03-06")
    for wrong in (
        {"machine": "Fan"},
        {"sensor": "DE"},
        {"time": "last week"},
        {"time": 7},
        {"time": "2999-01-01"},
    ):
        with pytest.raises(ptda.InputError):
            ptda.repair(result, **wrong)


@pytest.mark.parametrize("baseline", [0, 2])
def test_a_stopped_machine_is_neither_an_alarm_nor_a_cure(pump, tmp_path, baseline):
    neighbour = [recorded(tmp_path, day, gain=0.01) for day in range(9, 13)]
    for name, files, status in ("worn", pump[0], "alarm"), ("sound", pump[0][:3], "inconclusive"):
        given = ptda.Recordings(files, 1500, 12000, baseline=baseline)
        ptda.diagnose(given, tmp_path / name, "6205")
        table = ptda.update(tmp_path / name, ptda.Recordings(neighbour))
        assert state(tmp_path / name)["status"] == status
        assert set(table["verdict"][-4:]) == {"inconclusive"}


def test_what_would_spoil_a_history_is_refused_and_changes_nothing(result, tmp_path):
    before = tables(result), (result / "history.sqlite").read_bytes()
    undated = shutil.copy(recorded(tmp_path, 9), tmp_path / "today.npy")
    (tmp_path / "hours.csv").write_text("path,rpm,sample_rate,time\ntoday.npy,1500,12000,7")
    for given, message in (
        (undated, "has no time"),
        (tmp_path / "2024-04-01.npy", "no such file"),
        (tmp_path / "hours.csv", "cannot be put in order"),
    ):
        with pytest.raises(ptda.InputError, match=message):
            ptda.update(result, given)
    assert (tables(result), (result / "history.sqlite").read_bytes()) == before


def test_a_file_that_was_unreadable_can_be_given_again(result, tmp_path):
    np.save(tmp_path / "2024-03-09.npy", np.ones(9000))
    with pytest.raises(SystemExit, match="1"):
        main(["update", str(result), str(tmp_path / "2024-03-09.npy")])
    assert list(ptda.update(result, recorded(tmp_path, 9, 1))["verdict"][-2:]) == ["outer"] * 2


def test_a_history_that_has_grown_is_not_overwritten(pump, result):
    ptda.repair(result)
    with pytest.raises(ptda.InputError, match="has been added to"):
        ptda.diagnose(ptda.Recordings(pump[0], 1500, 12000), result, overwrite=True)


def test_a_damaged_or_newer_history_is_refused_and_left(pump, result):
    with closing(sqlite3.connect(result / "history.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(ptda.InputError, match="Upgrade"):
        ptda.update(result, pump[0][0])
    (result / "history.sqlite").write_text("my own notes")
    with pytest.raises(ptda.InputError, match="not ptda's history"):
        ptda.update(result, pump[0][0])
    assert (result / "history.sqlite").read_text() == "my own notes"


def test_a_repair_can_be_taken_back_and_hides_no_later_recording(pump, result, tmp_path):
    ptda.repair(result, time="2024-03-20")
    with pytest.warns(UserWarning, match="from before the repair"):
        ptda.update(result, recorded(tmp_path, 9, 1))
    ptda.update(result, recorded(tmp_path, 20, 1))
    assert (state(result)["status"], state(result)["recordings"]) == ("alarm", 1)
    assert ptda.repair(result, undo=True)["recordings"][0] == 8


def test_a_wrong_speed_and_bearing_can_be_put_right(result, tmp_path):
    right, new = shutil.copytree(result, tmp_path / "right"), recorded(tmp_path, 9, 1)
    ptda.update(result, ptda.Recordings(new, 400), "6203")
    ptda.update(result, new, "6205", again=True)
    ptda.update(right, new)
    assert tables(result) == tables(right) and len(load_plant(result / "model")) == 1


def test_a_new_machines_fault_is_not_lost_in_its_baseline(result, tmp_path):
    with pytest.warns(UserWarning, match="no sound baseline"):
        table = ptda.update(
            result, ptda.Recordings(recorded(tmp_path, 9, 1), 1500, 12000, machine="Fan")
        )
    assert ptda.trends(table).set_index("machine")["status"]["Fan"] == "alarm"


def test_a_recording_that_was_judged_can_become_the_baseline(result, tmp_path):
    ptda.repair(result)
    louder = [recorded(tmp_path, day, gain=4) for day in (9, 10)]
    assert ptda.update(result, louder[0])["verdict"].iloc[-1] == "unknown"
    table = ptda.update(result, ptda.Recordings(louder[1], healthy=louder[0]))
    assert len(table) == 7 and state(result)["status"] == "ok"


def test_a_channel_in_another_case_is_the_same_sensor(tmp_path):
    for day, names in (1, ("DE", "NDE")), (2, ("de", "NDE")):
        signals = {name: machine(seconds=2, seed=day + len(name)) for name in names}
        np.savez(tmp_path / f"2024-03-0{day}.npz", **signals)
    ptda.diagnose(ptda.Recordings(tmp_path / "2024-03-01.npz", 1500, 12000, "all"), tmp_path / "r")
    assert (
        list(ptda.update(tmp_path / "r", tmp_path / "2024-03-02.npz")["sensor"])
        == ["DE", "NDE"] * 2
    )


KILLED = """
import os, sys, ptda, ptda.updating
from ptda.report.results import Results
from ptda.storage.output import Output
owner, name = {"before": (Results, "files"), "after": (Output, "write")}[sys.argv[1]]
setattr(owner, name, lambda *_, **__: os._exit(9))
ptda.update(sys.argv[2], ptda.Recordings(sys.argv[3], healthy=sys.argv[4]))
"""


@pytest.mark.filterwarnings("ignore:.*passed over")
@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_kill_on_either_side_of_the_commit_loses_nothing(result, tmp_path, moment):
    unbroken = shutil.copytree(result, tmp_path / "unbroken")
    new, healthy = recorded(tmp_path, 10, 1.5), recorded(tmp_path, 9)
    finish(start("-c", KILLED, moment, result, new, healthy), 9)
    for folder in result, unbroken:
        ptda.update(folder, ptda.Recordings(new, healthy=healthy))
    assert tables(result) == tables(unbroken)
    assert [len(d.baseline.shaft) for d in load_plant(result / "model").values()] == [3]


@pytest.mark.filterwarnings("ignore:The model was made")
@pytest.mark.parametrize("release", [1, 2])
def test_a_result_of_an_earlier_release_can_be_updated(release, tmp_path):
    folder = shutil.copytree(FIXTURES / f"diagnosis-{release}", tmp_path / "result")
    if release == 1:
        shutil.copytree(FIXTURES / "model-1", folder / "model")
    old, kept = pd.read_csv(folder / "diagnosis.csv"), (folder / "diagnosis.csv").read_bytes()
    np.save(tmp_path / "new.npy", machine(["inner"]))
    table = ptda.update(folder, ptda.Recordings(tmp_path / "new.npy", 1500, 12000))
    assert list(table["verdict"]) == [*old["verdict"], "inner"]
    assert list(table["reason"][:-1]) == list(old["reason"]) and table["bearing"].nunique() == 1
    assert (folder / "before-update/diagnosis.csv").read_bytes() == kept
    assert state(folder)["recordings"] == len(old) + 1
