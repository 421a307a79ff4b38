import numpy as np
import pytest

import ptda
from ptda.signal.specification import check_orders
from tests.helpers import machine


@pytest.mark.parametrize(("bearing", "hz", "rate"), [("6205", 25, 12000), ("ZA-2115", 11, 25600)])
def test_each_fault_has_the_same_rows_on_every_bearing(bearing, hz, rate):
    def by_fault(*faults):
        signal = machine(faults, hz, rate=rate, orders=check_orders(bearing))
        found = ptda.fault_windows(1e-3 * signal, rate, 61.5 * hz, bearing, count=5)
        assert found.shape == (5, 48, 2)
        return found[..., 0].mean(0).reshape(3, -1).mean(1)

    marks = np.stack([by_fault(fault) for fault in ("inner", "outer", "ball")])
    np.testing.assert_allclose(marks, 0.85 * np.eye(3), atol=0.2)
    assert by_fault().max() < 0.1


@pytest.mark.parametrize(
    ("signal", "rate", "message"),
    [
        (machine()[:4000], 12000, "10 unbroken"),
        (machine(), 600, "needs a sample rate"),
        (np.ones(9000), 12000, "constant"),
    ],
)
def test_bad_input_gets_a_clear_error(signal, rate, message):
    with pytest.raises(ptda.InputError, match=message):
        ptda.fault_windows(signal, rate, 1500, "6205")
