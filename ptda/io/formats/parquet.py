"""Parquet, through Arrow."""

from pathlib import Path

import pyarrow.parquet as pq
from pyarrow import types

from ptda.io.channels import Channel, Contents, check_size, seconds_since_first

_KINDS = (
    types.is_integer,
    types.is_floating,
    types.is_boolean,
    types.is_timestamp,
    types.is_duration,
)


def read(path: Path) -> Contents:
    with path.open("rb") as raw, pq.ParquetFile(raw) as file:
        numbers = {
            field.name: number
            for number, field in enumerate(file.schema_arrow, 1)
            if any(is_kind(field.type) for is_kind in _KINDS)
        }
        rows = file.metadata.num_rows
        check_size(rows, rows * len(numbers), len(numbers))
        table = file.read(list(numbers))
    channels = []
    for name, number in numbers.items():
        values = table[name].to_numpy()
        stamps = values.dtype.kind in "mM"
        if values.dtype != object:
            values = seconds_since_first(values) if stamps else values
            channels.append(Channel(name, values, number=number, stamps=stamps))
    return Contents(channels)
