import contextlib
import functools
import gc
import http.server
import os
import tempfile
import threading
from pathlib import Path

# Each worker keeps to one core. That is faster than sharing both, and sums then round alike on
# machines of any size.
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[int(worker.removeprefix("gw")) % len(cores)]])

import hypothesis
import jax
import pytest

# Workers and child processes share compilations, in a folder that goes when the tests end.
if "PTDA_TEST_CACHE" not in os.environ:
    _cache = tempfile.TemporaryDirectory()
    os.environ["PTDA_TEST_CACHE"] = _cache.name
os.environ["JAX_COMPILATION_CACHE_DIR"] = os.environ["PTDA_TEST_CACHE"]
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
jax.config.update("jax_compilation_cache_dir", os.environ["PTDA_TEST_CACHE"])
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
jax.config.update("jax_numpy_rank_promotion", "raise")
jax.config.update("jax_default_matmul_precision", "float32")
if jax.__version_info__ < (0, 11):
    # The older code generator compiles a third faster. CI tests the newer one on the newest JAX.
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false")
# Tracing makes so many objects that a tenth of the time would go on collecting them.
gc.set_threshold(100_000)

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session")
def real():
    """`real(name)` gives a folder of real recordings, or skips the test."""

    def folder(name):
        path = Path(os.environ.get("PTDA_DATA", "absent")) / name
        if not path.is_dir():
            pytest.skip(f"PTDA_DATA has no {name} folder")
        return path

    return folder


@pytest.fixture
def serve(monkeypatch):
    """`serve(handler)` gives the loopback address at which that handler answers."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with contextlib.ExitStack() as stack:

        def start(handler):
            running = stack.enter_context(
                http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
            )
            threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(running.shutdown)
            return f"http://127.0.0.1:{running.server_port}"

        yield start


@pytest.fixture
def server(tmp_path, serve):
    """A folder, and the loopback address that serves it."""
    folder = tmp_path / "served"
    folder.mkdir()
    return folder, serve(functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder))
