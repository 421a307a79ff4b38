"""One-dimensional convolution as matrix products.

Inside a compiled loop on CPU, XLA's own convolution is tens of times slower than a matrix
product of the same size. Arrays here are (length, channels, batch): with the batch last,
folding a stride into the channels is a reshape and every product reads contiguous memory.
"""

from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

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
        x: (length, in_channels, batch).
        kernel: (width, in_channels, out_channels).
        stride: input positions between outputs.
        padding: "SAME" gives ceil(length / stride) outputs; "VALID" pads nothing.
        algorithm: "auto" takes whichever of "blocked" and "fourier" needs less arithmetic.

    Returns:
        (outputs, out_channels, batch).
    """
    length, channels, _ = x.shape
    width, _, features = kernel.shape
    ((left, right),) = jax.lax.padtype_to_pads((length,), (width,), (stride,), padding)
    outputs = int((length + left + right - width) // stride + 1)
    if algorithm == "auto":
        direct = outputs * width * channels * features
        period = (length + width // 2) / stride
        transforms = period * (length * channels + outputs * features)
        mixing = 2 * period * stride * channels * features
        algorithm = "fourier" if transforms + mixing < direct else "blocked"
    if algorithm == "native":
        return jax.lax.conv_general_dilated(
            x, kernel, (stride,), padding, dimension_numbers=("HCN", "HIO", "HCN")
        )
    product = {"blocked": _blocked, "fourier": _fourier}[algorithm]
    return product(x, kernel, stride, int(left), outputs)


def _pad_length(x: Array, before: int, total: int) -> Array:
    """Put `before` zeros in front, then pad or cut the first axis to `total`."""
    edges = [(before, total - before - len(x), 0)] + [(0, 0, 0)] * (x.ndim - 1)
    return jax.lax.pad(x, jnp.zeros((), x.dtype), edges)


def _blocked(x: Array, kernel: Array, stride: int, left: int, outputs: int) -> Array:
    """Produce a few outputs at a time, with a banded matrix of shifted kernels."""
    _, channels, batch = x.shape
    width, _, features = kernel.shape
    block = max(1, min(width // (4 * stride), outputs))
    hop = block * stride
    blocks = -(-outputs // block)
    span = width + hop - stride
    neighbours = -(-span // hop)
    folded = _pad_length(x, left, (blocks + neighbours - 1) * hop).reshape(
        -1, hop * channels, batch
    )
    patches = jnp.concatenate(
        [folded[i : i + blocks, : (span - i * hop) * channels] for i in range(neighbours)], axis=1
    )
    taps = kernel.transpose(2, 0, 1).reshape(features, width * channels)
    step = stride * channels
    banded = jnp.concatenate(
        [jnp.pad(taps, ((0, 0), (i * step, (block - 1 - i) * step))) for i in range(block)]
    )
    if block > 1 and jax.default_backend() == "cpu":
        # XLA runs a batch of large products on one core, but each of a loop's on all of them.
        result = jax.lax.map(lambda patch: banded @ patch, patches)
    else:
        result = jnp.broadcast_to(banded, (blocks, *banded.shape)) @ patches
    return result.reshape(-1, features, batch)[:outputs]


def _fourier(x: Array, kernel: Array, stride: int, left: int, outputs: int) -> Array:
    """Use the convolution theorem, with the real DFT itself written as a matrix."""
    length, channels, batch = x.shape
    features = kernel.shape[-1]
    rows = -(-length // stride)
    lead = -(-left // stride)
    extra = lead * stride - left
    taps = -(-(len(kernel) + extra) // stride)
    x = _pad_length(x, 0, rows * stride).reshape(rows, -1)
    kernel = _pad_length(kernel, extra, taps * stride).reshape(taps, -1)

    # Half-integer frequencies pair up exactly (no DC or Nyquist term). The period is long
    # enough that whatever wraps round meets only padding.
    bins = -(-max(rows + lead, outputs + taps - 1 - lead) // 2)
    frequency = np.pi * (np.arange(bins) + 0.5) / bins

    def basis(positions: np.ndarray) -> np.ndarray:
        angle = np.outer(frequency, positions)
        return np.stack([np.cos(angle), np.sin(angle)], axis=1).astype(x.dtype)

    spectrum = (basis(np.arange(rows)).reshape(-1, rows) @ x).reshape(bins, -1, batch)
    response = basis(np.arange(taps) - lead).reshape(-1, taps) @ kernel
    cos, sin = jnp.unstack(response.reshape(bins, 2, stride * channels, features), axis=1)
    mixing = jnp.concatenate([jnp.concatenate([cos, -sin], 2), jnp.concatenate([sin, cos], 2)], 1)
    mixed = jnp.einsum("fio,fib->fob", mixing, spectrum).reshape(2 * bins, -1)
    inverse = basis(np.arange(outputs)).reshape(-1, outputs).T / bins
    return (inverse @ mixed).reshape(outputs, features, batch)
