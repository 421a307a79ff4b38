"""Which rows a step draws."""

import jax
import jax.numpy as jnp
from jax import Array

from ptda.networks.cpu.operations import fence
from ptda.training.state import Network, Problem

KEY_WORDS, DROPOUT_SEEDS, FLOAT_BITS = 2, 3, 24
PADDING = -1


def running_odds(groups: Array, count: int, balanced: bool) -> Array:
    """The running total of each sample's chance of being drawn, ending at 1.

    `groups` is (n,) integers below `count`, with -1 for a sample that is never drawn. If
    `balanced`, each group is drawn equally often.
    """
    members = jax.nn.one_hot(groups, count, dtype=jnp.int32)
    # Whole counts keep the total exact, so that padding is never drawn.
    seen, sizes = members.cumsum(0), members.sum(0, keepdims=True)
    total = (seen / jnp.maximum(sizes, 1) if balanced else seen).sum(1)
    return total / total[-1]


def source_odds(network: Network, problem: Problem) -> Array:
    """A balanced run draws each class of each domain equally often."""
    groups = problem.source_labels
    if problem.source_domains is not None:
        groups = jnp.where(groups < 0, PADDING, groups + network.classes * problem.source_domains)
    return running_odds(groups, network.classes * network.domains, network.config.balanced)


def drawn(odds: Array, uniform: Array) -> Array:
    """A sample's position for each number in [0, 1)."""
    return jnp.searchsorted(odds, uniform, side="right", method="scan_unrolled")


def randomness(run_key: Array, step: Array, batch_size: int) -> tuple[Array, Array, Array, Array]:
    """The method's key, three dropout seeds, and (batch_size,) uniform draws for each domain.

    They come from one call to the generator, which compiles far faster than several.
    """
    key = jax.random.fold_in(jax.random.wrap_key_data(run_key), step)
    words = jax.random.bits(key, (KEY_WORDS + DROPOUT_SEEDS + 2 * batch_size,), "uint32")
    words = fence(words)
    key_words, seeds, draws = jnp.split(words, [KEY_WORDS, KEY_WORDS + DROPOUT_SEEDS])
    uniform = (draws.reshape(2, -1) >> 32 - FLOAT_BITS).astype(jnp.float32) / 2**FLOAT_BITS
    return jax.random.wrap_key_data(key_words, impl="threefry2x32"), seeds, uniform[0], uniform[1]


def in_round(network: Network, problem: Problem, number: Array) -> Problem:
    """The problem of one round. Without a target, half of the source domains stand in for it.

    They keep their labels, and are drawn anew for each round. Domain 0 is never among them, so
    that of two domains each keeps its side, and a discriminator need not learn it all again.
    """
    if network.has_target or not network.method.adapts:
        return problem
    places = jax.random.permutation(jax.random.key(number), network.domains - 1)
    stands_in = jnp.append(False, places < network.domains // 2)[problem.source_domains]

    def side(chosen: Array) -> tuple[Array, Array, Array, Array]:
        chosen &= problem.source_labels >= 0
        order = jnp.argsort(~chosen)  # Padding comes last.
        labels = jnp.where(chosen, problem.source_labels, PADDING)
        return (
            problem.source_rows[order],
            labels[order],
            problem.source_domains[order],
            chosen[order],
        )

    source_rows, source_labels, source_domains, _ = side(~stands_in)
    target_rows, target_labels, target_domains, valid = side(stands_in)
    return problem._replace(
        source_rows=source_rows,
        source_labels=source_labels,
        source_domains=source_domains,
        target_rows=jnp.where(valid, target_rows, PADDING),
        target_labels=target_labels,
        target_domains=target_domains,
    )
