import errno
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import ptda
from ptda.cli import main
from ptda.data.machine import DEMO_ORDERS
from ptda.diagnosis import network
from ptda.monitoring.model_folder import load_plant, plant_files
from ptda.signal.specification import check_orders
from ptda.storage.output import Output
from tests.helpers import FIXTURES, assert_same, assessed, baseline_of, diagnoser_in, machine, plant

FOREIGN = DEMO_ORDERS._replace(outer=2.3)


def write(folder, recordings, name="table.csv"):
    """`recordings` maps a file's stem to its signal, nominal rpm and label, all at 12 kHz."""
    lines = ["path,sample_rate,rpm,label"]
    for stem, (signal, rpm, label) in recordings.items():
        np.save(folder / f"{stem}.npy", signal)
        lines.append(f"{stem}.npy,12000,{rpm},{label}")
    (folder / name).write_text("\n".join(lines))
    return folder / name


def verdicts(table):
    return dict(zip(table["path"].str.partition(".")[0], table["verdict"]))


@pytest.fixture(scope="module")
def diagnosed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diagnose")
    gappy = machine(["inner"], seed=7)
    gappy[20000:20500] = np.nan
    table = write(
        folder,
        {
            "baseline": (machine(seconds=8), 1500, "Healthy"),
            "slower": (machine(hz=18, seed=1), 1080, ""),
            "faster": (machine(hz=31, seed=2), 1800, ""),
            "inner": (machine(["inner"], 28, seed=3), 1750, ""),
            "=outer": (machine(["outer"], 22, seed=4), 1260, ""),
            "ball": (machine(["ball"], seed=5), 1500, ""),
            "foreign": (machine(["outer"], seed=6, orders=FOREIGN), 1500, ""),
            "half": (
                machine(["outer"], seed=6, orders=DEMO_ORDERS._replace(outer=3.5848 / 2)),
                1500,
                "",
            ),
            "hiss": (machine(seed=8) + np.random.default_rng(0).normal(0, 5, 48000), 1500, ""),
            "gappy": (gappy, 1500, ""),
        },
    )
    soundfile.write(
        folder / "wave.wav", machine(["outer"], rate=44100, seconds=1.5), 44100, "FLOAT"
    )
    table.write_text(table.read_text() + "\nwave.wav,,1500,")
    return (
        table,
        folder / "out",
        ptda.diagnose(table, folder / "out", DEMO_ORDERS, seeds=1),
    )


def test_faults_are_named_only_on_their_own_evidence(diagnosed):
    _, out, table = diagnosed
    assert verdicts(table) == {
        **dict.fromkeys(["slower", "faster"], "healthy"),
        **dict.fromkeys(["foreign", "half", "hiss"], "unknown"),
        **{"inner": "inner", "gappy": "inner", "=outer": "outer", "wave": "outer", "ball": "ball"},
    }
    rows = pd.read_csv(out / "diagnosis.csv", index_col="path")
    assert rows.loc["'=outer.npy", "order"] == pytest.approx(DEMO_ORDERS.outer, rel=0.01)
    assert "drop-out" in rows.loc["gappy.npy", "notes"]


def test_predict_repeats_the_diagnosis_without_training(diagnosed, tmp_path):
    table, out, _ = diagnosed
    ptda.predict(out / "model", table, tmp_path)
    assert (tmp_path / "diagnosis.csv").read_text() == (out / "diagnosis.csv").read_text()


def test_earlier_results_are_not_overwritten_unasked(diagnosed):
    table, out, _ = diagnosed
    for command in (
        lambda: ptda.diagnose(table, out, DEMO_ORDERS),
        lambda: ptda.predict(out / "model", table, out),
    ):
        with pytest.raises(ptda.InputError, match="--overwrite"):
            command()


def test_own_labels_need_no_bearing_and_one_recording_is_enough(tmp_path):
    labelled = {
        "good": (machine(), 1500, "healthy"),
        "bad": (machine(["outer"], orders=FOREIGN), 1500, "chipped"),
    }
    table = write(
        tmp_path, labelled | {"a": (machine(["outer"], 28, seed=1, orders=FOREIGN), 1680, "")}
    )
    assert verdicts(ptda.diagnose(table, tmp_path / "out", seeds=1, steps=120)) == {"a": "chipped"}
    later = write(
        tmp_path,
        {"b": (machine(hz=28, seed=2), 1680, ""), "c": (machine(["inner"], seed=3), 1500, "")},
    )
    assert verdicts(ptda.predict(tmp_path / "out/model", later, tmp_path / "later")) == {
        "b": "healthy",
        "c": "unknown",
    }


