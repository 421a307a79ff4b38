"""One-dimensional convolution, in the way that suits the device."""

from typing import Literal

import jax
from jax import Array

from ptda.networks import cpu
from ptda.networks.cpu.products import by_products

Algorithm = Literal["auto", "blocked", "fourier", "native"]
Padding = Literal["SAME", "VALID"]


def convolve(
    x: Array,
    kernel: Array,
    stride: int = 1,
    padding: Padding = "SAME",
    algorithm: Algorithm = "auto",
) -> Array:
    """Cross-correlate as `jax.lax.conv_general_dilated` does, equal to it up to rounding.

    Args:
        x: (in_channels, length, batch).
        kernel: (width, in_channels, out_channels).
        stride: input positions between outputs.
        padding: "SAME" gives ceil(length / stride) outputs; "VALID" pads nothing.
        algorithm: "auto" is matrix products on a CPU, and "native" on an accelerator.

    Returns:
        (out_channels, outputs, batch).
    """
    exported = not isinstance(x.shape[-1], int)  # Its batch is symbolic, and it may run anywhere.
    if exported or algorithm == "native" or (algorithm == "auto" and not cpu.uses("products")):
        layouts = "CHN", "HIO", "CHN"
        return jax.lax.conv_general_dilated(
            x, kernel, (stride,), padding, dimension_numbers=layouts
        )
    return by_products(x, kernel, stride, padding, algorithm)
