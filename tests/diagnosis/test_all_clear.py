"""`healthy` is earned: nothing that could hide a fault may lead to it."""

import numpy as np
import pytest
from scipy.signal import butter, resample_poly, sosfiltfilt

import ptda
from ptda.data.machine import DEMO_ORDERS
from ptda.diagnosis.decision import RANKS, decide
from ptda.diagnosis.findings import Answer, Evidence, Finding
from tests.helpers import assessed, baseline_of, machine


def shaking(mm_s, hertz, seconds=4, rate=12000):
    """In m/s²."""
    angle = 2 * np.pi * hertz * np.arange(seconds * rate) / rate
    return mm_s * 2**0.5 * 2 * np.pi * hertz / 1000 * np.sin(angle)


def verdict(**answers):
    spectrum = Evidence(np.zeros(2), np.zeros(2), (0, 1), 3.0, 3, 20.0)
    every = {name: answers.get(name, Answer()) for name in RANKS}
    return decide(every, evidence=spectrum).verdict


def found(name):
    return Answer((Finding(name, "", 1.0),))


def test_what_outranks_what():
    blind = Answer(cannot_tell="too narrow")
    assert verdict() == verdict(rotor=Answer(skipped="no baseline")) == "healthy"
    assert verdict(impacts=blind) == "inconclusive"
    assert verdict(impacts=blind, change=found("unknown")) == "unknown"
    assert verdict(impacts=found("unknown"), rotor=found("rotor")) == "rotor"
    assert verdict(impacts=found("inner"), rotor=found("rotor")) == "inner"
    assert verdict(impacts=found("inner"), labels=found("chipped")) == "chipped"
    spoiled = Answer(cannot_tell="repeats", spoils=True)
    assert verdict(recording=spoiled, impacts=found("inner")) == "inconclusive"
    assert verdict(recording=spoiled, level=found("unknown")) == "unknown"


def test_healthy_says_what_was_checked_and_what_was_not():
    result = ptda.assess(machine(), 12000, 1500, "6205")
    checked, not_checked = result.reason.split("Not checked")
    assert "impacts" in checked and "rotor (no baseline)" in not_checked
    assert result.unchecked == ("rotor", "level", "change")


@pytest.mark.parametrize("bearing", ["6205", None])
@pytest.mark.parametrize("faults", [[], ["inner"]])
def test_a_narrow_recording_is_never_healthy_however_it_was_narrowed(bearing, faults):
    wide = machine(faults)
    filtered = sosfiltfilt(butter(6, 900, fs=12000, output="sos"), wide)
    for signal, rate in (resample_poly(wide, 16, 75), 2560), (filtered, 12000):
        result = ptda.assess(signal, rate, 1500, bearing)
        assert result.verdict != "healthy" and "up to 4000 Hz or more" in result.reason


def test_without_a_bearing_a_narrow_recording_is_judged_by_a_narrow_baseline_only():
    first, later = (resample_poly(machine(seed=seed), 16, 75) for seed in (0, 1))
    result = assessed(baseline_of(first, rate=2560), later, rate=2560)
    assert result.verdict == "healthy" and "Not checked: a bearing's impacts" in result.reason
    assert assessed(baseline_of(machine()), later, rate=2560).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("mm_s", "expected", "zone"),
    [
        (1, "healthy", "A"),
        (2.5, "healthy", ""),
        (5, "inconclusive", ""),
        (9, "unknown", ""),
        (12, "unknown", "D"),
    ],
)
def test_without_a_group_a_velocity_is_judged_as_far_as_all_groups_agree(mm_s, expected, zone):
    result = ptda.assess(0.01 * machine() + shaking(mm_s, 25), 12000, 1500, "6205", units="m/s2")
    assert (result.verdict, result.zone) == (expected, zone)


@pytest.mark.parametrize(("rpm", "units"), [(1500, "m/s2"), (1000, "m/s2"), (1500, "")])
def test_a_whirl_below_the_shafts_speed_is_found(rpm, units):
    def pump(seed):
        return 0.05 * machine(hz=rpm / 60, seed=seed)

    known = baseline_of(pump(0), rpm=rpm, units=units)
    result = assessed(known, pump(1) + shaking(10, 0.45 * rpm / 60), rpm=rpm, units=units)
    assert result.verdict == "unknown"


