import json

import numpy as np
import pandas as pd
import pytest

import ptda
from ptda.cli import main
from ptda.io.formats import numpy_files
from ptda.signal.specification import check_orders
from tests.helpers import machine

STATED = "--rpm", 1500, "--sample-rate", 12000, "--no-adapt"


def tone(hertz, height):
    return height * np.sin(2 * np.pi * hertz * np.arange(48000) / 12000)


def run(capsys, *arguments):
    """The exit code or message, and what was printed on each stream."""
    with pytest.raises(SystemExit) as stopped:
        main(list(map(str, arguments)))
    return stopped.value.code, *capsys.readouterr()


def diagnose(folder, signals, columns="", bearing=None):
    """`signals` maps a name to its samples and further cells. Those named new* are healthy."""
    lines = [f"path,sample_rate,label,rpm,{columns}"]
    for name, (signal, *cells) in signals.items():
        np.save(folder / f"{name}.npy", signal)
        label = "healthy" * name.startswith("new")
        lines.append(",".join(map(str, [f"{name}.npy", 12000, label, *cells])))
    (folder / "table.csv").write_text("\n".join(lines))
    found = ptda.diagnose(folder / "table.csv", None, bearing, adapt=False)
    return found.set_index(found["path"].str.removesuffix(".npy"))


def test_a_risen_shaft_harmonic_is_rotor_and_speed_gain_or_hum_is_not(tmp_path):
    faster = machine(hz=32, seed=3)
    found = diagnose(
        tmp_path,
        {
            "new": (machine(hz=24.3), 1500),
            "first": (machine(hz=24.3, seed=1) + tone(24.3, 4), 1500),
            "second": (machine(hz=24.3, seed=2) + tone(48.6, 2), 1500),
            "faster": (faster + tone(32, 0.6 * (32 / 24.3) ** 4), 1920),
            "gain": (10 * machine(hz=24.3, seed=4), 1500),
            "hum": (machine(hz=24.3, seed=5) + tone(50, 2), 1500),
        },
    )
    assert list(found.index[found["verdict"] == "rotor"]) == ["first", "second"]
    assert "first harmonic is up 1" in found["reason"]["first"]
    assert "unbalance" in found["reason"]["first"] and "misalignment" in found["reason"]["second"]
    assert found["verdict"]["gain"] == "unknown"


def test_a_bearing_fault_goes_before_the_rotor(tmp_path):
    both = machine(["outer"], seed=1) + tone(25, 8)
    found = diagnose(tmp_path, {"new": (machine(), 1500), "a": (both, 1500)}, bearing="6205")
    assert found["findings"]["a"] == "outer; rotor"


@pytest.mark.parametrize(("mm_s", "zone"), [(1.3, "A"), (2.7, "B"), (2.9, "C"), (4.6, "D")])
def test_zones_c_and_d_are_never_healthy(mm_s, zone):
    signal = 0.01 * machine(hz=24.6) + tone(24.6, mm_s * 2**0.5 * 2 * np.pi * 24.6 / 1000)
    found = ptda.assess(signal, 12000, 1480, "6205", units="m/s2", machine_group="Group 2, Rigid")
    assert found.velocity_mm_s == pytest.approx(mm_s, rel=0.03) and found.zone == zone
    assert found.verdict == ("healthy" if zone in "AB" else "unknown")
    with pytest.raises(ptda.InputError, match="needs the units"):
        ptda.assess(signal, 12000, 1480, "6205", machine_group="2-rigid")


def test_mixed_units_are_converted_or_named(tmp_path):
    sound = machine(seed=1)
    units = {"metric": (9.80665 * sound, "m/s^2"), "volts": (sound, "V"), "bare": (sound, "")}
    rows = {name: (signal, 1500, unit) for name, (signal, unit) in units.items()}
    found = diagnose(tmp_path, {"new": (machine(), 1500, "g")} | rows, "units")
    assert list(found["verdict"]) == ["healthy", "unreadable", "healthy"]
    assert "converted to the baseline's g" in found["notes"]["metric"]
    assert "units are V and the baseline's g" in found["reason"]["volts"]
    assert "not stated and the baseline's g" in found["notes"]["bare"]


def test_each_sensor_has_its_own_baseline_and_one_without_is_named(tmp_path):
    signals = {
        "new_a": (machine(), 1500, "A"),
        "new_b": (20 * machine(), 1500, "B"),
        "a": (machine(seed=1), 1500, "a"),
        "b": (20 * machine(seed=1), 1500, "B"),
        "c": (machine(["inner"]), 1500, "C"),
    }
    with pytest.warns(UserWarning, match="sensor C has no baseline"):
        found = diagnose(tmp_path, signals, "sensor", "6205")
    assert list(found["verdict"]) == ["healthy", "healthy", "inner"]
    with pytest.warns(UserWarning, match="sensor C has no baseline"):
        assert list(diagnose(tmp_path, signals, "sensor")["verdict"]) == [
            "healthy",
            "healthy",
            "unknown",
        ]


