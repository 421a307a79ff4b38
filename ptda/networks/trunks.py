"""A backbone with its classifier, behind one interface, whether it is ptda's or a user's."""

import inspect
from dataclasses import dataclass
from typing import Any, Protocol

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from ptda.errors import InputError
from ptda.networks.backbone import ARCHITECTURES, Backbone, Features, Hook
from ptda.networks.convolution import Algorithm
from ptda.networks.cpu.patching import fast_convolutions
from ptda.networks.initialisation import xavier_limit
from ptda.networks.resnet import ResNet

NAMED = (*ARCHITECTURES, "resnet")
OWN = "own_module"
"""Where a user's module keeps its weights, beside the "classifier"."""
_EXPECTED = "A backbone has __call__(x, train), and maps (n, length, channels) inputs to (n, d)."
Statistics = dict[str, Any]
Widths = tuple[int, int]
"""Of the hidden layer and of the embedding."""


class Trunk(Protocol):
    """`seed` turns dropout on, and `learn` normalises by the batch and tracks its statistics."""

    @property
    def depth(self) -> int:
        """How many blocks a hook can rewrite."""

    @property
    def head_widths(self) -> tuple[int, ...]:
        """Of the hidden layers of a method's heads."""

    def kernel_limit(self, fan_in: int, fan_out: int) -> float:
        """The bound of the uniform draw of a kernel's first weights."""

    def init(self, key: Array, x: Array) -> tuple[Any, Statistics, Widths]:
        """The weights, the batch statistics and the layers' widths."""

    def apply(
        self,
        params: Any,
        statistics: Statistics,
        x: Array,
        seed: Array | None,
        learn: bool,
        hook: Hook | None,
    ) -> tuple[Features, Statistics]:
        """The features of (n, length, channels) inputs, and the statistics after them."""

    def classify(self, params: Any, embedding: Array, seed: Array | None) -> Array:
        """The last layer alone."""


@dataclass(frozen=True)
class _PaperTrunk:
    """One of the `ARCHITECTURES`, which have two dense layers and their own kind of classifier."""

    module: Backbone

    @property
    def depth(self) -> int:
        return len(self.module.architecture.blocks)

    @property
    def head_widths(self) -> tuple[int, ...]:
        return self.module.architecture.head

    def kernel_limit(self, fan_in: int, fan_out: int) -> float:
        return self.module.architecture.kernel_limit(fan_in, fan_out)

    def init(self, key: Array, x: Array) -> tuple[Any, Statistics, Widths]:
        variables = self.module.init(key, x)
        return variables["params"], dict(variables["statistics"]), self.module.architecture.neck

    def apply(
        self,
        params: Any,
        statistics: Statistics,
        x: Array,
        seed: Array | None,
        learn: bool,
        hook: Hook | None,
    ) -> tuple[Features, Statistics]:
        variables = {"params": params, "statistics": statistics}
        result: Any = self.module.apply(variables, x, seed, learn, hook, mutable="statistics")
        features, changed = result
        return features, changed["statistics"]

    def classify(self, params: Any, embedding: Array, seed: Array | None) -> Array:
        logits: Any = self.module.apply({"params": params}, embedding, seed, method="classify")
        return logits


@dataclass(frozen=True)
class _ModuleTrunk:
    """Any Linen module under a linear classifier. Its output is both `hidden` and `embedding`."""

    module: nn.Module
    outputs: int
    convolution: Algorithm
    head_widths: tuple[int, ...] = (64, 64)

    @property
    def _name(self) -> str:
        return type(self.module).__name__

    @property
    def depth(self) -> int:
        takes_hook = callable(self.module) and "hook" in inspect.signature(self.module).parameters
        return getattr(self.module, "depth", 0) if takes_hook else 0

    def kernel_limit(self, fan_in: int, fan_out: int) -> float:
        return xavier_limit(fan_in, fan_out)

    def init(self, key: Array, x: Array) -> tuple[Any, Statistics, Widths]:
        # With three samples, an output whose first axis is not the batch shows.
        x = jnp.concatenate([x[:1]] * 3)
        keys = dict(zip(("params", "dropout"), jax.random.split(jax.random.fold_in(key, 1))))
        try:
            output, variables = self.module.init_with_output(keys, x, train=True)
            at_rest = self.module.init(keys, x, train=False)
        except Exception as error:
            raise InputError(
                f"{self._name}(x, train=...) failed on inputs of {x.shape}: {error}\n{_EXPECTED}"
            ) from error
        shape = getattr(output, "shape", None)
        if shape is None or len(shape) != 2 or shape[0] != len(x):
            found = f"a {type(output).__name__}" if shape is None else f"the shape {shape}"
            raise InputError(
                f"{self._name} gave {found} for inputs of shape {x.shape}. {_EXPECTED}"
            )
        statistics = {name: variables[name] for name in variables if name != "params"} | {
            name: at_rest[name] for name in at_rest if name != "params"
        }
        classifier = nn.Dense(self.outputs).init(key, output.astype(jnp.float32))["params"]
        params = {OWN: variables.get("params", {}), "classifier": classifier}
        return params, statistics, (shape[1], shape[1])

    def apply(
        self,
        params: Any,
        statistics: Statistics,
        x: Array,
        seed: Array | None,
        learn: bool,
        hook: Hook | None,
    ) -> tuple[Features, Statistics]:
        options: dict[str, Any] = {} if hook is None else {"hook": self._batch_first(hook)}
        # Linen draws any other stream that a module names from "params".
        keys = jax.random.split(jax.random.key(0 if seed is None else seed))
        with fast_convolutions(self.convolution):
            result: Any = self.module.apply(
                {"params": params[OWN], **statistics},
                x,
                train=learn,
                rngs={"params": keys[0], "dropout": keys[1]},
                mutable=list(statistics),
                **options,
            )
        embedding, changed = result[0].astype(jnp.float32), result[1]
        return Features(embedding, embedding, self.classify(params, embedding, None)), dict(changed)

    def classify(self, params: Any, embedding: Array, seed: Array | None) -> Array:
        logits: Any = nn.Dense(self.outputs).apply({"params": params["classifier"]}, embedding)
        return logits

    def _batch_first(self, hook: Hook) -> Hook:
        if not self.depth:
            raise InputError(
                f"This method mixes hidden layers (manifold mixup), so it needs more of "
                f"{self._name}: an attribute `depth`, and __call__(x, train, hook=None), which "
                "replaces each block's output h by hook(number, h), for numbers 0 to depth - 1."
            )
        return lambda number, h: jnp.moveaxis(hook(number, jnp.moveaxis(h, 0, -1)), -1, 0)


def make_trunk(backbone: str | nn.Module, outputs: int, convolution: Algorithm) -> Trunk:
    """A named or given backbone, with a classifier of `outputs` logits."""
    if not isinstance(backbone, str):
        return _ModuleTrunk(backbone, outputs, convolution)
    if backbone == "resnet":
        return _ModuleTrunk(ResNet(convolution=convolution), outputs, convolution)
    return _PaperTrunk(Backbone(ARCHITECTURES[backbone], outputs, convolution))
