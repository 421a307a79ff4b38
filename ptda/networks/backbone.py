"""The feature extractor and classifier, in the shapes that the papers use."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from ptda.errors import InputError
from ptda.networks.convolution import Algorithm, Padding, convolve
from ptda.networks.initialisation import Limit, fan_in_limit, xavier_limit
from ptda.networks.layers import NormPool, adaptive_max_pool, dropout
from ptda.networks.seeds import branch


class Block(NamedTuple):
    """A convolution with batch normalisation, an activation and perhaps max-pooling by two."""

    width: int
    stride: int
    channels: int
    pool: bool = True


@dataclass(frozen=True)
class Architecture:
    """The shape of a backbone and of the heads that read it.

    Attributes:
        blocks: the convolutional trunk.
        cells: max-pool the trunk's output to at most this many positions; None averages it all.
        neck: widths of the two dense layers. The second is the embedding.
        head: hidden widths of every discriminator and auxiliary head.
        prelu: PReLU rather than ReLU, up to the first dense layer.
        normalised: the classifier reads 2 z / |z| rather than z.
        bounded: so do the heads and losses. Beside such a classifier nothing else restrains |z|,
            and an adversarial loss on z itself drives it to infinity.
        padding: of the convolutions.
        last_dropout: the classifier reads z after dropout, unless it is `normalised`.
        kernel_limit: how large the first weights are.
    """

    blocks: tuple[Block, ...]
    cells: int | None
    neck: tuple[int, int] = (256, 128)
    head: tuple[int, ...] = (256, 128)
    prelu: bool = False
    normalised: bool = False
    bounded: bool = False
    padding: Padding = "SAME"
    last_dropout: bool = True
    kernel_limit: Limit = xavier_limit


_ASY_WLB = Architecture(
    (Block(64, 8, 16), Block(3, 1, 32), Block(3, 1, 64), Block(3, 1, 128, pool=False)),
    cells=39,
    neck=(256, 256),
    head=(1024, 1024),
    prelu=True,
    normalised=True,
    bounded=True,
)
ARCHITECTURES = {
    "ptpai": Architecture(
        (Block(128, 2, 16), Block(64, 2, 32), Block(3, 2, 64), Block(3, 2, 128, pool=False)), None
    ),
    "compact": Architecture(
        (Block(5, 1, 16), Block(3, 2, 16)),
        64,
        neck=(128, 64),
        head=(64, 64),
        last_dropout=False,
        kernel_limit=fan_in_limit,
    ),
    "asy-wlb": _ASY_WLB,
    "asy-wlb-small": replace(
        _ASY_WLB,
        blocks=(Block(32, 8, 16), Block(3, 1, 32), Block(3, 1, 32)),
        neck=(128, 64),
        head=(64, 64),
    ),
    "udtl": replace(
        _ASY_WLB,
        blocks=(
            Block(15, 1, 16, pool=False),
            Block(3, 1, 32),
            Block(3, 1, 64, pool=False),
            Block(3, 1, 128, pool=False),
        ),
        cells=4,
        padding="VALID",
    ),
}
REVISIONS = {"compact": 2}
"""Of those that have changed how they train, so that no sweep mixes runs from before and after."""
UNBOUNDED = {name: f"{name}-unbounded" for name, shape in ARCHITECTURES.items() if shape.bounded}
"""What each name means in a model of format 1, whose heads were trained on z itself."""
ARCHITECTURES |= {old: replace(ARCHITECTURES[new], bounded=False) for new, old in UNBOUNDED.items()}


class Features(NamedTuple):
    """What the backbone makes of n inputs: both dense layers before dropout, and the logits."""

    hidden: Array
    embedding: Array
    logits: Array

    @property
    def probabilities(self) -> Array:
        """The softmax of the logits, carrying no gradient."""
        return jax.nn.softmax(jax.lax.stop_gradient(self.logits))


Hook = Callable[[int, Array], Array]
"""Rewrites the (length, channels, batch) output of the trunk block with the given number."""


def onto_sphere(embedding: Array) -> Array:
    """2 z / |z| for each row of (n, d), finite at z = 0."""
    return 2 * embedding * jax.lax.rsqrt((embedding * embedding).sum(-1, keepdims=True) + 1e-12)


class Backbone(nn.Module):
    """From (n, length, channels) inputs to `Features` with `outputs` logits."""

    architecture: Architecture
    outputs: int
    convolution: Algorithm = "auto"

    @nn.compact
    def __call__(
        self, x: Array, seed: Array | None = None, learn: bool = False, hook: Hook | None = None
    ) -> Features:
        """A `seed` turns dropout on; `learn` normalises by the batch and tracks its statistics."""
        shape = self.architecture
        x = x.T
        for number, block in enumerate(shape.blocks):
            if shape.padding == "VALID" and x.shape[1] < block.width:
                raise InputError("The inputs are too short for a backbone without padding.")
            size = (block.width, len(x), block.channels)
            kernel = self.param(f"kernel_{number}", nn.linear.default_kernel_init, size)
            # A bias here would be cancelled by the normalisation.
            x = convolve(x, kernel, block.stride, shape.padding, self.convolution)
            x = NormPool(block.pool, name=f"norm_{number}")(x, learn)
            x = self._activate(x, f"slope_{number}")
            x = x if hook is None else hook(number, x.swapaxes(0, 1)).swapaxes(0, 1)
        x = x.mean(1) if shape.cells is None else adaptive_max_pool(x, shape.cells).swapaxes(0, 1)
        x = x.reshape(-1, x.shape[-1]).T

        hidden = self._activate(nn.Dense(shape.neck[0], name="hidden")(x), "slope_hidden")
        embedding = nn.relu(nn.Dense(shape.neck[1], name="embedding")(dropout(hidden, seed)))
        logits = self.classify(embedding, branch(seed, 0))
        return Features(hidden, onto_sphere(embedding) if shape.bounded else embedding, logits)

    def setup(self) -> None:
        self.classifier = nn.Dense(self.outputs)

    def classify(self, embedding: Array, seed: Array | None = None) -> Array:
        """The last layer alone: (n, outputs) logits of an (n, d) embedding."""
        if self.architecture.normalised:
            return self.classifier(onto_sphere(embedding))
        return self.classifier(dropout(embedding, seed if self.architecture.last_dropout else None))

    def _activate(self, x: Array, name: str) -> Array:
        if not self.architecture.prelu:
            return nn.relu(x)
        return jnp.where(x > 0, x, self.param(name, nn.initializers.constant(0.25), ()) * x)
