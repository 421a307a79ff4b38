"""Orbax for a process that saves runs of its own, and waits for no other. It is slow to import."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
import tensorstore


class _OwnArrays(ocp.type_handlers.NumpyHandler):
    """Orbax takes host arrays to be alike on every process, and writes them on the first only."""

    async def serialize(self, values: Sequence[np.ndarray], infos: Any, args: Any = None) -> Any:
        for value, info in zip(values, infos):
            await info.await_path_creation()
            own = {
                "driver": "file",
                "path": f"{info.parent_dir}/ocdbt.process_{jax.process_index()}/",
            }
            place = {"driver": "ocdbt", "base": own, "path": f"{info.name}/"}
            spec = {"driver": "zarr", "kvstore": place}
            store = await tensorstore.open(spec, create=True, dtype=value.dtype, shape=value.shape)
            await store.write(value)
        return []


def checkpointer() -> ocp.Checkpointer:
    """For a pytree of host arrays. Any Orbax can read what it writes."""
    me = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(
        primary_host=me, active_processes={me}, barrier_sync_key_prefix=f"process-{me}"
    )
    registry = ocp.type_handlers.create_type_handler_registry(
        (np.ndarray, _OwnArrays()),
        (jax.Array, ocp.type_handlers.ArrayHandler(primary_host=me, array_metadata_store=None)),
        (str, ocp.type_handlers.StringHandler()),  # Format 1 has these two.
        (int, ocp.type_handlers.ScalarHandler()),
    )
    handler = ocp.PyTreeCheckpointHandler(
        multiprocessing_options=alone, type_handler_registry=registry
    )
    return ocp.Checkpointer(handler, multiprocessing_options=alone)
