import numpy as np
import pytest
from scipy.signal import periodogram, welch

from ptda.signal.power import power_spectrum

NOISE = np.random.default_rng(0).normal(3, 1, 2000)


@pytest.mark.parametrize("size", [128, 255])
def test_it_is_scipys_welch(size):
    np.testing.assert_allclose(power_spectrum(NOISE, 50, size=size), welch(NOISE, 50, nperseg=size))


def test_one_window_is_scipys_periodogram():
    window = "tukey", 0.3
    np.testing.assert_allclose(power_spectrum(NOISE, 50, window), periodogram(NOISE, 50, window))
