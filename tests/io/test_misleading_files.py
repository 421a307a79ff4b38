"""Files and samples that could mislead give the clean file's reading, or an error."""

import os
import struct

import h5py
import numpy as np
import pandas as pd
import pytest
import pyuff
import soundfile
from nptdms import ChannelObject, TdmsWriter

import ptda
from ptda import InputError
from ptda.io.readers import read_channels
from ptda.signal.specification import check_orders
from tests.helpers import machine, reading

X = 0.02 * machine(["outer"], seconds=3).astype(float)
TIME = np.arange(len(X)) / 12000
ZONED = {"units": "g", "machine_group": "2-rigid"}


def csv(path, columns, times=True):
    pd.DataFrame(({"Time (s)": TIME} if times else {}) | columns).to_csv(path, index=False)
    return path


def diagnose(path, bearing="6205", **known):
    return ptda.diagnose(ptda.Recordings(path, 1500, **known), None, bearing)


def changed(at, value):
    x = X.copy()
    x[at] = value
    return x


COUNTS = np.round(X * 20000).astype(np.int16)
SPOILT = {
    "a marker": changed(2000, -9999),
    "a spike": changed(2000, 6 * X.max()),
    "many markers": changed(slice(0, None, 400), 32767),
    "garbage": changed(slice(5, None, 900), np.random.default_rng(0).uniform(1e3, 1e6, 40)),
    "a burst": changed(slice(100, 112), 500 * (-1) ** np.arange(12)),
    "unsigned": COUNTS.view(np.uint16) / 20000,
    "unsigned in 12 bits": COUNTS // 4 % 4096 / 5000,
    "settling": X + 50 * np.exp(-TIME / 0.4),
    "settling fast": X + 80 * np.exp(-TIME / 0.03),
    "a ramp": X + 3 * TIME,
    "a step": X + 4 * (TIME > 1.23),
}


@pytest.mark.parametrize("name", SPOILT)
def test_spoilt_samples_give_the_clean_verdict_and_a_note(name):
    clean, found = (ptda.assess(x, 12000, 1500, "6205", **ZONED) for x in (X, SPOILT[name]))
    assert (found.verdict, found.zone) == ("outer", "A") and found.notes
    assert found.velocity_mm_s == pytest.approx(clean.velocity_mm_s, rel=0.1)


@pytest.mark.parametrize(
    "signal",
    [
        X + 1,
        X - X.min(),
        np.round(machine(["inner"], severity=30)),
        np.sin(2 * np.pi * 3100.3 * TIME) + 1,
        np.random.default_rng(0).normal(0, 0.01, len(X)) + (np.arange(len(X)) % 134 == 0),
        X + np.sin(2 * np.pi * 11 * TIME),
        X + np.sin(2 * np.pi * 2.7 * TIME),
        X * np.exp(-2 * TIME),
    ],
    ids=range(8),
)
def test_sound_samples_are_left_as_they_are(signal):
    np.testing.assert_array_equal(reading(signal).stretches, [signal])


def test_counts_that_overflow_are_put_back_or_refused():
    smooth = np.round(40000 * np.sin(2 * np.pi * 24.7 * TIME) + 2000 * X).astype(int)
    np.testing.assert_array_equal(reading(smooth.astype(np.int16)).stretches, [smooth])
    with pytest.raises(InputError, match="overflow"):
        reading((np.round(1200 * X / X.std()) + 2048) % 4096 - 2048)


def test_a_unit_outranks_a_name_and_what_is_passed_over_is_told(tmp_path):
    columns = {"High speed shaft (g)": X, "Low speed side": X[::-1], "Temp X (°C)": 40 + X}
    path = csv(tmp_path / "a.csv", columns | {"Fan X (rpm)": 1500 + X})
    with pytest.warns(UserWarning, match="Temp X.*housekeeping.*Fan X.*speed"):
        assert list(diagnose(path, channels="all")["sensor"]) == list(columns)[:2]
    assert "'trigger'" in ptda.read(csv(path, {"acc": X, "trigger": X[::-1]})).notes[0]


def test_channels_that_share_a_name_are_each_judged(tmp_path):
    np.savetxt(
        path := tmp_path / "a.csv", np.c_[X, X], "%.5f", ",", header="A (g),A (g)", comments=""
    )
    found = diagnose(path, channels="all", sample_rate=12000)
    assert list(found["sensor"]) == ["A (g) #1", "A (g) #2"] and set(found["units"]) == {"g"}


SPECTRUM = np.abs(np.fft.rfft(X))


@pytest.mark.parametrize(
    "columns",
    [
        {"Frequency [Hz]": np.arange(len(SPECTRUM)) / 3, "Real": np.fft.rfft(X).real},
        {"Level (dB)": 20 * np.log10(SPECTRUM)},
        {"value": SPECTRUM},
        {"envelope": np.abs(X)},
    ],
    ids=range(4),
)
def test_a_spectrum_is_no_waveform(tmp_path, columns):
    with pytest.raises(InputError, match="spectrum"):
        ptda.read(csv(tmp_path / "a.csv", columns, times=False), sample_rate=12000)


