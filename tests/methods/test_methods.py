"""What makes each method different, and where each loss term's gradient goes."""

from dataclasses import replace
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import ptda
from ptda.losses.adversarial import domain_loss, ramp
from ptda.losses.mixup import blend
from ptda.methods import mixers
from ptda.recipes import BASELINES, DEFAULT
from ptda.training.step import forward, initialise
from tests.helpers import assert_same, spectra

PAPER_BANDWIDTHS = (0.001, 0.01, 1, 10, 100)
X, Y = spectra([0, 1, 2], 4)
SOURCE, TARGET = 3 * X[..., None], 2 * spectra([0, 1, 2], 4, seed=1)[0][..., None]


@cache
def started(name, recipe="paper"):
    network = ptda.Network(ptda.get_method(name, recipe), ptda.Config(), 3)
    arrays = ptda.pooled(SOURCE, Y, TARGET, network.method.coefficients)
    return network, initialise(network, *arrays, jax.random.key(0)).learned


def batch_of(name, recipe="paper", **changes):
    network, learned = started(name, recipe)
    arguments = SOURCE, Y, TARGET, np.arange(12), 0.5, jax.random.key(1), None
    return forward(network, learned._replace(**changes), *arguments)[0]


def terms(name, batch=None):
    return ptda.get_method(name, "paper").loss(batch or batch_of(name))


def gradient(name, term, **coefficients):
    learned = started(name)[1]

    def loss(params):
        values = learned.coefficients | coefficients
        return terms(name, batch_of(name, params=params, coefficients=values))[term]

    return jax.grad(loss)(learned.params)


def reached(gradients):
    parts = gradients | {"backbone": gradients["backbone"]["hidden"]}
    parts["classifier"] = gradients["backbone"]["classifier"]
    return {name for name, part in parts.items() if optax.tree.norm(part) > 0}


@pytest.mark.parametrize(
    ("name", "term", "parts"),
    [
        ("ptpai", "classification", {"backbone", "classifier"}),
        ("ptpai", "auxiliary", {"auxiliary"}),
        ("ptpai", "discrepancy", {"backbone"}),
        ("ptpai", "adversarial", {"backbone", "discriminator"}),
        ("ptpai", "mixup", {"backbone", "discriminator"}),
        ("uniudan", "similarity", {"similarity"}),
        ("uniudan", "adversarial", {"backbone", "discriminator"}),
        ("osbp", "adversarial", {"backbone", "classifier"}),
    ],
)
def test_each_term_reaches_only_its_parts(name, term, parts):
    assert reached(gradient(name, term)) == parts


def test_the_backbone_climbs_what_the_discriminator_descends():
    def plain(params):
        batch = batch_of("dann", params=params)
        sides = (
            batch.head("discriminator", side.embedding) for side in (batch.source, batch.target)
        )
        return domain_loss(*sides)

    expected, found = jax.grad(plain)(started("dann")[1].params), gradient("dann", "adversarial")
    assert_same(found["discriminator"], expected["discriminator"], 1e-5)
    assert_same(found["backbone"], optax.tree.scale(-ramp(0.5), expected["backbone"]), 1e-5)


@pytest.mark.parametrize(
    ("name", "term"),
    [
        ("ptpai", "adversarial"),
        ("ptpai", "mixup"),
        ("cdan", "adversarial"),
        ("osbp", "adversarial"),
    ],
)
def test_no_adversarial_gradient_bypasses_the_reversal(name, term):
    assert "backbone" not in reached(gradient(name, term, reversal=0.0))


def test_ptpai_terms_follow_the_paper():
    omega = jnp.array([1.0, 0.5, 0.0])
    batch = batch_of("ptpai", memory={"class_weights": omega, "counts": jnp.ones(3)})
    source, target = batch.source, batch.target
    u = 1 - ptda.leaky_softmax(batch.head("auxiliary", source.embedding)).sum(1) / 2
    v = target.probabilities.max(1)
    for name, distance in (("ptpai", ptda.mk_mmsd), ("paim", ptda.mk_mmd)):
        expected = sum(
            distance(s, t, PAPER_BANDWIDTHS, u, v) for s, t in zip(source[:2], target[:2])
        )
        assert float(terms(name, batch)["discrepancy"]) == pytest.approx(
            0.05 * float(expected), rel=1e-4
        )
    surprise = -jnp.log(source.probabilities[np.arange(12), Y])
    for name, weights in ("ptpai", jnp.array([1, 0.5, 0.5])), ("cwatn", omega):
        expected = float((weights[Y] * surprise).mean())
        assert float(terms(name, batch)["classification"]) == pytest.approx(expected, rel=1e-5)
    assert terms("pair", batch)["classification"] == ptda.classification(batch)
    assert set(terms("ptpai")) - set(terms("pair")) == {"auxiliary"}
    assert set(terms("ptpai")) - set(terms("paip")) == {"mixup"}


