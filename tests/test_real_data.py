"""The headline results, on the real recordings under PTDA_DATA."""

import runpy

import flax.linen as nn
import numpy as np
import pandas as pd
import pytest

import ptda
from ptda.benchmark.shifts.inputs import prepare_pair
from ptda.benchmark.shifts.pairs import PAIRS
from ptda.cli import main
from ptda.diagnosis.diagnoser import Diagnoser
from ptda.signal.specification import check_orders
from tests.helpers import ROOT


def test_ptpai_on_cwru(real, tmp_path):
    real("cwru")
    with pytest.raises(SystemExit) as stopped:
        main(f"run --dataset cwru --task C1 --rate 1 0.01 --method ptpai --out {tmp_path}".split())
    assert stopped.value.code == 0
    balanced, rare = pd.read_csv(tmp_path / "results.csv")["mean_recall"]
    assert balanced >= 0.86 and rare >= 0.83


def test_asy_wlb_on_the_gearbox(real, tmp_path):
    real("phm2009")
    partial, new = ptda.run_sweep(ptda.Sweep("phm2009", tasks=["T2", "T3"]), tmp_path).itertuples()
    assert partial.mean_recall >= 0.7 and new.unknown_auroc >= 0.8


class UsersNetwork(nn.Module):
    @nn.compact
    def __call__(self, x, train):
        for width, stride in (32, 4), (5, 2), (5, 2):
            x = nn.Conv(16, (width,), strides=stride)(x)
            x = nn.relu(nn.BatchNorm(use_running_average=not train, momentum=0.9)(x))
        return nn.relu(nn.Dense(32)(x.mean(1)))


def test_the_defaults_hold_on_raw_windows_with_a_users_network(real):
    real("phm2009")
    pair = PAIRS["phm2009-speed"]._replace(view="raw")
    pool, held_out = prepare_pair(pair, ptda.Preparation())
    source, test = pool.domains == "source", held_out.domains == "target"
    arrays = pool.x[source], pool.labels[source], pool.x[~source]
    plain, *adapted = (
        np.mean(
            ptda.fit(method, *arrays, 2, backbone=UsersNetwork()).predict(held_out.x[test])
            == held_out.labels[test]
        )
        for method in ("source-only", "ptpai", "asy-wlb")
    )
    assert plain > 0.25 and min(adapted) > plain - 0.05


def test_a_loaded_task_numbers_its_sources_classes_from_0(real):
    real("phm2009")
    task = ptda.load_task("phm2009", "T7", preparation=ptda.Preparation(windows=6))
    assert task.classes == ("spur 1", "spur 7", "spur 2", "spur 4")
    assert sorted(task.test_y) == [-1] * 4 + [0, 0, 2, 2, 3, 3]


RIGS = runpy.run_path(str(ROOT / "experiments/diagnose_rigs.py"))


def counts(rig, diagnoser):
    """Faults named rightly, named wrongly and called healthy; and healthy records accused."""
    pairs = [(r.truth, r.assessed(diagnoser).verdict) for r in RIGS["records"](rig)]
    truth, verdict = np.array(pairs).T
    faulty, named = truth != "healthy", ~np.isin(verdict, ["healthy", "unknown", "inconclusive"])
    kinds = (
        named & (verdict == truth),
        faulty & named & (verdict != truth),
        faulty & (verdict == "healthy"),
        ~faulty & named,
    )
    return np.sum(kinds, axis=1)


def test_the_network_alone_on_four_rigs(real):
    rigs = [rig for rig in RIGS["BASELINES"] if real(rig)]
    right, wrong, _, accused = sum(counts(rig, Diagnoser(RIGS["bearing"](rig))) for rig in rigs)
    assert right >= 63 and wrong <= 2 and accused == 0


@pytest.mark.parametrize(("rig", "least"), [("cwru", 26), ("ims", 20)])
def test_a_baseline_leaves_no_fault_healthy_or_misnamed(real, rig, least):
    real(rig)
    healthy = [r for r in RIGS["records"](rig) if r.name == RIGS["BASELINES"][rig]]
    right, *errors = counts(rig, RIGS["with_baseline"](healthy, RIGS["bearing"](rig)))
    assert right >= least and errors == [0, 0, 0]


@pytest.mark.parametrize("bearing", ["6203", "6205"])
def test_a_sound_gearbox_has_no_bearing_fault(real, bearing):
    real("sq_gearbox")
    assert counts("sq_gearbox", Diagnoser(check_orders(bearing)))[3] == 0


def test_a_steady_speed_that_does_not_show_stays_as_stated(real):
    real("ims")
    speeds = [
        ptda.assess(r.signal, r.sample_rate, r.rpm, "ZA-2115").rpm for r in RIGS["records"]("ims")
    ]
    assert speeds == pytest.approx([2000] * len(speeds), rel=0.01)


