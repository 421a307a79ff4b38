"""`fit`: from a user's arrays to a model."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from ptda.errors import InputError
from ptda.methods.base import Method
from ptda.model import Model
from ptda.progress import progress_bar
from ptda.recipes import get_method, make_config
from ptda.storage.files import PathLike
from ptda.training.config import ConfigChanges
from ptda.training.inputs import check_coefficients, check_inputs, check_labels, check_seeds
from ptda.training.prediction import class_shares
from ptda.training.runner import Callback, run_all
from ptda.training.scales import check_no_wild_values, check_same_scale
from ptda.training.state import Network, Problem


def fit(
    method: str | Method,
    source_x: ArrayLike,
    source_y: ArrayLike,
    target_x: ArrayLike,
    seeds: int | Iterable[int] = 1,
    *,
    recipe: str = "default",
    coefficients: Mapping[str, float] | None = None,
    checkpoints: PathLike | None = None,
    lanes: int | None = None,
    callback: Callback | None = None,
    **config: Unpack[ConfigChanges],
) -> Model:
    """Train on a labelled source and adapt to an unlabelled target.

    Args:
        method: a name such as "ptpai" or "asy-wlb", or your own `Method`.
        source_x: (n, length) or (n, length, channels), usually spectra.
        source_y: (n,) integers 0..C-1.
        target_x: (m, length) or (m, length, channels).
        seeds: how many runs, or which seeds. They spread over all local devices.
        recipe: "default", or "paper" for the method and schedule as printed.
        coefficients: changes to the method's coefficients.
        checkpoints: a folder from which the same call resumes after an interruption.
        lanes: runs batched by `vmap` on each device; by default as many as pay off.
        callback: called after each round of each run with a dict of plain numbers: `seed`,
            `round`, `step`, `loss`, and the round's mean of each loss term and metric.
        **config: changes to the `Config`, such as `steps`, `backbone` or `optimizer`.

    Raises:
        InputError: the arrays or settings cannot be used, or every run diverged or forgot
            the source.
    """
    method, seeds = get_method(method, recipe), check_seeds(seeds)
    source = check_inputs("source_x", source_x)
    target = check_inputs("target_x", target_x, source.shape[1:])
    labels = check_labels(source_y, len(source))
    check_no_wild_values(source, labels, target)
    if not method.target_statistics:  # AdaBN is made for a target on another scale.
        check_same_scale(source, labels, target)
    settings = make_config(method.family, recipe, len(source), config)
    network = Network(method, settings, int(labels.max()) + 1)
    options = recipe, coefficients, checkpoints, lanes, callback
    return fit_network(network, source, labels, target, seeds, *options)


def fit_network(
    network: Network,
    source: np.ndarray,
    labels: np.ndarray,
    target: np.ndarray,
    seeds: tuple[int, ...],
    recipe: str = "default",
    coefficients: Mapping[str, float] | None = None,
    checkpoints: PathLike | None = None,
    lanes: int | None = None,
    callback: Callback | None = None,
) -> Model:
    """`fit`, on (n, length, channels) float32 arrays that need no checks."""
    pool = np.concatenate([source, target])
    source_rows, target_rows = np.split(np.arange(len(pool), dtype=np.int32), [len(source)])
    values = check_coefficients(network.method, coefficients or {})
    problems = [Problem(source_rows, labels, target_rows, values)] * len(seeds)
    folder = None if checkpoints is None else Path(checkpoints)
    report = (lambda place, metrics: callback(metrics)) if callback else None
    with progress_bar("Training", len(seeds)) as advance:
        runs = tuple(run_all(network, pool, problems, seeds, advance, folder, lanes, report))
    failed = [seed for seed, run in zip(seeds, runs) if run.diverged]
    if len(failed) == len(seeds):
        raise InputError(
            "Training diverged: it lost finite values, or forgot the source. Lower learning_rate, "
            "or the strength of the alignment."
        )
    if failed:
        warnings.warn(
            f"Seeds {failed} diverged or forgot the source, and call every sample unknown.",
            stacklevel=2,
        )
    shares = np.stack([class_shares(network, run.learned, target) for run in runs])
    shares[[run.diverged for run in runs]] = np.nan
    return Model(network, recipe, seeds, runs, source.shape[1:], shares)