def test_every_problem_is_listed_before_training(tmp_path):
    table = write(
        tmp_path,
        {
            "flat": (np.ones(9000), 1500, ""),
            "short": (machine()[:2000], 1500, ""),
            "hz": (machine(), 25, ""),
        },
    )
    np.savez(tmp_path / "two.npz", x=machine(), y=machine())
    (tmp_path / "empty.wav").touch()
    table.write_text(
        table.read_text()
        + "".join(f"\n{n},12000,1500," for n in ("two.npz", "empty.wav", "gone.mat"))
    )
    with pytest.raises(SystemExit) as stopped:
        main(["diagnose", str(table), "--out", str(tmp_path / "out")])
    for expected in (
        "constant",
        "short.npy: it is too short",
        "in rpm",
        "'x', 'y'",
        "empty.wav: it is empty",
        "gone.mat: there is no",
    ):
        assert expected in stopped.value.code
    assert not (tmp_path / "out").exists()


def test_a_model_of_format_1_still_diagnoses(tmp_path):
    recordings = {
        "a": machine(seed=11),
        "b": machine(["inner"], seed=12),
        "c": machine(["outer"], seed=13, orders=FOREIGN),
    }
    table = write(tmp_path, {name: (signal, 1500, "") for name, signal in recordings.items()})
    assert verdicts(ptda.predict(FIXTURES / "model-1", table, tmp_path)) == {
        "a": "healthy",
        "b": "inner",
        "c": "chipped",
    }


def test_a_damaged_model_is_named(tmp_path):
    path = shutil.copytree(FIXTURES / "model-1", tmp_path / "model") / "diagnoser.json"
    path.write_text(path.read_text().replace("5.4152", "5.4153"))
    with pytest.raises(ptda.InputError, match=r"diagnoser.json is damaged"):
        ptda.predict(path.parent, "table.csv", tmp_path / "out")


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_keeps_earlier_results(diagnosed, tmp_path, monkeypatch, code):
    def refuse(_):
        raise OSError(code, "cannot write")

    table, out, _ = diagnosed
    copy = shutil.copytree(out, tmp_path / "copy")
    monkeypatch.setattr("os.fsync", refuse)
    with pytest.raises(SystemExit, match=r"cannot write.*report.html"):
        main(["predict", str(out / "model"), str(table), "--out", str(copy), "--overwrite"])
    assert {p.name: p.read_bytes() for p in copy.glob("*.*")} == {
        p.name: p.read_bytes() for p in out.glob("*.*")
    }


def test_a_bearing_can_be_given_either_way():
    assert check_orders("elements=9, diameter=7.94, pitch=39.04") == pytest.approx(
        DEMO_ORDERS, abs=1e-3
    )
    assert check_orders("Inner=5.4152,outer=3.5848,ball=4.7135") == pytest.approx(
        DEMO_ORDERS, abs=1e-3
    )
    for text, message in (
        ("inner=162,outer=107,ball=141", "not Hz"),
        ("inner=5,4", "decimal"),
        ("inner=5", "lacks outer"),
    ):
        with pytest.raises(ptda.InputError, match=message):
            check_orders(text)


@pytest.fixture
def rerun(diagnosed, tmp_path, monkeypatch):
    """A copy of an earlier diagnosis, and a quick `diagnose --overwrite` into it."""
    out = shutil.copytree(diagnosed[1], tmp_path / "out")
    monkeypatch.setattr(
        "ptda.diagnosis.learning.Learner.finish", lambda _: diagnoser_in(FIXTURES / "model-1")
    )
    table = write(tmp_path, {"a": (machine(), 1500, "healthy"), "b": (machine(seed=1), 1500, "")})
    return out, lambda table=table: ptda.diagnose(table, out, DEMO_ORDERS, overwrite=True)


def test_overwriting_a_diagnosis_of_format_1_removes_its_model_and_nothing_else(rerun):
    out, diagnose = rerun
    shutil.rmtree(out)
    shutil.copytree(FIXTURES / "diagnosis-1", out)
    shutil.copytree(FIXTURES / "model-1", out / "model")
    intact = plant(out, "model/network-20260315/model.json", "model/network-26c78455/notes")
    with pytest.raises(ptda.InputError, match="diagnosis.csv, report.html"):  # It has no record.
        diagnose()
    for name in "diagnosis.csv", "report.html":
        (out / name).unlink()
    diagnose()
    assert intact() and [path.name for path in out.glob("model/network-26c78455/*")] == ["notes"]
    assert not (out / "model/network-572ccc88").exists()


