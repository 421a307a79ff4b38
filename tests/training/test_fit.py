import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import ptda
from ptda.recipes import make_config
from ptda.storage import checkpoint
from ptda.training import runner
from ptda.training.config import learning_rate
from ptda.training.scales import check_no_wild_values
from tests.helpers import FIXTURES, TOY, assert_same, finish, plant, spectra, start, toy

X, Y, TARGET, TRUTH = toy()


@pytest.fixture(scope="module")
def model():
    return ptda.fit("ptpai", X, Y, TARGET, seeds=2, **TOY)


def test_it_learns_and_a_seed_repeats_alone(model):
    assert (
        model.predict(TARGET).shape == (2, 120) and (model.predict(TARGET) == TRUTH).mean() > 0.95
    )
    assert_same(ptda.fit("ptpai", X, Y, TARGET, seeds=[1], **TOY).runs[0], model.runs[1])
    assert model.runs[0].history["adversarial"][0] != model.runs[1].history["adversarial"][0]


def test_float64_mode_changes_nothing(model):
    with jax.enable_x64(True):
        fitted = ptda.fit("ptpai", X, Y, TARGET, **TOY)
        assert (fitted.predict(TARGET) == model.predict(TARGET)[:1]).all()
    assert_same(fitted.runs[0], model.runs[0])


def test_the_shares_show_rare_and_absent_classes(tmp_path):
    fitted = ptda.fit("ptpai", X, Y, toy([0, 1], [114, 6])[2], **TOY)
    assert fitted.shares == pytest.approx(np.array([[0.95, 0.05, 0]]), abs=0.01)
    assert fitted.runs[0].learned.memory["class_weights"] == pytest.approx(
        [1, 6 / 114, 0], abs=0.02
    )
    fitted.save(tmp_path)
    assert (ptda.load(tmp_path).shares == fitted.shares).all()


def test_the_user_can_move_the_threshold(model, tmp_path):
    target = toy([0, 1, 2, 3], 30)[2]
    fitted = ptda.fit("asy-wlb", X, Y, target, **TOY)
    novelty = fitted.details(target).novelty
    assert ((fitted.predict(target) == -1) == (novelty > fitted.thresholds[:, None])).all()
    assert fitted.shares.sum() == pytest.approx(0.75, abs=0.02)
    fitted.with_thresholds(np.median(novelty)).save(tmp_path)
    assert (ptda.load(tmp_path).predict(target) == -1).mean() == 0.5
    for refused, value in (fitted, [1, 2]), (fitted, np.nan), (fitted, "high"), (model, 0.5):
        with pytest.raises(ptda.InputError, match="threshold"):
            refused.with_thresholds(value)


def test_a_run_that_forgets_the_source_is_not_returned_as_sound():
    def forgetful(batch):
        labels = jnp.where(batch.progress < 0.5, batch.labels, 0)
        return {"classification": ptda.classification(replace(batch, labels=labels))}

    with pytest.raises(ptda.InputError, match="forgot the source"):
        ptda.fit(ptda.Method("forgetful", forgetful), X, Y, TARGET, steps=200, learning_rate=0.01)


def test_a_method_that_drops_absent_classes_on_purpose_is_still_sound():
    target = toy([2], 120)[2]
    assert (ptda.fit("pada", X, Y, target, steps=600).predict(target) == 2).mean() > 0.9


def changed_at(x, row, value):
    return np.where((np.arange(len(x))[:, None] == row) & (np.arange(64) == 5), value, x)


@pytest.mark.parametrize(
    "target",
    [TARGET * 3.5, TARGET / 2.5, TARGET + 1.5 * X.std(), changed_at(TARGET, 7, 20)],
    ids=["louder", "quieter", "offset", "one large value"],
)
def test_a_target_just_within_the_checks_gives_a_right_model(target):
    assert (ptda.fit("ptpai", X, Y, target, **TOY).predict(target) == TRUTH).mean() > 0.95


def test_a_rare_loud_class_is_no_wild_value():
    source = np.where((Y == 2)[:, None], 200 * X, X)[:84, :, None]
    check_no_wild_values(source, Y[:84], source[::-1])
    with pytest.raises(ptda.InputError, match="row 0"):
        check_no_wild_values(source[:80], Y[:80], source[::-1])


