"""What releases 0.2.0 and 0.3.0 stored still opens, and gives the answers that it gave then.

The fixtures were written by those releases. Never regenerate them.
"""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import ptda
from ptda.cli import main
from ptda.storage import checkpoint
from tests.diagnosis.test_diagnose import FOREIGN, write
from tests.helpers import FIXTURES, TOY, machine, toy


@pytest.mark.parametrize("name", "2/ptpai 2/asy-wlb 2/asy-wlb-printed 2/uniudan 3/asy-wlb".split())
def test_a_model_predicts_as_before_and_after_it_is_saved_again(name, tmp_path):
    answers, stored = (
        np.load(FIXTURES / f"model-{name}-answers.npz"),
        ptda.load(FIXTURES / f"model-{name}"),
    )
    stored.save(tmp_path)
    for model in stored, ptda.load(tmp_path):
        for part, values in model.details(answers["inputs"])._asdict().items():
            np.testing.assert_allclose(values, answers[part], atol=1e-4, err_msg=part)


def test_an_adapted_diagnoser_keeps_its_bearing_baseline_and_labels(tmp_path, capsys):
    signals = {
        "a": machine(seed=11),
        "b": machine(["inner"], seed=12),
        "c": machine(["outer"], seed=13, orders=FOREIGN),
    }
    table = write(tmp_path, {name: (signal, 1500, "") for name, signal in signals.items()})
    with pytest.raises(SystemExit):
        main(["predict", str(FIXTURES / "diagnosis-2/model"), str(table), "--json"])
    now, then = map(json.loads, (capsys.readouterr().out, (FIXTURES / "json-1.json").read_text()))
    assert [row["verdict"] for row in now["recordings"]] == ["healthy", "inner", "chipped"]
    for row, earlier in zip(now["recordings"], then["recordings"], strict=True):
        assert (row["verdict"], row["bearing"]) == (earlier["verdict"], earlier["bearing"])
        assert row["level_db"] == pytest.approx(earlier["level_db"], abs=0.2)


def test_a_sweep_gives_its_scores_and_a_report(tmp_path):
    folder = shutil.copytree(FIXTURES / "results-2", tmp_path / "results")
    recalls = [
        ptda.scores(run.truth, run.labels)["mean_recall"] for run in ptda.read_predictions(folder)
    ]
    assert recalls == pytest.approx(pd.read_csv(folder / "results.csv")["mean_recall"].tolist())
    assert "asy-wlb" in ptda.write_report(folder).read_text(encoding="utf-8")


def test_a_sweep_is_not_finished_with_a_backbone_that_has_changed(tmp_path):
    task, folder = ptda.Task("toy", *toy()[:3], *toy()[2:]), tmp_path
    sweep = ptda.Sweep([task], ["source-only"], config=TOY)
    ptda.run_sweep(sweep, folder)
    config = json.loads((folder / "config.json").read_text())
    del config["sweep"]["backbone revision"]  # As release 0.2.0 wrote it.
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(ptda.InputError, match="another config: backbone revision was null"):
        ptda.run_sweep(sweep, folder)


@pytest.mark.parametrize("method", ["source-only", "ptpai"])
def test_a_checkpoint_opens_with_its_losses(method):
    (folder,) = (FIXTURES / "checkpoint-2" / method).iterdir()
    rounds, leaves = checkpoint.restore(folder)
    losses = np.load(FIXTURES / "checkpoint-2" / f"{method}-answers.npz")["classification"]
    assert rounds == 2 and any(np.array_equal(leaf.ravel(), losses[:2]) for leaf in leaves)


@pytest.mark.parametrize("version", [2, 4])
def test_a_checkpoint_of_a_method_that_has_not_changed_is_resumed(version, tmp_path):
    stored, folder = FIXTURES / f"checkpoint-{version}", tmp_path / "checkpoints"
    shutil.copytree(stored / "source-only", folder)
    x = (np.arange(24 * 8).reshape(24, 8) % 7).astype(np.float32)
    arrays, options = (x, np.arange(24) % 2, x[::-1]), {"steps": 8, "batch_size": 4}
    resumed = ptda.fit("source-only", *arrays, checkpoints=folder, **options)
    losses = np.load(stored / "source-only-answers.npz")["classification"]
    assert (resumed.runs[0].history["classification"][:2] == losses[:2]).all()
    assert not list(folder.iterdir())


def test_a_history_goes_on_with_its_bearing_baseline_and_verdicts(tmp_path):
    result = shutil.copytree(FIXTURES / "diagnosis-3", tmp_path / "result")
    np.save(tmp_path / "pump-2024-01-04.npy", machine(["outer"], seed=4, seconds=2))
    table = ptda.update(result, tmp_path / "pump-2024-01-04.npy")
    assert list(table["verdict"]) == ["healthy", "outer", "outer"]
    assert table["level_db"].notna().all()  # Each was compared with the baseline.
    assert ptda.trends(table)["since"][0] == "2024-01-03 00:00:00"