@pytest.mark.parametrize(("rpm", "true_rpm"), [(300, 300), (150, 150), (600, 585)])
def test_a_slow_shafts_own_line_counts(rpm, true_rpm):
    signal = 0.02 * machine(hz=true_rpm / 60, seconds=8) + shaking(9, true_rpm / 60, 8)
    result = ptda.assess(signal, 12000, rpm, "6205", units="m/s2", machine_group="2-rigid")
    assert result.zone == "D" and result.velocity_mm_s == pytest.approx(9, rel=0.05)
    assert ptda.velocity_rms(signal, 12000, "m/s2", rpm) == pytest.approx(9, rel=0.05)


def test_no_zone_is_given_where_the_band_is_cut_short():
    signal = 0.01 * resample_poly(machine(), 1, 8)
    result = ptda.assess(signal, 1500, 1500, units="m/s2", machine_group="2-rigid")
    assert result.zone == "" and "ends at 750 Hz" in result.reason


@pytest.mark.parametrize(
    "orders", [DEMO_ORDERS, None, DEMO_ORDERS._replace(outer=3.05, inner=4.95)]
)
def test_a_faulty_baseline_hides_nothing_with_the_right_bearing_none_or_a_wrong_one(orders):
    known = baseline_of(machine(["outer"]), orders=orders, adapt=True)
    assert "baseline 0 is no sound baseline" in known.notes[0] and not known.baseline.sound
    expected = "outer" if orders == DEMO_ORDERS else "unknown"
    assert assessed(known, machine(["outer"], seed=1)).verdict == expected


def test_one_faulty_recording_does_not_widen_a_sound_baseline():
    known = baseline_of(machine(), 10 * machine(["inner"], seed=1))
    assert assessed(known, 10 * machine(seed=2)).verdict == "unknown"


@pytest.mark.parametrize("gain", [0.01, 1, 3, 100])
def test_noise_against_a_baseline_is_neither_rotor_nor_healthy(gain):
    known = baseline_of(machine(), orders=DEMO_ORDERS)
    for seed in range(3):
        noise = gain * np.random.default_rng(seed).normal(size=24000)
        assert assessed(known, noise).verdict in ("unknown", "inconclusive")


@pytest.mark.parametrize("buzz_hz", [100, 120])
def test_impacts_at_twice_the_mains_frequency_are_not_named(buzz_hz):
    hz = buzz_hz / DEMO_ORDERS.outer
    since = np.arange(48000) / 12000 % (1 / buzz_hz)
    buzz = 4 * np.exp(-900 * since) * np.sin(2 * np.pi * 2700 * since)
    result = ptda.assess(machine(hz=hz) + buzz, 12000, 60 * hz, "6205")
    assert result.verdict in ("healthy", "unknown") and not result.findings


@pytest.mark.parametrize(("mm_s", "expected"), [(12, "unknown"), (20, "unknown"), (40, "healthy")])
def test_a_baseline_excuses_a_high_level_only_far_outside_the_standard(mm_s, expected):
    first, later = (0.01 * machine(seed=seed) + shaking(mm_s, 25) for seed in (0, 1))
    result = assessed(baseline_of(first, units="m/s2"), later, units="m/s2")
    assert result.verdict == expected and "mm/s" in result.reason


@pytest.mark.parametrize("bearing", ["6205", None])
def test_a_fault_in_the_last_part_of_a_long_recording_is_found(bearing):
    signal = np.r_[machine(seconds=24), machine(["outer"], seconds=6, seed=1)]
    assert ptda.assess(signal, 12000, 1500, bearing).verdict == "unknown"


def test_clipping_and_a_sensor_that_hears_only_the_mains_cannot_tell():
    hum = shaking(1, 50) + shaking(0.1, 150) + np.random.default_rng(0).normal(0, 0.02, 48000)
    for signal, cause in (machine().clip(-0.6, 0.6), "clipped"), (hum, "hum"):
        result = ptda.assess(signal, 12000, 1476, "6205")
        assert result.verdict != "healthy" and cause in result.reason


def test_a_baseline_that_shakes_too_much_does_not_hide_the_rotor():
    def pump(mm_s, seed):
        return 0.01 * machine(seed=seed) + shaking(mm_s, 25)

    known = baseline_of(pump(0.5, 0), pump(15, 1), units="m/s2")
    assert assessed(known, pump(2, 2), units="m/s2").verdict == "rotor"
