"""Going on from the weights of an earlier run, which may be of another method."""

from typing import Any

import jax
import jax.numpy as jnp

from ptda.errors import InputError
from ptda.storage.trees import first_difference, named_leaves
from ptda.training.state import Learned


def as_start(learned: Learned) -> Learned:
    """Without what a later run does not take over."""
    return learned._replace(memory={}, coefficients={})


def _shapes(tree: Any) -> dict[str, tuple[int, ...]]:
    return {name: leaf.shape for name, leaf in named_leaves(tree).items()}


def started(fresh: Learned, start: Learned) -> Learned:
    """`fresh`, with the backbone, classifier and input scaling of `start`, and each head that fits.

    Only some methods have a logit for unknown. It is dropped, or starts fresh.

    Raises:
        InputError: `start` has other classes, inputs or another backbone.
    """
    classes = len(fresh.present)
    if len(start.present) != classes:
        raise InputError(f"The start has {len(start.present)} classes; expected {classes}.")

    def shared(learned: Learned) -> dict[str, Any]:
        layers: Any = dict(learned.params["backbone"], classifier={})
        return {"backbone": layers, "statistics": learned.statistics, "scaling": learned.scaling}

    if difference := first_difference(shared(fresh), named_leaves(shared(start)), "", "the start"):
        raise InputError(f"The start has another backbone or input: {difference}.")
    classifier = jax.tree.map(
        lambda new, old: (
            jnp.asarray(new).at[..., :classes].set(old[..., :classes])
            if new.shape != old.shape
            else old
        ),
        fresh.params["backbone"]["classifier"],
        start.params["backbone"]["classifier"],
    )
    params = {
        name: start.params[name] if _shapes(start.params.get(name)) == _shapes(own) else own
        for name, own in fresh.params.items()
    }
    params["backbone"] = dict(start.params["backbone"], classifier=classifier)
    return fresh._replace(params=params, statistics=start.statistics, scaling=start.scaling)
