import numpy as np
from scipy.ndimage import uniform_filter1d

from ptda.signal.stretching import stretch, without_trend

X = np.random.default_rng(0).normal(size=(2, 120))


def test_stretching_is_linear_interpolation():
    found, bins = stretch(X[..., None], np.array([1.0, 1.17]))[..., 0], np.arange(120)
    np.testing.assert_allclose(found, [X[0], np.interp(bins / 1.17, bins, X[1])], atol=1e-4)


def test_the_trend_is_a_running_mean():
    np.testing.assert_allclose(without_trend(X), X - uniform_filter1d(X, 11), atol=1e-5)
