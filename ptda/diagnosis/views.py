"""What a report shows of a recording: its waveform and spectra, as plain values to keep as JSON."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from ptda.diagnosis.analysis import Analysis
from ptda.diagnosis.findings import Evidence
from ptda.signal.velocity import BAND_HZ, velocity_power

POINTS, WAVEFORM_POINTS, STEPS = 1000, 400, 255
WAVEFORM_REVOLUTIONS, SPECTRUM_REVOLUTIONS, SPECTRUM_ORDERS = 8, 150, 40
HANN_BINS = 1.5
"""A tone's mean square over that of its tallest bin."""
MARKED_HARMONICS = 5
CLEAR_DB, CLEAR_OF_BASELINE_DB = 11.0, 5.0
"""Heights that noise seldom reaches in one spectrum, and in an average over the baseline's."""

Curve = dict[str, Any]
"""`bytes` in base 64 run from 0 to `top`. Value k is at `start` + k `step`."""
Views = dict[str, Any]
"""`shaft_hz`, `units`, `has_velocity`, `curves` by name, and for each envelope its description."""


def _brief(value: float) -> float:
    return float(f"{value:.5g}")


def thinned(curve: Curve, factor: int) -> Curve:
    """With the highest of each `factor` values, so that no peak is lost."""
    values = np.frombuffer(base64.b64decode(curve["bytes"]), np.uint8)
    highest = np.maximum.reduceat(values, np.arange(0, len(values), factor))
    return curve | {
        "start": _brief(curve["start"] + curve["step"] * (factor - 1) / 2),
        "step": _brief(curve["step"] * factor),
        "bytes": base64.b64encode(highest.tobytes()).decode(),
    }


def _curve(values: np.ndarray, step: float, points: int = POINTS) -> Curve:
    """Of (n,) values from 0 on. Those below 0 count as 0."""
    top = max(float(values.max()), 1e-30)
    packed = np.round(STEPS * (values / top).clip(0, 1)).astype(np.uint8).tobytes()
    whole = {
        "start": 0.0,
        "step": float(step),
        "top": _brief(top),
        "bytes": base64.b64encode(packed),
    }
    return thinned(whole, -(-len(values) // points))


def _marks(evidence: Evidence, spacing: float) -> list[tuple[float, float, str]]:
    """The order, height and name of each harmonic and sideband that stands clear."""
    heights, step, had = evidence.heights_db, evidence.orders[1], evidence.baseline_db
    clear = heights > CLEAR_DB if had is None else heights > had + CLEAR_OF_BASELINE_DB
    marks = []
    for harmonic in range(1, MARKED_HARMONICS + 1) if evidence.harmonics else ():
        for side in (0, -1, 1) if spacing else (0,):
            order = harmonic * evidence.order + side * spacing
            near = np.flatnonzero((np.abs(evidence.orders - order) <= 1.5 * step) & clear)
            if len(near):
                peak = near[heights[near].argmax()]
                name = "sideband" if side else f"{harmonic}×"
                marks.append((_brief(evidence.orders[peak]), round(float(heights[peak]), 1), name))
    return marks


def _middle(analysis: Analysis, revolutions: float) -> np.ndarray:
    longest = max(analysis.stretches, key=lambda stretch: stretch.turns)
    half = min(revolutions / longest.turns, 1) / 2
    return longest.stretch(0.5 - half, 0.5 + half).signal[:, 0]


def _velocity(analysis: Analysis) -> Curve:
    """mm/s RMS over Hz; of no scale without units."""
    signal = _middle(analysis, SPECTRUM_REVOLUTIONS)
    hertz, power = velocity_power(signal, analysis.sample_rate, analysis.unit, "hann")
    # Integration turns a sensor's slow drift into a slope that would dwarf every line.
    power[hertz < min(BAND_HZ[0], analysis.shaft_hz / 2)] = 0
    shown = hertz <= min(BAND_HZ[1], SPECTRUM_ORDERS * analysis.shaft_hz)
    return _curve(np.sqrt(HANN_BINS * np.r_[0, power[shown]]), hertz[0])


def views_of(analysis: Analysis, spectra: Sequence[tuple[str, Evidence]]) -> Views:
    """From the middle of the longest stretch. Each of `spectra` has its finding's name."""
    waveform, ms = _middle(analysis, WAVEFORM_REVOLUTIONS), 1000 / analysis.sample_rate
    curves = {
        "above": _curve(waveform, ms, WAVEFORM_POINTS),
        "below": _curve(-waveform, ms, WAVEFORM_POINTS),
        "velocity": _velocity(analysis),
    }
    cage, envelopes = analysis.orders.cage, []
    spacings = {"outer" if cage > 0.5 else "inner": 1.0, "ball": cage}
    for number, (name, evidence) in enumerate(spectra):
        curves[f"envelope {number}"] = _curve(evidence.heights_db, evidence.orders[1])
        if evidence.baseline_db is not None:
            curves[f"baseline {number}"] = _curve(evidence.baseline_db, evidence.orders[1])
        band = [round(edge) for edge in evidence.band_hz]
        envelopes.append(
            {"name": name, "band": band, "marks": _marks(evidence, spacings.get(name, 0))}
        )
    return {
        "shaft_hz": _brief(analysis.shaft_hz),
        "units": analysis.unit.name if analysis.unit else "",
        "has_velocity": bool(analysis.unit and analysis.unit.is_motion),
        "curves": curves,
        "envelopes": envelopes,
    }
