"""A recording's three plots, a byte to a point. The page draws them when they are opened."""

import base64
from typing import Any

import numpy as np

from ptda.diagnosis.views import pooled
from ptda.monitoring.plant import Diagnosis
from ptda.signal.bearing import FAULTS

STEPS = 255


def _packed(values: np.ndarray, low: float, high: float) -> str:
    shares = np.clip((values - low) / max(high - low, 1e-30), 0, 1)
    return base64.b64encode(np.round(STEPS * shares).astype(np.uint8).tobytes()).decode()


def _brief(value: float) -> float:
    return float(f"{value:.4g}")


def plots(diagnosis: Diagnosis, points: int) -> dict[str, Any]:
    """Each curve has up to `points` values."""
    found, views, diagnoser = diagnosis.found, diagnosis.views, diagnosis.diagnoser
    assert found and views and diagnoser
    evidence, orders = found.evidence, diagnoser.orders
    peak = _brief(max(-views.lowest.min(), views.highest.max()))
    top_velocity = _brief(1.05 * views.velocity.max())
    top_db = max(20, 10 * int(np.ceil(evidence.heights_db.max() / 10)))
    faults = {name: _brief(getattr(orders, name)) for name in FAULTS if orders}
    has_comb = found.verdict in faults or evidence.harmonics
    sidebands = {"inner": 1.0, "ball": orders.cage} if orders else {}
    had = evidence.baseline_db
    return {
        "lowest": _packed(pooled(views.lowest, points, np.minimum), -peak, peak),
        "highest": _packed(pooled(views.highest, points), -peak, peak),
        "peak": peak,
        "ms": _brief(1000 * views.seconds),
        "units": views.units,
        "velocity": _packed(pooled(views.velocity, points), 0, top_velocity),
        "speed": [top_velocity, bool(np.isfinite(found.velocity_mm_s))],
        "hz": [_brief(found.rpm / 60), _brief(views.top_hz)],
        "envelope": _packed(pooled(evidence.heights_db, points), 0, top_db),
        "baseline": "" if had is None else _packed(pooled(had, points), 0, top_db),
        "top": [_brief(evidence.orders[-1]), top_db],
        "faults": faults,
        "comb": has_comb
        and [found.verdict, _brief(evidence.order), sidebands.get(found.verdict, 0)],
    }
