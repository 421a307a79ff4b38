from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ptda
from ptda import InputError
from ptda.data.machine import pulses, shaft_profile
from ptda.io.readers import read_channels
from ptda.io.reading import read_contents
from ptda.io.table import MAX_ROWS, Row, read_table
from tests.helpers import machine

CLEAN = "path,sample_rate,rpm,label\na.npy,12000,1797.5,healthy\nb.npy,12000,1750,\n"


def read(folder, text, encoding="utf-8"):
    (folder / "table.csv").write_bytes(text.encode(encoding))
    rows, problems, _ = read_table(folder / "table.csv")
    return [replace(row, line=0) for row in rows], problems


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace(",", ";").replace("7.5", "7,5"), "utf-8-sig"),
        (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        ("Pump survey, May\n\n" + CLEAN.replace("\n", "\n,,,\n"), "utf-8"),
        (
            CLEAN.replace("sample_rate,rpm", "Sample Rate (Hz), RPM").replace(
                "healthy", " Healthy "
            ),
            "utf-8",
        ),
        (CLEAN.replace("12000", "12 kHz").replace("1750,", "1750 rpm,N/A"), "utf-8"),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == read(tmp_path, CLEAN)
    assert len(read(tmp_path, CLEAN)[0]) == 2


def test_each_bad_row_is_listed_with_its_line(tmp_path):
    problems = read(
        tmp_path, CLEAN + "c.npy,fast,1750,\nd.npy,12000,,\ne.npy,12,1750,\nf.npy,12000,17,5,x\n"
    )[1]
    expected = ["not a number", "no speed", "cannot be right", "more cells"]
    for line, (problem, cause) in enumerate(zip(problems, expected, strict=True), 4):
        assert problem.startswith(f"line {line},") and cause in problem


def test_too_many_rows_are_refused(tmp_path):
    with pytest.raises(InputError, match="limit"):
        read(tmp_path, CLEAN + "a.npy,12000,1750,\n" * MAX_ROWS)


@given(
    st.lists(
        st.sampled_from([*'\n,,;"~#\0', "path", "rpm", "tacho", "1", "k", "1e999", "é"]),
        max_size=40,
    )
)
def test_any_table_gives_rows_or_a_clear_error(tmp_path_factory, pieces):
    try:
        rows, _ = read(tmp_path_factory.getbasetemp(), "path,rpm" + "".join(pieces))
        assert all(row.path and (row.rpm or row.tacho) for row in rows)
    except InputError as error:
        assert "table.csv" in str(error)


def load_row(row):
    return read_contents(row, read_channels(row.file))


def load(folder, row, **arrays):
    np.savez(folder / "a.npz", **arrays)
    return load_row(Row(1, "a.npz", folder / "a.npz", **{"sample_rate": 12000} | row))


def test_drop_outs_cost_only_their_samples_and_clipping_is_reported(tmp_path):
    x = machine().clip(-2, 2)
    x[10000:10100], x[30000:31000] = np.nan, 0.123
    loaded = load(tmp_path, {"rpm": 1540}, x=x)
    assert [len(part) for part in loaded.stretches] == [10000, 19900, 17000]
    assert "2 drop-out" in loaded.notes[0] and "clipped" in loaded.notes[1]
    assert not load(tmp_path, {"rpm": 1500}, x=machine().round()).notes


@pytest.mark.parametrize("row", [{"tacho": "t", "pulses_per_rev": 4}, {"speed": "t"}])
def test_a_start_from_rest_keeps_the_turning_part(tmp_path, row):
    angle = shaft_profile([0, 0, 25, 25, 25], 4, 12000)
    timing = pulses(angle, 4) if "tacho" in row else np.gradient(angle) * 12000 * 60
    loaded = load(tmp_path, row, x=machine(), t=timing)
    assert sum(map(np.ptp, loaded.revolutions)) == pytest.approx(62.5, abs=1)
    assert "left out" in loaded.notes[0]


@pytest.mark.parametrize(
    ("row", "arrays", "message"),
    [
        ({"rpm": 1500}, {"x": np.ones(9000)}, "constant"),
        ({"rpm": 1500}, {"x": machine()[:50]}, "too short"),
        ({"rpm": 1500, "sample_rate": None}, {"x": machine()}, "sample_rate"),
        ({"rpm": 1500}, {"x": machine(), "fs": 48000}, "file says 48000.*--force-rate"),
        ({"rpm": 150000}, {"x": machine()}, "cannot be right"),
    ],
)
def test_unusable_recordings_say_why(tmp_path, row, arrays, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, row, **arrays)


def test_a_rate_with_an_exclamation_mark_is_forced(tmp_path):
    np.savez(tmp_path / "a.npz", x=machine(), fs=48000)
    (tmp_path / "table.csv").write_text("path,sample_rate,rpm\na.npz,12 kHz!,700 - 1900 rpm")
    (row,), _, _ = read_table(tmp_path / "table.csv")
    assert row.rpm == (700, 1900) and load_row(row).sample_rate == 12000


def test_a_recording_given_with_no_speed_is_not_taken_for_a_table(tmp_path):
    (tmp_path / "pump.WAV").write_bytes(b"RIFF")
    with pytest.raises(ptda.InputError, match="^Give the speed"):
        ptda.diagnose(tmp_path / "pump.WAV", None)
