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
