import json
import shutil

import numpy as np
import pandas as pd
import pytest

import ptda
from ptda.report import tables
from ptda.storage import checkpoint
from tests.helpers import FIXTURES, plant

HOSTILE = "<img src=x onerror=alert(1)>&$_"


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


def test_an_unfinished_sweep_has_no_winner_and_bold_is_explained(reported, tmp_path):
    assert "Bold is the highest" in (reported / "tables/overall.tex").read_text()
    folder = shutil.copytree(reported, tmp_path / "copy")
    sorted(folder.glob("runs/*.json"))[-1].unlink()
    page, latex = ptda.write_report(folder).read_text(), (folder / "tables/overall.tex").read_text()
    assert "pooled over all tasks" in page and "Only 7 of 8" in latex and "textbf" not in latex
    assert "<b>" not in page.split("</table>")[0]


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
