"""One-dimensional convolution as matrix products.

Inside a compiled loop on CPU, XLA's own convolution is many times slower than a matrix product of
the same size, above all in the backward pass. Arrays here are (channels, length, batch): a shift
in length is then a slice of each row, and a whole layer is one product with a long inner loop.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ptda.networks.cpu.operations import fence

FEW_CHANNELS, BLOCK = 8, 8
"""A layer on so few channels makes so many outputs at once, which fills the product's rows."""


def by_products(x: Array, kernel: Array, stride: int, padding: str, algorithm: str) -> Array:
    """As `convolve`. "auto" takes whichever of "blocked" and "fourier" needs less arithmetic."""
    channels, length, batch = x.shape
    width, _, features = kernel.shape
    ((left, right),) = jax.lax.padtype_to_pads((length,), (width,), (stride,), padding)
    outputs = int((length + left + right - width) // stride + 1)
    if algorithm == "auto":
        direct = outputs * width * channels * features
        period = (length + width // 2) / stride
        transforms = period * (length * channels + outputs * features)
        mixing = 2 * period * stride * channels * features
        algorithm = "fourier" if transforms + mixing < direct else "blocked"
    products = {"blocked": _blocked, "fourier": _fourier}[algorithm]
    # Unfenced, XLA fuses this reshaping with the next layers, into loops that it cannot vectorise.
    return fence(products(fence(x), kernel, stride, int(left), outputs))


def _pad_length(x: Array, before: int, total: int, axis: int = 0) -> Array:
    """Put `before` zeros in front, then pad or cut the axis to `total`."""
    edges = [(0, 0, 0)] * x.ndim
    edges[axis] = before, total - before - x.shape[axis], 0
    return jax.lax.pad(x, jnp.zeros((), x.dtype), edges)


def _blocked(x: Array, kernel: Array, stride: int, left: int, outputs: int) -> Array:
    """Multiply the kernel by the input's patches."""
    channels, _, batch = x.shape
    width, _, features = kernel.shape
    if channels <= FEW_CHANNELS:
        return _banded(x.T, kernel, stride, left, outputs)
    neighbours = -(-width // stride)
    padded = _pad_length(x, left, (outputs + neighbours - 1) * stride, axis=1)
    folded = padded.reshape(channels, -1, stride, batch).transpose(2, 0, 1, 3)
    folded = folded.reshape(stride * channels, -1)
    patches = [
        folded[: (width - i * stride) * channels, i * batch : (i + outputs) * batch]
        for i in range(neighbours)
    ]
    taps = kernel.reshape(-1, features).T
    return (taps @ jnp.concatenate(patches)).reshape(features, outputs, batch)


def _banded(x: Array, kernel: Array, stride: int, left: int, outputs: int) -> Array:
    """For (batch, length, channels) `x`: several outputs at a time, by a band of shifted kernels.

    This is for a first layer. Its inputs come with the batch first, and the product turns them.
    """
    batch, _, channels = x.shape
    width, _, features = kernel.shape
    block = max(1, min(BLOCK, outputs))
    hop, blocks = block * stride, -(-outputs // block)
    span = width + hop - stride
    neighbours = -(-span // hop)
    padded = _pad_length(
        x.reshape(batch, -1), left * channels, (blocks + neighbours - 1) * hop * channels, axis=1
    )
    folded = padded.reshape(batch, -1, hop * channels).swapaxes(0, 1)
    patches = jnp.concatenate(
        [folded[i : i + blocks, :, : (span - i * hop) * channels] for i in range(neighbours)], 2
    )
    taps, step = kernel.reshape(-1, features).T, stride * channels
    banded = jnp.concatenate(
        [jnp.pad(taps, ((0, 0), (i * step, (block - 1 - i) * step))) for i in range(block)]
    )
    result = banded @ patches.reshape(blocks * batch, -1).T
    result = result.reshape(block, features, blocks, batch).transpose(1, 2, 0, 3)
    return result.reshape(features, -1, batch)[:, :outputs]


def _fourier(x: Array, kernel: Array, stride: int, left: int, outputs: int) -> Array:
    """Use the convolution theorem, with the real DFT itself written as a matrix."""
    channels, length, batch = x.shape
    features = kernel.shape[-1]
    rows = -(-length // stride)
    lead = -(-left // stride)
    extra = lead * stride - left
    taps = -(-(len(kernel) + extra) // stride)
    x = _pad_length(x.swapaxes(0, 1), 0, rows * stride).reshape(rows, -1)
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
    return (inverse @ mixed).reshape(outputs, features, batch).swapaxes(0, 1)
