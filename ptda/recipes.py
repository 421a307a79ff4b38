"""What `paper` and `default` mean: source data, input, backbone, schedule and coefficients.

`paper` is each method as printed. `default` has the same losses, with the settings that did best
on the development half of `shifts`. Nothing that this module imports knows of either.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Protocol

from ptda.errors import InputError, require_choice
from ptda.features.bearing import BearingFrontEnd
from ptda.features.gear import GearEnvelopeFrontEnd, GearFrontEnd
from ptda.features.rectified import RectifiedFrontEnd
from ptda.io.recording import Recording
from ptda.methods import asy_wlb, dcc, outside, plain, ptpai
from ptda.methods.base import Method
from ptda.signal.bearing import Orders
from ptda.simulation.faults import Simulator
from ptda.simulation.pulse_train import PulseTrain
from ptda.training.config import FEWEST_ROUNDS, Config, round_length

WARM_UP = 1 / FEWEST_ROUNDS
"""By default both papers' methods first learn the source for this share of the run. By then a
round has ended, so the alignment never starts without its weights."""
DEFAULT_PTPAI = ptpai.Parts(
    ptpai.PRINTED
    | {"reversal": 0.05, "discrepancy": 0.3, "delay": WARM_UP}
    | {"floor": 0.1, "share_power": 0.75, "sharpness": 3.0},
    bandwidths=(1.0, 2.0),
    layers=("embedding",),
    radius=4.0,
)
DEFAULT_ASY_WLB = replace(
    asy_wlb.BY_RESEMBLANCE,
    coefficients=dict(asy_wlb.PRINTED.coefficients, reversal=0.05, trust=0.3, delay=WARM_UP),
)
"""docs/methods.md gives the reason for each setting, and docs/results.md its effect."""
AXIS_ORDERS = Orders(inner=5.5, outer=3.5, ball=4.7, cage=0.4)
"""A typical bearing. Between real rigs it only sets the axis: ten revolutions, to order 25.6."""
PRINTED_CONFIGS = {
    "ptpai": Config("ptpai", batch_size=128, schedule="ptpai", balanced=False),
    "asy-wlb": Config("asy-wlb", learning_rate=0.03, schedule="asy-wlb", balanced=False),
}
PRINTED_EPOCHS = {"ptpai": 200, "asy-wlb": 300}
ROUND_EPOCHS = {"ptpai": 1, "asy-wlb": 10}
"""Between passes over the target. ASY-WLB's epochs are only about ten steps long."""


class Faults(Protocol):
    """The settings of both ways of simulating faults, as a `Preparation` has them."""

    @property
    def simulator(self) -> Simulator: ...
    @property
    def reading(self) -> PulseTrain: ...
    @property
    def loudness(self) -> float: ...


BearingFront = BearingFrontEnd | RectifiedFrontEnd


@dataclass(frozen=True)
class Recipe:
    """The parts of one recipe.

    Attributes:
        methods: by name. Each is made once, so its compilation is reused.
        config: from a method's family, the size of the source, and the user's changes.
        refines_speed: find each bearing recording's true speed, rather than trust the stated one.
        knows_geometry: between two rigs, give `fault_windows` in place of the `order_front`.
        bearing_front: from the orders, the healthy stretches, every shaft speed in Hz, and the
            simulators' settings.
        order_front: the front end between real bearings, from a rig's sample rate and speeds.
        gear_front: the front end between working conditions.
        gear_config: what those inputs change in the config, whatever the method.
    """

    methods: Mapping[str, Method]
    config: Callable[[str, int, Mapping[str, Any]], Config]
    refines_speed: bool
    knows_geometry: bool
    bearing_front: Callable[[Orders, list[Recording], list[float], Faults], BearingFront]
    order_front: Callable[[float, list[float]], BearingFront]
    gear_front: type[GearFrontEnd]
    gear_config: Mapping[str, Any]


