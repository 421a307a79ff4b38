import inspect

import numpy as np
import pytest

from ptda import InputError, losses

X, P, Y, V = np.ones((6, 4)), np.full((6, 3), 1 / 3), np.arange(6) % 3, np.ones(6)
PRESENT = np.ones(3, bool)
GOOD = {
    "adaptive_bandwidths": (X, X),
    "auxiliary_loss": (P, Y, P),
    "bounded_source_weights": (P,),
    "class_confusion": (P, PRESENT),
    "class_weights": (P,),
    "coral": (X, X),
    "domain_loss": (V, V),
    "first_valley": (V, V > 0, 0.0),
    "gaussian_kernel": (X, X, 1.0),
    "lmmd": (X, X, Y, P),
    "mk_mmd": (X, X, 1.0, V, V),
    "mk_mmsd": (X, X, 1.0, V, V),
    "multilinear_map": (X, P),
    "normalise_weights": (V,),
    "normalised_entropy": (P, 3),
    "one_versus_all": (P, Y, PRESENT),
    "open_set_entropy": (P, PRESENT),
    "prediction_margin": (P,),
    "rf_mixup": (X, P, V[:3], Y, V),
    "source_transferability": (P, V, 3),
    "source_weights": (P,),
    "target_transferability": (P, V, 3),
    "target_weights": (P,),
    "update_register": (losses.Register(V[:3], 0), P),
    "wcdd": (X, X, Y, Y, 3, V, V),
}
OF_ANY_SHAPE = {"leaky_softmax", "ramp", "reverse_gradient", "Register"}


def test_every_public_loss_cites_its_source():
    assert set(losses.__all__) == set(GOOD) | OF_ANY_SHAPE
    for name in set(losses.__all__) - {"Register"}:
        assert "Source:" in inspect.getdoc(getattr(losses, name)), name


@pytest.mark.parametrize("name", GOOD)
def test_an_array_with_an_extra_axis_is_refused(name):
    arguments = GOOD[name]
    for place, argument in enumerate(arguments):
        if isinstance(argument, np.ndarray):
            with pytest.raises(InputError, match="Expected .* of shape"):
                getattr(losses, name)(
                    *arguments[:place], argument[..., None], *arguments[place + 1 :]
                )


def test_the_error_names_the_argument_and_the_size_that_it_should_have():
    with pytest.raises(InputError, match=r"source_labels of shape \(n=6\), not \(1,\)"):
        losses.lmmd(X, X, Y[:1], P)
