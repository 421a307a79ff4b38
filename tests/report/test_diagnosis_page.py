import io
import re
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from pypdf import PdfReader

import ptda
from ptda.commands import Job
from ptda.data.machine import DEMO_ORDERS, shaft_profile, vibration
from ptda.diagnosis.learning import Training
from ptda.monitoring.history import History
from ptda.monitoring.survey import diagnose_all
from ptda.report.results import Results
from tests.helpers import machine

HOSTILE = "<img src=x onerror=alert(1)>&$_"


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    """A diagnosis of each kind, against one baseline."""
    folder, angle = tmp_path_factory.mktemp("kinds"), shaft_profile([25, 25], 4, 12000)
    signals = {
        "new": machine(),
        "healthy": machine(seed=1),
        "outer": machine(["outer"], seed=2),
        "both": machine(["inner", "outer"], seed=3),
        "rotor": vibration(np.random.default_rng(4), angle, 12000, DEMO_ORDERS, unbalance=4),
    }
    for name, signal in signals.items():
        np.save(folder / f"{name}.npy", 0.02 * signal)
    given = ptda.Recordings(folder, 1500, 12000, healthy=folder / "new.npy", units="g")
    found = diagnose_all(Job(given, None).listing(["6205"]), Training())
    return {diagnosis.row.file.stem: diagnosis for diagnosis in found.diagnoses}


def report(folder, kinds, sensors, days):
    """Each sensor is healthy for the first half of the days, and then of its own kind."""

    def on_day(sensor, day):
        like = kinds[sensors[sensor] if day >= days / 2 else "healthy"]
        when = datetime(2020, 1, 1) + timedelta(day)
        row = replace(like.row, path=f"exports/{HOSTILE}/{sensor}_{when:%Y-%m-%d}.csv", when=when)
        point = like.point._replace(machine=f"</script>{HOSTILE} {sensor}", sensor=sensor)
        return like._replace(row=row, point=point)

    with closing(History.new()) as history:
        new = history.add([on_day(sensor, day) for day in range(days) for sensor in sensors])
        (folder / "report.html").write_bytes(
            Results.of(history, new, []).files(False)["report.html"]
        )
    return folder / "report.html"


@pytest.fixture(scope="module")
def plant(tmp_path_factory, kinds):
    sensors = {"DE": "outer", "NDE": "both", "fan": "rotor", "idler": "healthy"}
    return report(tmp_path_factory.mktemp("plant"), kinds, sensors, 50)


def point_at(page, plot, x, y):
    plot.scroll_into_view_if_needed()
    page.mouse.move(
        *plot.evaluate(
            """(plot, [x, y]) => {
                const {xaxis, yaxis} = plot._fullLayout, box = plot.getBoundingClientRect();
                return [box.x + xaxis._offset + xaxis.d2p(x), box.y + yaxis._offset + yaxis.d2p(y)];
            }""",
            [x, y],
        )
    )


def traces(plot):
    return {trace.get("name"): trace for trace in plot.evaluate("plot => plot.data")}


def opened(page, sensor, link):
    page.locator("section", has_text=f"sensor {sensor},").get_by_text(link, exact=True).click()
    page.locator("#evidence h3", has_text=f"sensor {sensor},").wait_for()
    return page.locator("#evidence")


def test_a_peak_is_read_under_the_cursor(plant, visit, kinds):
    page = visit(plant, 1100)
    plot = opened(page, "DE", "latest").locator(".envelope").first
    curve = traces(plot)["recording"]
    peak = int(np.argmax(np.array(curve["y"]) * (np.array(curve["x"]) < 5)))
    point_at(page, plot, curve["x"][peak], curve["y"][peak])
    label = plot.locator(".hovertext").text_content()
    hertz, order, height = map(
        float, re.search(r"([\d.]+) Hzorder (\d+\.\d\d)([\d.]+) dB", label).groups()
    )
    assert order == pytest.approx(DEMO_ORDERS.outer, abs=0.04) and height > 25
    assert hertz == pytest.approx(25 * DEMO_ORDERS.outer, abs=1)


