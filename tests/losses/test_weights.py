import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

import ptda
from ptda.losses import adversarial, mixup, universal, weights

rng = np.random.default_rng(0)
LOGITS = rng.normal(0, 2, (9, 4))
P = special.softmax(LOGITS, 1)
G = np.exp(LOGITS) / (4 + np.exp(LOGITS).sum(1, keepdims=True))
Y, D = np.arange(9) % 4, rng.random(9)
ENTROPY = stats.entropy(P, axis=1, base=4)
TOP = np.sort(P, 0)[-2:].mean(0)
OWN = np.eye(4)[Y]

CASES = {
    "leaky softmax": (ptda.leaky_softmax, LOGITS, G),
    "source weights": (ptda.source_weights, LOGITS, (1 - G.sum(1)) / (1 - G.sum(1)).mean()),
    "target weights": (ptda.target_weights, P, P.max(1)),
    "class weights": (ptda.class_weights, P, P.mean(0) / P.mean(0).max()),
    "top class weights": (lambda p: ptda.class_weights(p, 2), P, TOP / TOP.max()),
    "auxiliary loss": (
        lambda a: weights.auxiliary_loss(a, Y, a),
        LOGITS,
        -np.mean(np.log(np.where(OWN, G, 1 - G)).sum(1) + np.log(G.sum(1) * (1 - G.sum(1)))),
    ),
    "multilinear map": (
        lambda e: ptda.multilinear_map(e, P),
        LOGITS,
        np.array([np.kron(p, e) for p, e in zip(P, LOGITS)]),
    ),
    "domain loss": (
        lambda a: adversarial.domain_loss(a[:, 0], a[:, 1], D, 2.0),
        LOGITS,
        -np.mean(
            D * np.log(special.expit(LOGITS[:, 0])) + 2 * np.log(special.expit(-LOGITS[:, 1]))
        ),
    ),
    "ramp": (adversarial.ramp, D, 2 / (1 + np.exp(-10 * D)) - 1),
    "target transferability": (
        lambda a: universal.target_transferability(a, D, 4),
        LOGITS,
        D - ENTROPY,
    ),
    "source transferability": (
        lambda a: universal.source_transferability(a * 10, D, 4),
        LOGITS,
        ENTROPY - D,
    ),
    "normalised": (universal.normalise_weights, np.array([1.0, 2, 6]), [0, 0.5, 2.5]),
    "normalised constant": (universal.normalise_weights, np.ones(3), [1, 1, 1]),
    "margin": (universal.prediction_margin, P, np.sort(P)[:, -1] - np.sort(P)[:, -2]),
    "bounded source weights": (
        weights.bounded_source_weights,
        np.log([[1.0, 1], [3, 3], [1e9, 1]]),
        [3 / 4, 5 / 8, 1 / 2],
    ),
    "coral": (
        lambda x: ptda.coral(x, P),
        LOGITS,
        np.linalg.norm(np.cov(LOGITS.T) - np.cov(P.T)) ** 2 / (4 * 4**2),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_matches_float64_with_finite_gradients(name):
    function, x, expected = CASES[name]
    x = jnp.asarray(x)
    for result in (function(x), jax.jit(function)(x), jax.jit(jax.vmap(function))(x[None])[0]):
        np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-6)
    gradient = jax.jit(jax.value_and_grad(lambda x: function(x).sum()))
    for degenerate in (x * 0, x * 1e4):
        assert all(np.isfinite(part).all() for part in gradient(degenerate))


def test_reversal_is_the_identity_forward_and_negated_backward():
    x = jnp.arange(3.0)
    assert (ptda.reverse_gradient(x, 0.5) == x).all()
    gradient = jax.grad(lambda x, scale: (ptda.reverse_gradient(x, scale) ** 2).sum(), (0, 1))
    by_x, by_scale = jax.jit(jax.vmap(gradient, (None, 0)))(x, jnp.array([0.5, 2.0]))
    np.testing.assert_allclose(by_x, [[0, -1, -2], [0, -4, -8]])
    assert not by_scale.any()


def test_register_is_a_running_mean_with_zero_for_missing_classes():
    register = universal.Register(jnp.zeros(3), jnp.zeros(()))
    for batch in ([[0.8, 0.2, 0], [0.6, 0.4, 0]], [[0, 0.9, 0.1]]):
        register = jax.jit(universal.update_register)(register, jnp.array(batch))
    np.testing.assert_allclose(register.margins, [0.2, 0.4, 0], atol=1e-5)


def test_rf_mixup_tilts_the_label_to_the_rarer_class():
    one_hot = jnp.eye(3)
    arguments = (
        one_hot,
        one_hot,
        jnp.array([1200, 24, 1000]),
        jnp.array([1, 0, 0]),
        jnp.full(3, 0.8),
    )
    batched = jax.vmap(ptda.rf_mixup)(*(a[None] for a in arguments))
    for mixed, labels in (ptda.rf_mixup(*arguments), jax.jit(ptda.rf_mixup)(*arguments), batched):
        np.testing.assert_allclose(np.diag(np.squeeze(mixed)), 0.8)
        np.testing.assert_allclose(np.diag(np.squeeze(labels)), [0.2, 0.8, 0.8], 1e-6)


@pytest.mark.parametrize("alpha", [0.1, 0.5, 2, 500])
def test_beta_draws_follow_scipy(alpha):
    draws = np.asarray(mixup.symmetric_beta(jax.random.key(0), alpha, 20000))
    points = stats.beta(alpha, alpha).ppf([0.2, 0.35, 0.5, 0.8])
    np.testing.assert_allclose((draws[:, None] < points).mean(0), [0.2, 0.35, 0.5, 0.8], atol=0.012)


def test_cutmix_pastes_one_stretch():
    x = jnp.stack([jnp.zeros((10, 1)), jnp.ones((10, 1))])
    mixed, kept = mixup.cutmix(x, jnp.array([1, 0]), jnp.array([0.7, 1.0]), jnp.array([0.3, 0.5]))
    assert mixed[0, :, 0].tolist() == [0, 0, 1, 1, 1, 0, 0, 0, 0, 0]
    np.testing.assert_allclose(kept, [0.7, 1])


def test_the_threshold_lies_in_a_valley_and_spares_a_tail():
    known = special.ndtri(np.linspace(0.001, 0.999, 400)) * 0.2
    scores, new = np.r_[known, 1.5 + known[::4]], np.arange(500) >= 400
    assert known.max() < universal.first_valley(scores, scores < 9, 0.15) < scores[new].min()
    assert universal.first_valley(scores, ~new, 0.15) > known.max()
    assert universal.first_valley(scores, scores < 9, 5.0) == pytest.approx(5)