BASELINES = (
    *(plain.SOURCE_ONLY, plain.DTLCNN, plain.DANN, plain.CDAN, plain.SDSAN, ptpai.CWATN),
    *(outside.ADABN, outside.DEEP_CORAL, outside.MCC, outside.PADA),
    *(asy_wlb.UNIUDAN, plain.OSBP, dcc.DCC, outside.OVANET),
)
"""Under both recipes these are their authors' methods, at their authors' strengths."""


def _methods(ptpai_parts: ptpai.Parts, asy_wlb_method: Method) -> dict[str, Method]:
    methods = *ptpai.variants(ptpai_parts), asy_wlb_method, *BASELINES
    return {method.name: method for method in methods}


def _printed_config(family: str, source_size: int, changes: Mapping[str, Any]) -> Config:
    """The papers count in epochs, which are passes over the source."""
    config = replace(PRINTED_CONFIGS[family], **changes)
    epoch = -(-source_size // config.batch_size)
    steps = changes.get("steps", PRINTED_EPOCHS[family] * epoch)
    round_steps = changes.get("round_steps", round_length(steps, ROUND_EPOCHS[family] * epoch))
    return replace(config, steps=steps, round_steps=round_steps)


def _printed_front(
    orders: Orders, healthy: list[Recording], speeds: list[float], faults: Faults
) -> BearingFront:
    return RectifiedFrontEnd.design(orders, healthy[0].sample_rate, fmean(speeds), faults.reading)


def _default_front(
    orders: Orders, healthy: list[Recording], speeds: list[float], faults: Faults
) -> BearingFront:
    front = BearingFrontEnd.design(orders, healthy[0].sample_rate, max(speeds))
    return replace(front, simulator=faults.simulator, loudness=faults.loudness).calibrate(healthy)


PAPER = Recipe(
    methods=_methods(ptpai.Parts(ptpai.PRINTED), asy_wlb.PRINTED),
    config=_printed_config,
    refines_speed=False,
    knows_geometry=False,
    bearing_front=_printed_front,
    order_front=lambda rate, speeds: RectifiedFrontEnd.design(
        AXIS_ORDERS, rate, fmean(speeds), PulseTrain()
    ),
    gear_front=GearEnvelopeFrontEnd,
    gear_config={},
)
DEFAULT = Recipe(
    methods=_methods(DEFAULT_PTPAI, DEFAULT_ASY_WLB),
    config=lambda family, source_size, changes: Config(**changes),
    refines_speed=True,
    knows_geometry=True,
    bearing_front=_default_front,
    order_front=lambda rate, speeds: BearingFrontEnd.design(AXIS_ORDERS, rate, max(speeds)),
    gear_front=GearFrontEnd,
    gear_config={"backbone": "asy-wlb-small", "steps": 400},
)
RECIPES = {"default": DEFAULT, "paper": PAPER}


def get_recipe(name: str) -> Recipe:
    """Look up a recipe."""
    require_choice("recipe", name, RECIPES)
    return RECIPES[name]


def get_method(method: str | Method, recipe: str = "default") -> Method:
    """Look up a method by name. A user's own `Method` passes through."""
    if isinstance(method, Method):
        return method
    methods = get_recipe(recipe).methods
    require_choice("method", str(method).lower(), methods)
    return methods[method.lower()]


def given(changes: Mapping[str, Any]) -> dict[str, Any]:
    """A change to None is no change."""
    return {name: value for name, value in changes.items() if value is not None}


def make_config(family: str, recipe: str, source_size: int, changes: Mapping[str, Any]) -> Config:
    """A recipe's config with `changes`. Only `paper` depends on the family and the size."""
    changes = given(changes)
    for name in changes:
        require_choice("setting", name, Config.__dataclass_fields__)
    if "optimizer" in changes and changes.keys() & {"learning_rate", "schedule"}:
        raise InputError("An optimizer has its own rate. Leave out learning_rate and schedule.")
    return get_recipe(recipe).config(family, source_size, changes)
