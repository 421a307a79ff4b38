import json
import re
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd
import pytest

import ptda
from ptda.benchmark import store
from ptda.benchmark.suites import BuiltIn
from ptda.storage.files import claim
from tests.helpers import finish, plant, start, write_jnu

# Small windows on stand-in JNU files; every round is checkpointed.
SCRIPT = """
import sys, ptda
from ptda.training import runner
runner.CHECKPOINT_SECONDS = 0
how = ptda.Preparation(windows=12)
sweep = ptda.Sweep("jnu", ["dann"], ["J1", "J4"], (1,), 2, config={"steps": 20}, preparation=how)
ptda.run_sweep(sweep, sys.argv[1])
"""
SWEEP = ptda.Sweep(
    "jnu",
    ["dann"],
    ["J1", "J4"],
    (1,),
    2,
    config={"steps": 20},
    preparation=ptda.Preparation(windows=12),
)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = write_jnu(tmp_path_factory.mktemp("sweep"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PTDA_DATA", str(folder))
        finish(start("-c", SCRIPT, folder / "out"))
        yield folder / "out"


def same_runs(first, second):
    return json.dumps(list(store.read_runs(first))) == json.dumps(list(store.read_runs(second)))


def test_results_record_what_made_them(unbroken):
    table, config = pd.read_csv(unbroken / "results.csv"), store.read_config(unbroken)
    assert list(table)[:7] == ["dataset", "task", "rate", "method", "recipe", "seed", "mean_recall"]
    assert len(table) == 4 and table["device"].notna().all()
    assert len(config["sweep"]["data"]) == 12 and "jax" in config["versions"]
    assert config["sweep"]["preparation"]["simulator"]["slip"] == ptda.Simulator().slip


def test_a_killed_sweep_resumes_to_the_same_results(unbroken, tmp_path):
    process = start("-c", SCRIPT, tmp_path)
    while not (
        list(tmp_path.glob("runs/*1.json")) and list(tmp_path.glob("checkpoints/*/round-2-*"))
    ):
        assert process.poll() is None
        time.sleep(0.002)
    process.kill()
    process.communicate()
    assert not (tmp_path / "results.csv").exists()
    finish(start("-c", SCRIPT, tmp_path))
    assert same_runs(tmp_path, unbroken)
    assert (tmp_path / "results.csv").read_text() == (unbroken / "results.csv").read_text()


# On plain arrays, since each process of a cluster would compile the simulator anew.
SHARED = """
import os, sys, time, numpy as np, ptda
from ptda.training import cluster, runner
if "JAX_PROCESS_ID" in os.environ:
    cluster.join_cluster()
runner.CHECKPOINT_SECONDS = 0
x, y = np.random.default_rng(0).normal(size=(2, 24, 16)), np.arange(24) % 2
tasks = [ptda.Task(name, x[n], y, x[1 - n], x[1 - n], y) for n, name in enumerate("ab")]
sweep = ptda.Sweep(tasks, ["dann"], seeds=2, config={"steps": 20})
ptda.run_sweep(sweep, sys.argv[1])
"""


def cluster(processes):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    return {
        "JAX_COORDINATOR_ADDRESS": address,
        "JAX_COORDINATOR_BIND_ADDRESS": address,
        "JAX_NUM_PROCESSES": processes,
    }


def test_two_processes_share_a_sweep_and_resume_it_after_a_kill(tmp_path, tmp_path_factory):
    def both(script):
        shared = cluster(2)
        return [start("-c", script, tmp_path, JAX_PROCESS_ID=n, **shared) for n in range(2)]

    # Each waits in its third round, so that both have a checkpoint when they are killed.
    processes = both(SHARED.replace("[1])", "[1], lambda m: m['round'] < 3 or time.sleep(600))"))
    while len(list(tmp_path.glob("checkpoints/*/round-2-????????????????/_METADATA"))) < 2:
        assert all(process.poll() is None for process in processes)
        time.sleep(0.05)
    for process in processes:
        process.kill()
        process.communicate()
    plant(tmp_path, f"runs/.{'0' * 32}.partial")
    # Both are read at once, or one that fills its pipe would stall the other.
    with ThreadPoolExecutor(2) as readers:
        printed = readers.map(
            finish, both(SHARED.replace("[1])", "[1], lambda m: print('round', m['round']))"))
        )
    assert all(re.findall(r"round (\d)", text)[:2] == ["3", "4"] for text in printed)
    assert not list(tmp_path.rglob("*.partial"))
    finish(start("-c", SHARED, alone := tmp_path_factory.mktemp("alone")))
    assert same_runs(tmp_path, alone)
    # Only a checkpoint that can be read back is removed, so each process wrote whole ones.
    assert not list(tmp_path.glob("checkpoints/*"))


def test_a_process_of_a_cluster_stops_on_sigterm():
    script = "from ptda.training.cluster import join_cluster; import time\n"
    script += "join_cluster(); print('joined', flush=True); time.sleep(20)"
    process = start("-c", script, JAX_PROCESS_ID=0, **cluster(1))
    assert "joined\n" in iter(process.stdout.readline, "")
    process.terminate()
    finish(process, status=-signal.SIGTERM)


@pytest.mark.parametrize(
    "name",
    [
        "config.json",
        "results.csv",
        "runs/000001.json",
        ".ptda-files.json",
        ".ptda-lock-0",
        ".ptda-lock-sweep",
    ],
)
@pytest.mark.parametrize("in_a_sweep", [False, True])
def test_a_sweep_refuses_a_foreign_file_by_name(unbroken, tmp_path, name, in_a_sweep):
    if in_a_sweep:
        shutil.copytree(unbroken, tmp_path, dirs_exist_ok=True)
    intact = plant(tmp_path, name)
    with pytest.raises(ptda.InputError, match=name.removeprefix("runs/")):
        ptda.run_sweep(SWEEP, tmp_path)
    assert intact()


def test_a_sweep_without_a_record_opens_and_leaves_other_files(unbroken, tmp_path):
    shutil.copytree(unbroken, tmp_path, dirs_exist_ok=True)
    (tmp_path / ".ptda-files.json").unlink()
    intact = plant(tmp_path, "runs/notes.json", ".lock-0", ".lock-files", "checkpoints/round-1/x")
    assert len(ptda.run_sweep(SWEEP, tmp_path)) == 4 and intact()


def test_a_changed_config_or_a_second_writer_is_refused(unbroken):
    assert len(ptda.run_sweep(SWEEP, unbroken)) == 4
    with pytest.raises(ptda.InputError, match=r"config.steps was 20 and is now 21"):
        ptda.run_sweep(replace(SWEEP, config={"steps": 21}), unbroken)
    with claim(unbroken), pytest.raises(ptda.InputError, match="Another ptda"):
        ptda.run_sweep(SWEEP, unbroken)


def test_a_damaged_run_is_named(unbroken, tmp_path):
    folder = shutil.copytree(unbroken, tmp_path / "copy")
    store.run_path(folder, 1).write_text("{")
    with pytest.raises(ptda.InputError, match=r"000001.json is damaged"):
        ptda.run_sweep(SWEEP, folder)


def test_shuffling_target_labels_changes_no_weight(unbroken, tmp_path, monkeypatch):
    pool, held_out = BuiltIn("jnu", "default", SWEEP.preparation).windows
    real = pool.domains == "real"
    pool.labels[real] = (pool.labels[real] + 1) % 4
    monkeypatch.setattr(BuiltIn, "windows", (pool, held_out))
    ptda.run_sweep(replace(SWEEP, tasks=["J1"], seeds=1), tmp_path)
    shuffled, original = next(store.read_runs(tmp_path)), next(store.read_runs(unbroken))
    assert shuffled["confusion"] == original["confusion"]
    assert shuffled["history"]["adversarial"] == pytest.approx(
        original["history"]["adversarial"], rel=1e-5
    )


def test_a_loaded_task_is_what_a_sweep_trains_on(unbroken):
    task = ptda.load_task("jnu", "j4", rate=0.5, preparation=SWEEP.preparation)
    assert task.classes == ("healthy", "inner", "ball", "outer") and len(task.target_x) == 12 + 6
    saved = list(ptda.read_predictions(unbroken))[2]
    assert saved.row["task"] == task.name and (saved.truth == task.test_y).all()
