"""The compiled programs of a run, mapped over devices and lanes."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from ptda.training.state import Network, Problem, State
from ptda.training.step import initialise, refresh, train_steps


def in_float32(function: Callable[..., Any]) -> Callable[..., Any]:
    """Keep a function in single precision even if the user's program has turned on float64."""

    def narrowed(*arguments: Any) -> Any:
        with jax.enable_x64(False):
            return function(*arguments)

    return narrowed


def _spread(function: Callable[..., Any], mesh: Mesh, lanes: int) -> Callable[..., Any]:
    """Map `function(shared, *arguments)` over devices by `shard_map`, and lanes by `vmap`."""

    def on_device(shared: Any, *arguments: Any) -> Any:
        if lanes > 1:
            return jax.vmap(partial(function, shared))(*arguments)
        # A batch of one would turn each matrix product into a slower batched one.
        result = function(shared, *jax.tree.map(lambda a: a[0], arguments))
        return jax.tree.map(lambda a: a[None], result)

    def everywhere(shared: Any, *arguments: Any) -> Any:
        specs = (P(), *[P("runs")] * len(arguments))
        mapped = jax.shard_map(
            on_device, mesh=mesh, in_specs=specs, out_specs=P("runs"), check_vma=False
        )
        return mapped(shared, *arguments)

    return everywhere


def _compiler_options(mesh: Mesh) -> dict[str, bool]:
    """On CPU, XLA's older code generator compiles faster, and its steps are no slower.

    Later versions of JAX have only the newer one, and refuse the option.
    """
    has_both = jax.__version_info__ < (0, 11) and mesh.devices[0].platform == "cpu"
    return {"xla_cpu_use_fusion_emitters": False} if has_both else {}


class Programs(NamedTuple):
    """Jitted functions. All their arguments but the first have a leading axis of runs.

    Attributes:
        begin: from the pool, the problem and the seed to the first state.
        steps: from (pool, round), the problem and the state to the next state and the mean terms.
        refresh: from the same to the state with its memory renewed.
    """

    begin: Any
    steps: Any
    refresh: Any

    @in_float32
    def start(self, pool: jax.Array, problem: Problem, seeds: jax.Array) -> State:
        """The first state. Each program compiles while the next is traced, if it is new."""
        with ThreadPoolExecutor(len(self)) as compilers:
            begin = self.begin.lower(pool, problem, seeds)
            jobs = [compilers.submit(begin.compile)]
            state = jax.tree.map(lambda a: a.update(sharding=seeds.sharding), begin.out_info)
            for program in self.steps, self.refresh:
                lowered = program.lower((pool, np.int32(0)), problem, state)
                jobs.append(compilers.submit(lowered.compile))
            for job in jobs:
                job.result()
        return self.begin(pool, problem, seeds)

    @in_float32
    def term_shapes(self, pool: jax.Array, problem: Problem, state: State) -> Any:
        """Of the terms that `round` gives, without running it."""
        return self.steps.lower((pool, np.int32(0)), problem, state).out_info[1]

    @in_float32
    def round(self, pool: jax.Array, problem: Problem, state: State, number: int) -> Any:
        """The state after one more round, and the mean terms. It uses up `state`."""
        shared = pool, np.int32(number)
        state, terms = self.steps(shared, problem, state)
        return self.refresh(shared, problem, state), terms


@lru_cache(maxsize=32)
def programs(network: Network, mesh: Mesh, lanes: int) -> Programs:
    """For so many `lanes` on each device of a mesh with the one axis "runs"."""

    def begin(pool: jax.Array, problem: Problem, seed: jax.Array) -> State:
        return initialise(network, pool, problem, jax.random.key(seed))

    def steps(shared: tuple[jax.Array, jax.Array], problem: Problem, state: State) -> Any:
        return train_steps(network, shared[0], problem, state, shared[1])

    def renew(shared: tuple[jax.Array, jax.Array], problem: Problem, state: State) -> State:
        return refresh(network, shared[0], problem, state, shared[1])

    jit = partial(
        jax.jit,
        out_shardings=NamedSharding(mesh, P("runs")),
        compiler_options=_compiler_options(mesh),
    )
    return Programs(
        jit(_spread(begin, mesh, lanes)),
        jit(_spread(steps, mesh, lanes), donate_argnums=2),
        jit(_spread(renew, mesh, lanes), donate_argnums=2),
    )
