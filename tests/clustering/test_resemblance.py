import jax
import numpy as np
import pytest

from ptda.clustering.resemblance import blank_reference, reference, resemblance
from tests.helpers import spectra

X, Y = spectra([0, 1, 2], 40)


@jax.jit
def scores(source, members, target, valid):
    return resemblance(reference([source], members, [target], valid), [target])


@pytest.mark.parametrize(
    ("classes", "counts"),
    [([0, 1, 2, 3], 30), ([0, 1, 4], 40), ([0, 1, 2, 3], [90, 10, 10, 10]), ([1, 2, 3, 4], 30)],
)
def test_new_classes_resemble_the_source_least_across_a_shift(classes, counts):
    target, truth = spectra(classes, counts, seed=1, gain=0.8)
    found = scores(X, np.eye(3)[Y], target + 0.05, truth >= 0)
    assert found[truth > 2].max() < found[truth <= 2].min()


def test_an_unchanged_class_scores_about_1_in_any_unit():
    target, truth = spectra([0, 1, 2], 40, seed=1)
    found = scores(X, np.eye(3)[Y], target, truth >= 0)
    np.testing.assert_allclose(found, 1, atol=0.2)
    np.testing.assert_allclose(scores(50 * X, np.eye(3)[Y], 50 * target, Y >= 0), found, atol=1e-3)


def test_padding_and_absent_classes_change_nothing():
    target, _ = spectra([0, 1, 4], 30, seed=1)
    members = np.eye(3)[Y] * (Y < 2)[:, None]
    padded = scores(X, members, np.r_[target, 9 + target[:30]], np.arange(120) < 90)
    bare = scores(X[:80], members[:80, :2], target, np.ones(90, bool))
    np.testing.assert_allclose(padded[:90], bare, atol=1e-3)


def test_constant_and_tiny_inputs_give_finite_scores():
    assert np.isfinite(scores(0 * X, np.eye(3)[Y], 0 * X[:2], np.ones(2, bool))).all()


def test_a_large_target_leaves_a_reference_of_bounded_size():
    target = jax.ShapeDtypeStruct((100_000, 64), "float32")
    found = jax.eval_shape(reference, [X], np.eye(3)[Y], [target], np.ones(100_000, bool))
    assert found == jax.eval_shape(lambda: blank_reference(3, 64, 100_000))
    assert len(found.anchors) == 512
