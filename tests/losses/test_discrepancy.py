import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import ptda
from ptda.losses import kernels

PAPER = (0.001, 0.01, 1, 10, 100)
rng = np.random.default_rng(0)
X, Y = rng.normal(size=(23, 6)), rng.normal(0.5, 1.3, (14, 6))
A, B = rng.random(23), rng.random(14)
LABELS, GUESSES = np.arange(23) % 3, np.array([0] * 6 + [1] * 6 + [2, -1])
P = np.eye(4)[GUESSES.clip(0)] * 0.6 + 0.1
ADAPTIVE = np.sqrt(pdist(np.r_[X, Y], "sqeuclidean").mean() * 2.0 ** np.arange(-2, 3) / 2)


def kernel(x, y, sigmas):
    return sum(np.exp(-cdist(x, y, "sqeuclidean") / (2 * s * s)) for s in sigmas)


def disc(x, y, sigmas, a, b, power=1):
    a, b = a / a.sum(), b / b.sum()
    xx, yy, xy = (kernel(p, q, sigmas) ** power for p, q in ((x, x), (y, y), (x, y)))
    return a @ xx @ a + b @ yy @ b - 2 * a @ xy @ b


def pair(c, d):
    return disc(X, Y, ADAPTIVE, A * (c == LABELS), B * (d == GUESSES)) / 5


CASES = {
    "mk_mmd": (lambda x, y: ptda.mk_mmd(x, y, PAPER, A, B), disc(X, Y, PAPER, A, B)),
    "mk_mmsd": (lambda x, y: ptda.mk_mmsd(x, y, PAPER, A, B), disc(X, Y, PAPER, A, B, 2)),
    "adaptive": (ptda.mk_mmsd, disc(X, Y, ADAPTIVE, A * 0 + 1, B * 0 + 1, 2)),
    "lmmd": (
        lambda x, y: ptda.lmmd(x, y, LABELS, P),
        np.mean([disc(X, Y, ADAPTIVE, 1.0 * (c == LABELS), P[:, c]) for c in range(3)]),
    ),
    # Class 2 has one target sample, so only classes 0 and 1 count.
    "wcdd": (
        lambda x, y: ptda.wcdd(x, y, LABELS, GUESSES, 4, A, B),
        (pair(0, 0) + pair(1, 1) - pair(0, 1) - pair(1, 0)) / 2,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_matches_float64_at_unequal_sizes(name):
    function, expected = CASES[name]
    batched = jax.jit(jax.vmap(function))(np.stack([X, X + 100]), np.stack([Y, Y + 100]))
    np.testing.assert_allclose([function(X, Y), jax.jit(function)(X, Y), *batched], expected, 3e-4)


def test_kernel_matches_float64():
    np.testing.assert_allclose(ptda.gaussian_kernel(X, Y, PAPER), kernel(X, Y, PAPER), 1e-5)


def test_gradient_matches_finite_differences():
    step = rng.normal(size=X.shape) * 1e-5
    change = disc(X + step, Y, PAPER, A, B, 2) - disc(X - step, Y, PAPER, A, B, 2)
    gradient = jax.jit(jax.grad(CASES["mk_mmsd"][0]))(X, Y)
    assert (gradient * step).sum() == pytest.approx(change / 2, rel=1e-3)


@pytest.mark.parametrize("name", CASES)
def test_finite_on_constant_duplicate_and_huge_features(name):
    function = jax.jit(jax.value_and_grad(CASES[name][0], (0, 1)))
    for x, y in (
        (X * 0, Y * 0),
        (X * 0 + 3, Y * 0),
        (X, X[:14]),
        (X * 1e6, Y),
        (X * 1e25, Y * 1e25),
    ):
        assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(function(x, y)))


def test_empty_classes_and_weights_give_zero():
    for function in (
        lambda x: ptda.wcdd(x, Y, LABELS, GUESSES * 0 - 1, 4),
        lambda x: ptda.lmmd(x, Y, LABELS * 0 + 3, P),
        lambda x: ptda.mk_mmsd(x, Y, PAPER, A * 0),
    ):
        value, gradient = jax.jit(jax.value_and_grad(function))(X)
        assert value == 0 and not gradient.any()


@pytest.mark.parametrize("seed", range(6))
def test_zero_on_equal_inputs_and_never_negative(seed):
    x = np.random.default_rng(seed).normal(size=(64, 256)).clip(0) * 10.0 ** (seed - 2)
    statistic = jax.jit(ptda.mk_mmsd)
    assert abs(statistic(x, x[::-1], PAPER)) < 1e-5
    assert statistic(x, x * 1.0001, PAPER) > -1e-5


@pytest.mark.parametrize("name", ["mk_mmd", "mk_mmsd", "wcdd"])
def test_tiles_equal_the_dense_result(name, monkeypatch):
    dense = jax.jit(jax.value_and_grad(CASES[name][0], (0, 1)))(X, Y)
    monkeypatch.setattr(kernels, "DENSE_LIMIT", 10)
    monkeypatch.setattr(kernels, "TILE", 8)
    tiled = jax.jit(jax.value_and_grad(CASES[name][0], (0, 1)))(X, Y)
    for a, b in zip(jax.tree.leaves(dense), jax.tree.leaves(tiled)):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-6)


def test_large_sets_never_form_the_whole_matrix():
    x = jax.ShapeDtypeStruct((20_000, 128), jnp.float32)
    assert "40000,40000" not in str(jax.make_jaxpr(jax.grad(ptda.mk_mmsd))(x, x))


def test_wrong_shapes_are_refused():
    with pytest.raises(ptda.InputError, match="target of shape"):
        ptda.mk_mmd(X, Y[:, :3])
    with pytest.raises(ptda.InputError, match="source_weights of shape"):
        ptda.mk_mmd(X, Y, PAPER, B)


def test_bandwidths_in_octaves_share_one_exponential_and_give_the_same():
    x, y = np.random.default_rng(0).normal(size=(2, 30, 5)).astype(np.float32)
    sigmas = np.asarray(ptda.adaptive_bandwidths(x, y))
    shared, apart = jax.value_and_grad(ptda.mk_mmsd), jax.jit(jax.value_and_grad(ptda.mk_mmsd))
    for found in (shared(x, y), shared(x, y, sigmas)):
        for ours, expected in zip(found, apart(x, y, sigmas)):
            np.testing.assert_allclose(ours, expected, rtol=1e-3, atol=1e-6)
    assert str(jax.make_jaxpr(lambda x: ptda.mk_mmsd(x, y, sigmas))(x)).count(" exp ") == 1
