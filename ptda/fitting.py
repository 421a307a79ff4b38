"""`fit` and `adapt`: from a user's arrays to a model."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ptda.errors import InputError, require_choice
from ptda.methods import source_free
from ptda.methods.base import Method
from ptda.model import Model
from ptda.progress import progress_bar
from ptda.recipes import get_method, given, make_config
from ptda.storage.files import PathLike
from ptda.training.config import Config, ConfigChanges
from ptda.training.domains import check_domains, check_target_labels, domain_count
from ptda.training.inputs import check_coefficients, check_inputs, check_labels, check_seeds
from ptda.training.prediction import class_shares
from ptda.training.runner import Callback, Outcome, run_all
from ptda.training.scales import check_no_wild_values, check_same_scale, extremes
from ptda.training.starting import as_start
from ptda.training.state import Network, Problem

ADAPTING_STEPS = 300
"""Enough for batch statistics at Flax's default momentum of 0.99 to move 95% of the way."""


class Options(NamedTuple):
    """As `fit` takes them."""

    coefficients: Mapping[str, float] | None = None
    start: Model | None = None
    checkpoints: PathLike | None = None
    lanes: int | None = None
    batch_devices: int = 1
    callback: Callback | None = None


def fit(
    method: str | Method,
    source_x: ArrayLike,
    source_y: ArrayLike,
    target_x: ArrayLike | None,
    seeds: int | Iterable[int] = 1,
    *,
    source_domains: ArrayLike | None = None,
    target_y: ArrayLike | None = None,
    start: Model | None = None,
    recipe: str = "default",
    coefficients: Mapping[str, float] | None = None,
    checkpoints: PathLike | None = None,
    lanes: int | None = None,
    batch_devices: int = 1,
    callback: Callback | None = None,
    **config: Unpack[ConfigChanges],
) -> Model:
    """Train on a labelled source and adapt to an unlabelled target.

    Args:
        method: a name such as "ptpai" or "asy-wlb", or your own `Method`.
        source_x: (n, length) or (n, length, channels), usually spectra.
        source_y: (n,) integers 0..C-1.
        target_x: (m, length) or (m, length, channels). None aligns the source's domains with
            each other.
        seeds: how many runs, or which seeds. They spread over all local devices.
        source_domains: (n,) integers 0..D-1, if the source has several domains.
        target_y: (m,) labels of a few target samples, and -1 for the others.
        start: a model of any method, whose weights and input scaling to go on from. Its backbone
            is the default one, and its seeds are taken in turn.
        recipe: "default", or "paper" for the method and schedule as printed.
        coefficients: changes to the method's coefficients.
        checkpoints: a folder from which the same call resumes after an interruption.
        lanes: runs batched by `vmap` on each device; by default as many as pay off.
        batch_devices: split each run's batch over so many devices. The result is the same, up to
            rounding.
        callback: called after each round of each run with a dict of plain numbers: `seed`,
            `round`, `step`, `loss`, and the round's mean of each loss term and metric.
        **config: changes to the `Config`, such as `steps`, `backbone` or `optimizer`.

    Raises:
        InputError: the arrays or settings cannot be used, or every run diverged or forgot
            the source.
    """
    method, seeds = get_method(method, recipe), check_seeds(seeds)
    if not method.needs_source:
        raise InputError(f"{method.name} reads no source. Give it to ptda.adapt.")
    source = check_inputs("source_x", source_x)
    target = source if target_x is None else check_inputs("target_x", target_x, source.shape[1:])
    labels, has_target = check_labels(source_y, len(source)), target_x is not None
    classes, domains = int(labels.max()) + 1, check_domains(source_domains, len(source), has_target)
    known = check_target_labels(target_y, len(target) if has_target else None, classes)
    check_scales(method, source, labels, target, same=has_target)
    if start is not None:
        _check_start(start, source)
        config["backbone"] = config.get("backbone") or start.network.config.backbone
    settings = make_config(method.family, recipe, len(source), config)
    network = Network(method, settings, classes, domain_count(domains), has_target)
    pool, problem = pooled_on_host(source, labels, target if has_target else None)
    problem = problem._replace(source_domains=domains, target_labels=known)
    options = Options(coefficients, start, checkpoints, lanes, batch_devices, callback)
    runs = _trained(network, pool, problem, seeds, options)
    return finished(network, recipe, seeds, runs, target, extremes(pool))


