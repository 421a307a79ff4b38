"""Settings beyond one source and one unlabelled target in memory."""

import itertools
from dataclasses import replace
from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ptda
from ptda.recipes import DEFAULT
from ptda.training.own_parts import outline
from ptda.training.sampling import in_round, source_odds
from ptda.training.step import train
from tests.helpers import TOY, assert_same, finish, spectra, start, toy

X, Y, TARGET, TRUTH = toy()
DOMAINS = np.arange(120) // 2 % 3


@pytest.fixture(scope="module")
def pretrained():
    return ptda.fit("source-only", X, Y, X, 2, **TOY)


def accuracy(model, x=TARGET, y=TRUTH):
    return (model.predict(x) == y).mean()


@pytest.mark.parametrize("name", DEFAULT.methods)
def test_every_method_traces_with_domains_with_labels_and_with_no_target(name):
    method = DEFAULT.methods[name]
    pool, problem = ptda.pooled(X, Y, X, method.coefficients)
    problem = problem._replace(source_domains=DOMAINS)
    for has_target, known in (True, np.where(np.arange(120) % 9, -1, Y)), (False, None):
        network = ptda.Network(method, ptda.Config(steps=4), 3, 3, has_target)
        given = pool, problem._replace(target_labels=known), jax.random.key(0)
        history = jax.eval_shape(partial(train, network), *given)[1]
        assert ("target classification" in history) == (has_target or method.adapts)


def test_each_class_of_each_domain_is_drawn_equally_often():
    network = ptda.Network(ptda.get_method("dann"), ptda.Config(), 2, domains=2)
    problem = ptda.Problem(
        None, jnp.array([0, 0, 1, 0, 1, -1]), None, {}, jnp.array([0, 0, 0, 1, 1, 0])
    )
    assert np.diff(source_odds(network, problem), prepend=0) == pytest.approx(
        [1 / 8, 1 / 8, 1 / 4, 1 / 4, 1 / 4, 0]
    )


def test_without_a_target_the_domains_take_turns_and_no_sample_is_on_both_sides():
    network = ptda.Network(ptda.get_method("dann"), ptda.Config(), 3, 3, has_target=False)
    problem, stood_in = (
        ptda.Problem(jnp.arange(120), jnp.array(Y), None, {}, jnp.array(DOMAINS)),
        set(),
    )
    for number in range(6):
        own = in_round(network, problem, number)
        source, target = (
            own.source_rows[own.source_labels >= 0],
            own.target_rows[own.target_rows >= 0],
        )
        assert sorted([*source.tolist(), *target.tolist()]) == list(range(120))
        assert np.array_equal(own.target_labels[: len(target)], Y[target])
        assert (own.target_domains[: len(target)] == DOMAINS[target]).all()
        stood_in |= set(DOMAINS[target])
    assert stood_in == {1, 2}


def test_aligning_the_sources_drops_what_tells_them_apart(tmp_path):
    """Each domain has a hum of its own."""
    hums = X + np.eye(64)[50 + 4 * DOMAINS].astype(np.float32)
    methods = "source-only", "dtlcnn", "dann"
    plain, aligned, dann = (
        ptda.fit(m, hums, Y, None, source_domains=DOMAINS, **TOY) for m in methods
    )

    def apart(model):
        z = model.details(hums).embedding[0]
        z -= np.stack([z[label == Y].mean(0) for label in Y])
        between = np.var([z[domain == DOMAINS].mean(0) for domain in range(3)], 0).sum()
        return between / model.details(hums).embedding[0].var(0).sum()

    assert apart(aligned) < apart(plain) / 2 and accuracy(aligned) > 0.95 and accuracy(dann) > 0.9
    dann.save(tmp_path)
    assert_same(ptda.load(tmp_path).details(X), dann.details(X))


def test_a_few_labels_overrule_a_misleading_target_in_fit_and_in_a_sweep(tmp_path):
    swapped = np.array([0, 2, 1])[TRUTH]
    target = TARGET + np.eye(64, dtype=np.float32)[55]
    few = np.where(np.arange(120) % 10, -1, swapped)
    task = ptda.Task("few", X, Y, target, target, swapped, target_y=few)
    results = ptda.run_sweep(ptda.Sweep([task], ["source-only"], config=TOY), tmp_path)
    model = ptda.fit("source-only", X, Y, target, target_y=few, **TOY)
    assert results["mean_recall"][0] > 0.9 and accuracy(model, target, swapped) > 0.9
    assert accuracy(model, X, Y) > 0.9


