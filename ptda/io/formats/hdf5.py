"""HDF5, through h5py. A MAT file of version 7.3 is one too."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ptda.io.channels import Contents, check_size, check_unpacked
from ptda.io.formats.variables import Variable, contents, leaves
from ptda.io.rates import stated_rate

_MATLAB_NUMBERS = ("double", "single", "logical", "int", "uint", "struct", "cell")
_SCALES = "scale_factor", "scale", "scaling_factor", "scalefactor", "conversion"
DEEPEST = 32


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _rate(node: Any) -> float | None:
    """From the attributes of a group or data set."""
    for name, value in node.attrs.items():
        is_number = np.size(value) == 1 and np.asarray(value).dtype.kind in "iuf"
        if is_number and (rate := stated_rate(name, np.asarray(value).item())):
            return rate
    return None


def _unpacked(node: Any) -> np.ndarray:
    """With the scale, offset and missing values that netCDF's conventions give as attributes."""
    values = node[()]
    facts = {name.casefold(): np.ravel(value) for name, value in node.attrs.items()}
    numbers = {n: value for n, value in facts.items() if value.dtype.kind in "iuf" and value.size}
    if values.dtype.kind not in "iuf":
        return values
    missing = [value for name in ("_fillvalue", "missing_value") for value in numbers.get(name, ())]
    values = np.where(np.isin(values, missing), np.nan, values) if missing else values
    scale = next((numbers[name] for name in _SCALES if name in numbers), None)
    if scale is None:
        return values
    if scale.size > 1 and np.shape(values)[-1:] != scale.shape:
        scale = scale[:, None]
    return values * scale.astype(float) + numbers.get("add_offset", [0.0])[0]


class _Walk:
    """Finds the data sets of numbers, without reading them or following a link out of the file."""

    def __init__(self) -> None:
        self.passed_over: list[str] = []
        self.seen: set[Any] = set()

    def data_sets(
        self, name: str, node: Any, rate: float | None, depth: int = 0
    ) -> Iterator[tuple[str, Any, float | None]]:
        kind, rate = _text(node.attrs.get("MATLAB_class", "double")), _rate(node) or rate
        if node.id in self.seen or depth > DEEPEST or node.attrs.get("MATLAB_empty"):
            return
        self.seen.add(node.id)
        check_size(0, 0, len(self.seen) // 4)
        if not kind.startswith(_MATLAB_NUMBERS):
            self.passed_over += [f"{name} ({kind})"] * (kind != "char")
        elif isinstance(node, h5py.Group):
            for key in node:
                # MATLAB keeps the insides of cells and objects under names that begin with #.
                if not key.startswith("#") and isinstance(
                    node.get(key, getlink=True), h5py.HardLink
                ):
                    yield from self.data_sets(
                        f"{name}.{key}" if name else key, node[key], rate, depth + 1
                    )
        elif (
            not isinstance(node, h5py.Dataset) or not node.size or node.external or node.is_virtual
        ):
            return
        elif h5py.check_ref_dtype(node.dtype):
            check_size(0, 0, node.size)
            for number, reference in enumerate(np.ravel(node[()]), 1):
                inner = name if node.size == 1 else f"{name}[{number}]"
                yield from self.data_sets(inner, node.file[reference], rate, depth + 1)
        elif (
            node.dtype.kind in "biufV"
            and not node.dtype.hasobject
            and node.dtype.names != ("real", "imag")
        ):
            yield name, node, rate


def read(path: Path) -> Contents:
    with h5py.File(path, "r") as file:
        walk = _Walk()
        found = list(walk.data_sets("", file, None))
        sets = [node for _, node, _ in found]
        check_size(
            max((max(s.shape, default=1) for s in sets), default=0), sum(s.size for s in sets)
        )
        check_unpacked(sum(max(s.size, np.prod(s.chunks or 1)) * s.dtype.itemsize for s in sets))
        variables: list[Variable] = []
        for name, node, rate in found:
            units = (node.attrs[key] for key in node.attrs if key.lower() in ("unit", "units"))
            unit = "".join(map(_text, np.ravel(next(units, ""))[:1]))
            variables += [
                leaf._replace(unit=unit, rate=rate) for leaf in leaves(name, _unpacked(node))
            ]
    return contents(variables, walk.passed_over)