def adapt(
    model: Model,
    target_x: ArrayLike,
    method: str | Method = "shot",
    *,
    coefficients: Mapping[str, float] | None = None,
    callback: Callback | None = None,
    **config: Unpack[ConfigChanges],
) -> Model:
    """Adapt a fitted model to an unlabelled target, with no source data.

    The new model names the source's classes only, and never says unknown.

    Args:
        model: each of its seeds that did not diverge is adapted.
        target_x: (m, length) or (m, length, channels).
        method: "shot", "batch-statistics", or your own `Method` with `needs_source=False`.
        coefficients, callback: as for `fit`.
        **config: as for `fit`. By default there are 300 steps, at a tenth of `fit`'s rate.
    """
    if isinstance(method, str):
        require_choice("source-free method", method.lower(), source_free.METHODS)
        method = source_free.METHODS[method.lower()]
    if method.needs_source:
        raise InputError(f"{method.name} needs a source. Give it to ptda.fit, with start=model.")
    target = check_inputs("target_x", target_x)
    _check_start(model, target)
    check_no_wild_values(target, np.zeros(len(target), int), target, "target_x")
    usual: dict[str, Any] = {"backbone": model.network.config.backbone, "steps": ADAPTING_STEPS}
    usual |= {} if config.get("optimizer") else {"learning_rate": Config.learning_rate / 10}
    settings = make_config(method.family, "default", 0, usual | given(config))
    network = Network(method, settings, model.network.classes)
    seeds = tuple(seed for seed, lost in zip(model.seeds, model.diverged) if not lost)
    # The step draws a source row whatever the method, so one of the target's stands in.
    pool, problem = pooled_on_host(target[:1], np.zeros(1, np.int32), target)
    runs = _trained(network, pool, problem, seeds, Options(coefficients, model, callback=callback))
    seen = None if model.extremes is None else extremes(target, model.extremes)
    return finished(network, "default", seeds, runs, target, seen)


def check_scales(
    method: Method, source: np.ndarray, labels: np.ndarray, target: np.ndarray, same: bool
) -> None:
    """Refuse wild values and, if they should be the `same`, domains on different scales."""
    check_no_wild_values(source, labels, target)
    if same and not method.target_statistics:  # AdaBN is made for a target on another scale.
        check_same_scale(source, labels, target)


def _check_start(start: Model, x: np.ndarray) -> None:
    if not isinstance(start, Model):
        raise InputError(f"Expected a ptda.Model, not {start!r}. Open a stored one with ptda.load.")
    if x.shape[1:] != tuple(start.input_shape):
        raise InputError(
            f"Expected samples of (length, channels) {tuple(start.input_shape)}, which the model "
            f"was trained on, not {x.shape[1:]}."
        )


def pooled_on_host(
    source: np.ndarray, labels: np.ndarray, target: np.ndarray | None
) -> tuple[np.ndarray, Problem]:
    """With no target, the source's rows take its place."""
    pool = source if target is None else np.concatenate([source, target])
    source_rows, target_rows = np.split(np.arange(len(pool), dtype=np.int32), [len(source)])
    return pool, Problem(source_rows, labels, source_rows if target is None else target_rows, {})


def fit_network(
    network: Network,
    source: np.ndarray,
    labels: np.ndarray,
    target: np.ndarray,
    seeds: tuple[int, ...],
) -> Model:
    """`fit`, on (n, length, channels) float32 arrays that need no checks."""
    runs = _trained(network, *pooled_on_host(source, labels, target), seeds, Options())
    return finished(network, "default", seeds, runs, target)


def _trained(
    network: Network, pool: np.ndarray, problem: Problem, seeds: tuple[int, ...], options: Options
) -> list[Outcome]:
    coefficients, start, checkpoints, lanes, batch_devices, callback = options
    problem = problem._replace(coefficients=check_coefficients(network.method, coefficients or {}))
    starts = [as_start(run.learned) for run in start.runs if not run.diverged] if start else [None]
    problems = [problem._replace(start=own) for own, _ in zip(cycle(starts), seeds)]
    folder = None if checkpoints is None else Path(checkpoints)
    report = (lambda place, metrics: callback(metrics)) if callback else None
    with progress_bar("Training", len(seeds)) as advance:
        return list(
            run_all(network, pool, problems, seeds, advance, folder, lanes, report, batch_devices)
        )


def finished(
    network: Network,
    recipe: str,
    seeds: tuple[int, ...],
    runs: Sequence[Outcome],
    target: np.ndarray,
    seen: np.ndarray | None = None,
) -> Model:
    """The model of some runs, with the class shares of `target` and the `extremes` that were
    `seen`; unless every run diverged."""
    failed = [seed for seed, run in zip(seeds, runs) if run.diverged]
    if len(failed) == len(seeds):
        raise InputError(
            "Training diverged: it lost finite values, or forgot the source. Lower learning_rate, "
            "or the strength of the alignment."
        )
    if failed:
        warnings.warn(
            f"Seeds {failed} diverged or forgot the source, and call every sample unknown.",
            stacklevel=3,
        )
    shares = np.stack([class_shares(network, run.learned, target) for run in runs])
    shares[[run.diverged for run in runs]] = np.nan
    return Model(network, recipe, seeds, tuple(runs), target.shape[1:], shares, seen)
