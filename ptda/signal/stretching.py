"""Stretching a spectrum's axis, and taking its lines apart from its trend."""

import jax.numpy as jnp
from jax import Array

TREND_SHARE = 1 / 12
"""The trend is a running mean over this share of the length."""


def stretch(x: Array, factors: Array) -> Array:
    """Move what (n, length, channels) spectra have at bin k to bin `factors` k, for (n,) factors.

    It interpolates linearly. Bins that would come from past the end are mirrored in it.
    """
    last = x.shape[1] - 1
    places = jnp.arange(last + 1)[None] / factors[:, None]
    places = (last - jnp.abs(last - places))[..., None]
    below = jnp.clip(places.astype(jnp.int32), 0, max(last - 1, 0))
    lower, upper = (
        jnp.take_along_axis(x, bins, 1, mode="promise_in_bounds")
        for bins in (below, jnp.minimum(below + 1, last))
    )
    return lower + (places - below) * (upper - lower)


def without_trend(x: Array) -> Array:
    """(n, length, ...) spectra less their running mean, which is mirrored at the ends."""
    half = max(1, int(TREND_SHARE * x.shape[1] / 2))
    padding = [(0, 0), (half + 1, half)] + [(0, 0)] * (x.ndim - 2)
    totals = jnp.cumsum(jnp.pad(x, padding, mode="symmetric"), 1)
    return x - (totals[:, 2 * half + 1 :] - totals[:, : x.shape[1]]) / (2 * half + 1)
