"""How a result's recordings were described, so that later ones need not be described again."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ptda.errors import InputError
from ptda.io.selection import Recordings, names_a_table
from ptda.monitoring.history import History

SPEED = "rpm", "tacho", "pulses_per_rev", "speed"
RATE = "sample_rate", "force_rate"
OF_FILES = SPEED, RATE, ("channels",)
OF_A_MACHINE = ("machine",), ("units",), ("machine_group",)
OF_A_RESULT = ("baseline",), ("time_from",), ("date_order",)
"""Fields of `Recordings`, in groups that are given or left out together."""


def remember_recordings(given: Recordings, history: History) -> None:
    """Each machine keeps its first description."""
    groups = *OF_FILES, *OF_A_MACHINE, *OF_A_RESULT
    own = {name: np.asarray(asdict(given)[name]).tolist() for group in groups for name in group}
    machines = history.recall("recordings", {})
    machines.setdefault((given.machine or "").casefold(), own)
    history.remember("recordings", machines)


def _restored(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def inherited(given: Recordings, history: History) -> Recordings:
    """With what it leaves out as it was. A new machine takes no other's speed, rate or units."""
    machines: dict[str, dict[str, Any]] = history.recall("recordings", {})
    first = next(iter(machines.values()), None)
    own = machines.get((given.machine or "").casefold())
    if own is None and not given.machine and len(machines) == 1:
        own = first
    if own is None and machines and not (given.machine or names_a_table(given)):
        named = ", ".join(each["machine"] for each in machines.values())
        raise InputError(f"Say which machine they are of, with --machine: {named}, or a new one.")
    of_files = () if names_a_table(given) else OF_FILES
    for earlier, groups in (own, (*of_files, *OF_A_MACHINE)), (first, OF_A_RESULT):
        for group in groups:
            if earlier and not any(getattr(given, name) for name in group):
                values: Any = {name: _restored(earlier[name]) for name in group}
                given = replace(given, **values)
    return given
