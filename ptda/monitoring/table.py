"""The rows of `diagnosis.csv`."""

from datetime import datetime
from typing import Any

import numpy as np

from ptda.diagnosis.findings import UNREADABLE
from ptda.io.times import When
from ptda.monitoring.plant import Diagnosis
from ptda.signal.bearing import FAULTS

LIST_SEPARATOR = "; "
COLUMNS = """path verdict confidence agreement order harmonics height_db level_db network rpm
channel reason notes findings severity_db p_inner p_outer p_ball p_other machine sensor bearing time
nearest inner_db outer_db ball_db rotor_db rms units velocity_mm_s zone shaft_1x shaft_2x unchecked
weights p_cage cage_db peak crest_factor kurtosis repaired""".split()
TEXTS = """path verdict network channel reason notes findings machine sensor bearing time
nearest units zone unchecked weights repaired""".split()
"""The other columns are numbers."""


def time_cell(when: When | None) -> str | float:
    """As the `time` column has it."""
    if isinstance(when, datetime):
        return when.isoformat(" ", "seconds")
    return "" if when is None else when


def table_row(diagnosis: Diagnosis) -> dict[str, Any]:
    """As the recording is judged alone."""
    row, point, found, views, _, cause = diagnosis
    about = {
        "path": row.path,
        "channel": row.channel,
        **point._asdict(),
        "time": time_cell(row.when),
        "nearest": "",
        "repaired": "",
    }
    if found is None or views is None:
        blank = dict.fromkeys(TEXTS, "")
        return blank | about | {"verdict": UNREADABLE, "reason": cause, "harmonics": 0}
    evidence, faults = found.evidence, [name for name in found.findings if name in found.severities]
    shown = bool(faults or evidence.harmonics)
    return about | {
        "verdict": found.verdict,
        "confidence": round(found.confidence, 3),
        "agreement": round(found.agreement, 3),
        "order": round(evidence.order, 3) if shown else np.nan,
        "harmonics": evidence.harmonics,
        "height_db": round(evidence.height_db, 1) if shown else np.nan,
        "level_db": round(found.level_db, 1),
        "network": found.network,
        "rpm": round(found.rpm, 1),
        "reason": found.reason,
        "notes": LIST_SEPARATOR.join(found.notes),
        "findings": LIST_SEPARATOR.join(found.findings),
        "severity_db": round(found.severities[faults[0]], 1) if faults else np.nan,
        **{f"p_{name}": round(found.probabilities.get(name, np.nan), 3) for name in FAULTS},
        "p_other": round(found.abnormal, 3),
        **{f"{name}_db": round(found.severities.get(name, np.nan), 1) for name in FAULTS},
        "rotor_db": round(found.rotor_db, 1),
        "rms": float(f"{found.rms:.4g}"),
        "peak": float(f"{found.peak:.4g}"),
        "crest_factor": round(found.peak / found.rms, 2),
        "kurtosis": round(found.kurtosis, 2),
        "units": views["units"],
        "velocity_mm_s": float(f"{found.velocity_mm_s:.4g}"),
        "zone": found.zone,
        "shaft_1x": float(f"{found.shaft_1x:.4g}"),
        "shaft_2x": float(f"{found.shaft_2x:.4g}"),
        "unchecked": LIST_SEPARATOR.join(found.unchecked),
        "weights": found.weights,
    }
