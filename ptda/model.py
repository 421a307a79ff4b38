"""A fitted model: prediction, and its files."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import jax.export
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from ptda.errors import InputError
from ptda.methods import source_free
from ptda.methods.base import UNKNOWN, Method
from ptda.model_formats import (
    FORMAT,
    WITH_UNKNOWN_LOGIT,
    stored_arrays,
    stored_backbone,
    stored_method,
)
from ptda.recipes import get_recipe
from ptda.storage.arrays import file_name, is_whole, read_arrays
from ptda.storage.files import PathLike, json_bytes, lock, read_json, versions
from ptda.storage.output import Files, Output
from ptda.storage.trees import first_difference, pack, unpack
from ptda.training import own_parts
from ptda.training.config import Config
from ptda.training.inputs import check_inputs
from ptda.training.prediction import predict_run
from ptda.training.runner import Outcome
from ptda.training.scales import check_trained_scale
from ptda.training.state import Network, Prediction

DESCRIPTION = "model.json"
WEIGHTS = "weights"
PROBE_TOLERANCE = 0.02
"""Devices round differently, and a module may compute in half precision."""
_KEYS = ("method", "built_in", "recipe", "config", "classes", "input_shape", "seeds", "sha256")
_REMEDY = "Give the folder that a model was saved to, restore it from a copy, or train it again."
_UNSTATED: Any = None


@dataclass(frozen=True, eq=False)
class Model:
    """What `ptda.fit` returns: one run for each seed.

    Attributes:
        network: the method, config and class count.
        recipe: "default" or "paper".
        seeds: the seed of each run.
        runs: each run's weights and loss history.
        input_shape: (length, channels).
        shares: (seeds, classes) each class's share of the target, by counting its predicted labels.
            What a row lacks of 1 was called unknown. It is NaN for a seed that diverged, and in a
            model that ptda 0.2 or earlier saved.
        extremes: (2, 2, channels) the least and the most of a training sample's mean and standard
            deviation. Inputs far outside them are refused. With None, any scale is taken.
    """

    network: Network
    recipe: str
    seeds: tuple[int, ...]
    runs: tuple[Outcome, ...] = field(repr=False)
    input_shape: tuple[int, ...]
    shares: np.ndarray = _UNSTATED
    extremes: np.ndarray | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.shares is None:
            unknown = np.full((len(self.runs), self.network.classes), np.nan)
            object.__setattr__(self, "shares", unknown)

    @property
    def diverged(self) -> np.ndarray:
        """(seeds,) which runs lost finite values or forgot the source. They say only unknown."""
        return np.array([run.diverged for run in self.runs])

    @property
    def thresholds(self) -> np.ndarray:
        """(seeds,) the novelty above which ASY-WLB or UniUDAN says unknown."""
        memories = [run.learned.memory for run in self.runs]
        if not isinstance(memories[0], Mapping) or "threshold" not in memories[0]:
            raise InputError(f"{self.network.method.name} has no threshold. Fit asy-wlb for one.")
        return np.array([memory["threshold"] for memory in memories])

    def with_thresholds(self, thresholds: ArrayLike) -> "Model":
        """A copy with other `thresholds`: one number, or one for each seed. `shares` stay."""
        values = np.asarray(thresholds)
        fits = values.dtype.kind in "iuf" and values.shape in ((), self.thresholds.shape)
        if not fits or not np.isfinite(values).all():
            raise InputError("Give one finite threshold, or one for each seed.")

        def moved(run: Outcome, value: np.float32) -> Outcome:
            memory = {**run.learned.memory, "threshold": value}
            return run._replace(learned=run.learned._replace(memory=memory))

        each = np.broadcast_to(values.astype(np.float32), len(self.runs))
        return replace(self, runs=tuple(map(moved, self.runs, each)))

    def details(self, x: ArrayLike) -> Prediction:
        """Labels, novelty, class probabilities and embeddings, each with the seeds first."""
        inputs = check_inputs("x", x, self.input_shape)
        if self.extremes is not None:
            deviation = np.asarray(self.runs[0].learned.scaling)[1]
            check_trained_scale(inputs, self.extremes, deviation)
        each = [predict_run(self.network, run.learned, inputs) for run in self.runs]
        result = Prediction(*map(np.stack, zip(*each)))
        if len(
            lost := np.flatnonzero(~np.isfinite(result.probabilities[~self.diverged]).all((0, 2)))
        ):
            raise InputError(f"x is far off the scale that was trained on, first in row {lost[0]}.")
        result.labels[self.diverged] = UNKNOWN
        result.probabilities[self.diverged] = np.nan
        return result

    def predict(self, x: ArrayLike) -> np.ndarray:
        """(seeds, n) integer labels of (n, length) or (n, length, channels); -1 is unknown."""
        return self.details(x).labels

    def export(self) -> jax.export.Exported:
        """The model as a function that needs only JAX, on CPU, GPU or TPU, for any batch size.

        It takes (n, length, channels) float32, and gives a dict of what `details` does, for the
        seeds that did not diverge. It does not check its inputs.
        """
        sound = [run.learned for run in self.runs if not run.diverged]

        def details(x: jax.Array) -> dict[str, jax.Array]:
            each = [
                self.network.predict(jax.tree.map(jnp.asarray, run), x)._asdict() for run in sound
            ]
            return jax.tree.map(lambda *parts: jnp.stack(parts), *each)

        shape = *jax.export.symbolic_shape("n"), *self.input_shape
        with jax.enable_x64(False):
            exporter = jax.export.export(jax.jit(details), platforms=("cpu", "cuda", "rocm", "tpu"))
            return exporter(jax.ShapeDtypeStruct(shape, jnp.float32))

    def files(self) -> Files:
        """What `save` writes. The description comes last, since it names the weights."""
        weights = pack([run.learned for run in self.runs])
        method, config = self.network.method, self.network.config
        description = {
            "method": method.name,
            "built_in": _built_in(self.recipe).get(method.name) is method,
            "recipe": self.recipe,
            "config": config.described(),
            "classes": self.network.classes,
            "domains": self.network.domains,
            "input_shape": self.input_shape,
            "seeds": self.seeds,
            "shares": self.shares.tolist(),
            "extremes": None if self.extremes is None else self.extremes.tolist(),
            "sha256": weights.checksum,
            "probe": None if isinstance(config.backbone, str) else _probe(self).tolist(),
            "versions": versions(),
            "history": [jax.tree.map(np.ndarray.tolist, run.history) for run in self.runs],
        }
        return {
            file_name(WEIGHTS, weights.checksum): weights.content,
            DESCRIPTION: json_bytes(FORMAT, description),
        }

    def save(self, folder: PathLike, overwrite: bool = False) -> None:
        """Write the model into `folder`. If that is cut short, any earlier model stays whole.

        `overwrite` replaces an earlier model, and never a file that ptda did not write.
        """
        output = Output(Path(folder), stored_files)
        output.check([DESCRIPTION])
        output.folder.mkdir(parents=True, exist_ok=True)
        with lock(output.folder, "model"):
            if (output.folder / DESCRIPTION).exists() and not overwrite:
                raise InputError(
                    f"{folder} already holds a model. Pass overwrite=True to replace it."
                )
            output.write(self.files(), outdated=stored_files(output.folder))


def stored_files(folder: Path) -> list[str]:
    """The description of the model in `folder` and the weights that match it; none if no model."""
    try:
        stored = read_json(folder / DESCRIPTION, FORMAT, _REMEDY, _KEYS)
    except InputError:
        return []
    if is_whole(folder, WEIGHTS, stored["sha256"]):
        return [DESCRIPTION, file_name(WEIGHTS, stored["sha256"])]
    return [DESCRIPTION]


def _probe(model: Model) -> np.ndarray:
    """The embedding of fixed inputs, by which `load` tells a backbone from another of its shape."""
    learned = model.runs[int(model.diverged.argmin())].learned
    mean, deviation = learned.scaling[:, None, None]
    waves = np.sin(np.arange(2 * np.prod(model.input_shape)) ** 2).reshape(2, *model.input_shape)
    exact = replace(model.network, config=replace(model.network.config, precision="float32"))
    inputs = (mean + deviation * waves).astype(np.float32)
    return predict_run(exact, learned, inputs).embedding


def _built_in(recipe: str) -> dict[str, Method]:
    return {
        **get_recipe(recipe).methods,
        **source_free.METHODS,
        WITH_UNKNOWN_LOGIT.name: WITH_UNKNOWN_LOGIT,
    }


def _method(stored: dict[str, Any], given: Method | None) -> Method:
    if given is None and not stored["built_in"]:
        raise InputError(f"Pass your method {stored['method']!r} to load(folder, method).")
    return stored_method(stored, given or _built_in(stored["recipe"])[stored["method"]])


def _config(stored: dict[str, Any], given: nn.Module | None) -> Config:
    backbone = stored_backbone(stored)
    if isinstance(backbone, str) and given is not None:
        raise InputError(f"This model has ptda's own {backbone!r} backbone. Pass none to load.")
    if not isinstance(backbone, str) and given is None:
        raise InputError(
            f"This model has your backbone: use load(folder, backbone={backbone['class']}(...))."
        )
    return Config(**stored["config"] | {"backbone": given or backbone, "optimizer": None})


def load(
    folder: PathLike, method: Method | None = None, backbone: nn.Module | None = None
) -> Model:
    """Open a saved model. One trained with your own `Method` or backbone needs that again."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"There is no model folder {folder}. {_REMEDY}")
    stored = read_json(folder / DESCRIPTION, FORMAT, _REMEDY, _KEYS)
    try:
        arrays = read_arrays(folder, WEIGHTS, stored["sha256"], _REMEDY)
        network = Network(
            _method(stored, method),
            _config(stored, backbone),
            stored["classes"],
            stored.get("domains", 1),
        )
        shape, seeds = tuple(stored["input_shape"]), tuple(stored["seeds"])
        curves = [{name: np.array(run[name]) for name in run} for run in stored["history"]]
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder / DESCRIPTION} is damaged ({error}). {_REMEDY}") from error

    trained = stored["config"]["backbone"]
    expected = f"the method {stored['method']!r} and the backbone "
    expected += repr(trained) if isinstance(trained, str) else trained["class"]
    outline = [own_parts.outline(network, shape).learned] * len(seeds)
    arrays = stored_arrays(stored, network.method, outline, arrays)
    # A method's memory may depend on the size of the target, which is not stored.
    if difference := first_difference(outline, arrays, within=r"\d+/(params|statistics)/"):
        raise InputError(
            f"This model was trained with {expected}, and what you gave is another: {difference}."
        )
    model = Model(
        network,
        stored["recipe"],
        seeds,
        tuple(map(Outcome, unpack(outline, arrays), curves)),
        shape,
        np.array(stored["shares"]) if "shares" in stored else _UNSTATED,
        np.array(stored["extremes"]) if stored.get("extremes") else None,
    )
    if backbone is not None:
        probe = np.array(stored["probe"])
        if np.linalg.norm(_probe(model) - probe) > PROBE_TOLERANCE * np.linalg.norm(probe):
            raise InputError(
                f"This model was trained with {expected}. Yours has weights of the same shapes, "
                "but computes something else with them."
            )
    return model
