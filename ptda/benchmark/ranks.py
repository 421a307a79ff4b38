"""The Friedman and Nemenyi tests, and intervals over seeds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


class Ranking(NamedTuple):
    """Each method's mean rank (1 is best), Friedman's test, and Nemenyi's critical distance."""

    ranks: np.ndarray
    statistic: float
    p_value: float
    critical_distance: float


def critical_distance(methods: int, tasks: int, alpha: float = 0.05) -> float:
    """q_alpha sqrt(k (k + 1) / (6 N)): mean ranks further apart than this differ."""
    q = stats.studentized_range.ppf(1 - alpha, methods, np.inf) / np.sqrt(2)
    return float(q * np.sqrt(methods * (methods + 1) / (6 * tasks)))


def rank_methods(scores: np.ndarray) -> Ranking:
    """Rank (tasks, methods) scores, higher first, with ties averaged and corrected for."""
    tasks, methods = scores.shape
    ranks = stats.rankdata(-scores, axis=1)
    centred = ranks - (methods + 1) / 2
    spread = (centred**2).sum()
    statistic = (methods - 1) * (centred.sum(0) ** 2).sum() / spread if spread else 0.0
    p_value = float(stats.chi2.sf(statistic, methods - 1))
    return Ranking(ranks.mean(0), float(statistic), p_value, critical_distance(methods, tasks))


def half_interval(values: ArrayLike) -> float:
    """Half the width of Student's 95% interval for the mean; NaN for fewer than two values."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return np.nan
    return float(stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values)))