@pytest.mark.parametrize(("classes", "counts"), [([0, 1, 2], 40), ([0, 1], 60), ([0, 1, 3, 4], 30)])
def test_asy_wlb_says_unknown_for_new_classes_only(classes, counts):
    fitted = ptda.fit("asy-wlb", X, Y, toy(classes, counts)[2], **TOY)
    fresh, truth = spectra(classes, counts, seed=2, gain=0.8)
    assert (fitted.predict(fresh)[0] == np.where(truth > 2, -1, truth)).mean() > 0.95


def test_dcc_keeps_known_classes_in_a_closed_set():
    assert (ptda.fit("dcc", X, Y, TARGET, **TOY).predict(TARGET) == TRUTH).mean() > 0.9


def test_a_target_of_12_in_odd_units_and_channels_trains_for_an_uneven_step_count():
    def odd(x):
        return np.stack([1e-9 * x[:, :37], 1e20 * x[:, :37], 0 * x[:, :37]], -1)

    fitted = ptda.fit("sdsan", odd(X), Y, odd(TARGET[::10]), steps=101)
    assert (fitted.predict(odd(TARGET)) == TRUTH).mean() > 0.9


def test_vmap_keeps_a_diverged_run_from_the_others():
    network = ptda.Network(ptda.get_method("dtlcnn"), ptda.Config(steps=4, round_steps=2), 3)
    pool, sound = ptda.pooled(X, Y, TARGET, network.method.coefficients)
    broken = sound._replace(coefficients=sound.coefficients | {"discrepancy": np.float32(np.nan)})
    runs = list(
        runner.run_all(network, np.asarray(pool), [broken, sound, sound], [0, 0, 0], lanes=2)
    )
    assert [run.diverged for run in runs] == [True, False, False]
    assert_same(runs[1], runs[2], 1e-6)
    mixed = ptda.Model(network, "default", (0, 1), tuple(runs[:2]), (64, 1))
    assert (mixed.predict(X)[0] == -1).all() and (mixed.predict(X)[1] >= 0).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"source_x": X[0]}, "shape"),
        ({"target_x": TARGET[:, :50]}, "length 64"),
        ({"target_x": TARGET[:0]}, "empty"),
        ({"target_x": np.where(TARGET > 0.9, np.nan, TARGET)}, "NaN"),
        ({"source_x": changed_at(X, 7, 9999)}, "source_x has wild.*row 7: 9999"),
        ({"target_x": changed_at(TARGET, 9, -9999)}, "target_x has wild.*row 9: -9999"),
        ({"target_x": np.ma.masked_equal(changed_at(TARGET, 9, 0.5), 0.5)}, "masked.*row 9"),
        ({"source_y": np.ma.masked_equal(Y, 1)}, "masked.*row 40"),
        ({"target_x": TARGET * 1000}, "different scales.* 0.21.* 1[678][0-9]"),
        ({"target_x": TARGET / 9.81}, "different scales"),
        ({"target_x": TARGET + 5}, "different scales.* 5.0"),
        ({"source_x": [[1, 2], [3]]}, "differ in length"),
        ({"source_y": Y * 2}, "gaps"),
        ({"source_y": Y + 0.5}, "integers"),
        ({"source_y": Y[1:]}, "one label a sample"),
        ({"source_y": Y * 0}, "two classes"),
        ({"method": "ptpa"}, "Choose from: ptpai"),
        ({"seeds": 0}, "seeds"),
        ({"steps": 0}, "steps"),
        ({"epochs": 3}, "no setting 'epochs'"),
        ({"coefficients": {"mu": 1}}, "reversal"),
    ],
)
def test_bad_input_gets_a_clear_error(changes, message):
    arguments = {"method": "ptpai", "source_x": X, "source_y": Y, "target_x": TARGET}
    with pytest.raises(ptda.InputError, match=message):
        ptda.fit(**arguments | changes)


def test_inputs_on_another_scale_are_not_predicted_even_after_saving(tmp_path):
    ptda.fit("source-only", X, Y, TARGET, **TOY).save(tmp_path)
    model = ptda.load(tmp_path)
    for x in TARGET + 50, TARGET * 9.81, TARGET[:1] / 9.81:
        with pytest.raises(ptda.InputError, match="x and the training data are on different sc"):
            model.predict(x)
    for x in 2 * TARGET, X[:1], np.zeros((2, 64)):
        assert model.predict(x).shape == (1, len(x))


