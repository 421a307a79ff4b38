"""Runs a user's one-dimensional `nn.Conv` layers through `convolve`.

On CPU that is about ten times as fast inside the compiled loop, and equal up to rounding.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from ptda.networks import cpu
from ptda.networks.convolution import Algorithm, convolve


def _convolution(
    algorithm: Algorithm,
    x: Array,
    kernel: Array,
    strides: Sequence[int],
    padding: Any,
    **options: Any,
) -> Array:
    """As `jax.lax.conv_general_dilated`, which still does the dilated and grouped ones."""
    spacings = [*options["lhs_dilation"], *options["rhs_dilation"], options["feature_group_count"]]
    if x.ndim != 3 or x.dtype != jnp.float32 or set(spacings) != {1} or x.shape[1] < len(kernel):
        return jax.lax.conv_general_dilated(x, kernel, strides, padding, **options)
    if isinstance(padding, str):
        padding = jax.lax.padtype_to_pads(x.shape[1:2], kernel.shape[:1], strides, padding)
    ((before, after),) = padding
    padded = jax.lax.pad(x, jnp.zeros((), x.dtype), [(0, 0, 0), (before, after, 0), (0, 0, 0)])
    return convolve(padded.T, kernel, strides[0], "VALID", algorithm).T


def fast_convolutions(algorithm: Algorithm) -> AbstractContextManager[None]:
    """Within this context `nn.Conv` uses the algorithm."""
    if algorithm == "native" or (algorithm == "auto" and not cpu.uses("patching")):
        return nullcontext()

    def intercept(call: Callable[..., Any], arguments: Any, options: Any, context: Any) -> Any:
        layer = context.module
        if type(layer) is nn.Conv and not (
            layer.conv_general_dilated or layer.conv_general_dilated_cls
        ):
            # Linen works on a copy of the layer here, so the user's own is not changed.
            object.__setattr__(layer, "conv_general_dilated", partial(_convolution, algorithm))
        return call(*arguments, **options)

    return nn.intercept_methods(intercept)
