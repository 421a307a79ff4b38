"""`ptda demo`: a diagnosis and a study, both of simulated machines."""

from pathlib import Path

import numpy as np
import pandas as pd

from ptda.benchmark.demo_tasks import demo_tasks
from ptda.benchmark.sweep import Sweep, run_sweep
from ptda.commands import DIAGNOSIS_FILES, Job, check_folder, vouched
from ptda.data.demo import DEMO_TABLE, demo_files
from ptda.report.results import Results
from ptda.report.study import write_report
from ptda.storage.files import claim
from ptda.storage.output import Output, within

METHODS = "source-only", "ptpai", "asy-wlb"


def diagnosis(out: Path, overwrite: bool) -> Results:
    """Write months of recordings of two machines, and diagnose them."""
    output = Output(out, vouched)
    with claim(out):
        check_folder(output, DIAGNOSIS_FILES, overwrite)
        output.write(within("recordings", demo_files(np.random.default_rng(0))))
    job = Job(out / "recordings" / DEMO_TABLE, out, overwrite, simulated=True)
    return job.diagnose((), seeds=3, steps=None, adapt=True)


def study(out: Path) -> tuple[pd.DataFrame, Path]:
    """Both papers' methods beside no adaptation: mean recall by task, and the report."""
    results = run_sweep(Sweep(demo_tasks(), METHODS, seeds=3, config={"steps": 400}), out)
    recalls = results.fillna({"mean_recall": 0}).pivot_table("mean_recall", "task", "method")
    return recalls[list(METHODS)], write_report(out)