def test_one_wild_value_among_many_samples_is_not_predicted():
    model, x = ptda.fit("source-only", X, Y, TARGET, **TOY), TARGET.copy()
    x[7, 5] = 9999
    with pytest.raises(ptda.InputError, match=r"wild values in 1 sample\(s\), first in row 7"):
        model.predict(x)
    with pytest.raises(ptda.InputError, match=r"For one sample, pass x\[None\]"):
        model.predict(x[0, :, None])


def test_a_rare_loud_class_can_be_predicted_alone():
    rare = np.r_[np.flatnonzero(Y < 2), np.flatnonzero(Y == 2)[:2]]
    source = np.where(Y[:, None] == 2, 20 * X, X)
    model = ptda.fit("source-only", source[rare], Y[rare], TARGET, **TOY)
    assert (model.predict(source[Y == 2]) == 2).all()


def test_paper_schedules_are_as_printed():
    ptpai, asy_wlb = (
        make_config("ptpai", "paper", 4800, {}),
        make_config("asy-wlb", "paper", 640, {}),
    )
    assert (ptpai.steps, ptpai.batch_size, asy_wlb.steps) == (200 * 38, 128, 3000)
    assert learning_rate(ptpai, 0.5) == pytest.approx(0.002 / 6**0.75)
    assert [learning_rate(asy_wlb, e / 300) for e in (49, 51, 151)] == pytest.approx(
        [0.03, 0.003, 0.0003]
    )


def test_a_saved_model_opens_whole_and_is_not_overwritten(model, tmp_path):
    model.save(tmp_path)
    assert_same(ptda.load(tmp_path).runs, model.runs)
    with pytest.raises(ptda.InputError, match="overwrite"):
        model.save(tmp_path)


def test_a_failed_save_leaves_the_earlier_model(model, tmp_path, monkeypatch):
    model.save(tmp_path)
    writes = iter([None, OSError(28, "No space left on device")])

    def sync(_):
        if error := next(writes):
            raise error

    monkeypatch.setattr("os.fsync", sync)
    with pytest.raises(OSError, match="No space"):
        replace(model, runs=model.runs[::-1]).save(tmp_path, overwrite=True)
    assert_same(ptda.load(tmp_path).runs, model.runs)


@pytest.mark.parametrize(
    ("pattern", "content"),
    [("*.npz", "x"), ("*.json", "{"), ("*.json", '{"format": 1}'), ("*.json", '{"format": 4}')],
)
def test_a_damaged_or_newer_model_is_named(tmp_path, pattern, content):
    folder = shutil.copytree(next((FIXTURES / "model-1").glob("network-*")), tmp_path / "model")
    next(folder.glob(pattern)).write_text(content)
    with pytest.raises(ptda.InputError, match=r"damaged|Upgrade"):
        ptda.load(folder)


def test_an_own_method_must_be_passed_to_load(model, tmp_path):
    own = replace(model.network.method, name="mine")
    replace(model, network=replace(model.network, method=own)).save(tmp_path)
    with pytest.raises(ptda.InputError, match="Pass your method"):
        ptda.load(tmp_path)
    assert_same(ptda.load(tmp_path, own).runs, model.runs)


def test_saving_removes_only_the_earlier_weights(model, tmp_path):
    intact = plant(tmp_path, "weights-best_model_final.npz", "weights-0123456789abcdef.npz")
    model.save(tmp_path)
    replace(model, runs=model.runs[::-1]).save(tmp_path, overwrite=True)
    assert intact() and len(list(tmp_path.glob("*.npz"))) == 3


def test_saving_refuses_a_foreign_file_by_name(model, tmp_path):
    for number, name in enumerate(model.files()):
        intact = plant(tmp_path / str(number), name)
        with pytest.raises(ptda.InputError, match=name):
            model.save(tmp_path / str(number), overwrite=True)
        assert intact()


