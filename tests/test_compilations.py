import numpy as np

from tests.helpers import finish, machine, start

SCRIPT = """
import jax
from ptda import compilations
compilations.SHORTEST_SECONDS, compilations.MAX_BYTES = 0, {limit}
compilations.reuse_compilations()
print(jax.jit(lambda x: x + {step})(1))
"""


def test_a_damaged_entry_is_replaced_and_the_limit_holds(tmp_path):
    def run(limit=2**20, step=1):
        variables = {"XDG_CACHE_HOME": tmp_path, "JAX_COMPILATION_CACHE_DIR": ""}
        return finish(start("-c", SCRIPT.format(limit=limit, step=step), **variables))

    run()
    (entry,) = tmp_path.rglob("*-cache")
    entry.write_bytes(b"cut")
    assert "persistent compilation cache" not in run() and entry.stat().st_size > 100
    run(limit=entry.stat().st_size + 50, step=2)
    assert not entry.exists() and len(list(tmp_path.rglob("*-cache"))) == 1


def test_a_diagnosis_at_steady_speed_never_waits_for_jax(tmp_path):
    for name in "new", "worn":
        np.save(tmp_path / f"{name}.npy", machine(["outer"] * (name == "worn")))
    options = "--healthy new.npy --rpm 1500 --sample-rate 12000 --bearing 6205 --out result".split()
    run = start("-X", "importtime", "-m", "ptda", "diagnose", "worn.npy", *options, cwd=tmp_path)
    assert "outer" in (output := finish(run)) and " jax" not in output


FITTING = """
import jax, numpy as np, ptda
jax.jit(lambda x: x + 1)(1)
hits = []
jax.monitoring.register_event_listener(lambda name, **_: hits.append(name.endswith("cache_hits")))
x = np.random.default_rng(0).normal(size=(16, 8))
ptda.fit("source-only", x, np.arange(16) % 2, x, steps=4, batch_size=4)
print("reused" if any(hits) else "compiled")
"""


def test_a_second_program_reuses_the_first_ones_compilations(tmp_path):
    variables = {"XDG_CACHE_HOME": tmp_path, "JAX_COMPILATION_CACHE_DIR": ""}
    said = [finish(start("-c", FITTING, **variables)).split()[-1] for _ in range(2)]
    assert said == ["compiled", "reused"]