def test_a_sweep_takes_domains_and_no_target(tmp_path):
    task = ptda.Task("alone", X, Y, None, TARGET, TRUTH, source_domains=DOMAINS)
    assert (
        ptda.run_sweep(ptda.Sweep([task], ["dann"], config=TOY), tmp_path)["mean_recall"][0] > 0.9
    )


@pytest.mark.parametrize("method", ["dann", "osbp"])
def test_a_run_goes_on_from_another_methods_weights(pretrained, method):
    later = ptda.fit(method, X, Y, TARGET, 2, start=pretrained, steps=4, learning_rate=1e-9)
    for before, after in zip(pretrained.runs, later.runs):
        old, new = (run.learned.params["backbone"] for run in (before, after))
        assert_same(old["hidden"], new["hidden"], 1e-6)
        assert_same(old["classifier"]["kernel"], new["classifier"]["kernel"][:, :3], 1e-6)


def test_shot_keeps_the_classifier_and_batch_statistics_keep_all_weights(pretrained, tmp_path):
    shifted = 0.2 * TARGET + 1.5
    shot, renormed = (
        ptda.adapt(pretrained, shifted, m, **TOY) for m in ("shot", "batch-statistics")
    )
    assert accuracy(replace(pretrained, extremes=None), shifted) < 0.7
    assert min(accuracy(m, shifted) for m in (shot, renormed)) > 0.95
    before, after, same = (
        m.runs[1].learned.params["backbone"] for m in (pretrained, shot, renormed)
    )
    assert_same(before["classifier"], after["classifier"])
    assert_same(before, same)
    assert not np.allclose(before["hidden"]["kernel"], after["hidden"]["kernel"])
    shot.save(tmp_path)
    assert_same(ptda.load(tmp_path).details(X), shot.details(X))


class Decoder(nn.Module):
    @nn.compact
    def __call__(self, z, train):
        return nn.Dense(64)(nn.Dropout(0.05, deterministic=not train)(z))[..., None]


def test_a_head_may_be_any_module():
    def loss(batch):
        error = batch.head("decoder", batch.target.embedding) - batch.target_inputs
        return {"classification": ptda.classification(batch), "error": (error**2).mean()}

    method = ptda.Method("autoencoder", loss, {"decoder": ptda.Head(module=Decoder())})
    errors = ptda.fit(method, X, Y, TARGET, **TOY).runs[0].history["error"]
    assert errors[-1] < errors[0] / 2
    stateful = {"decoder": ptda.Head(module=nn.BatchNorm(use_running_average=False))}
    with pytest.raises(ptda.InputError, match="may keep only weights"):
        ptda.fit(replace(method, heads=stateful), X, Y, TARGET, **TOY)


def batches(gain=1.0, labelled=True, classes=(0, 1, 2), size=11):
    for seed in itertools.count():
        x, y = spectra(classes, size, seed, gain)
        yield (x, y) if labelled else x


def test_a_stream_is_read_once_for_all_seeds_and_no_further_than_needed():
    source, seen = batches(classes=(0, 1)), []
    late = itertools.chain(itertools.islice(source, 50), batches())  # The third class comes late.
    counted = (seen.append(len(x)) or x for x in batches(0.8, False, (0, 2)))
    model = ptda.fit_stream("ptpai", late, counted, classes=3, seeds=2, steps=130, batch_size=32)
    assert 130 * 32 <= sum(seen) < 130 * 32 + 22
    assert accuracy(model, TARGET[TRUTH != 1], TRUTH[TRUTH != 1]) > 0.95
    assert model.shares == pytest.approx(np.array([[0.5, 0, 0.5]] * 2), abs=0.05)


def test_a_streams_memory_is_about_the_rows_that_it_then_trains_on():
    def loss(batch):
        stale = jnp.abs(batch.memory[batch.target_rows] - batch.target_inputs[:, 0, 0]).max()
        return {"classification": ptda.classification(batch), "stale": stale}

    method = ptda.Method(
        "remembering",
        loss,
        init=lambda sizes: jnp.zeros(sizes.targets),
        refresh=lambda survey: survey.target_inputs[:, 0, 0],
    )
    model = ptda.fit_stream(method, batches(), batches(labelled=False), 3, steps=8)
    first, *later = model.runs[0].history["stale"]
    assert first > 0.1 and max(later) < 1e-5


