"""Both methods train as printed, and every baseline solves a task of the kind it was made for."""

import numpy as np
import pytest
from scipy import ndimage
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import ptda
from ptda.recipes import PAPER
from tests.helpers import spectra, toy

X, Y, TARGET, _ = toy()
SCHEDULE = {"steps": 300, "batch_size": 32}
STRETCHED = {name: ptda.stretched(ptda.get_method(name)) for name in ("source-only", "ptpai")}
COST_OF_DOUBT = 0.03
"""The most that ASY-WLB may lose by saying unknown where no class is new."""
HUM = 1.2 * np.exp(-0.5 * ((np.arange(64) - 8) / 3) ** 2)
"""Lies over the first class's peak in every target sample."""


def recall(model, x, truth):
    return (model.predict(x)[0] == truth).mean()


def test_the_hum_defeats_a_network_that_does_not_adapt():
    for method, off in (("source-only", {}), ("dann", {"reversal": 0})):
        model = ptda.fit(method, X, Y, TARGET + HUM, coefficients=off, **SCHEDULE)
        assert recall(model, TARGET + HUM, Y) < 0.75


@pytest.mark.parametrize(
    "method", ["dann", "cdan", "deep-coral", "dtlcnn", "sdsan", "cwatn", "mcc", "pada"]
)
def test_alignment_overcomes_the_hum(method):
    model = ptda.fit(PAPER.methods[method], X, Y, TARGET + HUM, **SCHEDULE)
    assert recall(model, TARGET + HUM, Y) > 0.95


def test_adabn_undoes_an_offset():
    faint = 0.3 * TARGET + 3
    for share, right in ((0, False), (1, True)):
        model = ptda.fit("adabn", X, Y, faint, coefficients={"target_share": share}, **SCHEDULE)
        assert (recall(model, faint, Y) > 0.95) == right


@pytest.mark.parametrize(
    ("change", "gain"),
    [
        (lambda images: images + np.random.default_rng(0).normal(0, 0.3, images.shape), 0.03),
        (lambda images: ndimage.rotate(images, 10, (1, 2), reshape=False, order=1), 0),
    ],
    ids=["noisy", "turned"],
)
def test_the_defaults_hold_on_altered_digits(change, gain):
    digits = load_digits()
    halves = train_test_split(digits.images / 16, digits.target, test_size=0.5, random_state=2)
    source, target = halves[0].reshape(-1, 64), change(halves[1]).reshape(-1, 64)
    plain, ptpai, asy_wlb = (
        recall(ptda.fit(method, source, halves[2], target), target, halves[3])
        for method in ("source-only", "ptpai", "asy-wlb")
    )
    assert plain > 0.65 and ptpai > plain + gain and asy_wlb > plain - COST_OF_DOUBT


def combs(orders, counts, seed):
    """Noisy spectra of three classes: one without lines, and two with harmonics of these bins."""
    labels, bins = np.repeat(range(3), counts), np.arange(256)
    lines = [sum(np.exp(-0.5 * (bins - k * order) ** 2) for k in range(1, 5)) for order in orders]
    noise = np.random.default_rng(seed).normal(0, 0.15, (len(labels), 256))
    return np.array([0 * bins, *lines])[labels] + noise, labels


@pytest.mark.parametrize("name", ["source-only", "ptpai"])
@pytest.mark.parametrize("counts", [(40, 40, 40), (60, 0, 60), (108, 6, 6)])
def test_stretching_follows_each_class_to_another_bearings_orders(name, counts):
    source, target = combs((54, 36), 40, 0), combs((49, 30), counts, 1)[0]
    fresh, truth = combs((49, 30), 40 * np.sign(counts), 2)
    assert recall(ptda.fit("source-only", *source, target, **SCHEDULE), fresh, truth) < 0.7
    model = ptda.fit(STRETCHED[name], *source, target, **SCHEDULE)
    assert recall(model, fresh, truth) > 0.9
    assert model.runs[0].learned.memory["stretches"][2] == pytest.approx(30 / 36, abs=0.01)


def test_with_no_shift_the_defaults_do_no_harm():
    x, y = load_digits(return_X_y=True)
    source, target, labels, truth = train_test_split(x, y, test_size=0.5, random_state=2)
    plain, ptpai, asy_wlb = (
        (ptda.fit(method, source, labels, target, seeds=3).predict(target) == truth).mean()
        for method in ("source-only", "ptpai", "asy-wlb")
    )
    assert plain > 0.95 and ptpai > plain - 0.015 and asy_wlb > plain - COST_OF_DOUBT


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("osbp", {"coefficients": {"reversal": 0.3}}),
        ("osbp", {"backbone": "asy-wlb-small"}),
        ("dcc", {}),
    ],
)
def test_a_new_class_is_called_unknown(method, options):
    target, truth = spectra([0, 1, 2, 3], 30, seed=1, gain=0.8)
    model, new = ptda.fit(PAPER.methods[method], X, Y, target, **SCHEDULE, **options), truth == 3
    assert recall(model, target[~new], truth[~new]) > 0.9 and recall(model, target[new], -1) > 0.9


@pytest.mark.parametrize("method", ["uniudan", "ovanet"])
def test_a_class_that_is_like_none_of_the_sources_is_the_most_novel(method):
    target, truth = spectra([0, 1, 2, 9], 30, seed=1, gain=0.8)  # The last has no peak at all.
    found, new = (
        ptda.fit(PAPER.methods[method], X, Y, target, **SCHEDULE).details(target),
        truth == 9,
    )
    assert (found.labels[0] == truth)[~new].mean() > 0.9
    assert roc_auc_score(new, found.novelty[0]) > 0.95


# The two papers' methods, and a baseline of each.
@pytest.mark.parametrize("method", ["ptpai", "cwatn", "asy-wlb", "osbp"])
def test_the_paper_recipe_learns_the_source(method):
    # On small batches, the bias of CWATN's two discrepancies pays for a collapsed embedding.
    batch_size = 128 if method == "cwatn" else 16
    model = ptda.fit(method, X, Y, TARGET, recipe="paper", steps=400, batch_size=batch_size)
    assert not model.diverged.any()
    assert (model.details(X).labels[0] == Y).mean() > 0.6


@pytest.mark.parametrize("method", ["asy-wlb", "dann"])
def test_a_discriminator_cannot_inflate_the_embedding_of_the_printed_network(method):
    options = {"backbone": "asy-wlb", "schedule": "asy-wlb", "learning_rate": 0.03}
    model = ptda.fit(
        method, X, Y, TARGET + HUM, recipe="paper", steps=120, batch_size=16, **options
    )
    np.testing.assert_allclose(np.linalg.norm(model.details(X).embedding, axis=-1), 2, rtol=1e-3)