def test_each_of_several_bearings_gets_a_finding(tmp_path, capsys):
    np.save(tmp_path / "a.npy", machine(["outer"], orders=check_orders("ZA-2115")))
    bearings = "--bearing", "ZA-2115", "--bearing", "6203"
    code, printed, _ = run(capsys, "diagnose", tmp_path / "a.npy", *STATED, *bearings, "--json")
    results = json.loads(printed)
    assert code == 0 and [row["bearing"] for row in results["recordings"]] == ["ZA-2115", "6203"]
    assert results["recordings"][0]["verdict"] == "outer"
    assert [row["status"] == "alarm" for row in results["sensors"]] == [True, False]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Eight days of two sensors. The second one's bearing fails on the sixth."""
    folder = tmp_path_factory.mktemp("days")
    for day in range(1, 9):
        faults = ["inner"] * (day >= 6 or day == 3)
        columns = np.c_[machine(seed=day, seconds=2), machine(faults, seed=day + 9, seconds=2)]
        np.save(folder / f"2024-03-0{day}.npy", columns)
    return folder


def test_a_folder_gives_a_trend_an_exit_code_and_a_model_for_each_sensor(folder, tmp_path, capsys):
    options = *STATED, "--channel", "all", "--bearing", 6205, "--baseline", 1, "--out", tmp_path
    code, printed, _ = run(capsys, "diagnose", folder, *options, "--fail-on", "fault")
    assert code == 3 and "inner race since 2024-03-06" in printed
    sensors = pd.read_csv(tmp_path / "sensors.csv")
    assert list(sensors["sensor"]) == [2, 1] and list(sensors["status"]) == ["alarm", "ok"]

    def later(pattern, *options):
        model, stated = tmp_path / "model", STATED[:-1]
        return run(capsys, "predict", model, folder / pattern, *stated, *options)[0]

    assert later("*[2-5].npy", "--channel", "all", "--fail-on", "any") == 0
    assert later("*8.npy", "--channel", 2, "--fail-on", "rotor,Inner") == 3
    assert later("*8.npy", "--channel", 2, "--fail-on", "outer") == 0
    assert "no finding to fail on named 'iner'" in later("*8.npy", "--fail-on", "iner")
    assert "--channel all" in later("*8.npy")


@pytest.mark.parametrize("known", [{"baseline": 2}, {"healthy": "2024-03-01.npy"}])
def test_each_file_is_read_once(folder, monkeypatch, known):
    opened, read = [], numpy_files.read
    monkeypatch.setattr(numpy_files, "read", lambda path: opened.append(path.name) or read(path))
    monkeypatch.chdir(folder)
    given = ptda.Recordings(".", 1500, 12000, "all", **known)
    ptda.diagnose(given, None, ["6205", "6203"], adapt=False)
    assert sorted(opened) == sorted(path.name for path in folder.iterdir())


def test_an_alarm_fails_a_script_whatever_its_label_holds(tmp_path, capsys):
    foreign, label = check_orders("6205")._replace(outer=2.3), "worn; chipped, loose"
    signals = (
        machine(),
        machine(["outer"], orders=foreign),
        machine(["outer"], seed=1, orders=foreign),
    )
    for name, signal in zip("abc", signals):
        np.save(tmp_path / name, signal)
    rows = {"path": ["a.npy", "b.npy", "c.npy"], "label": ["healthy", label, ""]}
    pd.DataFrame(rows).assign(rpm=1500, sample_rate=12000).to_csv(table := tmp_path / "t.csv")
    options = "--seeds", 1, "--steps", 120, "--out", tmp_path / "out"
    assert run(capsys, "diagnose", table, *options, "--fail-on", "any")[0] == 3
    assert run(capsys, "predict", tmp_path / "out/model", table, "--fail-on", label)[0] == 3
    assert ptda.trends(pd.read_csv(tmp_path / "out/diagnosis.csv"))["finding"][0] == label


def test_a_sensor_that_has_gone_flat_fails_a_script(tmp_path, capsys):
    for week in range(1, 8):
        np.save(tmp_path / f"2024-03-0{week}.npy", machine(seed=week, seconds=1) * (week < 4))
    code, printed, _ = run(capsys, "diagnose", tmp_path, *STATED, "--fail-on", "any")
    assert (
        code == 3 and "unreadable. Check this sensor" in printed and "since 2024-03-04" in printed
    )


def test_a_first_survey_needs_neither_a_bearing_nor_a_baseline(tmp_path, capsys):
    np.save(tmp_path / "pump.npy", 0.01 * machine(["outer"]))
    (row,) = json.loads(
        run(capsys, "diagnose", tmp_path / "pump.npy", *STATED, "--units", "g", "--json")[1]
    )["recordings"]
    assert (row["verdict"], row["zone"]) == ("unknown", "A")
    assert row["order"] == pytest.approx(3.585, rel=0.01)
    # The simulated shaft has 0.5 and 0.2 times 25 / 20, in units of 0.01 g.
    lines = np.array([0.5, 0.2]) * 1.25 * 98.0665 / (2**0.5 * 2 * np.pi * np.array([25, 50]))
    assert [row["shaft_1x"], row["shaft_2x"]] == pytest.approx(lines, rel=0.05)