@pytest.fixture
def interrupted(monkeypatch):
    """Stops a fit once `saves` checkpoints are written. Gives the round of each save."""
    save, saved = checkpoint.save, []

    def run(folder, saves, **options):
        def counting(folder, rounds, tree):
            save(folder, rounds, tree)
            saved.append(rounds)
            if len(saved) == saves:
                raise KeyboardInterrupt

        monkeypatch.setattr(runner, "CHECKPOINT_SECONDS", 0)
        monkeypatch.setattr(checkpoint, "save", counting)
        with pytest.raises(KeyboardInterrupt):
            ptda.fit("ptpai", X, Y, TARGET, checkpoints=folder, **TOY | options)
        return saved

    return run


def test_a_resumed_run_equals_an_unbroken_one(model, tmp_path, interrupted):
    saved = interrupted(tmp_path, 2)
    assert_same(ptda.fit("ptpai", X, Y, TARGET, checkpoints=tmp_path, **TOY).runs[0], model.runs[0])
    assert saved == [1, 2, 3] and not list(tmp_path.iterdir())


def test_checkpoints_leave_foreign_files(tmp_path, interrupted):
    interrupted(tmp_path, 2)
    names = "notes/a", "round-1/a", "round-2/a", "round-2/d/a", "round-3.orbax-checkpoint-tmp/a"
    intact = plant(next(tmp_path.iterdir()), *names)
    ptda.fit("ptpai", X, Y, TARGET, checkpoints=tmp_path, **TOY)
    assert intact() and sum(path.is_file() for path in tmp_path.rglob("*")) == len(names)


@pytest.mark.parametrize(
    ("before", "after", "saves", "expected"),
    [(2, 1, 4, [1, 1, 2, 2, 3, 3]), (1, 2, 2, [1, 2, 3, 1, 2, 3])],
)
def test_checkpoints_outlast_a_change_of_lanes(
    model, tmp_path, interrupted, before, after, saves, expected
):
    saved = interrupted(tmp_path, saves, seeds=2, lanes=before)
    resumed = ptda.fit("ptpai", X, Y, TARGET, 2, checkpoints=tmp_path, lanes=after, **TOY)
    assert saved == expected and not list(tmp_path.iterdir())
    for ours, unbroken in zip(resumed.runs, model.runs):
        assert_same(ours.history, unbroken.history, 0.02)


def test_a_checkpoint_of_format_1_for_two_lanes_resumes_on_one(tmp_path):
    folder = shutil.copytree(FIXTURES / "checkpoint-1-lanes", tmp_path / "checkpoints")
    x = (np.arange(24 * 8).reshape(24, 8) % 7).astype(np.float32)
    arrays = x, np.arange(24) % 2, x[::-1]
    resumed = ptda.fit("source-only", *arrays, 2, checkpoints=folder, steps=8, batch_size=4)
    # The stored first round is marked with these losses, so a fresh start would show.
    assert [run.history["classification"][0] for run in resumed.runs] == [7, 8]
    assert not list(folder.iterdir())


def test_a_short_config_still_has_several_rounds():
    assert ptda.Config(steps=100).rounds == 4 and ptda.Config().round_steps == 100
    assert make_config("ptpai", "paper", 4800, {"steps": 30}).rounds == 4
    assert ptda.Config(steps=100, round_steps=50).rounds == 2


def test_every_method_gets_one_default_network_and_schedule():
    assert make_config("ptpai", "default", 120, {}) == make_config("asy-wlb", "default", 120, {})


@pytest.mark.parametrize("open_set", [False, True])
def test_probabilities_follow_a_methods_own_labels(model, open_set):
    def shifted(query):
        best = query.features.logits.argmax(1)
        return jnp.where(best == 0, -1, 3 - best), jnp.zeros(len(best))

    own = replace(ptda.get_method("source-only"), predict=shifted, open_set=open_set)
    labels, _, probabilities, _ = (part[0] for part in ptda.fit(own, X, Y, X, **TOY).details(X))
    known = labels >= 0
    assert set(labels) == {-1, 1, 2} and (probabilities.argmax(1) == labels)[known].all()
    assert not probabilities[~known, :3].any() and (probabilities[~known].sum(1) == open_set).all()


def test_half_precision_inputs_are_taken(model):
    assert (model.predict(jnp.asarray(TARGET, jnp.bfloat16)) == TRUTH).mean() > 0.95