def test_discrepancy_baselines_use_their_own_statistic():
    batch = batch_of("cwatn")
    source, target = batch.source, batch.target
    whole = ptda.mk_mmd(source.embedding, target.embedding)
    local = ptda.lmmd(source.embedding, target.embedding, Y, target.probabilities)
    hidden = ptda.mk_mmd(source.hidden, target.hidden)
    for name, expected in (
        ("dtlcnn", whole + hidden),
        ("sdsan", local / 2),
        ("cwatn", whole + local),
    ):
        assert float(terms(name)["discrepancy"]) == pytest.approx(
            float(ramp(0.5) * expected), rel=1e-4
        )


def test_only_cdan_shows_the_discriminator_the_classes():
    for name, reads_classes in (("cdan", True), ("dann", False)):
        batch = batch_of(name)
        other = replace(batch, target=batch.target._replace(logits=-batch.target.logits))
        assert (
            terms(name, batch)["adversarial"] != terms(name, other)["adversarial"]
        ) == reads_classes


def test_each_mixup_mixes_in_its_own_place():
    batch = batch_of("ptpai")
    partners, shares, _ = mixers.draw(batch)
    assert_same(mixers.rebalanced(batch)[0], blend(batch.target.embedding, partners, shares))
    assert_same(mixers.inputs(batch)[0], batch.embed(blend(TARGET, partners, shares)).embedding)
    at_the_end = blend(batch.embed(TARGET).embedding, partners, shares)
    assert_same(
        mixers.manifold(replace(batch, depth=0, embed=lambda x, _: batch.embed(x)))[0], at_the_end
    )
    assert (
        len(
            {
                float(terms(n, batch)["mixup"])
                for n in ("ptpai", "mixup", "manifold-mixup", "cutmix")
            }
        )
        == 4
    )


def test_asy_wlb_waits_until_the_source_is_learned():
    method, batch = ptda.get_method("asy-wlb", "paper"), batch_of("asy-wlb")
    batch = replace(batch, memory=batch.memory | {"known": np.ones(12, bool)})
    for shift, ready in ((0, True), (1, False)):
        sure = replace(batch, source=batch.source._replace(logits=9 * jnp.eye(3)[(Y + shift) % 3]))
        assert (method.loss(sure)["adversarial"] > 0) == ready
        assert method.update(sure)["updates"] == ready


@pytest.mark.parametrize("recipe", ["paper", "default"])
def test_asy_wlb_aligns_no_sample_that_it_doubts(recipe):
    method, batch = ptda.get_method("asy-wlb", recipe), batch_of("asy-wlb", recipe)
    logits, known = 9 * jnp.eye(3)[Y] + jnp.arange(12)[:, None] * jnp.eye(3)[Y], Y < 2

    def aligned(embedding):
        source = batch.source._replace(logits=logits)
        target = batch.target._replace(embedding=embedding, logits=logits)
        memory = batch.memory | {"known": known}
        found = method.loss(replace(batch, source=source, target=target, memory=memory))
        return found["adversarial"] + found["discrepancy"]

    pull = np.linalg.norm(jax.grad(aligned)(batch.target.embedding), axis=1)
    assert (pull[known] > 0).sum() >= 7 and not pull[~known].any()


def test_the_baselines_have_their_authors_strength_under_both_recipes():
    assert all(ptda.get_method(m.name) is ptda.get_method(m.name, "paper") for m in BASELINES)
    assert ptda.get_method("dann").coefficients == {"reversal": 1}


@pytest.mark.parametrize("name", ["ptpai", "asy-wlb"])
def test_a_name_means_the_same_losses_under_both_recipes(name):
    default, paper = DEFAULT.methods[name], ptda.get_method(name, "paper")
    assert default.heads == paper.heads
    assert default.loss(batch_of(name, "default")).keys() == terms(name).keys()


def test_the_threshold_rejects_unsure_and_dissimilar_samples():
    features = batch_of("uniudan").target._replace(logits=jnp.array([[9.0, 0, 0], [0.1, 0, 0]]))
    query = ptda.Query(
        features, np.ones(3, bool), {"threshold": 0.5}, {}, lambda *_: jnp.full(2, -5.0)
    )
    assert ptda.get_method("uniudan").predict(query)[0].tolist() == [0, -1]


def test_source_only_never_sees_the_target():
    assert len(batch_of("source-only").target.logits) == 0


@pytest.mark.parametrize(
    ("name", "recipe"), [(n, "default") for n in DEFAULT.methods] + [("asy-wlb", "paper")]
)
def test_every_method_traces_through_the_one_loop(name, recipe):
    network = ptda.Network(ptda.get_method(name, recipe), ptda.Config(steps=5, round_steps=2), 3)

    def run(key):
        learned, history = ptda.train(
            network, *ptda.pooled(X, Y, X[:5], network.method.coefficients), key
        )
        return network.predict(learned, X).labels, history["classification"]

    labels, history = jax.eval_shape(run, jax.random.key(0))
    assert labels.shape == (12,) and history.shape == (3,)
