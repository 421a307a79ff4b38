"""Draws the manual's explanatory pictures, from simulated signals."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.signal import hilbert

import ptda
from ptda.data.machine import DEMO_ORDERS, shaft_profile, vibration

FOLDER, RATE = Path(__file__).with_name("pictures"), 12_000


def impacts(figure: Figure) -> None:
    angle = shaft_profile([25, 25], 2, RATE)
    signal = vibration(np.random.default_rng(0), angle, RATE, DEMO_ORDERS, ["outer"])
    left, right = figure.subplots(1, 2)
    left.plot(angle[:1000], signal[:1000], linewidth=0.5)
    left.plot(angle[:1000], abs(hilbert(signal))[:1000], linewidth=0.8, label="envelope")
    left.set(xlabel="revolutions", ylabel="acceleration", title="An outer-race fault")
    left.legend(loc="lower right")
    spectrum = ptda.envelope_order_spectrum(signal)[:700]
    right.plot(np.arange(700) / angle[-1], spectrum, linewidth=0.8)
    for harmonic in 1, 2, 3:
        order = harmonic * DEMO_ORDERS.outer
        right.axvline(order, color="C1", alpha=0.25, linewidth=6)
    right.set(xlabel="order", title="The spectrum of its envelope")


def resampling(figure: Figure) -> None:
    angle = shaft_profile([10, 26], 4, RATE)
    tone = np.sin(2 * np.pi * 5.5 * angle)
    left, right = figure.subplots(1, 2)
    left.plot(np.arange(800) / 4, ptda.order_spectrum(tone)[:800])
    left.set(xlabel="Hz", ylabel="amplitude", title="As recorded, during a run-up")
    resampled = ptda.angular_resample(tone, angle, 64)[: 64 * 64]
    right.plot(np.arange(700) / 64, ptda.order_spectrum(resampled)[:700])
    right.set(xlabel="order", title="Resampled by shaft angle")


def threshold(figure: Figure) -> None:
    rng, panel = np.random.default_rng(0), figure.subplots()
    scores = {
        "known classes": rng.normal(-0.7, 0.14, 600),
        "a new class": rng.normal(0.2, 0.14, 200),
    }
    both = np.concatenate(list(scores.values()))
    valley = ptda.losses.first_valley(both, np.ones(len(both), bool), np.median(both) + 0.15)
    panel.hist(list(scores.values()), 50, stacked=True, label=list(scores))
    panel.axvline(valley, color="black", linestyle="--", label="threshold")
    panel.set(xlabel="novelty (made-up scores)", ylabel="target samples")
    panel.legend()


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for draw in impacts, resampling, threshold:
        draw(figure := Figure((8.5, 2.6), layout="constrained"))
        figure.savefig(FOLDER / f"{draw.__name__}.png", dpi=100)
