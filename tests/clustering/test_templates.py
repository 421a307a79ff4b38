import jax
import numpy as np
import pytest

from ptda.clustering.templates import fit_templates
from ptda.methods.templated import SURE
from ptda.signal.stretching import without_trend
from tests.helpers import combs

SOURCE, LABELS = combs((54, 36), 40, 0)


def fitted(target):
    lines = without_trend(SOURCE), np.eye(3)[LABELS], without_trend(target)
    return jax.jit(fit_templates)(*lines, np.ones(len(target), bool))


def test_each_class_is_found_at_its_own_factor_and_the_one_without_lines_stays():
    target, truth = combs((49, 30), 40, 1)
    fit = fitted(target)
    np.testing.assert_allclose(fit.factors[1:], [49 / 54, 30 / 36], atol=0.006)
    assert fit.factors[0] == pytest.approx(1, abs=0.02) and fit.prominence[0] == 0
    assert (fit.similarity.argmax(1) == truth)[truth > 0].all()


def test_an_absent_class_gains_nothing_by_sharing_harmonics_with_another():
    fit = fitted(combs((49, 30), (60, 0, 60), 1)[0])  # At 45, every second line is one of these.
    assert fit.prominence[1] == 0 and fit.prominence[2] > SURE


def test_a_line_that_is_there_by_chance_does_not_hold_a_class_in_place():
    target = combs((54, 42), 40, 1)[0]
    target[:, [36, 72]] += 1.5  # Two of the shaft's, say, where the source has a fault's.
    assert fitted(target).factors[2] == pytest.approx(42 / 36, abs=0.006)
