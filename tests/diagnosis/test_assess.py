"""The pretrained network, on a machine that is simulated apart from those it was trained on."""

import re
from importlib.resources import files

import numpy as np
import pytest
from scipy.signal import resample_poly

import ptda
from ptda.data.machine import DEMO_ORDERS, shaft_profile, vibration
from ptda.diagnosis import network, teaching
from ptda.signal.specification import catalogue, check_orders
from tests.helpers import machine

FAULTS = ["inner", "outer", "ball"]
TIME = np.arange(48000) / 12000


def assess(signal, rpm=1500, bearing="6205", rate=12000, **options):
    return ptda.assess(signal, rate, rpm, bearing, **options)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("bearing", "hz", "rate"), [("6205", 25, 12000), ("ZA-2115", 11, 25600)])
def test_a_fault_is_named_with_its_evidence(fault, bearing, hz, rate):
    orders = check_orders(bearing)
    found = assess(machine([fault], hz, rate=rate, orders=orders), 60 * hz, bearing, rate)
    assert (
        found.verdict == fault and found.findings == (fault,) and found.probabilities[fault] > 0.9
    )
    assert found.evidence.order == pytest.approx(getattr(orders, fault), rel=0.015)
    assert f"{found.evidence.order:.2f}" in found.reason


@pytest.mark.parametrize("seconds", [0.5, 4, 30])
def test_a_sound_machine_is_healthy(seconds):
    assert assess(machine(seconds=seconds)).verdict == "healthy"


def test_a_fault_is_named_however_fast_the_sampling():
    fast = resample_poly(machine(["inner"], seconds=2), 16, 1)
    fast += np.random.default_rng(0).normal(0, 0.1 * fast.std(), len(fast))
    assert assess(fast, rate=192_000).verdict == "inner"


@pytest.mark.parametrize("bearing", ["6203", "ER-10K"])
def test_a_short_recording_of_a_fault_near_a_whole_order_is_not_healthy(bearing):
    x = machine(["outer"], 11, rate=25600, orders=check_orders(bearing))
    assert assess(x, 660, bearing, 25600).verdict in ("outer", "unknown")


def test_two_faults_show_at_once():
    assert set(assess(machine(["inner", "outer"])).findings) == {"inner", "outer"}


def test_severity_follows_the_size_of_the_impacts():
    levels = [
        assess(machine(["outer"], severity=size)).severities["outer"] for size in (0.25, 0.5, 1)
    ]
    assert np.diff(levels) == pytest.approx([6, 6], abs=3.5)


def test_units_and_an_offset_change_nothing():
    x = machine(["inner"], severity=0.35).astype(float)
    first, second = assess(x).probabilities, assess(1e-6 * x + 3).probabilities
    assert first == pytest.approx(second, abs=0.01)


@pytest.mark.parametrize("order", [2.3, 2.9, 6.3])
def test_impacts_at_another_order_are_unknown(order):
    found = assess(machine(["outer"], orders=DEMO_ORDERS._replace(outer=order)))
    assert (
        found.verdict == "unknown"
        and found.abnormal > 0.5
        and f"{order:.1f}" in f"{found.evidence.order:.1f}"
    )


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("ratio", [0.5, 0.667, 0.85, 1.15, 1.5, 2])
def test_a_wrong_speed_names_no_other_fault(fault, ratio):
    assert assess(machine([fault]), 1500 * ratio).verdict in (fault, "unknown")


def test_a_speed_moves_only_on_evidence_and_not_if_it_is_exact():
    x = machine(["outer"])
    assert assess(x, 1560).rpm == pytest.approx(1500, rel=0.003)
    assert assess(x, 1515, exact_rpm=True).rpm == pytest.approx(1515)
    assert assess(np.random.default_rng(0).normal(size=48000), 1560).rpm == pytest.approx(1560)
    far = assess(x, 1000)
    assert re.search(r"(149|150)\d rpm", " ".join([far.reason, *far.notes]))


@pytest.mark.parametrize(("fault", "speeds"), [("inner", (20, 27)), ("outer", (28, 21, 26))])
def test_a_changing_speed_is_tracked_within_a_range(fault, speeds):
    angle = shaft_profile(speeds, 6, 12000)
    found = assess(
        vibration(np.random.default_rng(0), angle, 12000, DEMO_ORDERS, [fault]), (1000, 1900)
    )
    assert found.verdict == fault and found.rpm == pytest.approx(10 * angle[-1], rel=0.02)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_drive_tone_with_sidebands_on_a_fault_order_names_nothing(fault):
    hz = 100 / getattr(DEMO_ORDERS, fault)
    tone = (1 + 0.8 * np.cos(2 * np.pi * 100 * TIME)) * np.sin(2 * np.pi * 3700 * TIME)
    assert assess(machine(hz=hz) + 2 * tone, 60 * hz).verdict in ("healthy", "unknown")


