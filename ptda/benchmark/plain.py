"""The simplest things that could match a learned result. Neither has a network."""

import numpy as np
from scipy.stats import median_abs_deviation
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_distances
from sklearn.neighbors import NearestNeighbors

from ptda.benchmark.draws import Draw

NEIGHBOURS = 8


def _flattened(draw: Draw) -> tuple[np.ndarray, ...]:
    """The source, target and test inputs, each sample one row, scaled as a network's are."""
    source = draw.source()[0]
    mean, deviation = source.mean((0, 1)), source.std((0, 1))
    sides = source, draw.target(), draw.test_x
    return tuple(((x - mean) / deviation).reshape(len(x), -1) for x in sides)


def logistic_regression(draw: Draw, strength: float = 1.0) -> np.ndarray:
    """The test labels of a linear classifier on the source; `strength` is scikit-learn's C."""
    source, _, test = _flattened(draw)
    model = LogisticRegression(C=strength, class_weight="balanced", max_iter=300)
    return np.asarray(model.fit(source, draw.source()[1]).predict(test))


def one_distance(draw: Draw) -> tuple[np.ndarray, float]:
    """The test samples' novelty, and a threshold: the target's median plus one robust deviation.

    Novelty is one less the best cosine with a class's mean, in the inputs, with each domain about
    its own centre, after a sample is averaged with its nearest in the target.
    """
    (source, target, test), labels = _flattened(draw), draw.source()[1]
    means = np.stack([source[labels == label].mean(0) for label in np.unique(labels)])
    nearest = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(target))).fit(target)

    def novelty(x: np.ndarray) -> np.ndarray:
        around = nearest.kneighbors_graph(x) @ target
        smoothed = (x + around) / (1 + nearest.n_neighbors)
        return np.asarray(cosine_distances(smoothed - target.mean(0), means - means.mean(0)).min(1))

    own = novelty(target)
    return novelty(test), float(np.median(own) + median_abs_deviation(own, scale="normal"))