@pytest.mark.parametrize("title", ["acc (ft/s^2)", "p [Pa]", "x (µm)", "acc (km/s²)", "acc_mg"])
def test_given_units_never_overrule_the_files(tmp_path, title):
    with pytest.raises(InputError, match="but the file says"):
        diagnose(csv(tmp_path / "a.csv", {title: X}), units="g")
    assert diagnose(csv(tmp_path / "a.csv", {"acc (DE)": X}), units="g")["units"][0] == "g"


def test_hdf5s_scale_and_missing_value_are_applied_and_bare_counts_are_no_g(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["packed"], file["bare"] = np.r_[np.int16(-32768), COUNTS], COUNTS
        file["packed"].attrs.update(scale_factor=5e-5, add_offset=1.0, _FillValue=-32768)
        for name in file:
            file[name].attrs.update(units="g", fs=12000)
    np.testing.assert_allclose(ptda.read(path, "packed").stretches, [X + 1], atol=5e-5)
    assert (ptda.read(path, "packed").unit, ptda.read(path, "bare").unit) == ("g", "counts")


def test_tdms_states_its_axis_and_an_unknown_scale_leaves_counts(tmp_path):
    scale = {
        "NI_Number_Of_Scales": 1,
        "NI_Scale[0]_Scale_Type": "Accelerometer",
        "unit_string": "g",
    }
    with TdmsWriter(path := tmp_path / "a.tdms") as writer:
        in_ms = ChannelObject(
            "Run", "acc", X, scale | {"wf_increment": 0.125, "wf_xunit_string": "ms"}
        )
        in_hz = ChannelObject("Run", "lines", X, {"wf_increment": 0.001, "wf_xunit_string": "Hz"})
        writer.write_segment([in_ms, in_hz])
    found = ptda.read(path)
    assert (found.sample_rate, found.unit) == (8000, "counts") and "lines" in found.notes[0]


def lvm(path, *segments):
    """Each is its samples, start, step and unit."""
    text = "LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\tNo\n***End_of_Header***\t\n"
    for samples, start, step, unit in segments:
        text += f"\t\nChannels\t1\t\nY_Unit_Label\t{unit}\t\nX0\t{start}\t\nDelta_X\t{step}\t\n"
        text += "***End_of_Header***\t\t\nX_Value\tacc\tComment\n"
        text += "".join(f"\t{value}\n" for value in samples)
    path.write_text(text)
    return path


def test_lvm_segments_have_their_own_start_step_and_unit(tmp_path):
    path, first = tmp_path / "a.lvm", (X[:500], 0, 0.001, "g")
    joined = ptda.read(lvm(path, first, (1000 * X[500:900], 0.5, 0.001, "mg")))
    np.testing.assert_allclose(joined.stretches, [X[:900]])
    assert len(ptda.read(lvm(path, first, (X[500:900], 0.502, 0.001, "g"))).stretches) == 2
    for step, unit, cause in (0.002, "g", "steps of"), (0.001, "V", "in 'g' and in 'V'"):
        with pytest.raises(InputError, match=cause):
            ptda.read(lvm(path, first, (X[500:900], 0.5, step, unit)))


def test_uff_has_units_directions_and_a_unit_of_time(tmp_path):
    file = pyuff.UFF(str(path := tmp_path / "a.uff"))
    inches = {"units_code": 7, "length": 1 / 0.0254, "force": 1.0, "temp": 1.0, "temp_offset": 0.0}
    file.write_sets({"type": 164, "units_description": "IN", "temp_mode": 1} | inches, "add")
    facts = {"type": 58, "func_type": 1, "id1": "Run", "rsp_node": 4, "ref_node": 1, "ref_dir": 3}
    facts |= {"x": np.arange(600) / 2, "abscissa_spacing": 1, "abscissa_axis_units_lab": "ms"}
    facts |= {
        "abscissa_spec_data_type": 17,
        "ordinate_spec_data_type": 12,
        "orddenom_spec_data_type": 0,
    }
    for direction in 1, -3:
        file.write_sets(facts | {"rsp_dir": direction, "data": direction * X[:600]}, "add")
    assert [channel.name for channel in read_channels(path).channels] == ["Run 4+X", "Run 4-Z"]
    found = ptda.read(path, "4-z")
    assert (found.sample_rate, found.unit) == (2000, "m/s²")
    np.testing.assert_allclose(found.stretches, [-3 * 0.0254 * X[:600]], rtol=1e-4)


@pytest.mark.parametrize("header", ["t,acc\n", ""])
def test_text_in_the_first_row_is_never_dropped_unsaid(tmp_path, header):
    body = "".join(f"{n / 1000},{value}\n" for n, value in enumerate(X[:600], 1))
    for first in "0.0,no signal", "0,no signal":
        (path := tmp_path / "a.csv").write_text(f"{header}{first}\n{body}")
        with pytest.raises(InputError, match="no signal"):
            ptda.read(path)
    path.write_text(f"{header}start,0.25\n{body}")
    assert "taken for a header" in ptda.read(path).notes[0]


@pytest.mark.parametrize("width", [5, 8])
def test_a_wav_of_over_32_bits_is_read(tmp_path, width):
    data = b"".join(
        int(x * 2 ** (8 * width - 1)).to_bytes(width, "little", signed=True) for x in X[:600]
    )
    layout = struct.pack("<IHHIIHH", 16, 1, 1, 12000, 12000 * width, width, 8 * width)
    body = b"WAVEfmt " + layout + b"data" + struct.pack("<I", len(data)) + data
    (path := tmp_path / "a.wav").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    np.testing.assert_allclose(ptda.read(path).stretches, [X[:600]], atol=1e-9)


def test_names_that_are_not_utf_8_and_our_own_output_do_not_spoil_a_folder(tmp_path):
    soundfile.write(tmp_path / "a.wav", X, 12000)
    (tmp_path / "a.wav").rename(tmp_path / os.fsdecode(b"c\xf4t\xe9.wav"))
    (tmp_path / os.fsdecode(b"\xe9.npy")).write_text("broken")
    (tmp_path / os.fsdecode(b"\xe9.pdf")).write_text("paper")
    for _ in range(2):
        with pytest.warns(UserWarning, match="Passed over"):
            given = ptda.Recordings(tmp_path / "**/*", 1500)
            found = ptda.diagnose(given, tmp_path / "out", "6205", overwrite=True)
        assert list(found["verdict"]) == ["outer", "unreadable"]
    assert "c\\xf4t\\xe9.wav" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_recordings_table_may_be_a_workbook(tmp_path):
    np.save(tmp_path / "a.npy", X)
    rows = {"Path": ["a.npy"], "RPM": 1500, "Sample rate": 12000.0, "Bearing": 6205}
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Note": ["Route 7"]}).to_excel(book, sheet_name="About")
        table = pd.DataFrame(rows).assign(Time=pd.Timestamp("2024-03-04 10:00"))
        table.to_excel(book, sheet_name="Files", startrow=2, index=False)
    (row,) = ptda.diagnose(tmp_path / "t.xlsx", None).itertuples()
    assert (row.verdict, row.time) == ("outer", "2024-03-04 10:00:00")


def test_a_makers_name_and_the_ball_spin_are_understood(tmp_path):
    assert check_orders("SKF 6205-2Z") == check_orders("fag6205") == check_orders("6205")
    spin = {"inner": 5.415, "outer": 3.585, "ball": 2.357}
    found = ptda.assess(machine(["ball"]), 12000, 1500, spin)
    assert found.verdict == "ball" and "ball spin" in found.notes[0]
    with pytest.warns(UserWarning, match="ball spin"):
        diagnose(csv(tmp_path / "a.csv", {"acc": X}), spin)
    steep = ptda.fault_orders(12, 10, 50, contact_degrees=40)
    assert check_orders(steep) == pytest.approx(steep)
    assert check_orders(steep._replace(ball=steep.ball / 2)) == pytest.approx(steep)


@pytest.mark.parametrize("line", ["Units: mg", "Engineering Units = milli-g", "Unit,mg", "Y:(mg)"])
def test_a_unit_in_a_header_is_the_files(tmp_path, line):
    path = csv(tmp_path / "a.csv", {"acc": X})
    path.write_text(f"X Unit: s\n{line}\n{path.read_text()}")
    assert diagnose(path)["units"][0] == "mg"
    with pytest.raises(InputError, match="but the file says"):
        diagnose(path, units="g")


@pytest.mark.parametrize("name", ["Counter shaft", "Encoder side", "Index table"])
def test_a_sensor_named_like_housekeeping_is_still_a_sensor(tmp_path, name):
    with pytest.raises(InputError, match="several channels fit"):
        ptda.read(csv(tmp_path / "a.csv", {"Input shaft": X, name: X[::-1]}))


def test_a_tables_near_headings_count_and_unlike_names_are_told(tmp_path):
    for name in "pump_2024-01-01", "fan_2024-01-02":
        np.save(tmp_path / name, X)
    with pytest.warns(UserWarning, match="'fan', 'pump' make one trend"):
        diagnose(tmp_path, sample_rate=12000)
    row = {"path": ["fan_2024-01-02.npy"], "rpm": 1500, "sample_rate": 12000}
    table = csv(tmp_path / "t.csv", row | {"Asset": "F1", "Sensor ID": "DE", "Unit": "g"}, False)
    assert ptda.diagnose(table, None).loc[0, ["machine", "sensor", "units"]].tolist() == [
        "F1",
        "DE",
        "g",
    ]
