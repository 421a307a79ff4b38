"""Migrations of a stored model's older formats. Each model goes on predicting as it did.

1: the heads of the ASY-WLB backbones read z itself.
2: the default ASY-WLB had a logit for unknown, and the others' threshold was a coefficient.
3: today's.
"""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from ptda.methods import asy_wlb
from ptda.methods.base import Method, most_likely, most_likely_or_unknown
from ptda.methods.plain import SOURCE_ONLY
from ptda.networks.backbone import UNBOUNDED
from ptda.storage.trees import named_leaves

FORMAT = 3
WITH_UNKNOWN_LOGIT = replace(
    SOURCE_ONLY,
    name="asy-wlb-0.2",
    heads=asy_wlb.HEADS,
    predict=most_likely_or_unknown,
    open_set=True,
    family="asy-wlb",
)
"""All that is needed to predict with the default ASY-WLB of formats 1 and 2."""
_OUR_RULES = most_likely, most_likely_or_unknown, asy_wlb.PRINTED.predict
"""Of the memory and coefficients, these read the threshold at most."""


def stored_method(stored: dict[str, Any], method: Method) -> Method:
    """The method that predicts as `method` did when the model was stored."""
    had_logit = stored["format"] < 3 and method.predict is asy_wlb.BY_RESEMBLANCE.predict
    return WITH_UNKNOWN_LOGIT if had_logit else method


def stored_backbone(stored: dict[str, Any]) -> Any:
    """Today's name for the model's backbone, or the description of a user's."""
    backbone = stored["config"]["backbone"]
    return UNBOUNDED.get(backbone, backbone) if stored["format"] == 1 else backbone


def stored_arrays(
    stored: dict[str, Any], method: Method, outline: Any, arrays: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """With a threshold in the memory, and blanks for what training alone has since come to need."""
    if stored["format"] == FORMAT or not (stored["built_in"] or method.predict in _OUR_RULES):
        return arrays
    blanks = {
        name: np.zeros(leaf.shape, leaf.dtype)
        for name, leaf in named_leaves(outline).items()
        if re.match(r"\d+/(memory|coefficients)/", name)
    }
    # It was a least w_t, and is now a most novelty, which is -w_t.
    thresholds = {
        name.replace("coefficients", "memory"): -value
        for name, value in arrays.items()
        if name.endswith("/coefficients/threshold")
    }
    return blanks | thresholds | arrays
