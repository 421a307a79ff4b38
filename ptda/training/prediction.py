"""One run's prediction, for any number of samples."""

import jax
import numpy as np

from ptda.training.programs import in_float32
from ptda.training.state import CHUNK, Learned, Network, Prediction

_predict = in_float32(jax.jit(Network.predict, static_argnums=0))


def predict_run(network: Network, learned: Learned, x: np.ndarray) -> Prediction:
    """One run's prediction for (n, length, channels) inputs. Every n shares one compilation."""
    learned, parts = jax.device_put(learned), []
    for start in range(0, len(x), CHUNK):
        rows = np.minimum(np.arange(start, start + CHUNK), len(x) - 1)
        parts.append(jax.device_get(_predict(network, learned, x[rows])))
    return Prediction(*(np.concatenate(part)[: len(x)] for part in zip(*parts)))


def class_shares(network: Network, learned: Learned, x: np.ndarray) -> np.ndarray:
    """(classes,) the share of the inputs that one run gives each class. The rest are unknown."""
    labels = predict_run(network, learned, x).labels
    return (labels[:, None] == np.arange(network.classes)).mean(0)
