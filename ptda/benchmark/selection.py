"""Choosing among models without target labels. Every score is higher for a better model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import entr, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize, scale

from ptda.conversion import as_array
from ptda.errors import InputError, require_choice
from ptda.model import Model
from ptda.training.inputs import check_inputs
from ptda.training.prediction import predict_run
from ptda.training.runner import Outcome
from ptda.training.state import Network, Prediction

SCORERS = ("source_risk", "information", "density", "weighted_risk")
DEFAULT_SCORER = "weighted_risk"
ORACLE = "oracle"
MOST_SAMPLES = 512
"""Of each domain. The density takes time and memory with the square of this."""
TEMPERATURE, LEAST_PROBABILITY = 0.05, 1e-7


def information(probabilities: np.ndarray) -> float:
    """H(mean p) - mean H(p) for (m, classes) p: confident predictions, spread over the classes."""
    return float(entr(probabilities.mean(0)).sum() - entr(probabilities).sum(1).mean())


def density(probabilities: np.ndarray) -> float:
    """Soft neighbourhood density: the mean entropy of the softmax of each row's cosines."""
    directions = normalize(probabilities)
    cosines = directions @ directions.T
    np.fill_diagonal(cosines, -np.inf if len(cosines) > 1 else 0)
    return float(entr(softmax(cosines / TEMPERATURE, 1)).sum(1).mean())


def importance(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(n,) p_target / p_source at (n, d) embeddings, by logistic regression. They sum to 1."""
    both = np.concatenate([source, target], dtype=float)
    both, is_target = scale(both) / np.sqrt(both.shape[1]), np.arange(len(both)) >= len(source)
    both = np.c_[both, np.ones(len(both))]  # The intercept is restrained like any weight.
    judge = LogisticRegression(fit_intercept=False, tol=1e-6).fit(both, is_target)
    return softmax(judge.decision_function(both[: len(source)]))


def label_free_scores(
    source: Prediction, labels: np.ndarray, target: Prediction
) -> dict[str, float]:
    """Each of `SCORERS`. The two risks are cross-entropies on the source, with a minus sign."""
    own = source.probabilities[np.arange(len(labels)), labels]
    losses = -np.log(np.maximum(own, LEAST_PROBABILITY))
    return {
        "source_risk": -float(losses.mean()),
        "information": information(target.probabilities),
        "density": density(target.probabilities),
        "weighted_risk": -float(importance(source.embedding, target.embedding) @ losses),
    }


def score_outcome(
    network: Network,
    outcome: Outcome,
    source_x: np.ndarray,
    labels: np.ndarray,
    target_x: np.ndarray,
) -> dict[str, float]:
    """The `label_free_scores` of one run, on a fixed draw from each domain; NaN if it diverged."""
    if outcome.diverged:
        return dict.fromkeys(SCORERS, np.nan)
    rng = np.random.default_rng(0)
    sources, targets = (rng.permutation(len(x))[:MOST_SAMPLES] for x in (source_x, target_x))
    on_source = predict_run(network, outcome.learned, source_x[sources])
    on_target = predict_run(network, outcome.learned, target_x[targets])
    return label_free_scores(on_source, labels[sources], on_target)


class Selection(NamedTuple):
    """The chosen `model`, its `place` among those given, and a row of `scores` for each of them."""

    model: Model
    place: int
    scores: pd.DataFrame


def select(
    models: Sequence[Model],
    source_x: ArrayLike,
    source_y: ArrayLike,
    target_x: ArrayLike,
    scorer: str = DEFAULT_SCORER,
) -> Selection:
    """Choose one of some models without target labels.

    Args:
        models: as `fit` gives them. A model's seeds are averaged; one with a diverged seed loses.
        source_x, source_y: labelled samples, best such as were not trained on.
        target_x: unlabelled ones.
        scorer: "source_risk", "information" (maximisation), "density" (of neighbourhoods) or
            "weighted_risk" (importance-weighted).
    """
    require_choice("scorer", scorer, SCORERS)
    if (
        not isinstance(models, Sequence)
        or not models
        or not all(isinstance(m, Model) for m in models)
    ):
        raise InputError("select needs a list of models. Open a stored one with ptda.load.")
    labels, rows = as_array(source_y), []
    for model in models:
        source = check_inputs("source_x", source_x, model.input_shape)
        target = check_inputs("target_x", target_x, model.input_shape)
        if (
            labels.shape != source.shape[:1]
            or not np.isin(labels, range(model.network.classes)).all()
        ):
            raise InputError("source_y needs a label for each sample, among the models' classes.")
        each = [
            score_outcome(model.network, run, source, labels.astype(int), target)
            for run in model.runs
        ]
        rows.append(pd.DataFrame(each).mean(skipna=False))
    scores = pd.DataFrame(rows)
    place = int(scores[scorer].fillna(-np.inf).argmax())
    return Selection(models[place], place, scores)


def select_runs(results: pd.DataFrame, scorer: str = DEFAULT_SCORER) -> pd.DataFrame:
    """Of the rows of `results.csv`, the one that a scorer picks for each method, task and seed.

    The scorer "oracle" picks by mean recall, which reads the target's labels.
    """
    require_choice("scorer", scorer, [*SCORERS, ORACLE])
    column = "mean_recall" if scorer == ORACLE else f"select_{scorer}"
    if column not in results:
        raise InputError("These results have no label-free scores. Run the sweep in a new folder.")
    ranked = results.sort_values(column, ascending=False, kind="stable")
    return ranked.drop_duplicates(["dataset", "method", "task", "rate", "seed"]).sort_index()
