"""A user's backbone, optimiser, tasks and callback."""

import json
from dataclasses import replace

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import ptda
from ptda.recipes import DEFAULT
from ptda.storage import checkpoint
from ptda.training import own_parts, runner
from tests.helpers import TOY, assert_same, finish, spectra, start, toy

X, Y, TARGET, TRUTH = toy()
ADAMW = optax.adamw(3e-3)


class Net(nn.Module):
    widths: tuple = (16,)
    activation: object = nn.relu
    dtype: object = jnp.float32

    @nn.compact
    def __call__(self, x, train):
        x = nn.Conv(4, (5,), strides=2, dtype=self.dtype)(x).reshape(len(x), -1)
        for width in self.widths:
            x = nn.Dense(width, dtype=self.dtype, param_dtype=self.dtype)(x)
            x = self.activation(nn.BatchNorm(not train, momentum=0.9)(x))
        return nn.Dropout(0.1, deterministic=not train)(x)


class NoTrain(nn.Module):
    def __call__(self, x):
        return x[..., 0]


class Unpooled(nn.Module):
    def __call__(self, x, train):
        return x


class Pair(nn.Module):
    def __call__(self, x, train):
        return x[..., 0], x[..., 0]


def fit(**changes):
    return ptda.fit(
        "ptpai", X, Y, TARGET, **TOY | {"backbone": Net(), "optimizer": ADAMW} | changes
    )


@pytest.fixture(scope="module")
def model():
    return fit()


def test_it_learns_and_tracks_batch_statistics(model):
    assert (model.predict(TARGET) == TRUTH).mean() > 0.95
    assert (
        np.abs(model.runs[0].learned.statistics["batch_stats"]["BatchNorm_0"]["mean"]).max() > 0.01
    )
    assert_same(model.details(TARGET[:5]).embedding, model.details(TARGET).embedding[:, :5], 1e-5)


def test_the_optimiser_alone_moves_the_weights():
    config = ptda.Config(Net(), steps=3, optimizer=optax.set_to_zero())
    network = ptda.Network(ptda.get_method("source-only"), config, 3)
    arrays, key = ptda.pooled(X, Y, TARGET, {}), jax.random.key(0)
    learned, _ = jax.jit(ptda.train, static_argnums=0)(network, *arrays, key)
    assert_same(
        learned.params, network.initial_weights(jax.random.split(key)[1], X[..., None])[0], 1e-6
    )


@pytest.mark.parametrize("name", DEFAULT.methods)
def test_every_method_takes_them(name):
    backbone = ptda.ResNet((4, 4)) if name == "manifold-mixup" else Net([8, 8])
    config = ptda.Config(backbone, steps=4, optimizer=ADAMW)
    network = ptda.Network(ptda.get_method(name), config, 3)
    x = np.stack([X, X], -1)

    def run(key):
        learned, _ = ptda.train(network, *ptda.pooled(x, Y, x, network.method.coefficients), key)
        return network.predict(learned, x)

    assert jax.eval_shape(run, jax.random.key(0)).labels.shape == (120,) and hash(network)


@pytest.mark.parametrize(
    "optimizer",
    [
        optax.lbfgs(),
        optax.chain(optax.adam(0.01), optax.contrib.reduce_on_plateau()),
        optax.MultiSteps(optax.sgd(optax.cosine_decay_schedule(0.1, 10)), 2),
        optax.inject_hyperparams(optax.lion)(0.001),
    ],
)
def test_optimisers_with_other_needs_are_served(optimizer):
    network = ptda.Network(ptda.get_method("dann"), ptda.Config(steps=4, optimizer=optimizer), 3)
    arrays = ptda.pooled(X, Y, TARGET, network.method.coefficients)
    _, history = jax.eval_shape(lambda key: ptda.train(network, *arrays, key), jax.random.key(0))
    assert (
        history["adversarial"].shape == (4,) and own_parts.describe(network, (64, 1))["optimizer"]
    )


