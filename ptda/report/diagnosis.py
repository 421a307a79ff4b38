"""The table and the page of a diagnosis."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ptda.diagnosis.diagnoser import Diagnoser, Diagnosis
from ptda.report.pages import render
from ptda.signal.bearing import Orders

WIDTH, HEIGHT = 900, 190
"""Of a plot's area, in the units of its SVG."""


def _row(diagnosis: Diagnosis) -> dict[str, Any]:
    verdict, comb = diagnosis.verdict, diagnosis.verdict.comb
    # Any spectrum has a best comb; it is evidence only if it stands out and bears on a fault.
    shown = comb.score > 0 and verdict.label != "healthy"
    return {
        "path": diagnosis.row.path,
        "verdict": verdict.label,
        "confidence": round(verdict.confidence, 3),
        "agreement": round(diagnosis.vote.agreement, 3),
        "order": round(comb.order, 3) if shown else np.nan,
        "harmonics": comb.harmonics if shown else 0,
        "height_db": round(comb.score, 1) if shown else np.nan,
        "level_db": round(diagnosis.findings.louder, 1),
        "network": diagnosis.vote.label,
        "rpm": round(diagnosis.rpm, 1),
        "channel": diagnosis.row.channel,
        "reason": verdict.reason,
        "notes": "; ".join(diagnosis.notes),
    }


def diagnosis_table(diagnoses: list[Diagnosis]) -> pd.DataFrame:
    """The rows of `diagnosis.csv`, in the order of the recordings table."""
    return pd.DataFrame(map(_row, diagnoses))


def _marks(diagnosis: Diagnosis, orders: Orders | None) -> list[tuple[float, str, str]]:
    """The order, kind and caption of each vertical line."""
    label, comb = diagnosis.verdict.label, diagnosis.verdict.comb
    faults = {name: getattr(orders, name) for name in ("inner", "outer", "ball") if orders}
    marks = [(order, "other", name) for name, order in faults.items() if name != label]
    if label == "healthy" or not comb.score:
        return marks
    spacing = {"inner": 1.0, "ball": orders.cage}.get(label) if orders else None
    for number in range(1, 6):
        caption = f"{label} 1×" if number == 1 and label in faults else f"{number}×"
        marks.append((number * comb.order, "harmonic", caption))
        if spacing:
            marks += [(number * comb.order + side * spacing, "sideband", "") for side in (-1, 1)]
    return marks


def _plot(diagnosis: Diagnosis, orders: Orders | None) -> dict[str, Any]:
    excess, band = diagnosis.findings.excess, diagnosis.verdict.comb.band
    top_order, top_db = (
        excess.lines.orders[-1],
        max(20, 10 * np.ceil(excess.lines.heights[:, band].max() / 10)),
    )

    def x(order: Any) -> Any:
        return np.round(order / top_order * WIDTH, 1)

    def y(decibels: Any) -> Any:
        return np.round(HEIGHT * (1 - np.clip(decibels / top_db, 0, 1))).astype(int)

    def points(heights: np.ndarray) -> str:
        return " ".join(f"{a:g},{b}" for a, b in zip(x(excess.lines.orders), y(heights[:, band])))

    step = 2 if top_order < 40 else 10
    return {
        "recording": points(excess.lines.heights),
        "baseline": f"0,{HEIGHT} {points(excess.had)} {WIDTH},{HEIGHT}",
        "marks": [(x(at), *rest) for at, *rest in _marks(diagnosis, orders) if at < top_order],
        "x_ticks": [(x(order), order) for order in range(0, int(top_order) + 1, step)],
        "y_ticks": [(y(decibels), decibels) for decibels in range(0, int(top_db) + 1, 10)],
    }


def _severity(diagnosis: Diagnosis) -> tuple[int, float]:
    """Named faults by height, then the unknown by level, then the least surely healthy."""
    verdict = diagnosis.verdict
    if verdict.label == "healthy":
        return 2, verdict.confidence
    return (
        (1, -diagnosis.findings.louder) if verdict.label == "unknown" else (0, -verdict.comb.score)
    )


def diagnosis_page(diagnoses: list[Diagnosis], diagnoser: Diagnoser, simulated: bool) -> str:
    """`report.html`: a summary with the worst first, then each recording's evidence."""
    entries = [
        _row(diagnosis)
        | {
            "kind": ("fault", "unknown", "healthy")[_severity(diagnosis)[0]],
            "band_hz": diagnosis.band_hz,
            "plot": _plot(diagnosis, diagnoser.orders),
        }
        for diagnosis in sorted(diagnoses, key=_severity)
    ]
    return render(
        "diagnosis.html",
        entries=entries,
        counts=Counter(entry["verdict"] for entry in entries),
        orders=diagnoser.orders,
        baselines=len(diagnoser.tiers[0].profiles["healthy"]),
        baseline_notes=diagnoser.notes,
        simulated=simulated,
        width=WIDTH,
        height=HEIGHT,
    )
