import io
import re

import numpy as np
import pandas as pd
import pytest

import ptda
from ptda.storage.files import csv_bytes

VERDICTS = {".": "healthy", "o": "outer", "r": "rotor", "u": "unknown"}
VERDICTS |= {"?": "inconclusive", "x": "unreadable"}


def sensor(letters, name="A", level=5.0, **columns):
    """A row for each letter, an hour apart."""
    verdicts = [VERDICTS[letter] for letter in letters]
    hours = range(len(letters))
    return pd.DataFrame(
        {
            "path": [f"{name}{hour}" for hour in hours],
            "time": hours,
            "verdict": verdicts,
            "findings": [v if v in ("outer", "rotor") else "" for v in verdicts],
            "outer_db": [level if v == "outer" else -12 for v in verdicts],
            **dict.fromkeys(["rotor_db", "level_db", "velocity_mm_s"], 0.0),
            **dict.fromkeys(["reason", "machine", "zone"], ""),
            **{"sensor": name, "bearing": "6205", "order": 3.58, "rpm": 1500, "rms": 1.0},
        }
        | columns
    )


@pytest.mark.parametrize(
    ("letters", "status", "since"),
    [
        ("....o....", "ok", ""),
        ("..o..o..o..", "watch", ""),
        ("...oo.", "alarm", 3),
        ("...oo...", "cleared", 3),
        ("...oou", "alarm", 3),
        ("........o", "watch", ""),
        (".......oo", "alarm", 7),
        ("..o...ooooo", "alarm", 6),
        ("...o.oo.ooouuu", "alarm", 3),
        ("..oooooo...oooo", "alarm", 2),
        (".ooo.......oooo", "alarm", 11),
        ("..rrrr....", "cleared", 2),
        (".uu..u.uu..", "ok", ""),
        ("....uuuuuu", "alarm", 4),
        (".o", "alarm", ""),
        ("..oooo????", "alarm", 2),
        ("..ooooxxxx", "alarm", 2),
        ("..o?o?o?..", "alarm", 2),
        ("......o?", "inconclusive", ""),
        ("....xxxx", "unreadable", ""),
        ("..??..xx..", "ok", ""),
        ("????", "inconclusive", ""),
    ],
)
def test_only_a_finding_that_persists_is_an_alarm(letters, status, since):
    (row,) = ptda.trends(sensor(letters).sample(frac=1, random_state=0)).itertuples()
    assert (row.status, row.since) == (status, since)


def test_without_times_no_recording_is_taken_for_odd():
    assert ptda.trends(sensor("....o....", time=""))["status"][0] == "alarm"


def statuses(*sensors):
    found = ptda.trends(pd.concat(sensors)).set_index("sensor")
    return {name: (row.status, row.nearest) for name, row in found.iterrows()}


def test_the_sensor_that_hears_a_fault_most_strongly_is_nearest():
    found = statuses(sensor("....oooo", "B", -2), sensor("..oooooo"), sensor("....uuuu", "C"))
    assert found == {"A": ("alarm", "A"), "B": ("heard", "A"), "C": ("heard", "A")}


@pytest.mark.parametrize(
    "other", [{"machine": "Fan"}, {"rpm": 2900}, {"bearing": "6203", "order": 3.05}, {"level": 4}]
)
def test_another_machine_or_fault_or_an_equal_one_keeps_its_alarm(other):
    found = statuses(sensor("..oooooo"), sensor("....oooo", "B", **{"level": -2} | other))
    assert found == {"A": ("alarm", ""), "B": ("alarm", "")}


def test_a_table_that_was_saved_and_read_again_gives_the_same():
    table = pd.concat([sensor("..oooooo", "1"), sensor("....oooo", "2", -2)])
    assert ptda.trends(pd.read_csv(io.StringIO(table.to_csv()))).equals(ptda.trends(table))


def test_names_and_times_survive_a_file_and_a_spreadsheet():
    days = [f"2024-03-{day} 08:00:00" for day in range(11, 19)]
    table = pd.concat(sensor("..oooooo", n, time=days, machine=n) for n in ("01", "+X"))
    early, late = table[table["time"] < days[4]], table[table["time"] >= days[4]]
    respelled = early.assign(time=pd.to_datetime(early["time"]).dt.strftime("%d/%m/%Y %H:%M"))
    parts = [pd.read_csv(io.BytesIO(csv_bytes(rows))) for _, rows in respelled.groupby("sensor")]
    columns = ["sensor", "status", "since", "recordings"]
    found, whole = (
        ptda.trends(t)[columns].sort_values("sensor") for t in (pd.concat([*parts, late]), table)
    )
    assert found.to_numpy().tolist() == whole.to_numpy().tolist()