def test_the_resnet_learns_raw_windows_of_two_channels(tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(96) % 3
    phases = rng.uniform(0, 7, (2, 96, 1, 2))
    waves = np.sin((0.3 + 0.4 * labels[:, None, None]) * np.arange(128)[:, None] + phases)
    source, target = waves + rng.normal(0, 0.3, waves.shape)
    fitted = ptda.fit("manifold-mixup", source, labels, target, backbone="resnet", **TOY)
    fitted.save(tmp_path)
    assert (ptda.load(tmp_path).predict(target) == labels).mean() > 0.95


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"backbone": NoTrain()}, r"__call__\(x, train\)"),
        ({"backbone": Unpooled()}, r"gave the shape \(3, 64, 1\).*to \(n, d\)"),
        ({"backbone": Pair()}, "gave a tuple"),
        ({"backbone": Net}, r"instance.*MyNet\(\)"),
        ({"optimizer": optax.adam}, r"optax.adamw\(3e-3\)"),
        ({"learning_rate": 0.1}, "its own rate"),
    ],
)
def test_a_wrong_part_is_refused_with_what_was_expected(changes, message):
    with pytest.raises(ptda.InputError, match=message):
        fit(**changes)


def test_a_saved_model_needs_its_own_backbone(model, tmp_path):
    model.save(tmp_path)
    assert_same(ptda.load(tmp_path, backbone=Net()).details(X), model.details(X))
    for backbone, message in (
        (None, r"backbone=Net\("),
        (Net((8,)), r"backbone Net.*\(16, 64\) in the file, and \(8, 64\) here"),
        (Net((16, 16)), "absent in the file"),
        (Net(activation=nn.tanh), "computes something else"),
    ):
        with pytest.raises(ptda.InputError, match=message):
            ptda.load(tmp_path, backbone=backbone)


def test_half_precision_weights_are_saved(tmp_path):
    fitted = fit(backbone=Net(dtype=jnp.bfloat16), steps=4)
    fitted.save(tmp_path)
    assert_same(ptda.load(tmp_path, backbone=Net(dtype=jnp.bfloat16)).details(X), fitted.details(X))


