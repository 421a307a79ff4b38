"""The check that each public loss makes of its arguments."""

from typing import Any

import chex
import jax.numpy as jnp

from ptda.errors import InputError


def require_shapes(shapes: str, **arrays: Any) -> None:
    """Refuse arrays that do not have the named axes, where one name is one size.

    For example, `require_shapes("n d, m d", source=source, target=target)`. None is not checked.
    """
    sizes: dict[str, int] = {}
    for (name, array), axes in zip(arrays.items(), map(str.split, shapes.split(",")), strict=True):
        if array is None:
            continue
        shape = jnp.asarray(array).shape
        try:
            chex.assert_shape(jnp.asarray(array), [sizes.get(axis) for axis in axes])
        except AssertionError:
            expected = ", ".join(f"{a}={sizes[a]}" if a in sizes else a for a in axes)
            raise InputError(f"Expected {name} of shape ({expected}), not {shape}.") from None
        sizes.update(zip(axes, shape))
