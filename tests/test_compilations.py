from tests.helpers import finish, start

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
