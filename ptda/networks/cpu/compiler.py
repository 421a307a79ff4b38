"""XLA's options for a training run on a CPU."""

from typing import Any

import jax

from ptda.networks import cpu

LIGHT_BACKBONES = "compact", "asy-wlb-small"
"""A run of these takes less time than compiling it."""


def compiler_options(backbone: object, in_steps: bool) -> dict[str, Any]:
    """A light backbone is compiled quickly, and any other for speed."""
    if not cpu.uses("compiler options"):
        return {}
    # This pass would remove the convolutions' fences before they had kept anything apart.
    options: dict[str, Any] = {"xla_disable_hlo_passes": "cse_barrier_expander"}
    if backbone not in LIGHT_BACKBONES:
        return options
    if not in_steps:
        options["xla_backend_optimization_level"] = 2
    if jax.__version_info__ < (0, 11):  # Later versions lack the older code generator.
        options["xla_cpu_use_fusion_emitters"] = False
    return options
