"""The network's inputs about a baseline: what it already had at each comb, and what has risen."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ptda.diagnosis.analysis import Analysis
from ptda.diagnosis.baseline import Change
from ptda.diagnosis.excess import HARMONICS
from ptda.diagnosis.findings import HEALTHY
from ptda.diagnosis.network import network_inputs, stretch_logits
from ptda.diagnosis.profile import nearest_levels
from ptda.features.landmarks import channels


def _rise(decibels: ArrayLike) -> np.ndarray:
    """Fine for a few dB, and coarse for another unit's tens."""
    return np.arcsinh(np.asarray(decibels) / 4)


def beside_baseline(change: Change, combs: np.ndarray, cage: float) -> np.ndarray:
    """(combs, channels) for combs at these orders of the settled speed."""
    excess, harmonics = change.excess, combs[:, None] * HARMONICS
    speed_ratio, levels, broadband = nearest_levels(change.profile, change.tier.profiles[HEALTHY])
    new = excess.at(harmonics)
    has, had = (excess.read(lines, harmonics) for lines in (excess.lines.heights, excess.had))
    band, each = has.sum(-1).argmax(0), np.arange(len(combs))
    sidebands = excess.at(np.abs(combs[:, None] + np.array([-1, 1, -cage, cage])))
    at_combs = {
        "harmonics in its best band": has[band, each],
        "the baseline's there": had[band, each],
        "the baseline's in any band": had.max(0),
        "new harmonics in any band": new.max(0),
        "new sidebands": sidebands.max(0),
        "that band's rise": _rise(np.stack([levels[band], broadband[band]], 1)),
    }
    overall = {
        "there is a baseline": 1,
        # Another gain raises tones and noise alike. Damage raises the noise of some bands.
        "rise of each band and overall": _rise(levels),
        "the same without tones": _rise(broadband[:-1]),
        "those over the least": _rise(np.r_[levels, broadband[:-1]] - min(*levels, *broadband)),
        "beyond what the speed explains": _rise([change.louder, change.quieter, change.gain]),
        "rougher": _rise(change.rougher),
        "speed ratio": [np.log(speed_ratio), change.other_speed],
        "the best new comb, and noise's height": [change.comb.score, excess.lines.noise],
    }
    return np.hstack([channels(at_combs, len(combs)), np.tile(channels(overall), (len(combs), 1))])


def paired(analysis: Analysis, change: Change) -> Analysis:
    """As the network reads it beside the baseline."""
    cage = analysis.orders.cage
    inputs = [
        network_inputs(found, beside_baseline(change, found.orders / analysis.moved, cage))
        for found in analysis.landmarks
    ]
    return replace(analysis, logits=stretch_logits(inputs), paired=True)
