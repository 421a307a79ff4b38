import flax.linen as nn
import numpy as np
import pytest
import sklearn
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

import ptda
from tests.helpers import TOY, toy

X, Y, TARGET, TRUTH = toy()
NAMES = np.array(["sound", "inner", "outer"])
BOTH, DOMAIN = np.concatenate([X, TARGET]), np.repeat([1, -2], 120)


class Small(nn.Module):
    """It compiles quickly, and the checks have many shapes."""

    @nn.compact
    def __call__(self, x, train):
        return nn.relu(nn.Dense(16)(x.reshape(len(x), -1)))


CHECKS = estimator_checks_generator(
    ptda.Classifier(backbone=Small(), steps=100, learning_rate=0.03)
)


@pytest.mark.parametrize(
    ("estimator", "check"),
    list(CHECKS),
    ids=lambda c: getattr(getattr(c, "func", c), "__name__", ""),
)
def test_scikit_learns_checks(estimator, check):
    # A Flax module's copy has another serial number, which one check takes for a change.
    check(ptda.Classifier(steps=4) if "overwrite_params" in str(check) else estimator)


def test_a_pipeline_with_text_labels_never_reads_the_targets_and_averages_its_seeds():
    masked = np.array([*NAMES[Y], *[-1] * 120], object)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(with_std=False), ptda.Classifier(seeds=2, **TOY))
        pipeline.fit(BOTH, masked, sample_domain=DOMAIN)
        assert pipeline.score(TARGET, NAMES[TRUTH]) > 0.95
    each = pipeline[-1].model_.details(pipeline[0].transform(TARGET)).probabilities
    np.testing.assert_allclose(pipeline.predict_proba(TARGET), each.mean(0), atol=1e-6)
    assert pipeline[-1].model_.network.method.name == "ptpai"


def test_a_new_class_is_called_unknown():
    kept = np.r_[Y < 2, [True] * 120]
    labels = NAMES[np.r_[Y, TRUTH]]
    found = ptda.Classifier("asy-wlb", **TOY).fit(BOTH[kept], labels[kept], DOMAIN[kept])
    assert (found.predict(TARGET) == np.where(TRUTH == 2, "unknown", NAMES[TRUTH])).mean() > 0.9
    np.testing.assert_allclose(found.predict_proba(TARGET).sum(1), 1)


def test_skadas_scorers_take_it():
    metrics = pytest.importorskip("skada.metrics")
    masked = np.r_[Y, [-1] * 120]
    found = ptda.Classifier(seeds=2, **TOY).fit(BOTH, masked, DOMAIN)
    for scorer in (
        metrics.PredictionEntropyScorer,
        metrics.SoftNeighborhoodDensity,
        metrics.ImportanceWeightedScorer,
    ):
        assert np.isfinite(scorer()(found, BOTH, masked, sample_domain=DOMAIN))
