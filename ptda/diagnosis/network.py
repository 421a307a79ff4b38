"""The pretrained network: what it is asked, its shipped weights, and its opinion of a recording."""

import hashlib
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from ptda.features.combs import COMBS, GUESSES
from ptda.features.landmarks import BANDS, Landmarks
from ptda.networks.combs import Channels, Layout, comb_logits
from ptda.signal.bearing import FAULTS

LEVELS_DB = (-12.0, -8.0, -4.0, 0.0, 4.0, 10.0, 16.0)
"""For each fault the network says whether its impacts reach each of these levels over the noise."""
DAMAGE_DB = -4.0
"""A fault counts from this level. Sound bearings show fainter lines."""
QUESTIONS = "abnormal", "wrong_speed", "near_speed", "far_speed", "like_inner", "like_outer"
PAIR_QUESTIONS = "abnormal", "worse"
PAIRED = len(FAULTS) * len(LEVELS_DB) + len(PAIR_QUESTIONS)
"""So many of the last outputs are answered beside a baseline."""
WEIGHTS_FILE = "pretrained.npz"
CHANNELS = Channels(BANDS, in_a_band=75, of_the_comb=96, bandwidth=22, baseline=45)
LAYOUT = Layout(
    len(FAULTS), GUESSES, CHANNELS, len(LEVELS_DB), (len(QUESTIONS), len(PAIR_QUESTIONS))
)

Weights = dict[str, np.ndarray]
"""The inputs' "scaling", and such as "params/blind/kernel", each stacked over several networks."""


class Opinion(NamedTuple):
    """Probabilities, as the networks' mean.

    Attributes:
        reached: (faults, levels) that each fault reaches each of `LEVELS_DB`.
        abnormal: that there are impacts which are none of the faults at this speed. Beside a
            baseline, only those that it lacks count.
        wrong_speed: that the stated speed is over a tenth off.
        near_speed, far_speed: that the speed of that name in `Landmarks` is the true one.
        like_inner, like_outer: that some bearing, this or another, has a fault of that race.
        blind: that the recording is too narrow to have shown faint impacts.
        votes: (networks, faults) each network's own `probabilities`.
        worse: beside a baseline, that anything has changed for the worse.
    """

    reached: np.ndarray
    abnormal: float
    wrong_speed: float
    near_speed: float
    far_speed: float
    like_inner: float
    like_outer: float
    blind: float
    votes: np.ndarray
    worse: float = 0.0

    @property
    def probabilities(self) -> np.ndarray:
        """(faults,) that each is damaged."""
        return self.reached[:, LEVELS_DB.index(DAMAGE_DB)]

    @property
    def like_a_race(self) -> float:
        """That some bearing has a fault of the likelier race."""
        return max(self.like_inner, self.like_outer)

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
        halves = np.load(file, allow_pickle=False)
        return {name: halves[name].astype(np.float32) for name in halves}


@cache
def pretrained_name() -> str:
    """Tells the shipped weights from those of other releases."""
    content = files("ptda.diagnosis").joinpath(WEIGHTS_FILE).read_bytes()
    return hashlib.sha256(content).hexdigest()[:8]


def logits(weights: Weights, inputs: np.ndarray) -> np.ndarray:
    """(networks, n, outputs) for (n, combs, channels) inputs."""

    def of_one(network: int) -> np.ndarray:
        def dense(name: str, x: np.ndarray, width: int) -> np.ndarray:
            kernel, bias = (
                weights[f"params/{name}/{part}"][network] for part in ("kernel", "bias")
            )
            return (x.reshape(-1, len(kernel)) @ kernel + bias).reshape(*x.shape[:-1], width)

        mean, deviation = weights["scaling"][network]
        return comb_logits(LAYOUT, dense, (inputs - mean) / deviation)

    return np.stack([of_one(network) for network in range(len(weights["scaling"]))])


def network_inputs(found: Landmarks, baseline: np.ndarray | None = None) -> np.ndarray:
    """(combs, channels), with zeros for a baseline that there is not."""
    baseline = np.zeros((COMBS, CHANNELS.baseline), np.float32) if baseline is None else baseline
    bandwidth = np.tile(found.bandwidth, (COMBS, 1))
    return np.hstack([found.in_bands.reshape(COMBS, -1), found.of_combs, bandwidth, baseline])


def _faults(chances: np.ndarray) -> dict[str, Any]:
    """From (networks, outputs) that begin with the faults' levels."""
    reached = chances[:, : len(FAULTS) * len(LEVELS_DB)].reshape(len(chances), len(FAULTS), -1)
    reached = np.minimum.accumulate(reached, axis=2)
    return {"reached": reached.mean(0), "votes": reached[..., LEVELS_DB.index(DAMAGE_DB)]}


def _answers(chances: np.ndarray, names: tuple[str, ...]) -> dict[str, Any]:
    return dict(zip(names, chances[:, -len(names) :].mean(0).tolist()))


def opinion_of(each: np.ndarray, paired: bool = False) -> Opinion:
    """From (networks, outputs) logits. If they are `paired` with a baseline, its answers count."""
    alone, beside = np.split(expit(each.astype(float)), [-PAIRED], axis=1)
    found = _faults(alone) | _answers(alone, (*QUESTIONS, "blind"))
    return Opinion(
        **found | _faults(beside) | _answers(beside, PAIR_QUESTIONS) if paired else found
    )


def stretch_logits(inputs: list[np.ndarray]) -> np.ndarray:
    """(stretches, networks, outputs). Each goes alone, so that rounding depends on no other."""
    return np.stack([logits(pretrained(), x[None])[:, 0] for x in inputs])
