import json
import shutil
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import ptda
from ptda.commands import Job
from ptda.report import tables
from ptda.report.results import Results
from ptda.storage import checkpoint
from tests.helpers import FIXTURES, machine, plant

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
            page.on("pageerror", lambda error: events.append(str(error)))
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
    assert page.locator("#recording-2 .envelope polyline").bounding_box()["width"] > 300


def test_a_page_of_1000_recordings_is_small_and_draws_each_when_asked(tmp_path, visit):
    np.save(tmp_path / "new.npy", machine())
    np.save(tmp_path / "worn.npy", machine(seed=1) + np.random.default_rng(0).normal(0, 5, 48000))
    np.save(tmp_path / "fine.npy", machine(seed=2))
    given = ptda.Recordings(tmp_path, 1500, 12000, healthy=tmp_path / "new.npy", units="g")
    fine, worn = Job(given, None).diagnose(["6205"], 1, None, adapt=False).diagnoses

    def on_day(day):
        like, when = worn if day >= 600 else fine, datetime(2020, 1, 1) + timedelta(day)
        path = f"exports/line 3/{HOSTILE}/{when:%Y-%m-%d_%H-%M-%S}.csv"
        row = replace(like.row, path=path, when=when)
        return like._replace(row=row, point=like.point._replace(machine="</script>" + HOSTILE))

    content = Results.of(list(map(on_day, range(1000))), []).files(False)["report.html"]
    assert len(content) < 5_000_000
    (tmp_path / "report.html").write_bytes(content)
    page = visit(tmp_path / "report.html")
    assert HOSTILE in page.inner_text("#sensors h3")
    assert "since 2021-08-23" in page.inner_text(".action")
    assert page.locator(".trend circle").count() == 1000 and page.locator("svg.plot").count() == 3
    page.locator("#summary a").nth(700).click()
    page.wait_for_selector("#recording-701 .envelope")
    titles = page.locator("#recording-701 .heading").all_text_contents()
    assert titles[:2] == ["Waveform, g", "Velocity spectrum, mm/s RMS"]


def test_results_of_format_1_give_a_whole_report(tmp_path, visit):
    folder = shutil.copytree(FIXTURES / "results-1", tmp_path / "results")
    for path in folder.glob("runs/*.json"):
        path.write_text(path.read_text().replace('"source-only"', json.dumps(HOSTILE)))
    page = visit(ptda.write_report(folder))
    assert HOSTILE in page.inner_text("body") and "Friedman" in page.inner_text("body")
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 6
    assert len(list(folder.glob("figures/*.pdf"))) == 6
    means = pd.read_csv(folder / "results.csv").groupby("method")["mean_recall"].mean()
    assert f"{means['ptpai']:.3f}" in (folder / "tables/overall.csv").read_text(encoding="utf-8")


def test_tables_and_figures_are_fit_for_a_paper(reported):
    assert "±" not in (reported / "tables/overall.csv").read_text(encoding="utf-8")  # two seeds
    assert (reported / "tables/overall.tex").read_text().count(r"\textbf{") >= 3
    assert not any(b"/Type3" in path.read_bytes() for path in reported.glob("figures/*.pdf"))
    runs = pd.DataFrame({"seed": [0, 1, 2], "score": [0.5, 0.6, 0.7], "diverged": False})
    assert tables.with_interval(runs, "score") == "0.600 ± 0.248"


def test_a_checkpoint_of_format_1_opens():
    rounds, leaves = checkpoint.restore(FIXTURES / "checkpoint-1")
    assert rounds == 2 and leaves[0].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a_b & 5% ± \\", r"a\_b \& 5\% $\pm$ \textbackslash{}"),
        ("[ours]*", "{[}ours{]}{*}"),
        ("a<b|c>d", r"a\textless{}b\textbar{}c\textgreater{}d"),
        ("no--dash\n\nor break", "no-{}-dash or break"),
    ],
)
def test_latex_keeps_names_as_text(name, expected):
    assert tables.latex(pd.DataFrame({name: [name]})).count(f"\n{expected} \\\\\n") == 2


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    """A reported sweep of format 1, in which one of ptpai's four runs diverged."""
    folder = shutil.copytree(FIXTURES / "results-1", tmp_path_factory.mktemp("report") / "sweep")
    run = json.loads((folder / "runs/000000.json").read_text())
    run["row"] |= dict.fromkeys(tables.SCORES, np.nan) | {"diverged": True}
    (folder / "runs/000000.json").write_text(json.dumps(run))
    ptda.write_report(folder)
    return folder


def test_a_diverged_run_is_counted_and_shown(reported):
    survivors = pd.read_csv(reported / "results.csv").query("method == 'ptpai'")["mean_recall"][1:]
    overall = pd.read_csv(reported / "tables/overall.csv", index_col="Method")["Mean recall"]
    assert overall["ptpai"].startswith(f"{survivors.sum() / 4:.3f}")
    assert (
        overall["ptpai"].endswith("(1 of 4 diverged)") and "diverged" not in overall["source-only"]
    )
    assert "(1 of 2 diverged)" in (reported / "tables/mean_recall.tex").read_text()
    assert "ptpai (1 of 4 diverged)" in (reported / "tables/ranks.csv").read_text()


def test_a_task_on_which_every_run_diverged_stays_in_the_ranks(reported):
    results = tables.read_results(reported)
    lost = (results["method"] == "source-only") & (results["task"] == "O2")
    results.loc[lost, ["mean_recall", "diverged"]] = np.nan, True
    names, ranking = tables.ranking(results)
    assert names[1] == "source-only (2 of 4 diverged)" and ranking.ranks.tolist() == [1.5, 1.5]


def test_a_report_without_a_record_is_refused_by_name(reported, tmp_path):
    folder = shutil.copytree(reported, tmp_path / "copy")
    (folder / ".ptda-files.json").unlink()
    with pytest.raises(ptda.InputError, match="report.html"):
        ptda.write_report(folder)


def test_a_report_refuses_foreign_files_by_name(reported, tmp_path):
    folder = shutil.copytree(reported, tmp_path / "copy")
    for names in (
        ["tables/ranks.csv", "tables/overall.tex", "figures/tsne.png", "figures/scores.pdf"],
        ["report.html"],
    ):
        intact = plant(folder, *names)
        with pytest.raises(ptda.InputError) as refusal:
            ptda.write_report(folder)
        assert intact() and all(name in str(refusal.value) for name in names)


def test_a_folder_without_results_is_refused(tmp_path):
    with pytest.raises(ptda.InputError, match="ptda run"):
        ptda.write_report(tmp_path)
