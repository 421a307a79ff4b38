import json
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import ptda
from ptda.report.tables import latex
from ptda.training import checkpoint
from tests.helpers import FIXTURES, machine

HOSTILE = "<img src=x onerror=alert(1)>&$_"


@pytest.fixture(scope="module")
def visit():
    """Opens a file in Chromium, and fails if it asks for anything else or has a script error."""
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as driver:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        running = driver.chromium.launch(executable_path=browser, args=flags)

        def opened(path):
            page, events = running.new_page(viewport={"width": 420, "height": 800}), []
            page.on("request", lambda request: events.append(request.url))
            page.on("dialog", lambda dialog: events.append("dialog"))
            page.goto(path.as_uri())
            assert [event for event in events if not event.startswith("data:")] == [path.as_uri()]
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            return page

        yield opened


def test_diagnosis_page_puts_the_worst_first_and_keeps_text_as_text(tmp_path, visit):
    np.save(tmp_path / "fine.npy", machine(seed=11))
    np.save(tmp_path / f"{HOSTILE}.npy", machine(["inner"], seed=12))
    (tmp_path / "table.csv").write_text(
        f"path,sample_rate,rpm\nfine.npy,12000,1500\n{HOSTILE}.npy,12000,1500"
    )
    ptda.predict(FIXTURES / "model-1", tmp_path / "table.csv", tmp_path)
    page = visit(tmp_path / "report.html")
    assert page.locator("#summary a").all_inner_texts() == [f"{HOSTILE}.npy", "fine.npy"]
    assert page.locator("#recording-1 line.harmonic").count() >= 4
    assert page.locator("#recording-1 line.sideband").count() >= 8
    assert page.locator("#recording-2 polyline").bounding_box()["width"] > 300


def test_results_of_format_1_give_a_whole_report(tmp_path, visit):
    folder = shutil.copytree(FIXTURES / "results-1", tmp_path / "results")
    for path in folder.glob("runs/*.json"):
        path.write_text(path.read_text().replace('"source-only"', json.dumps(HOSTILE)))
    page = visit(ptda.write_report(folder))
    assert HOSTILE in page.inner_text("body") and "Friedman" in page.inner_text("body")
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 6
    assert len(list(folder.glob("figures/*.pdf"))) == 6
    means = pd.read_csv(folder / "results.csv").groupby("method")["mean_recall"].mean()
    assert f"{means['ptpai']:.3f} ±" in (folder / "tables/overall.csv").read_text(encoding="utf-8")


def test_a_checkpoint_of_format_1_opens():
    rounds, leaves = checkpoint.restore(FIXTURES / "checkpoint-1")
    assert rounds == 2 and leaves[0].tolist() == [0, 1, 2]


def test_latex_escapes_names():
    assert r"a\_b \& 5\% $\pm$ \textbackslash{}" in latex(pd.DataFrame({"x": ["a_b & 5% ± \\"]}))


def test_a_folder_without_results_is_refused(tmp_path):
    with pytest.raises(ptda.InputError, match="ptda run"):
        ptda.write_report(tmp_path)
