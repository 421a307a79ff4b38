"""The pretrained network: what it is asked, its shipped weights, and its opinion of a recording."""

import hashlib
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import jax
import numpy as np
from flax.traverse_util import unflatten_dict
from scipy.special import expit

from ptda.features import landmarks
from ptda.networks.comb_network import CombNetwork
from ptda.signal.bearing import FAULTS

LEVELS_DB = (-12.0, -8.0, -4.0, 0.0, 4.0, 10.0, 16.0)
"""For each fault the network says whether its impacts reach each of these levels over the noise."""
DAMAGE_DB = -4.0
"""A fault counts from this level. Sound bearings show fainter lines."""
QUESTIONS = ("abnormal", "wrong_speed", "near_speed", "far_speed")
WEIGHTS_FILE = "pretrained.npz"
MODULE = CombNetwork(
    faults=len(FAULTS),
    guesses=landmarks.GUESSES,
    bands=landmarks.BANDS,
    band_channels=landmarks.BAND_CHANNELS,
    levels=len(LEVELS_DB),
    questions=len(QUESTIONS),
)

Weights = dict[str, Any]
"""The "params" of `MODULE` and the inputs' "scaling", stacked over several networks."""


class Opinion(NamedTuple):
    """Probabilities, as the networks' mean.

    Attributes:
        reached: (faults, levels) that each fault reaches each of `LEVELS_DB`.
        abnormal: that there are impacts which are none of the faults at this speed.
        wrong_speed: that the stated speed is over a tenth off.
        near_speed, far_speed: that the speed of that name in `Landmarks` is the true one.
        votes: (networks, faults) each network's own `probabilities`.
    """

    reached: np.ndarray
    abnormal: float
    wrong_speed: float
    near_speed: float
    far_speed: float
    votes: np.ndarray

    @property
    def probabilities(self) -> np.ndarray:
        """(faults,) that each is damaged."""
        return self.reached[:, LEVELS_DB.index(DAMAGE_DB)]

    @property
    def severities(self) -> np.ndarray:
        """(faults,) expected levels in dB, from -14 for nothing to 19."""
        levels = np.array(LEVELS_DB)
        widths = np.gradient(levels)
        return levels[0] - widths[0] / 2 + self.reached @ widths


@cache
def pretrained() -> Weights:
    """The weights that ship with ptda. `experiments/pretrain.py` makes them."""
    with files("ptda.diagnosis").joinpath(WEIGHTS_FILE).open("rb") as file:
        return dict(unflatten_dict(dict(np.load(file, allow_pickle=False)), sep="/"))


@cache
def pretrained_name() -> str:
    """Tells the shipped weights from those of other releases."""
    content = files("ptda.diagnosis").joinpath(WEIGHTS_FILE).read_bytes()
    return hashlib.sha256(content).hexdigest()[:8]


@jax.jit
def logits(weights: Weights, inputs: jax.Array) -> jax.Array:
    """(networks, n, outputs) for (n, combs * bands, channels) landmarks."""

    def one(weights: Weights) -> Any:
        mean, deviation = weights["scaling"][:, None, None]
        return MODULE.apply({"params": weights["params"]}, (inputs - mean) / deviation, train=False)

    with jax.default_matmul_precision("float32"):
        return jax.vmap(one)(weights)


def opinion_of(each: np.ndarray) -> Opinion:
    """From (networks, outputs) logits."""
    shape = len(each), len(FAULTS), len(LEVELS_DB)
    reached, answers = np.split(expit(each.astype(float)), [-len(QUESTIONS)], axis=1)
    reached = np.minimum.accumulate(reached.reshape(shape), axis=2)
    abnormal, wrong_speed, near_speed, far_speed = answers.mean(0).tolist()
    votes = reached[..., LEVELS_DB.index(DAMAGE_DB)]
    return Opinion(reached.mean(0), abnormal, wrong_speed, near_speed, far_speed, votes)


def stretch_logits(weights: Weights, inputs: list[np.ndarray]) -> np.ndarray:
    """(stretches, networks, outputs). One at a time, so that any number share a compilation."""
    return np.stack([np.asarray(logits(weights, x[None]))[:, 0] for x in inputs])
