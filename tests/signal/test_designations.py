import numpy as np
import pytest

import ptda
from ptda.signal.designations import estimate
from ptda.signal.specification import catalogue, check_orders, plausible_orders
from tests.helpers import machine


@pytest.mark.parametrize("name", [name for name in catalogue() if estimate(name)])
def test_one_estimate_is_within_a_slip_of_each_known_bearings_races(name):
    known, guesses = check_orders(name), np.array(estimate(name).orders)
    assert np.abs(guesses[:, :2] / known[:2] - 1).max(1).min() < 0.02


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("SKF 6309-2RS C3", "45 x 100"),
        ("6000", "10 x 26"),
        ("NU 210 ECP", "50 x 90"),
        ("NU1008", "40 x 68"),
    ],
)
def test_a_designation_gives_its_size_and_says_that_it_is_estimated(name, size):
    orders, note = plausible_orders(name)
    assert size in note and "estimated" in note and orders


@pytest.mark.parametrize("elements", [7, 8])
def test_the_count_of_elements_is_found_from_the_fault(elements):
    signal = machine(["inner"], orders=ptda.fault_orders(elements, 11.5, 44))
    found = ptda.assess(signal, 12000, 1500, "6305")
    notes = " ".join(found.notes)
    assert found.verdict == "inner" and f"with {elements} rolling" in notes and "estimated" in notes
    assert ptda.assess(machine(), 12000, 1500, "6305").verdict == "healthy"


def test_a_heavy_bearings_ball_is_not_taken_for_its_outer_race():
    signal = machine(["ball"], orders=ptda.fault_orders(8, 17.46, 72.5))
    assert ptda.assess(signal, 12000, 1500, "6309").verdict == "ball"


def test_a_turning_outer_ring_takes_the_cage_with_it():
    usual, turning = check_orders("6205"), check_orders("6205,turning=outer")
    assert turning[:3] == usual[:3] and turning.cage == pytest.approx(0.6017, abs=1e-3)
    assert check_orders("inner=13.04,outer=10.24,ball=4.73,cage=1.12").cage == 1.12


@pytest.mark.parametrize(
    "text",
    [
        "name,elements,element_mm,pitch_mm,inner,outer,ball\n6205,8,7.9,39,,,\nP-1,,,,7.1,4.9,5.3\n",
        "\ufeffOurs\n\nName;Elements;Element_mm;Pitch_mm;Inner;Outer;Ball\r\n6205;8;7,9;39\r\n;;;\r\np-1;;;;7,1;4,9;5,3",
    ],
)
def test_a_users_catalogue_goes_first(text, tmp_path, monkeypatch):
    (tmp_path / "ours.csv").write_text(text, "utf-8")
    monkeypatch.setenv("PTDA_BEARINGS", str(tmp_path / "ours.csv"))
    assert check_orders("6205-2RS") == ptda.fault_orders(8, 7.9, 39)
    assert check_orders("P-1")[:3] == (7.1, 4.9, 5.3) and check_orders("6203")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bearing,elements\nA,8", "no header"),
        ("name,elements\nA,8", "lacks diameter, pitch"),
        ("name,elements,element_mm,pitch_mm\nA,8,7,9,39", "more cells"),
        ("name,elements,element_mm,pitch_mm\nA,8,7,39\na,9,7,39", "two bearings"),
    ],
)
def test_a_faulty_catalogue_is_refused_with_its_cause(text, message, tmp_path, monkeypatch):
    (tmp_path / "ours.csv").write_text(text)
    monkeypatch.setenv("PTDA_BEARINGS", str(tmp_path / "ours.csv"))
    with pytest.raises(ptda.InputError, match=message):
        check_orders("A")