def test_a_table_of_the_first_release_keeps_its_faults():
    old = pd.DataFrame({"path": ["a.wav"], "verdict": ["inner"], "confidence": 1.0})
    for table in old, pd.concat([sensor("...", "", bearing=""), old]):
        assert ptda.trends(table).loc[0, ["status", "finding"]].tolist() == ["alarm", "inner"]


def test_a_recording_that_could_not_show_a_fault_does_not_clear_it():
    table = sensor("..oooorrrr", unchecked=[""] * 6 + ["impacts"] * 4)
    assert set(ptda.trends(table)["alarms"][0].split("; ")) == {"outer", "rotor"}


def test_a_sensor_that_is_no_longer_recorded_is_overdue():
    assert statuses(sensor("." * 9), sensor("....", "B"))["B"][0] == "overdue"
    assert statuses(sensor("." * 9), sensor("." * 8, "B"))["B"][0] == "ok"


def action(*sensors, name="A"):
    return ptda.trends(pd.concat(sensors)).set_index("sensor")["action"][name]


@pytest.mark.parametrize(("zone", "mm_s", "words"), [("D", 12, "Stop"), ("", 9, "inspected")])
def test_a_high_velocity_is_not_put_down_to_a_neighbour(zone, mm_s, words):
    shaking = sensor("....oooo", level=-2, zone=zone, velocity_mm_s=mm_s)
    assert words in action(shaking, sensor("..oooooo", "B"))


def test_advice_rises_as_a_fault_grows_and_ends_in_stop():
    levels, severities = [0, 0, 1, 2, 3, 5, 6, 7, 12, 17], [-12, -12, -3, -2, 0, 5, 6, 7, 6, -7]
    for known in {"level_db": levels}, {"level_db": np.nan, "rms": 10 ** (np.array(levels) / 20)}:
        table = sensor("..ooooooou", outer_db=severities, **known)
        first_words = [action(table[:count]).split()[0] for count in range(4, 11)]
        assert first_words == ["Plan"] * 3 + ["Change"] * 2 + ["Stop"] * 2


def test_axes_that_agree_do_not_weaken_the_advice():
    assert action(*(sensor("..oooooo", name) for name in "ABC")).startswith("Change this bearing")


def test_the_most_drastic_remedy_goes_first_and_the_rest_is_told():
    both = sensor("..oooooo", findings=["", "", *["outer; rotor"] * 6], rotor_db=9.0)
    assert re.match("Change this bearing.*It also shows a rise in the shaft", action(both))


def test_a_sensor_that_has_become_the_louder_keeps_its_alarm():
    rising = sensor("..ooooo", "B", outer_db=[-12, -12, 5, 6, 4, 19, 19])
    assert statuses(sensor("..ooooo", level=16), rising)["B"][0] == "alarm"


def test_a_table_read_as_text_or_given_twice_gives_the_same():
    table = sensor("..oooo.", level=4.5)
    text = pd.read_csv(io.StringIO(table.to_csv(sep=";", decimal=",")), sep=";", dtype=str)
    for other in text, pd.concat([table, table[-1:], table[-1:]]):
        assert ptda.trends(other).equals(ptda.trends(table))


def test_with_two_faults_the_headline_has_the_earlier_onset_and_each_has_its_own():
    table = sensor(
        "..rrrooo", findings=["", "", *["rotor"] * 3, *["outer; rotor"] * 3], rotor_db=9.0
    )
    row = ptda.trends(table).iloc[0]
    assert row["since"] == 2 and re.search("race since 5.*harmonics since 2", row["action"])


def test_the_rate_of_rise_is_not_swayed_by_one_odd_recording():
    days, levels = [f"2024-03-{day:02}" for day in range(1, 17, 2)], [0, 1, 2, 3, 30, 5, 6, 7]
    row = ptda.trends(sensor("oooooooo", time=days, outer_db=levels)).iloc[0]
    assert row["rise_db_per_day"] == 0.5 and "3.5 dB a week" in row["action"]
    assert "rising" not in action(sensor("oooooooo", outer_db=[5, 6, 4, 5, 6, 4, 5, 5]))
