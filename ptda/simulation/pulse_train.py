"""The PTPAI paper's fault generator: Hann pulses added to a healthy recording."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array
from jax.typing import ArrayLike

from ptda.signal.bearing import Orders
from ptda.signal.spectra import widened

SIDEBANDS = (1.0, 0.76, 0.38, 0.11, 0.05)
OVERSAMPLING = 8


@dataclass(frozen=True)
class PulseTrain:
    """One reading of what the paper leaves unstated.

    Attributes:
        band: edges of the second-order Butterworth band-pass, as fractions of the sample rate.
        scale: "rms" brings the pulses and the recording to unit RMS before they are added;
            "peak" keeps pulses of height 1 over a recording of unit RMS; "raw" scales neither.
        duty: a pulse's width, as a share of the time between impacts.
    """

    band: tuple[float, float] = (250 / 12000, 0.45)
    scale: str = "rms"
    duty: float = 0.05


def pulse_train(
    key: Array,
    healthy: Array,
    samples_per_rev: ArrayLike,
    orders: Orders,
    label: ArrayLike,
    reading: PulseTrain = PulseTrain(),
) -> Array:
    """x(t) = sum_j A_j s(t - jT) + beta n(t), with A_j = lambda sum_m alpha_m cos(2 pi m jT / Q).

    Args:
        key: draws beta ~ U(0.25, 2), each impact's lambda ~ N(1, 0.1^2), and the phases.
        healthy: (n,) real recording at steady speed.
        samples_per_rev: the sample rate over the shaft rate.
        orders: of the bearing.
        label: the class, numbered as in `CLASSES`; healthy adds no pulses.
        reading: the unstated parts (static).

    Returns:
        (n,).
    """
    healthy, length = widened(healthy), len(healthy)
    uniform_key, strength_key = jax.random.split(key)
    beta, start, phase = jax.random.uniform(uniform_key, (3,))
    rate = jnp.array([1, orders.inner, orders.ball, orders.outer])[label]
    modulation = jnp.array([0, 1, orders.cage, 0])[label]

    cycles = start + jnp.arange(length * OVERSAMPLING) / OVERSAMPLING / samples_per_rev * rate
    impacts = jnp.arange(length // 4)
    turn = 2 * jnp.pi * (impacts / rate * modulation + phase)
    zone = sum(alpha * jnp.cos(m * turn) for m, alpha in enumerate(SIDEBANDS))
    strengths = (1 + 0.1 * jax.random.normal(strength_key, impacts.shape)) * jnp.where(
        modulation > 0, zone, 1
    )
    shape = jnp.sin(jnp.pi * jnp.minimum(cycles % 1 / reading.duty, 1)) ** 2
    fine = jnp.fft.rfft(strengths[cycles.astype(int)] * shape)[: length // 2 + 1]
    sections = scipy.signal.butter(2, reading.band, "bandpass", fs=1, output="sos")
    response = scipy.signal.sosfreqz(sections, np.fft.rfftfreq(length), fs=1)[1]
    pulses = jnp.fft.irfft(fine * response, length) / OVERSAMPLING

    if reading.scale != "raw":
        healthy = healthy / jnp.maximum(healthy.std(), 1e-30)
    if reading.scale == "rms":
        pulses = pulses / jnp.maximum(pulses.std(), 1e-30)
    return jnp.where(jnp.asarray(label) > 0, pulses, 0) + (0.25 + 1.75 * beta) * healthy
