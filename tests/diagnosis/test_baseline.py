"""The comparison with healthy recordings, without the network."""

import numpy as np
import pytest

from ptda.data.machine import DEMO_ORDERS
from ptda.diagnosis.baseline import Change
from ptda.diagnosis.detectors import change
from ptda.diagnosis.profile import make_profile
from ptda.diagnosis.thresholds import Thresholds
from ptda.diagnosis.tones import measure_tones, risen_tones
from ptda.features.bands import Bands
from ptda.features.bearing import BearingFrontEnd
from ptda.io.recording import Recording
from tests.helpers import FIXTURES, baseline_of, diagnoser_in, machine, reading

TIME = np.arange(60000) / 12000
BANDS = Bands.design(DEMO_ORDERS, 12000, 30)


def noise(seed):
    return np.random.default_rng(seed).normal(size=len(TIME))


def tone(hz, height):
    return height * np.sin(2 * np.pi * hz * TIME)


def knocks(hz, height=8):
    return height * np.exp(-900 * (TIME % (1 / hz))) * np.sin(2 * np.pi * 3000 * (TIME % (1 / hz)))


def profile(x, rpm=1500, bands=BANDS):
    return make_profile(bands, [Recording.steady(x, 12000, rpm)])


def judge(baseline, signal, rpm=1500):
    """What the detector of change alone answers."""
    diagnoser = baseline_of(baseline)
    analysis, known = diagnoser.analyse(reading(signal, rpm)), diagnoser.baseline
    answer = change.detect(analysis, known, known.compare(analysis, Thresholds()), Thresholds())
    return "unknown" if answer.findings else "inconclusive" if answer.cannot_tell else "healthy"


def test_a_gear_tone_that_changes_band_with_speed_is_healthy():
    assert judge(noise(0) + tone(25 * 60, 9), noise(1) + tone(30 * 60, 9), 1800) == "healthy"


def test_lines_that_the_baseline_had_at_that_order_or_frequency_are_healthy():
    assert judge(noise(0) + knocks(100), noise(1) + knocks(100)) == "healthy"
    assert judge(noise(0) + knocks(100), noise(1) + knocks(100), 1700) == "healthy"


@pytest.mark.parametrize("order", [1, 2, 2.3, 2.7, 7.3])
def test_new_knocks_are_unknown(order):
    assert judge(noise(0), noise(1) + knocks(25 * order, 20)) == "unknown"


def test_irregular_knocks_are_unknown_and_a_dead_sensor_tells_nothing():
    bursts = np.convolve(
        np.random.default_rng(2).random(len(TIME)) < 0.003, knocks(1, 20)[:99], "same"
    )
    assert judge(noise(0), noise(1) + bursts) == "unknown"
    assert judge(noise(0), noise(1) / 100) == "inconclusive"


def test_a_fault_without_lines_is_not_hidden_by_smaller_units():
    hiss = 8 * np.convolve(noise(2), np.hanning(40) * tone(3000, 0.2)[:40], "same")
    assert judge(noise(0), noise(1) + hiss) == "unknown"
    assert judge(noise(0), (noise(1) + hiss) / 9.81) != "healthy"


@pytest.mark.parametrize("order", [0.45, 3.7, 23.0, 111.3])
def test_one_new_tone_at_any_order_is_unknown(order):
    assert judge(machine(), machine(seed=1)) == "healthy"
    loud = tone(25 * 40, 20)  # It keeps the overall level from giving the new one away.
    assert judge(noise(0) + loud, noise(1) + loud + tone(25 * order, 1.5)) == "unknown"


def test_sidebands_that_rise_about_a_mesh_are_unknown():
    mesh, sidebands = tone(25 * 32, 5), sum(tone(25 * (32 + n), 0.2) for n in (-3, -2, -1, 1, 2, 3))
    assert judge(noise(0) + mesh, noise(1) + mesh + sidebands) == "unknown"


def test_tones_that_follow_a_speed_which_is_only_nominal_are_not_new():
    def gears(hz):
        return sum(tone(hz * order, 1) for order in (13, 17, 26, 34, 39, 51, 68))

    known, later = (
        measure_tones([Recording.steady(noise(seed) + gears(hz), 12000, 1500)])
        for seed, hz in enumerate((25, 24.3))
    )
    assert risen_tones(later, [known], Thresholds())[1].max() < 4


@pytest.mark.parametrize("seed", range(1, 9))
def test_a_short_healthy_recording_is_healthy(seed):
    assert judge(noise(0)[:12000], 1.7 * noise(seed)[:6000]) == "healthy"


def test_levels_agree_with_the_front_end_that_made_format_1s():
    recording = Recording.steady(machine(), 12000, 1500)
    front = BearingFrontEnd.design(DEMO_ORDERS, 12000, 30).calibrate([recording])
    levels = np.median(profile(machine()).levels, 0)[:-1]
    np.testing.assert_allclose(levels, 20 * np.log10(front.reference), atol=0.3)
    tier = diagnoser_in(FIXTURES / "model-1").baseline.tiers[0]
    found = Change.of(tier, profile(machine(seed=5), bands=tier.bands), Thresholds())
    assert max(map(abs, (found.louder, found.quieter, found.rougher))) < 1.5
