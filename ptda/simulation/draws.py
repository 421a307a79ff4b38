"""Random numbers of the kinds that a machine's description needs."""

import math

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


class Draws:
    """Hands out numbers from two calls to the generator, since each call is slow to compile."""

    def __init__(self, key: Array, uniforms: int = 512, normals: int = 512) -> None:
        first, second = jax.random.split(key)
        self._pools = jax.random.uniform(first, (uniforms,)), jax.random.normal(second, (normals,))
        self._used = [0, 0]

    def _take(self, pool: int, shape: tuple[int, ...]) -> Array:
        start = self._used[pool]
        self._used[pool] += math.prod(shape)
        return self._pools[pool][start : self._used[pool]].reshape(shape)

    def between(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, *shape: int) -> Array:
        return self._take(0, shape) * (jnp.asarray(high) - low) + low

    def noise(self, *shape: int) -> Array:
        return self._take(1, shape)

    def chance(self, probability: ArrayLike, *shape: int) -> Array:
        return self.between(0, 1, *shape) < probability

    def either(self, probability: ArrayLike, first: ArrayLike, second: ArrayLike = 0.0) -> Array:
        """The first with this probability, and otherwise the second."""
        return jnp.where(self.chance(probability), first, second)

    def spread(self, low: ArrayLike, high: ArrayLike, *shape: int) -> Array:
        """Uniform in the logarithm."""
        return jnp.exp(self.between(jnp.log(low), jnp.log(high), *shape))

    def whole(self, low: ArrayLike, high: ArrayLike) -> Array:
        """From `low` to `high`, both included, as a float."""
        return jnp.floor(self.between(low, jnp.asarray(high) + 0.999))

    def gain(self, low_db: ArrayLike, high_db: ArrayLike, *shape: int) -> Array:
        """An amplitude ratio, uniform in dB."""
        return 10 ** (self.between(low_db, high_db, *shape) / 20)

    def gear_ratio(self) -> Array:
        """The speed of another shaft of the same gearbox. It is usually slower."""
        return self.either(0.6, self.whole(1, 4) / self.whole(2, 7), self.spread(0.15, 1.5))