def test_overwriting_removes_the_earlier_model_and_nothing_else(rerun):
    out, diagnose = rerun
    earlier = next(out.glob("model/arrays-*"))
    intact = plant(
        out, "model/network-20260315/model.json", "model/arrays-0123456789abcdef.npz", ".lock"
    )
    diagnose()
    assert intact() and not earlier.exists()
    assert list(pd.read_csv(out / "diagnosis.csv")["path"]) == ["b.npy"]


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize("name", ["diagnosis.csv", "report.html", "model/diagnoser.json"])
def test_overwriting_refuses_a_foreign_file_by_name(rerun, name, recorded):
    out, diagnose = rerun
    if not recorded:
        (out / ".ptda-files.json").unlink()
        shutil.copytree(FIXTURES / "diagnosis-1", out, dirs_exist_ok=True)
    intact = plant(out, name)
    with pytest.raises(ptda.InputError, match=name):
        diagnose()
    assert intact()


def test_overwriting_never_replaces_an_input(rerun, tmp_path):
    out, diagnose = rerun
    text = (tmp_path / "table.csv").read_text().replace("\n", "\n../")
    (out / "diagnosis.csv").write_text(text)
    for command in (
        diagnose,
        lambda table: ptda.predict(out / "model", table, out, overwrite=True),
    ):
        with pytest.raises(ptda.InputError, match=r"diagnosis.csv is an input"):
            command(out / "diagnosis.csv")
    assert (out / "diagnosis.csv").read_text() == text


@pytest.mark.parametrize("fatal", ["model.json", "diagnoser.json", "report.html", "diagnosis.csv"])
def test_a_kill_leaves_no_old_verdict_beside_a_new_model(rerun, monkeypatch, fatal):
    out, diagnose = rerun
    old = {name: (out / name).read_bytes() for name in ("diagnosis.csv", "report.html")}
    rename = Path.replace

    def dying(path, target):
        if target.name == fatal:
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        diagnose()
    assert not any((out / n).exists() and (out / n).read_bytes() == old[n] for n in old)
    assert diagnoser_in(out / "model").orders
    assert len(diagnose()) == 1 and len(list(out.glob("model/network-*"))) == 1


@pytest.mark.parametrize(
    "name", ["recordings/recordings.csv", "recordings/fan-2025-01-06.npz", "model"]
)
def test_the_demo_refuses_a_foreign_file_by_name(tmp_path, name):
    intact = plant(tmp_path, name)
    with pytest.raises(SystemExit, match=name):
        main(["demo", "--out", str(tmp_path), "--overwrite"])
    assert intact()


def test_a_diagnoser_of_format_1_is_saved_again_whole(tmp_path):
    Output(tmp_path).write(plant_files(load_plant(FIXTURES / "model-1")))
    old, new = diagnoser_in(FIXTURES / "model-1"), diagnoser_in(tmp_path)
    assert (new.orders, new.limits, new.examples.labels) == (
        DEMO_ORDERS,
        old.limits,
        ("healthy", "chipped"),
    )
    for (bands, profiles), again in zip(old.baseline.tiers, new.baseline.tiers, strict=True):
        assert bands == again.bands and list(profiles) == list(again.profiles)
        assert_same(
            *([vars(p) for ps in side.values() for p in ps] for side in (profiles, again.profiles))
        )


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["diagnose", *map(str, arguments)])
    return stopped.value.code or capsys.readouterr().out


