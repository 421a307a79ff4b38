import numpy as np
import pytest

import ptda
from ptda.benchmark.plain import one_distance
from ptda.benchmark.shifts.pairs import PAIRS
from ptda.benchmark.shifts.suite import KINDS, Shifts, transfer


def test_no_rig_is_in_both_halves():
    rigs = {"development": set(), "held-out": set()}
    for pair in PAIRS.values():
        rigs[pair.half] |= {pair.source.rig, pair.target.rig}
    assert len(PAIRS) >= 16 and all(rigs.values()) and not set.intersection(*rigs.values())


@pytest.mark.parametrize("pair", PAIRS)
def test_each_kind_has_its_classes(pair):
    for kind in KINDS:
        source, target = map(set, transfer(f"{pair}-{kind}")[2:])
        assert len(source) >= 2 and source & target
        assert bool(source - target) == (kind in ("partial", "universal"))
        assert bool(target - source) == (kind in ("open", "universal"))


def test_a_rare_target_is_thinned_and_no_digit_is_on_two_sides():
    closed, rare = (ptda.load_task("shifts", f"digits-turned-{kind}") for kind in KINDS[:2])
    assert len(rare.target_x) / len(closed.target_x) == pytest.approx(0.1 + 0.9 * 0.08, abs=0.03)
    assert len(closed.source_x) + len(closed.target_x) + 4 * len(closed.test_x) == pytest.approx(
        1797, abs=4
    )
    assert not set(map(bytes, closed.target_x)) & set(map(bytes, closed.test_x))


def test_halves_and_pairs_name_their_tasks(tmp_path, monkeypatch):
    monkeypatch.setenv("PTDA_DATA", str(tmp_path))
    suite = Shifts(ptda.Preparation())
    assert len(suite.choose(["Held-Out"], [1])) == 60
    assert suite.choose(["mfs-noise"], [1]) == [f"mfs-noise-{kind}" for kind in KINDS]
    with pytest.warns(UserWarning, match="Leaving out the pairs of field, ims, mfs"):
        assert not any("mfs" in task for task in suite.choose([], [1]))
    for task, rate, message in (
        ("mfs-noise-rare", 1, "cannot download H.npy"),
        ("mfs", 1, "Choose from"),
        ("digits-noise", 1, "several tasks"),
        ("digits-noise-open", 0.1, "rare tasks"),
    ):
        with pytest.raises(ptda.InputError, match=message):
            ptda.load_task("shifts", task, rate)


def test_a_sweep_runs_a_pairs_five_tasks(tmp_path):
    sweep = ptda.Sweep("shifts", ["source-only"], ["digits-noise"], config={"steps": 200})
    table = ptda.run_sweep(sweep, tmp_path)
    assert table["h_score"].notna().tolist() == [False, False, False, True, True]
    assert (table["mean_recall"] > 0.5).all() and ptda.write_report(tmp_path).exists()


def test_one_distance_ranks_new_digits_first():
    draw = Shifts(ptda.Preparation()).draw("digits-turned-open", 1, 0)
    novelty, threshold = one_distance(draw)
    new = draw.test_y == -1
    assert np.median(novelty[~new]) < min(threshold, np.median(novelty[new]))
