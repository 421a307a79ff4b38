from datetime import UTC, datetime

import nptdms
import numpy as np
import pytest

import ptda
from ptda.io.selection import select
from ptda.io.stated_time import stated_time
from ptda.io.times import date_in_name, parse_times
from ptda.io.walk import walk

MOMENT = datetime(2024, 2, 13, 10, 32, 39)


@pytest.mark.parametrize(
    "text",
    [
        "2024-02-13 10:32:39",
        "2024-02-13T10:32:39",
        "2024/2/13 10:32:39",
        "2024.02.13.10.32.39",
        "20240213_103239",
        "13.02.2024 10:32:39",
        "2/13/2024 10:32:39 AM",
        "13 Feb 2024 10:32:39",
        "February 13, 2024 10:32:39",
    ],
)
def test_a_time_as_people_write_it(text):
    assert parse_times([text]) == [MOMENT]


def test_zones_epochs_and_running_hours():
    assert (
        parse_times(["2024-02-13 11:32:39+01:00", "1707820359"]) == [MOMENT.replace(tzinfo=UTC)] * 2
    )
    assert parse_times(["1500,5", "20", "2024"]) == [1500.5, 20, 2024]


def test_one_clear_date_or_the_option_settles_the_order_of_day_and_month():
    assert parse_times(["03/04/2024", "25/04/2024"])[0].month == 4
    assert parse_times(["03/04/2024", "04/25/2024"])[0].month == 3
    assert parse_times(["03/04/2024"], "dmy")[0].month == 4
    assert parse_times(["2024-03-04"], "dmy")[0].month == 3


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["03/04/2024", "05/04/2024"], "03 April or 04 March.*--date-order"),
        (["13/04/2024", "04/13/2024"], "no one order"),
        (["03/04/24"], "full year"),
        (["March 2024"], "full year"),
        (["2024-02-13", "2024-02-14 10:00Z"], "time zone"),
        (["2024-02-13", "7"], "plain number"),
    ],
)
def test_a_doubtful_time_is_not_guessed(texts, cause):
    with pytest.raises(ptda.InputError, match=cause):
        parse_times(texts)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("pump3_2024-02-13T10-32-39Z.wav", "2024-02-13 10:32:39"),
        ("2024_02_13_1500rpm.csv", "2024-02-13"),
        ("fan 13.02.2024 10h32.txt", "13-02-2024 10:32"),
        ("unbalance_1_train_1546_01.npy", ""),
        ("serial_20249999.npy", ""),
    ],
)
def test_dates_in_names(name, expected):
    assert date_in_name(name) == expected


@pytest.mark.parametrize(
    "head",
    [
        "Calibration date: 2019-01-01\nDate:\t2024/02/13\nTime:\t10:32:39\n",
        "# Recorded at = 13.02.2024 10:32:39\n",
        "time,x\n2024-02-13T10:32:39.000,0.1\n",
    ],
)
def test_a_text_file_states_its_time(tmp_path, head):
    (tmp_path / "a.txt").write_text(head)
    assert parse_times([stated_time(tmp_path / "a.txt")]) == [MOMENT]


def test_a_tdms_file_states_its_time(tmp_path):
    facts = {"wf_start_time": np.datetime64(MOMENT)}
    with nptdms.TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment([nptdms.ChannelObject("g", "x", np.zeros(9), facts)])
    assert parse_times([stated_time(tmp_path / "a.tdms")]) == [MOMENT.replace(tzinfo=UTC)]


def test_a_folder_gives_its_recordings_and_the_earliest_are_the_baseline(tmp_path):
    names = ["b-2024-01-05.npy", "a-2024-01-19.npy", "c-2024-01-12.npy"]
    for name in [*names, "README.md", ".DS_Store"]:
        with (tmp_path / name).open("wb") as file:
            np.save(file, np.arange(300.0))
    (tmp_path / "index.csv").write_text("file,load\n" + ",1\n".join(names))
    for paths in (tmp_path, tmp_path / "*"):
        listing = select(ptda.Recordings(paths, 1500, baseline=2))
        assert [(v.place, v.row.label) for v in walk(listing, False)] == [
            (1, "healthy"),
            (2, "healthy"),
            (0, ""),
        ]
        assert "index.csv, README.md" in listing.notices[0]
    listing = select(ptda.Recordings(tmp_path, 1500, healthy=tmp_path / "b*"))
    assert [row.label for row in listing.rows] == ["healthy", "", ""]


def test_ambiguous_names_stop_a_folder_but_not_a_table_that_asked_for_no_times(tmp_path):
    (tmp_path / "03-04-2024.npy").write_text("x")
    assert "ambiguous" in select(ptda.Recordings(tmp_path, 1500)).problems[0]
    assert not select(ptda.Recordings(tmp_path, 1500, time_from="none")).problems
    (tmp_path / "table.csv").write_text("path,rpm\n03-04-2024.npy,1500\n05-04-2024.npy,1500")
    listing = select(ptda.Recordings(tmp_path / "table.csv"))
    assert not listing.problems and "ambiguous" in listing.notices[0]


def test_a_date_and_a_time_in_two_columns_are_one(tmp_path):
    (tmp_path / "table.csv").write_text("Path;RPM;Date;Time\na.npy;1500;13.02.2024;10:32:39")
    assert select(ptda.Recordings(tmp_path / "table.csv")).rows[0].when == MOMENT


def test_a_name_may_have_pm_or_a_serial_number_and_hours_with_a_comma_are_doubted():
    names = "p 2024-03-01 01.00.00 PM.npy", "SN20190412_2024-01-01.txt"
    assert parse_times(list(map(date_in_name, names))) == [
        datetime(2024, 3, 1, 13),
        datetime(2024, 1, 1),
    ]
    with pytest.raises(ptda.InputError, match="thousands"):
        parse_times(["990", "1,100"])
