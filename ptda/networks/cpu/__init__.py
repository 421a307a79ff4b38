"""All that is there only for a CPU's sake. On an accelerator the plain code runs instead.

`experiments/cpu_aids.py` times training without each aid. One that no longer pays should go.
"""

from typing import Literal

import jax

Aid = Literal["products", "patching", "fences", "hashed dropout", "compiler options"]


def uses(aid: Aid) -> bool:
    """Whether a program that is being traced should use this aid."""
    return jax.default_backend() == "cpu"
