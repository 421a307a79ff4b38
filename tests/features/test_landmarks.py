import numpy as np
import pytest

from ptda.data.machine import DEMO_ORDERS
from ptda.diagnosis.network import CHANNELS, network_inputs
from ptda.features import landmarks
from ptda.features.combs import COMBS, GUESSES
from ptda.features.lines import find_lines, local_median
from ptda.features.locked import unlock
from tests.helpers import machine


def test_a_modulation_shows_at_its_order_and_depth():
    turns = np.arange(50000) / 500
    x = np.random.default_rng(0).normal(size=len(turns)) * (
        1 + 0.4 * np.cos(2 * np.pi * 4.3 * turns)
    )
    lines = find_lines(x, 500, 5)
    whole = np.flatnonzero(lines.facts[:, 5] == 0)[0]
    assert lines.sharp[whole].argmax() / lines.revolutions == pytest.approx(4.3, abs=0.015)
    depth = lines.at(lines.floor[whole] * 10 ** (lines.sharp[whole] / 2), np.array(4.3))
    assert depth == pytest.approx(0.4, rel=0.1)
    echo = lines.echo_at(np.array([4.3, 8.6]))[whole]
    assert echo[0] > 0.05 and echo[1] < -0.05


def test_a_line_is_located_between_the_bins():
    turns = np.arange(9000) / 300
    x = np.sin(2 * np.pi * 1.0071 * turns) + np.random.default_rng(0).normal(0, 0.1, 9000)
    assert find_lines(x, 300, 5).exact_order(1, 0.025) == pytest.approx(1.0071, abs=3e-4)


def test_the_local_median_follows_a_slope_and_ignores_lines():
    slope = np.linspace(1, 2, 1000)
    spiky = np.where(np.arange(1000) % 20, slope, 100)
    np.testing.assert_allclose(local_median(spiky, 50)[50:-50], slope[50:-50], atol=0.01)


def test_the_combs_and_the_shaft_are_found_beside_a_stated_speed():
    _, found = landmarks.measure(machine(["outer"]), 12000, 26, DEMO_ORDERS, False)
    assert found.near_speed == pytest.approx(25 / 26, rel=0.002)
    assert found.orders[GUESSES] == pytest.approx(DEMO_ORDERS.outer * 25 / 26, rel=0.005)
    assert found.in_bands.shape[1:] == CHANNELS[:2] and len(found.bandwidth) == CHANNELS.bandwidth


def test_the_shafts_lines_are_taken_out_and_one_beside_them_stays():
    turns = np.arange(30000) / 600 * 1.003
    swell = sum(0.3 * np.cos(2 * np.pi * k * turns + k) for k in range(1, 7))
    swell += 0.1 * np.cos(2 * np.pi * 3.04 * turns)
    noise = np.random.default_rng(0).normal(size=len(turns))
    lines = find_lines(noise * (2 + swell) + np.sin(2 * np.pi * turns), 600, 5)
    found, orders = unlock(lines, 1.0), 1.003 * np.array([2, 4, 5, 3.04])
    assert found.speed == pytest.approx(1.003, abs=3e-4)
    before, after = (lines.at(heights[0], orders) for heights in (lines.sharp, found.sharp))
    assert before[:3].min() > 2 and after[:3].max() < 0.9 and after[3] > 1


@pytest.mark.parametrize(("samples_per_rev", "revolutions"), [(33, 10), (33, 150), (20000, 10)])
@pytest.mark.parametrize("kind", ["noise", "tone", "click"])
def test_any_rate_and_length_give_finite_inputs_of_one_shape(samples_per_rev, revolutions, kind):
    index = np.arange(samples_per_rev * revolutions)
    x = {
        "noise": np.random.default_rng(0).normal(size=len(index)),
        "tone": np.sin(index),
        "click": 1.0 * (index == 99),
    }
    found = landmarks.measure(x[kind], 25 * samples_per_rev, 25, DEMO_ORDERS, False)[1]
    assert network_inputs(found).shape[0] == COMBS and np.abs(network_inputs(found)).max() < 100
