"""The diagnoser's network as a Flax module, for training."""

import flax.linen as nn
from jax import Array

from ptda.networks.combs import Layout, comb_logits


class CombNetwork(nn.Module):
    """Inputs drop out, so that no answer rests on a few, which a real machine may take past the
    simulated range."""

    layout: Layout
    dropout: float = 0.2

    @nn.compact
    def __call__(self, x: Array, train: bool) -> Array:
        x = nn.Dropout(self.dropout, broadcast_dims=(1,), deterministic=not train)(x)
        return comb_logits(self.layout, lambda name, x, width: nn.Dense(width, name=name)(x), x)
