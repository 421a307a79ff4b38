"""The compiled programs of a run, mapped over devices and lanes."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from ptda.compilations import reuse_compilations
from ptda.networks.cpu.compiler import compiler_options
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
            on_device,
            mesh=mesh,
            in_specs=specs,
            out_specs=P("runs"),
            axis_names={"runs"},
            check_vma=False,
        )
        return mapped(shared, *arguments)

    return everywhere


class Programs(NamedTuple):
    """Jitted functions. All their arguments but the first have a leading axis of runs.

    Attributes:
        begin: from the pool, the problem and the seed to the first state.
        steps: from (pool, round), the problem and the state to the next state and the mean terms.
        refresh: from the same to the state with its memory renewed, and its source accuracy.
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
        arguments = (pool, np.int32(0)), problem, state
        terms, tested = (part.lower(*arguments).out_info[1] for part in (self.steps, self.refresh))
        return terms | tested

    @in_float32
    def train(self, pool: jax.Array, problem: Problem, state: State, number: int) -> Any:
        """The state after one round's steps, and the mean terms. It uses up `state`."""
        return self.steps((pool, np.int32(number)), problem, state)

    @in_float32
    def survey(self, pool: jax.Array, problem: Problem, state: State, number: int) -> Any:
        """The state at the end of that round, and the tests' terms. It uses up `state`."""
        return self.refresh((pool, np.int32(number)), problem, state)

    def round(self, pool: jax.Array, problem: Problem, state: State, number: int) -> Any:
        """Both in turn."""
        state, terms = self.train(pool, problem, state, number)
        state, tested = self.survey(pool, problem, state, number)
        return state, terms | tested


@lru_cache(maxsize=32)
def programs(network: Network, mesh: Mesh, lanes: int) -> Programs:
    """For so many `lanes` at each place along a mesh's axis "runs"."""
    reuse_compilations()

    def begin(pool: jax.Array, problem: Problem, seed: jax.Array) -> State:
        return initialise(network, pool, problem, jax.random.key(seed))

    def steps(shared: tuple[jax.Array, jax.Array], problem: Problem, state: State) -> Any:
        return train_steps(network, shared[0], problem, state, shared[1])

    def renew(shared: tuple[jax.Array, jax.Array], problem: Problem, state: State) -> Any:
        return refresh(network, shared[0], problem, state, shared[1])

    def jit(function: Callable[..., Any], **options: Any) -> Any:
        return jax.jit(
            _spread(function, mesh, lanes),
            out_shardings=NamedSharding(mesh, P("runs")),
            compiler_options=compiler_options(network.config.backbone, in_steps=function is steps),
            **options,
        )

    return Programs(jit(begin), jit(steps, donate_argnums=2), jit(renew, donate_argnums=2))