def test_one_file_needs_no_table_baseline_or_folder(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("pump.wav", machine(["outer"]), 12000, "FLOAT")
    for rpm in ("1480", "1200-1700"):
        output = run(capsys, "pump.wav", "--rpm", rpm, "--bearing", "6205")
        assert re.search(r"pump.wav +outer", output) and "outer 3.585" in output
    assert [path.name for path in tmp_path.iterdir()] == ["pump.wav"]
    assert "--rpm" in run(capsys, "pump.wav", "--bearing", "6205")


def test_files_with_a_healthy_one_use_its_levels(tmp_path, capsys):
    hiss = np.random.default_rng(0).normal(0, 5, 48000)
    for name, signal in {
        "new": machine(),
        "fine": machine(seed=1),
        "worn": machine(seed=2) + hiss,
    }.items():
        np.save(tmp_path / f"{name}.npy", signal)
    options = (
        "--rpm",
        1500,
        "--bearing",
        6205,
        "--sample-rate",
        12000,
        "--no-adapt",
        "--out",
        tmp_path / "out",
    )
    run(
        capsys,
        tmp_path / "fine.npy",
        tmp_path / "worn.npy",
        "--healthy",
        tmp_path / "new.npy",
        *options,
    )
    assert list(pd.read_csv(tmp_path / "out/diagnosis.csv")["verdict"]) == ["healthy", "unknown"]


def test_a_table_needs_no_healthy_row_and_may_give_a_range(tmp_path, capsys):
    table = write(
        tmp_path, {"a": (machine(["ball"]), "1300 - 1700", ""), "b": (machine(), 1500, "")}
    )
    found = ptda.diagnose(table, tmp_path / "out", "6205")
    assert verdicts(found) == {"a": "ball", "b": "healthy"} and list(found["findings"]) == [
        "ball",
        "",
    ]
    assert ptda.predict(tmp_path / "out/model", table, tmp_path / "again").equals(found)
    assert "goes alone" in run(capsys, table, "--rpm", 1500, "--bearing", 6205)


def test_a_baseline_excuses_a_rattle_that_a_sound_machine_has():
    def rattling(seed, faults=()):
        knocks = machine(["outer"], seed=seed, orders=DEMO_ORDERS._replace(outer=1), severity=0.8)
        return knocks + machine(faults, seed=seed + 9) * bool(faults)

    assert ptda.assess(rattling(1), 12000, 1500, "6205").verdict == "unknown"
    known = baseline_of(rattling(0), orders=DEMO_ORDERS, adapt=True)
    assert assessed(known, rattling(1)).verdict == "healthy"
    assert assessed(known, rattling(2, ["inner"])).verdict == "inner"


@pytest.mark.parametrize("baseline", [False, True])
def test_a_bad_file_gets_a_row_and_the_rest_are_diagnosed(tmp_path, capsys, baseline):
    recordings = {"flat": (np.ones(9000), 1500, ""), "worn": (machine(["inner"]), 1500, "")}
    if baseline:
        recordings |= {
            "new": (machine(), 1500, "healthy"),
            "cut": (machine()[:99], 1500, "healthy"),
        }
    assert (
        run(
            capsys,
            write(tmp_path, recordings),
            "--bearing",
            6205,
            "--no-adapt",
            "--out",
            tmp_path / "out",
        )
        == 1
    )
    assert "Unreadable: flat.npy: channel '1' is constant" in capsys.readouterr().err
    rows = pd.read_csv(tmp_path / "out/diagnosis.csv")
    assert list(rows["verdict"]) == ["unreadable", "inner"] + ["unreadable"] * baseline
    assert (
        "constant" in rows["reason"][0]
        and "flat.npy is unreadable" in (tmp_path / "out/report.html").read_text()
    )


def test_no_model_is_left_beside_anothers_verdicts(rerun, tmp_path):
    out, diagnose = rerun
    with pytest.raises(ptda.InputError, match="holds another model"):
        ptda.predict(FIXTURES / "model-1", tmp_path / "table.csv", out, overwrite=True)
    assert len(ptda.predict(out / "model", tmp_path / "table.csv", out, overwrite=True)) == 1
    (out / "model").symlink_to((out / "model").rename(tmp_path / "shared"))
    with pytest.raises(ptda.InputError, match="model is a link"):
        diagnose()


def test_a_rerun_removes_what_a_kill_left_staged(rerun):
    out, diagnose = rerun
    plant(out, *(f"{folder}.{'0' * 32}.partial" for folder in ("", "model/", "model/network-1/")))
    intact = plant(out, ".mine.partial")
    diagnose()
    assert len(list(out.rglob("*.partial"))) == 1 and intact()
    assert not (out / "model/network-1").exists()


def test_a_model_says_when_it_is_read_by_other_weights(diagnosed, monkeypatch):
    table, out, found = diagnosed
    assert set(found["weights"]) == {network.pretrained_name()}
    for module in "diagnosis.diagnoser", "monitoring.model_folder":
        monkeypatch.setattr(f"ptda.{module}.pretrained_name", lambda: "later")
    with pytest.warns(UserWarning, match="was made with the network .* is later"):
        assert set(ptda.predict(out / "model", table, None)["weights"]) == {"later"}