@pytest.fixture
def monitoring(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments")
    return runpy.run_path(str(ROOT / "experiments/monitoring.py"))


@pytest.mark.filterwarnings("ignore:Passed over")
def test_a_run_to_failure_is_dated_and_placed(real, monitoring):
    real("ims")
    first, *others = monitoring["run_to_failure"]().to_dict("records")
    assert (first["sensor"], first["status"], first["finding"]) == ("1", "alarm", "outer")
    assert 520 <= first["since"] <= 620 and first["first alarm"] >= first["since"]
    assert all(row["status"] != "alarm" and np.isnan(row["first alarm"]) for row in others)


def test_unbalance_is_rotor_and_another_speed_is_not(real, monitoring):
    real("unbalance")
    counted = monitoring["unbalance"](draws=0).set_index(["truth", "verdict"])["count"]
    assert counted["unbalance", "rotor"] >= 38 and counted["healthy", "healthy"] == 15
    assert "rotor" not in set(monitoring["other_speeds"]()["verdict"])


def test_ptpai_gains_under_a_change_of_speed(real, tmp_path):
    real("phm2009")
    sweep = ptda.Sweep("shifts", ["ptpai", "source-only"], ["phm2009-slower-closed"], seeds=2)
    means = ptda.run_sweep(sweep, tmp_path).groupby("method")["mean_recall"].mean()
    assert means["ptpai"] > means["source-only"] + 0.05


def test_every_pair_of_shifts_can_be_prepared(real):
    for name, pair in PAIRS.items():
        if pair.view != "pixels" and real(pair.source.rig) and real(pair.target.rig):
            task = ptda.load_task(
                "shifts", f"{name}-closed", preparation=ptda.Preparation(windows=8)
            )
            assert task.classes == pair.classes and len(task.target_x) == 8 * len(pair.classes)


def test_a_faulty_baseline_does_not_hide_the_fault(real):
    index = pd.read_csv((folder := real("ims")) / "index.csv").query("700 <= snapshot <= 940")
    given = ptda.Recordings([folder / name for name in index["file"]], 2000, 20480, 1, baseline=3)
    with pytest.warns(UserWarning, match="is no sound baseline"):
        assert list(ptda.diagnose(given, None, "ZA-2115")["verdict"]) == ["outer"] * 10
        assert set(ptda.diagnose(given, None)["verdict"]) == {"unknown"}


@pytest.mark.filterwarnings("ignore:Passed over")
def test_the_end_of_a_run_to_failure_is_the_sensors_own_and_says_stop(real):
    given = ptda.Recordings(real("ims"), 2000, 20480, "all", baseline=6)
    table = ptda.diagnose(given, None, "ZA-2115", adapt=False)
    last = table[table["sensor"] == "1"].iloc[-1]["reason"]
    assert "early" not in last and "comes from" not in last
    assert ptda.trends(table)["action"][0].startswith("Stop")


def test_no_fault_is_healthy_at_a_routes_bandwidth(real):
    real("cwru")
    diagnoser = Diagnoser(RIGS["bearing"]("cwru"))
    assert "healthy" not in {
        r.on_a_route().assessed(diagnoser).verdict for r in RIGS["records"]("cwru")
    }


def test_damaged_gears_differ_from_their_baseline_and_a_repeat_does_not(real, monitoring):
    real("phm2009_repeat")
    found = monitoring["damaged_gears"]().query("sensor == 1")
    healthy = (found["verdict"] == "healthy").groupby(found["truth"]).sum()
    assert healthy["damaged"] <= 2 and healthy["healthy"] == 4


@pytest.mark.filterwarnings("ignore:Passed over")
def test_a_run_to_failure_added_snapshot_by_snapshot_ends_as_one_run_does(real, tmp_path):
    files = [real("ims") / name for name in pd.read_csv(real("ims") / "index.csv")["file"]]
    for name, some in ("whole", files), ("grown", files[:7]):
        given = ptda.Recordings(some, 2000, 20480, "all", baseline=6)
        ptda.diagnose(given, tmp_path / name, "ZA-2115")
    steps = ["Nothing", "Record", "Have", "Plan", "Change", "Stop"]
    advice = []
    for file in files[7:]:
        ptda.update(tmp_path / "grown", file)
        actions = pd.read_csv(tmp_path / "grown/sensors.csv", index_col="sensor")["action"]
        advice.append(steps.index(actions[1].split()[0]))
    since_a_fault = advice[advice.index(steps.index("Plan")) :]
    assert since_a_fault == sorted(since_a_fault) and steps[advice[-1]] == "Stop"
    for name in "diagnosis.csv", "sensors.csv":
        assert (tmp_path / "grown" / name).read_text() == (tmp_path / "whole" / name).read_text()