def test_faults_are_marked_and_seen_over_their_baseline(plant, visit):
    page = visit(plant, 1100)
    compared = opened(page, "NDE", "latest").locator(".compared")
    assert compared.count() == 2
    for plot, fault in zip(compared.all(), compared.locator(".gtitle").all_text_contents()):
        drawn, order = traces(plot), getattr(DEMO_ORDERS, fault.split()[-1])
        has, had = (np.array(drawn[name]["y"]) for name in ("recording", "baseline"))
        near = np.abs(np.array(drawn["recording"]["x"]) - order) < 0.05
        assert has[near].max() > had[near].max() + 12
        assert drawn["marks"]["x"][0] == pytest.approx(order, abs=0.05)
    velocity = traces(opened(page, "fan", "latest").locator(".velocity"))
    assert max(velocity["recording"]["y"]) / max(velocity["baseline"]["y"]) == pytest.approx(
        4, rel=0.2
    )
    assert "marks" not in traces(opened(page, "idler", "latest").locator(".envelope"))
    assert "new.npy" in opened(page, "DE", "baseline 1").inner_text()


def test_one_recording_among_200_is_found_by_sensor_and_date(plant, visit):
    page = visit(plant, 1100)
    listed = page.locator("#summary tbody tr:visible")
    assert listed.count() == 200 and listed.first.locator(".verdict").inner_text() != "healthy"
    page.get_by_role("button", name="Time").click()
    assert "2020-01-01" in listed.first.inner_text()
    page.select_option("#by-sensor", label=f"</script>{HOSTILE} fan, sensor fan, bearing 6205")
    page.fill("#search", "2020-02-03")
    listed.get_by_role("link").click()
    page.locator(
        "#evidence h3", has_text=f"{HOSTILE} fan, sensor fan, bearing 6205, 2020-02-03"
    ).wait_for()
    page.get_by_text("Next →").click()
    page.locator("#evidence h3", has_text="sensor fan, bearing 6205, 2020-02-04").wait_for()


def test_on_a_phone_every_verdict_and_plot_is_within_the_screen(plant, visit):
    page = visit(plant)
    page.wait_for_selector(".panels .plot")
    edges = page.locator(".verdict, .plot .main-svg").evaluate_all(
        "found => found.map(each => each.getBoundingClientRect()).map(box => [box.left, box.right])"
    )
    assert len(edges) > 210 and all(0 <= left < right <= 390 for left, right in edges)
    assert all(box.bounding_box()["y"] < 800 for box in page.locator("#plant .verdict").all())


def test_a_pdf_has_every_column_and_each_alarms_evidence(plant, visit, kinds):
    pages = PdfReader(io.BytesIO(visit(plant, 1100).pdf(format="A4"))).pages
    text = re.sub(r"\s", "", "".join(page.extract_text() for page in pages))
    assert "VerdictRecordingMachineSensorTimeConfidenceAlsoSeverityNotes" in text.replace("ﬁ", "fi")
    assert f"2020-02-19{kinds['rotor'].found.confidence:.2f}+" in text
    assert text.count("Velocityspectrum") == 3 and text.count("Envelopeandbaseline") >= 3


def test_1000_recordings_take_under_10_mb_and_a_dot_opens_its_own(tmp_path, kinds, visit):
    path = report(tmp_path, kinds, {"DE": "both"}, 1000)
    assert path.stat().st_size < 10_000_000
    page = visit(path, 1100)
    assert "since 2021-05-15" in page.inner_text(".action")
    plot = page.locator(".panels .size")
    assert "2021" in plot.locator(".xaxislayer-above").text_content()
    plot.evaluate("plot => Plotly.relayout(plot, {'xaxis.range': ['2021-08-01', '2021-10-01']})")
    point_at(page, plot, "2021-09-09", traces(plot)["RMS"]["y"][-1])
    plot.locator(".hovertext").wait_for()
    page.mouse.down()
    page.mouse.up()
    page.locator("#evidence h3", has_text="2021-09-09").wait_for()
    assert page.locator("#evidence .plot").count() >= 4
