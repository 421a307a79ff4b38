import numpy as np
import pytest

from ptda.clustering.consensus import consensus
from ptda.clustering.k_means import directions, k_means
from tests.helpers import spectra


def test_consensus_leaves_a_new_cluster_unmatched():
    source, labels = spectra([0, 1], 30)
    target, truth = spectra([0, 1, 3], 20, seed=1)
    clusters = k_means(directions(target), np.ones(60, bool), 6, 3)
    found = consensus(directions(source), np.eye(2)[labels], directions(target), clusters)
    assert (found.classes[clusters.argmax(1)] == np.where(truth > 1, -1, truth)).all()
    assert found.score == pytest.approx(1)
