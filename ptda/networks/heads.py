"""Discriminators and auxiliary classifiers."""

import inspect
from typing import Any

import flax.linen as nn
import jax
from jax import Array

from ptda.errors import InputError
from ptda.networks.layers import dropout
from ptda.networks.seeds import branch


class Perceptron(nn.Module):
    """Dense layers with ReLU and dropout, from (n, d) to (n, outputs) logits."""

    hidden: tuple[int, ...]
    outputs: int

    @nn.compact
    def __call__(self, x: Array, seed: Array | None = None) -> Array:
        """A `seed` turns dropout on."""
        for number, width in enumerate(self.hidden):
            x = dropout(nn.relu(nn.Dense(width, name=f"dense_{number}")(x)), branch(seed, number))
        return nn.Dense(self.outputs, name="output")(x)


def _mode(module: nn.Module, train: bool) -> dict[str, Any]:
    takes_it = callable(module) and "train" in inspect.signature(module).parameters
    return {"train": train} if takes_it else {}


def own_head_weights(module: nn.Module, key: Array, x: Array) -> Any:
    """The first weights of a user's head, for inputs like `x`."""
    name = type(module).__name__
    try:
        variables = module.init({"params": key, "dropout": key}, x, **_mode(module, True))
    except Exception as error:
        raise InputError(f"The head {name} failed on inputs of {x.shape}: {error}") from error
    if kept := set(variables) - {"params"}:
        raise InputError(f"A head may keep only weights, but {name} keeps {kept}. Use LayerNorm.")
    return variables.get("params", {})


def apply_own_head(module: nn.Module, params: Any, x: Array, seed: Array | None) -> Any:
    """A `seed` means training."""
    rngs = {"params": jax.random.key(0 if seed is None else seed)}  # Every stream comes from it.
    return module.apply({"params": params}, x, rngs=rngs, **_mode(module, seed is not None))
