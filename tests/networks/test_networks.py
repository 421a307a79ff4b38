from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ptda.networks import cpu, layers
from ptda.networks.backbone import ARCHITECTURES, Backbone
from ptda.networks.convolution import convolve
from ptda.networks.cpu.patching import fast_convolutions
from ptda.networks.initialisation import draw_kernels, fan_in_limit, xavier_limit
from ptda.networks.seeds import branch
from tests.helpers import assert_same

rng = np.random.default_rng(0)


@pytest.fixture(params=["cpu", "accelerator"])
def on_each_device(request, monkeypatch):
    monkeypatch.setattr(cpu, "uses", lambda aid: request.param == "cpu")


def with_gradients(function, *arguments):
    def loss(*arguments):
        result = function(*arguments)
        return jnp.sin(result).sum(), result

    return jax.jit(jax.grad(loss, range(len(arguments)), has_aux=True))(*arguments)


@pytest.mark.parametrize(
    ("algorithm", "channels"), [("blocked", 3), ("blocked", 9), ("fourier", 3)]
)
@pytest.mark.parametrize(
    ("length", "width", "stride", "padding"),
    [
        (250, 128, 2, "SAME"),
        (63, 3, 2, "SAME"),
        (101, 64, 8, "SAME"),
        (5, 64, 2, "SAME"),
        (40, 15, 1, "VALID"),
    ],
)
def test_convolution_equals_the_ordinary_one(algorithm, channels, length, width, stride, padding):
    arrays = rng.normal(size=(channels, length, 2)), rng.normal(size=(width, channels, 4)) / width
    ours, native = (
        partial(convolve, stride=stride, padding=padding, algorithm=a)
        for a in (algorithm, "native")
    )
    assert_same(with_gradients(ours, *arrays), with_gradients(native, *arrays), 2e-4)


def test_pooling_first_equals_flax_batch_norm_then_pooling():
    def ours(x, scale):
        module = layers.NormPool(True)
        variables = module.init(jax.random.key(0), x, False)
        variables["params"]["scale"] = scale[:, None]
        return module.apply(variables, x, True, mutable="statistics")[0]

    def theirs(x, scale):
        module = nn.BatchNorm(use_running_average=False)
        variables = module.init(jax.random.key(0), x.T)
        variables["params"]["scale"] = scale
        normalised = module.apply(variables, x.T, mutable="batch_stats")[0]
        return nn.max_pool(normalised, (2,), (2,)).T

    arrays = rng.normal(size=(3, 9, 4)), np.array([1.5, -0.7, 0.3])
    assert_same(with_gradients(ours, *arrays), with_gradients(theirs, *arrays), 1e-4)


@pytest.mark.usefixtures("on_each_device")
def test_dropout_is_fair_and_independent():
    ones, seed = jnp.ones((200, 200)), jnp.uint32(7)
    first, second = (np.ravel(layers.dropout(ones, branch(seed, n))) for n in (0, 1))
    assert set(first) == {0, 2} and first.mean() == pytest.approx(1, abs=0.02)
    assert (
        np.abs(np.corrcoef([first, second, np.roll(first, 1), np.roll(first, 200)])[0, 1:]).max()
        < 0.02
    )


def test_table_one_has_the_printed_layers():
    module = Backbone(ARCHITECTURES["ptpai"], 4)
    params = jax.eval_shape(module.init, jax.random.key(0), jnp.zeros((2, 1000, 1)))["params"]
    kernels = [params[f"kernel_{n}"].shape for n in range(4)]
    assert kernels == [(128, 1, 16), (64, 16, 32), (3, 32, 64), (3, 64, 128)]
    dense = [params[name]["kernel"].shape for name in ("hidden", "embedding", "classifier")]
    assert dense == [(128, 256), (256, 128), (128, 4)]


@pytest.mark.parametrize("name", ["compact", "ptpai", "asy-wlb", "asy-wlb-small"])
@pytest.mark.parametrize("length", [1, 7, 333, 5000])
def test_any_length_fits(name, length):
    start = Backbone(ARCHITECTURES[name], 3).init_with_output
    assert jax.eval_shape(start, jax.random.key(0), jnp.zeros((2, length, 5)))[0].logits.shape == (
        2,
        3,
    )


@pytest.mark.parametrize(("limit", "variance"), [(xavier_limit, 2 / 300), (fan_in_limit, 1 / 360)])
def test_first_weights_have_their_variance_and_ignore_other_heads(limit, variance):
    backbone = {"backbone": {"kernel": jnp.zeros((3, 40, 60)), "bias": jnp.zeros(60)}}
    arguments = jax.random.key(0), {"backbone": limit, "a": xavier_limit}, "own"
    alone = draw_kernels(backbone, *arguments)["backbone"]
    assert alone["kernel"].var() == pytest.approx(variance, rel=0.05) and not alone["bias"].any()
    together = draw_kernels(backbone | {"a": {"kernel": jnp.zeros((2, 2))}}, *arguments)
    assert_same(alone, together["backbone"])


@pytest.mark.parametrize(
    "options",
    [
        {"strides": 2},
        {"padding": "VALID", "strides": 3},
        {"padding": "CAUSAL"},
        {"padding": "CIRCULAR"},
        {"padding": [(1, 4)]},
        {"kernel_dilation": 2},
        {"feature_group_count": 2},
    ],
)
def test_a_users_convolution_is_the_same_when_made_fast(options):
    layer, x = nn.Conv(4, (6,), **options), np.random.default_rng(0).normal(size=(3, 41, 2))
    variables = layer.init(jax.random.key(0), x)
    with fast_convolutions("blocked"):
        fast = layer.apply(variables, x)
        program = str(jax.make_jaxpr(lambda x: layer.apply(variables, x))(x))
    np.testing.assert_allclose(fast, layer.apply(variables, x), atol=1e-5)
    assert ("conv_general" in program) == bool(
        {"kernel_dilation", "feature_group_count"} & set(options)
    )
    assert layer.conv_general_dilated is None