def test_a_model_of_format_1_keeps_the_embedding_that_its_heads_knew(tmp_path):
    stored = ptda.load(FIXTURES / "model-1" / "network-572ccc88")
    x = np.random.default_rng(0).normal(size=(4, *stored.input_shape))
    stored.save(tmp_path)
    assert np.ptp(np.linalg.norm(stored.details(x).embedding, axis=-1)) > 0.01
    assert_same(ptda.load(tmp_path).details(x), stored.details(x))


def test_a_damaged_checkpoint_is_named(tmp_path):
    checkpoint.save(tmp_path, 1, [np.arange(5000.0)])
    max((p for p in tmp_path.rglob("*") if p.is_file()), key=lambda p: p.stat().st_size).write_text(
        "x"
    )
    with pytest.raises(ptda.InputError, match=r"round-1-\w+ is damaged"):
        checkpoint.restore(tmp_path)


DEVICES = """
import json, jax, numpy as np, ptda
from tests.helpers import toy
x, y, target, _ = toy()
model = ptda.fit("dann", x, y, target, seeds=4, steps=8)
pool, problem = ptda.pooled(x, y, target, model.network.method.coefficients)
run = jax.pmap(lambda seed: ptda.train(model.network, pool, problem, jax.random.key(seed)))
mapped = run(np.arange(jax.device_count()))[1]["adversarial"].tolist()
print(json.dumps([[run.history["adversarial"].tolist() for run in model.runs], mapped]))
"""


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="compares CPU devices")
def test_several_devices_and_pmap_equal_one_device():
    process = start("-c", DEVICES, cwd=FIXTURES.parent.parent, JAX_NUM_CPU_DEVICES=3)
    alone = [
        run.history["adversarial"] for run in ptda.fit("dann", X, Y, TARGET, seeds=4, steps=8).runs
    ]
    sharded, mapped = json.loads(finish(process).splitlines()[-1])
    np.testing.assert_allclose(sharded, alone, rtol=1e-4)
    np.testing.assert_allclose(mapped, alone[:3], rtol=1e-4)


def test_of_two_saves_at_once_one_is_refused(model, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        saves = [pool.submit(model.save, tmp_path / "model") for _ in range(4)]
    assert sum(isinstance(save.exception(), ptda.InputError) for save in saves) == 3


class Tracked:
    """As a tensor that requires a gradient behaves."""

    dtype = "float32"

    def __array__(self, *_, **__):
        raise RuntimeError("detach it first")

    def detach(self):
        return SimpleNamespace(cpu=lambda: TARGET)


def test_nullable_frames_and_tensors_are_taken(model):
    frame = pd.DataFrame(TARGET).astype("Float32")
    for given in frame, Tracked():
        assert (model.predict(given) == model.predict(TARGET)).all()
    frame.iloc[3, 0] = pd.NA
    with pytest.raises(ptda.InputError, match="row 3"):
        model.predict(frame)


def test_huge_inputs_and_paths_for_models_are_refused(model):
    for call in (lambda: model.predict(1e38 * TARGET), lambda: ptda.fit("dann", 1e37 * X, Y, X)):
        with pytest.raises(ptda.InputError, match="Scale them down"):
            call()
    with pytest.raises(ptda.InputError, match="ptda.load"):
        ptda.select(["a/path"], X, Y, TARGET)


@pytest.mark.parametrize("classes", [{2: "c", 0: "a", 1: "b"}, {"c": 2, "a": 0, "b": 1}])
def test_a_tasks_classes_may_be_a_dict(classes):
    assert ptda.Task("toy", X, Y, TARGET, TARGET, TRUTH, classes).classes == ("a", "b", "c")


def test_a_checkpoint_is_orbaxs_and_keeps_empty_and_half_precision_leaves(tmp_path):
    leaves = [np.zeros((1, 0, 3), bool), jnp.full((1, 2), 1.5, jnp.bfloat16), np.uint32([7])]
    checkpoint.save(tmp_path, 3, leaves)
    rounds, restored = checkpoint.restore(tmp_path)
    assert rounds == 3 and list(tmp_path.glob("round-3-*/_METADATA"))
    assert restored[0].shape == (1, 0, 3) and restored[1].tolist() == [[1.5, 1.5]]
