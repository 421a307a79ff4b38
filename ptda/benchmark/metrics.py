"""Scores, as fractions. Labels are class numbers, with -1 for unknown."""

import numpy as np
from sklearn.metrics import confusion_matrix, roc_auc_score

from ptda.methods.base import UNKNOWN


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts with true classes in rows and predicted ones in columns. Unknown comes last."""
    return confusion_matrix(truth, predicted, labels=[*range(classes), UNKNOWN])


def scores(
    truth: np.ndarray, predicted: np.ndarray, novelty: np.ndarray, classes: tuple[str, ...]
) -> dict[str, float]:
    """Every score of one run. Means are over the classes in `truth`; what is undefined is NaN.

    Returns:
        mean_recall: with all unknown classes pooled as one, ASY-WLB's mean class accuracy.
        b_accuracy: the mean of (recall + specificity) / 2, one class against the rest. With a
            single class there is no specificity, and it is the recall.
        macro_f1: the mean of 2 TP / (2 TP + FP + FN).
        h_score: the harmonic mean of the known classes' mean recall and the unknown recall.
        unknown_auroc: how well `novelty` ranks unknown samples above known ones.
        unknown_rate: the share of all samples called unknown.
        recall_<class>: for each class, and for unknown.
    """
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
    names = [f"recall_{name.replace(' ', '_')}" for name in (*classes, "unknown")]
    return {
        "mean_recall": float(recall[present].mean()),
        "b_accuracy": float((recall + specificity)[present].mean() / 2),
        "macro_f1": float(f1[present].mean()),
        "h_score": float(h_score),
        "unknown_auroc": float(auroc),
        "unknown_rate": float(called[-1] / len(truth)),
    } | dict(zip(names, recall.tolist()))