@pytest.mark.parametrize(
    ("signal", "cause"),
    [
        (np.random.default_rng(1).normal(size=60000), "only noise"),
        (np.tile(machine(["outer"])[:3348], 15), "repeat every 0.279 s"),
        (np.tile(machine()[:24000], 2), "repeat every 2 s"),
    ],
)
def test_noise_and_a_repeated_buffer_are_neither_healthy_nor_a_fault(signal, cause):
    found = assess(signal)
    assert found.verdict == "inconclusive" and cause in found.reason and not found.findings


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"signal": np.ones(9000)}, "constant"),
        ({"signal": np.ones((9000, 2))}, "one channel"),
        ({"signal": machine()[:3000]}, "too short"),
        ({"signal": ["a"] * 9000}, "real numbers"),
        ({"rate": 0}, "sample_rate"),
        ({"rate": 500}, "cannot show a fault"),
        ({"rpm": -3}, "rpm must be"),
        ({"rpm": (1500, 700)}, "must rise"),
        ({"rpm": (700, 1500), "exact_rpm": True}, "cannot be exact"),
        ({"bearing": "6250"}, "nearest names are 620"),
    ],
)
def test_bad_input_gets_a_clear_error(changes, message):
    with pytest.raises(ptda.InputError, match=message):
        assess(**{"signal": machine()} | changes)


def test_the_catalogue_gives_published_orders_and_a_source_for_each():
    assert check_orders("6205-2RS C3") == pytest.approx(DEMO_ORDERS, abs=1e-3)
    assert check_orders("za2115") == pytest.approx((8.908, 7.092, 8.396, 0.443), abs=3e-3)
    assert all(len(row["source"]) > 20 and check_orders(name) for name, row in catalogue().items())


def test_the_shipped_weights_are_small_and_fit_todays_simulator(monkeypatch):
    assert len(files("ptda.diagnosis").joinpath(network.WEIGHTS_FILE).read_bytes()) < 2e6
    monkeypatch.setattr(teaching, "LENGTHS", {2**14: 1.0})  # Each length is a compilation.
    inputs, truth = teaching.simulated_lessons(range(100))  # These never train.
    logits = network.logits(network.pretrained(), inputs.astype(np.float32)).mean(0)
    asked = truth != teaching.UNASKED
    assert ((logits > 0) == truth)[asked].mean() > 0.95 > (truth[asked] == 0).mean()


@pytest.mark.parametrize("fault", ["inner", "outer"])
@pytest.mark.parametrize("outer", [3.02, 2.975])
def test_a_fault_within_a_hundredth_of_a_whole_order_is_told_from_knocks(fault, outer):
    orders = ptda.fault_orders(8, 1 - outer / 4, 1)
    knocks = machine(["outer"], seconds=2, seed=3, orders=orders._replace(outer=1), severity=0.5)
    assert (
        assess(machine([fault], seconds=2, orders=orders) + knocks, 1500, orders).verdict == fault
    )
    assert not assess(knocks, 1500, orders).findings


def test_a_cage_that_knocks_is_named():
    rng, x = np.random.default_rng(0), machine(seconds=6)
    turns = np.arange(1, 58) + rng.normal(0, 0.015, 57).cumsum()
    for start in (turns / DEMO_ORDERS.cage * 480).astype(int):
        x[start : start + 60] += 12 * np.exp(-np.arange(60) / 10) * np.sin(1.4 * np.arange(60))
    assert assess(x).verdict == "cage"


def test_with_a_turning_outer_ring_it_is_the_outer_fault_that_has_sidebands():
    swapped = DEMO_ORDERS._replace(inner=DEMO_ORDERS.outer, outer=DEMO_ORDERS.inner)
    for simulated, true in ("inner", "outer"), ("outer", "inner"):
        signal = machine([simulated], orders=swapped)
        assert assess(signal, bearing="6205,turning=outer").findings == (true,)


@pytest.mark.parametrize("fault", ["inner", "outer"])
def test_without_a_bearing_a_train_is_like_its_race(fault):
    found = assess(machine([fault]), bearing=None)
    assert found.verdict == "unknown" and f"like an {fault}-race fault" in found.reason
    assert found.evidence.order == pytest.approx(getattr(DEMO_ORDERS, fault), rel=0.01)
