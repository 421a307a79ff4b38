"""The shape of the code, the command line, and the docs."""

import ast
import graphlib
import inspect
import pkgutil
import re
import runpy
import typing

import pytest

import ptda
from ptda.cli import repeat_options
from tests.helpers import ROOT, finish, start

LAYERS = """errors conversion storage compilations progress signal simulation losses clustering
networks methods training io features data recipes model_formats model fitting streaming
 estimator benchmark diagnosis monitoring report
commands updating demo cli __main__""".split()
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NAMESPACES = ptda, ptda.losses, ptda.signal, ptda.methods
PUBLIC = [getattr(space, name) for space in NAMESPACES for name in space.__all__]


def import_graph():
    """Each module of the package, and those that it imports anywhere in its text."""
    paths = {
        ".".join(p.relative_to(ROOT).with_suffix("").parts): p for p in ROOT.glob("ptda/**/*.py")
    }
    graph = {}
    for module, path in paths.items():
        named = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                named |= {node.module, *(f"{node.module}.{item.name}" for item in node.names)}
            elif isinstance(node, ast.Import):
                named |= {item.name for item in node.names}
            elif isinstance(node, ast.Call) and "import_module" in ast.unparse(node.func):
                named |= {getattr(node.args[0], "value", None)}
        graph[module] = named & set(paths)
    return graph


def test_imports_flow_one_way_with_no_cycle():
    graph = import_graph()
    for module, imported in graph.items():
        for other in imported:
            layers = [LAYERS.index(name.split(".")[1]) for name in (other, module)]
            assert layers[0] <= layers[1], (module, other)
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_the_map_names_every_layer_in_order():
    table = (ROOT / "docs/code.md").read_text(encoding="utf-8")
    first_cells = " ".join(re.findall(r"^\| (`[^|]*)\|", table, re.M))
    assert re.findall(r"`(\w+)(?:/|\.py)`", first_cells) == LAYERS[:-1]


def test_every_type_in_a_public_signature_is_public():
    def mentioned(hint):
        if isinstance(hint, type) and hint.__module__.startswith("ptda."):
            yield hint
        for inner in hint if isinstance(hint, list) else typing.get_args(hint):
            yield from mentioned(inner)

    for item in PUBLIC:
        members = vars(item).items() if isinstance(item, type) else ()
        shown = [
            getattr(m, "fget", m) for name, m in members if name[0] != "_" or name == "__call__"
        ]
        for part in [item, *filter(inspect.isfunction, shown)]:
            hints = list(getattr(inspect.unwrap(part), "__annotations__", {}).values())
            assert all(found in PUBLIC for found in mentioned(hints)), (part, hints)


def test_mypy_catches_a_wrong_argument_in_a_users_script(tmp_path):
    script = [
        "import numpy as np, optax, ptda",
        "x = np.zeros((4, 8))",
        'model = ptda.fit("dann", x, x[:, 0], x, seeds=2, optimizer=optax.adam(0.1))',
        'ptda.fit("dann", x, x[:, 0], x, seeds=1.5)',
        'ptda.fit("dann", x, x[:, 0], x, steps="many")',
        'ptda.fit("dann", x, x[:, 0], x, epochs=3)',
        "model.predcit(x)",
    ]
    (tmp_path / "study.py").write_text("\n".join(script))
    output = finish(
        start("-m", "mypy", "--ignore-missing-imports", "study.py", cwd=tmp_path), status=1
    )
    assert re.findall(r"study.py:(\d+): error", output) == ["4", "5", "6", "7"]


def test_help_imports_nothing_heavy():
    output = finish(start("-X", "importtime", "-m", "ptda", "--help"))
    assert "diagnose" in output and not re.search(r"\| +(jax|numpy|pandas)$", output, re.M)


def test_an_error_has_no_traceback(tmp_path):
    output = finish(start("-m", "ptda", "report", tmp_path), status=1)
    assert output.startswith("Error: ") and "Traceback" not in output


def test_options_take_lists():
    expected = "run --task C1 --task C5 --rate=1 --rate 0.01 --out x"
    assert (
        repeat_options(["run", "--task", "C1", "C5", "--rate=1", "0.01", "--out", "x"])
        == expected.split()
    )


def test_every_public_name_resolves_and_is_documented():
    assert all(item.__doc__ for item in PUBLIC)
    assert ptda.mk_mmsd is ptda.losses.mk_mmsd and ptda.Method is ptda.methods.Method


def test_the_equations_page_names_real_functions():
    page = (ROOT / "docs/equations.md").read_text(encoding="utf-8")
    names = re.findall(r"\| `([\w.]+)` \|$", page, re.M)
    assert len(names) > 20
    assert all(pkgutil.resolve_name(n if "." in n else f"ptda.losses.{n}") for n in names)


@pytest.mark.parametrize("name", ["results", "performance"])
def test_generated_pages_are_current(name):
    page = runpy.run_path(str(ROOT / "docs/make_results.py"))["page"](name)
    assert page == (ROOT / f"docs/{name}.md").read_text(encoding="utf-8"), "run make_results.py"


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page, target)


@pytest.mark.parametrize(
    "name",
    "../README diagnosing monitoring library building-blocks new-method own-parts settings".split(),
)
def test_a_guide_runs_as_written(name, tmp_path, real):
    if name == "new-method":
        real("cwru")
    text = (ROOT / f"docs/{name}.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", text, re.S)
    assert blocks
    limit = {"own-parts": 40, "new-method": 60}.get(name, 100)
    assert all(block.count("\n") < limit for block in blocks)
    finish(start("-c", "\n".join(blocks), cwd=tmp_path))


def test_every_script_loads(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments")
    scripts = {*ROOT.glob("experiments/*.py"), *ROOT.glob("data_prep/*.py")}
    needs_torch = {
        ROOT / f"experiments/{name}.py" for name in ("speed", "torch_twin", "skada_peer")
    }
    scripts.remove(ROOT / "experiments/protocol.py")  # The others import it.
    assert all(callable(runpy.run_path(str(path))["main"]) for path in scripts - needs_torch)


# Two draws of dropout differ, and a training pass moves the batch statistics.
IN_TRAINING = """
for model in nnx_model, equinox_model:
    learned, x = jax.device_put(model.runs[0].learned), np.float32(target[..., None])
    passes = (model.network.embed(learned, x, np.uint32(n), True) for n in (1, 2))
    (first, moved), (second, _) = passes
    assert not np.allclose(first.embedding, second.embedding)
    assert any((a != b).any() for a, b in zip(*map(jax.tree.leaves, (moved, learned.statistics))))
"""


def test_nnx_and_equinox_backbones_have_dropout_and_batch_statistics(tmp_path):
    pytest.importorskip("flax.nnx", exc_type=ImportError)
    text = (ROOT / "docs/other-libraries.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", text, re.S)
    finish(start("-c", "\n".join([*blocks, IN_TRAINING]), cwd=tmp_path))
