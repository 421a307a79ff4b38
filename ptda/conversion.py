"""From whatever holds a user's numbers to a NumPy array."""

from typing import Any

import numpy as np


def as_array(values: Any) -> np.ndarray:
    """A tensor leaves its graph and device, and pandas' missing numbers become NaN."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if "bfloat" in str(values.dtype) else values
    array = np.asarray(values)
    if array.dtype == object and hasattr(values, "to_numpy"):
        kinds = (
            {dtype.kind for dtype in getattr(values, "dtypes", ())}
            if array.ndim > 1
            else {values.dtype.kind}
        )
        if kinds <= set("biuf"):
            return values.to_numpy(float, na_value=np.nan)
    return array