def test_a_checkpoint_resumes_only_with_the_same_parts(model, tmp_path, monkeypatch):
    def stop(metrics):
        if metrics["round"] == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(runner, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        fit(checkpoints=tmp_path, callback=stop)
    assert checkpoint.rounds_done(next(tmp_path.iterdir())) == 2
    seen = []
    assert_same(fit(checkpoints=tmp_path, callback=seen.append).runs, model.runs)
    assert [metrics["round"] for metrics in seen] == [3, 4]


DESCRIBE = """
import json, optax, ptda
from ptda.training.own_parts import describe
config = ptda.Config(ptda.ResNet(), optimizer=optax.adamw(3e-3))
print(json.dumps(describe(ptda.Network(ptda.get_method("dann"), config, 3), (64, 1))))
"""


def test_parts_are_told_apart_by_what_they_compute_in_any_process():
    def described(backbone, optimizer):
        config = ptda.Config(backbone, optimizer=optimizer)
        return own_parts.describe(ptda.Network(ptda.get_method("dann"), config, 3), (64, 1))

    first = json.loads(finish(start("-c", DESCRIBE)).splitlines()[-1])
    assert described(ptda.ResNet(), optax.adamw(3e-3)) == first
    assert described(ptda.ResNet(), optax.adamw(2e-3))["optimizer"] != first["optimizer"]
    assert described(ptda.ResNet(dropout=0.2), ADAMW)["backbone"] != first["backbone"]


def test_the_callback_gets_losses_and_metrics_that_are_not_minimised():
    def metrics(batch):
        return {"accuracy": (batch.source.logits.argmax(1) == batch.labels).mean(), "odd": jnp.nan}

    method, seen = replace(ptda.get_method("source-only"), metrics=metrics), []
    fitted = ptda.fit(method, X, Y, TARGET, [5, 7], callback=seen.append, **TOY)
    assert [(m["seed"], m["step"]) for m in seen] == [
        (s, 30 * r) for s in (5, 7) for r in (1, 2, 3, 4)
    ]
    assert all(type(value) in (int, float) for value in seen[-1].values())
    assert seen[-1]["loss"] == seen[-1]["classification"] and seen[-1]["metric/accuracy"] > 0.95
    assert not fitted.diverged.any()


TASKS = [
    ptda.Task("closed", X, Y, TARGET, TARGET, TRUTH, ["a", "b", "c"]),
    ptda.Task("open", X[:80], Y[:80], TARGET, TARGET, np.where(TRUTH > 1, -1, TRUTH), ["a", "z"]),
]


def test_a_sweep_of_own_tasks_resumes_reports_and_keeps_predictions(tmp_path):
    grid = {"dann": {"reversal": [0, 0.5]}}
    config = {"backbone": Net(), "optimizer": ADAMW, **TOY}
    sweep, seen = ptda.Sweep(TASKS, ["dann", "source-only"], config=config, grid=grid), []
    table = ptda.run_sweep(sweep, tmp_path)
    assert table["reversal"].fillna(-1).tolist() == [0, 0.5, 0, 0.5, -1, -1]
    for saved, task in zip(
        ptda.read_predictions(tmp_path), "closed closed open open closed open".split()
    ):
        assert (
            ptda.scores(saved.truth, saved.labels)["mean_recall"] == saved.row["mean_recall"] > 0.6
        )
        assert saved.row["task"] == task and len(saved.probabilities) == 120
    (tmp_path / "runs/000003.json").unlink()
    assert ptda.run_sweep(sweep, tmp_path, seen.append).equals(table)
    assert {(metrics["method"], metrics["task"]) for metrics in seen} == {("dann", "open")}
    assert "dann reversal=0.5" in ptda.write_report(tmp_path).read_text(encoding="utf-8")

    other_data = [replace(TASKS[0], target_x=X), TASKS[1]]
    other_rate = config | {"optimizer": optax.adamw(1e-3)}
    for changes, message in (
        ({"dataset": other_data}, "data.closed"),
        ({"config": other_rate}, "optimizer"),
    ):
        with pytest.raises(ptda.InputError, match=message):
            ptda.run_sweep(replace(sweep, **changes), tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"methods": ["dann", "manifold-mixup"]}, r"manifold mixup.*hook=None"),
        ({"config": {"backbone": Unpooled()}}, r"\(n, d\)"),
        ({"grid": {"dann": {"entropy": [1]}}}, "no dann coefficient 'entropy'"),
        ({"grid": {"cdan": {"reversal": [1]}}}, "cdan"),
        ({"rates": [0.1]}, "no labels"),
        ({"dataset": TASKS[:1] * 2}, "same name"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_training(tmp_path, changes, message):
    sweep = ptda.Sweep(TASKS, ["dann"], config={"backbone": Net()})
    with pytest.raises(ptda.InputError, match=message):
        ptda.run_sweep(replace(sweep, **changes), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"test_x": spectra([0], 120, length=50)[0]}, "'closed': test_x.*length 64"),
        ({"test_y": TRUTH[1:]}, r"test_y.*\(120,\)"),
        ({"test_y": TRUTH + 1}, "-1 for any new class"),
        ({"classes": ["a", "b"]}, "3 different names"),
    ],
)
def test_a_task_whose_arrays_disagree_is_refused(changes, message):
    with pytest.raises(ptda.InputError, match=message):
        replace(TASKS[0], **changes)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (ptda.classification, "must return a dict"),
        (lambda batch: {"pull": batch.source.logits[:, 0]}, "'pull' of mine has the shape"),
        (lambda batch: {"pull": ptda.methods.strength(batch, "pull")}, "no coefficient 'pull'"),
    ],
)
def test_a_first_mistake_in_a_loss_is_named(loss, message):
    with pytest.raises(ptda.InputError, match=message):
        ptda.fit(ptda.Method("mine", loss), *toy()[:3], steps=4)


def test_numbers_in_place_of_heads_are_refused():
    with pytest.raises(ptda.InputError, match="'pull' of mine must be a ptda.Head.*coefficients="):
        ptda.Method("mine", lambda batch: {}, {"pull": 1.0})
