"""The simplest things that could match a learned result. Neither has a network."""

from collections.abc import Sequence

import jax
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from ptda.benchmark.draws import PADDING, Draw
from ptda.benchmark.metrics import scores
from ptda.benchmark.preparation import Preparation
from ptda.benchmark.suites import BuiltIn
from ptda.clustering.matching import match_groups

_match = jax.jit(match_groups, static_argnums=4)


def _flattened(draw: Draw) -> Draw:
    """With each input as one row, scaled as a network's inputs are."""
    source = draw.source()[0]
    mean, deviation = source.mean((0, 1)), source.std((0, 1))
    pool, test_x = (((x - mean) / deviation).reshape(len(x), -1) for x in (draw.pool, draw.test_x))
    return draw._replace(pool=pool, test_x=test_x)


def logistic_regression(draw: Draw, strength: float = 1.0) -> np.ndarray:
    """The test labels of a linear classifier on the source; `strength` is scikit-learn's C."""
    flat = _flattened(draw)
    model = LogisticRegression(C=strength, class_weight="balanced", max_iter=300)
    return np.asarray(model.fit(*flat.source()).predict(flat.test_x))


def grouping(draw: Draw) -> np.ndarray:
    """The target's groups, labelled as default ASY-WLB begins; then the nearest neighbour."""
    flat, channels = _flattened(draw), draw.pool.shape[2]
    source, target = flat.pool[flat.source_rows], flat.pool[flat.target_rows]
    members = jax.nn.one_hot(draw.source_labels, len(draw.classes))
    valid = draw.target_rows != PADDING
    labels = np.asarray(_match(source, members, target, valid, channels).labels)
    nearest = KNeighborsClassifier(1).fit(target[valid], labels[valid])
    return np.asarray(nearest.predict(flat.test_x))


def without_network(
    dataset: str,
    tasks: Sequence[str] = (),
    rates: Sequence[float] = (1,),
    seeds: int = 1,
    strength: float = 1.0,
) -> pd.DataFrame:
    """Rows like those of `results.csv`, for both rules."""
    suite, rows = BuiltIn(dataset, "default", Preparation()), []
    for task in suite.choose(tasks, rates):
        linear = logistic_regression(suite.draw(task, 1, 0), strength)  # It never sees the target.
        for rate, seed in ((rate, seed) for rate in rates for seed in range(seeds)):
            draw = suite.draw(task, rate, seed)
            about = {
                "dataset": dataset,
                "task": task,
                "rate": rate,
                "seed": seed,
                "diverged": False,
            }
            for name, labels in {"logistic regression": linear, "grouping": grouping(draw)}.items():
                rows.append(
                    about | {"method": name} | scores(draw.test_y, labels, None, draw.classes)
                )
    return pd.DataFrame(rows)