def stream(source=None, target=None):
    sides = source or batches(), target or batches(labelled=False)
    return ptda.fit_stream("dann", *sides, classes=3, steps=8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda m: ptda.fit("dann", X, Y, X, source_domains=2 * DOMAINS),
            "Domain 1 has no samples",
        ),
        (lambda m: ptda.fit("dann", X, Y, X, source_domains=[0, 1]), r"shape \(120,\)"),
        (lambda m: ptda.fit("dann", X, Y, None), "two domains or more"),
        (lambda m: ptda.fit("dann", X, Y, X, target_y=Y + 1), r"3 in row 80.*0\.\.2, or -1"),
        (lambda m: ptda.fit("dann", X[:, :50], Y, X[:, :50], start=m), r"\(64, 1\).*\(50, 1\)"),
        (lambda m: ptda.fit("dann", X, Y % 2, X, start=m), "3 classes; expected 2"),
        (lambda m: ptda.fit("dann", X, Y, X, start=m, backbone="resnet"), "another backbone"),
        (lambda m: ptda.fit("dann", X, Y, X, batch_devices=7), "divide the batch size of 64"),
        (lambda m: ptda.adapt(m, X, "dann"), "shot, batch-statistics"),
        (lambda m: ptda.adapt("model/", X), "ptda.load"),
        (lambda m: stream([(X[::4], Y[::4])]), "ended after 30 samples.*240"),
        (lambda m: stream(target=[X[:9], X[:9, :50]]), "after 9 samples.*length 64"),
        (lambda m: stream([(X, Y + 1)]), "from 0 to 2"),
        (lambda m: stream([X]), r"a pair \(x, y\)"),
        (lambda m: stream(target=batches()), "x alone"),
    ],
    ids=range(15),
)
def test_bad_input_says_what_was_expected(pretrained, call, message):
    with pytest.raises(ptda.InputError, match=message):
        call(pretrained)


SPLIT = """
import numpy as np, ptda
from ptda.training import runner
from tests.helpers import assert_same, toy
x, y, target, _ = toy()
options = {"steps": 8, "batch_size": 32}
whole = ptda.fit("ptpai", x, y, target, **options)
programs, made = runner.programs, []
runner.programs = lambda *arguments: made.append(arguments[1].shape) or programs(*arguments)
split = ptda.fit("ptpai", x, y, target, batch_devices=4, **options)
assert dict(made[0]) == {"runs": 1, "batch": 4}
assert_same(whole.runs[0].history, split.runs[0].history, 1e-3)
assert_same(whole.details(target).probabilities, split.details(target).probabilities, 1e-3)
"""


def test_a_batch_split_over_four_devices_gives_the_same_run():
    finish(start("-c", SPLIT, XLA_FLAGS="--xla_force_host_platform_device_count=4"))


WITHOUT_PTDA = """
import sys; sys.modules["ptda"] = sys.modules["flax"] = None
import jax, numpy as np
model, x = jax.export.deserialize(bytearray(open("model", "rb").read())), np.load("x.npy")
assert model.call(x[:1])["labels"].shape == (1, 1)
np.savez("found", **model.call(x))
"""


def test_an_exported_model_runs_without_ptda_at_any_batch_size(tmp_path):
    model = ptda.fit("asy-wlb", X[Y < 2], Y[Y < 2], TARGET, **TOY)
    (tmp_path / "model").write_bytes(model.export().serialize())
    np.save(tmp_path / "x.npy", TARGET[..., None])
    finish(start("-c", WITHOUT_PTDA, cwd=tmp_path))
    assert_same(dict(np.load(tmp_path / "found.npz")), model.details(TARGET)._asdict(), 1e-3)


@pytest.mark.parametrize(
    ("method", "backbone"),
    [("dcc", "ptpai"), ("uniudan", "asy-wlb-small"), ("ovanet", "resnet"), ("osbp", "udtl")],
)
def test_every_kind_of_prediction_and_backbone_exports(method, backbone):
    network = ptda.Network(ptda.get_method(method), ptda.Config(backbone), 3)
    blank = jax.tree.map(lambda a: np.zeros(a.shape, a.dtype), outline(network, (256, 2)).learned)
    model = ptda.Model(network, "default", (0,), (ptda.Outcome(blank, {}),), (256, 2))
    assert str(model.export().in_avals[0].shape) == "(n, 256, 2)"
