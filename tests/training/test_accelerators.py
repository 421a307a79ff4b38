"""What can be known of a GPU or TPU without one."""

import re
from dataclasses import replace

import jax
import numpy as np
import optax
import pandas as pd
import pytest

import ptda
from ptda.benchmark import timing
from ptda.clustering.resemblance import reference, resemblance
from ptda.networks import cpu
from ptda.recipes import RECIPES, make_config
from ptda.training.programs import Programs
from tests.helpers import assert_same, toy

X, Y, TARGET, _ = toy()
METHODS = {m: (recipe, m.name) for recipe in RECIPES for m in RECIPES[recipe].methods.values()}


def lowered(recipe, name, platforms):
    """The text of a whole run over several seeds."""
    method = ptda.get_method(name, recipe)
    network = ptda.Network(method, make_config(method.family, recipe, len(X), {"steps": 9}), 3)
    pool, problem = ptda.pooled(X, Y, TARGET, method.coefficients)
    run = jax.vmap(
        lambda seed: jax.tree.leaves(ptda.train(network, pool, problem, jax.random.key(seed)))
    )
    exported = jax.export.export(jax.jit(run), platforms=platforms)(np.arange(4))
    assert all(leaf.shape[0] == 4 for leaf in exported.out_avals)
    return exported.mlir_module()


@pytest.mark.parametrize(("recipe", "name"), METHODS.values())
def test_every_run_lowers_for_cuda_and_tpu_with_the_native_convolution(recipe, name, monkeypatch):
    monkeypatch.setattr(cpu, "uses", lambda aid: False)
    text = lowered(recipe, name, ["cuda", "tpu"])
    assert "optimization_barrier" not in text
    assert "stablehlo.convolution" in text and "callback" not in text


def test_a_cpu_gets_matrix_products():
    assert "stablehlo.convolution" not in lowered("default", "source-only", ["cpu"])


def test_resemblance_is_found_at_full_precision():
    def scores(source, target):
        members, valid = jax.device_put((np.eye(3)[Y], Y >= 0))
        return resemblance(reference([source], members, [target], valid), [target])

    with jax.default_matmul_precision("bfloat16"):
        text = jax.jit(scores).lower(X, TARGET).as_text()
    products = re.findall(r"stablehlo.dot_general.*", text)
    assert products and all("HIGHEST" in line for line in products)


def test_bench_times_each_setting_and_checks_it():
    table = pd.DataFrame(
        timing.bench([2], 1, [timing.Case("dann", "default", (40, 9), 3, 24, 8, 4)])
    )
    assert len(table) >= 2 and table["sound"].all() and (table["ms a seed-step"] > 0).all()


def test_the_advice_is_the_fastest_sound_setting_if_it_is_clearly_faster():
    def advised(*milliseconds):
        settings = {"convolution": ["auto", "blocked", "auto"], "sound": [True, True, False]}
        precision = ["tensorfloat32", "tensorfloat32", "bfloat16"]
        table = pd.DataFrame(settings | {"ms a seed-step": milliseconds, "precision": precision})
        return timing.advice(table.assign(case="a", seeds=1).to_dict("records"))[0]

    assert '"blocked"' in advised(10, 8, 1) and advised(10, 9.5, 1).endswith("(the default)")


def test_under_vmap_the_stretches_are_still_sought_in_the_first_round_only():
    plain = ptda.get_method("source-only")
    before, after = (
        len(re.findall(r"stablehlo\.(case|if)", lowered("default", method, ["cuda"])))
        for method in (plain, ptda.stretched(plain))
    )
    assert after > before


def test_each_program_is_compiled_once_for_all_seeds_and_nearly_equal_sizes():
    compiled = []

    def listen(event, seconds, fun_name="", **details):
        if event.endswith("backend_compile_duration") and "everywhere" in fun_name:
            compiled.append(fun_name)

    jax.monitoring.register_event_duration_secs_listener(listen)
    for seed, count in enumerate((119, 117)):
        ptda.fit("ptpai", X[:count], Y[:count], TARGET[:count], [seed], steps=7, batch_size=5)
    jax.monitoring.unregister_event_duration_listener(listen)
    assert len(compiled) == len(Programs._fields)


def test_fencing_the_layers_and_the_compilers_options_leave_the_run_as_it_is():
    # Adam would make whole steps out of the rounding in tiny gradients.
    settings = {"backbone": "ptpai", "steps": 3, "optimizer": optax.sgd(0.01)}
    method = ptda.get_method("dann")
    network = ptda.Network(method, ptda.Config(**settings), 3)
    arrays = ptda.pooled(X, Y, TARGET, method.coefficients)
    plain, _ = jax.jit(ptda.train, static_argnums=0)(network, *arrays, jax.random.key(0))
    fenced = ptda.fit("dann", X, Y, TARGET, 2, lanes=2, **settings).runs[0].learned
    assert_same(fenced.params, plain.params, 1e-5)


def test_a_run_without_the_cpus_aids_is_the_same_run(monkeypatch):
    method = ptda.get_method("dann")
    config = ptda.Config("asy-wlb-small", steps=3, optimizer=optax.sgd(0.01))
    network, arrays = (
        ptda.Network(method, config, 3),
        ptda.pooled(X, Y, TARGET, method.coefficients),
    )

    def weights():
        return jax.jit(lambda key: ptda.train(network, *arrays, key)[0].params)(jax.random.key(0))

    aided = weights()
    monkeypatch.setattr(cpu, "uses", lambda aid: aid == "hashed dropout")
    assert_same(weights(), aided, 1e-4)


@pytest.mark.parametrize("name", ["ptpai", "asy-wlb"])
def test_padding_leaves_a_run_as_it_is(name):
    method, settings = ptda.get_method(name), {"steps": 8, "optimizer": optax.sgd(0.01)}
    padded, exact = (
        ptda.fit(m, X[:113], Y[:113], TARGET[:113], **settings).details(TARGET)
        for m in (method, replace(method, skips_padding=False))
    )
    assert_same(padded, exact, 1e-3)
