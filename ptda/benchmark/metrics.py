"""Scores, as fractions. Labels are class numbers, with -1 for unknown."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import confusion_matrix, roc_auc_score

from ptda.errors import InputError
from ptda.methods.base import UNKNOWN


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts with true classes in rows and predicted ones in columns. Unknown comes last."""
    return confusion_matrix(truth, predicted, labels=[*range(classes), UNKNOWN])


def class_columns(prefix: str, classes: Sequence[str]) -> list[str]:
    """The names of a column for each class."""
    return [f"{prefix}_{name.replace(' ', '_')}" for name in classes]


def scores(
    test_y: ArrayLike,
    predictions: ArrayLike,
    novelty: ArrayLike | None = None,
    classes: Sequence[str] | None = None,
) -> dict[str, Any]:
    """The scores of `results.csv`. Means are over the classes in `test_y`; NaN is undefined.

    Args:
        test_y: (n,) true labels; -1 is a new class.
        predictions: (n,) labels, which gives numbers; or (seeds, n), which gives (seeds,) arrays.
        novelty: of the same shape, for `unknown_auroc`.
        classes: their names; by default the numbers.

    Returns:
        These scores, by name.

        - `mean_recall`: with unknown classes pooled as one, ASY-WLB's mean class accuracy.
        - `b_accuracy`: the mean of (recall + specificity) / 2, one class against the rest. With a
          single class there is no specificity, and it is the recall.
        - `macro_f1`: the mean of 2 TP / (2 TP + FP + FN).
        - `h_score`: the harmonic mean of the known classes' mean recall and the unknown recall.
        - `unknown_auroc`: how well `novelty` ranks unknown samples above known ones.
        - `unknown_rate`: the share of all samples called unknown.
        - `recall_<class>`: for each class, and for unknown.
    """
    truth, predicted = np.asarray(test_y), np.asarray(predictions)
    ranking = np.full(predicted.shape, np.nan) if novelty is None else np.asarray(novelty)
    if (
        truth.ndim != 1
        or not truth.size
        or predicted.shape[-1:] != truth.shape
        or predicted.ndim > 2
    ):
        raise InputError(
            f"Expected (n,) labels and (n,) or (seeds, n) predictions, not {truth.shape} and "
            f"{predicted.shape}."
        )
    if ranking.shape != predicted.shape:
        raise InputError(f"novelty must have the shape {predicted.shape}, not {ranking.shape}.")
    labels = np.union1d(truth, predicted)
    if labels.dtype.kind not in "biuf" or not np.all((labels % 1 == 0) & (labels >= UNKNOWN)):
        raise InputError("Labels and predictions must be integers from 0 up, or -1 for unknown.")
    names = [str(number) for number in range(int(labels.max()) + 1)] if classes is None else classes
    if labels.max() >= len(names):
        raise InputError(
            f"There is a label {labels.max()}, but only {len(names)} classes are named."
        )
    if predicted.ndim == 1:
        return _scores(truth, predicted, ranking, names)
    each = [_scores(truth, labels, ranks, names) for labels, ranks in zip(predicted, ranking)]
    return {name: np.array([row[name] for row in each]) for name in each[0]}


def _scores(
    truth: np.ndarray, predicted: np.ndarray, novelty: np.ndarray, classes: Sequence[str]
) -> dict[str, float]:
    counts = confusion(truth, predicted, len(classes))
    hits, actual, called = np.diagonal(counts), counts.sum(1), counts.sum(0)
    present, others = actual > 0, len(truth) - actual
    with np.errstate(invalid="ignore", divide="ignore"):
        recall = hits / actual
        specificity = np.where(others > 0, 1 - (called - hits) / others, recall)
        f1 = 2 * hits / (actual + called)
    h_score = auroc = np.nan
    if present[-1] and present[:-1].any():
        known, unknown = np.nanmean(recall[:-1]), recall[-1]
        h_score = 2 * known * unknown / (known + unknown) if known + unknown else 0.0
        auroc = roc_auc_score(truth == UNKNOWN, novelty) if np.isfinite(novelty).all() else np.nan
    names = class_columns("recall", [*classes, "unknown"])
    return {
        "mean_recall": float(recall[present].mean()),
        "b_accuracy": float((recall + specificity)[present].mean() / 2),
        "macro_f1": float(f1[present].mean()),
        "h_score": float(h_score),
        "unknown_auroc": float(auroc),
        "unknown_rate": float(called[-1] / len(truth)),
    } | dict(zip(names, recall.tolist()))
