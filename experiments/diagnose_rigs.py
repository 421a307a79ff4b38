"""`ptda diagnose` on three real rigs from a baseline at one speed, with and without adaptation."""

from pathlib import Path

import pandas as pd
import typer

import ptda
from ptda.data.download import catalogue, fetch
from ptda.data.public import ORDERS

BASELINES = {"cwru": "97.mat", "hit_sm": "Normal_900.mat", "uestc": "N_1000_1.mat"}


def write_table(dataset: str, path: Path) -> list[str]:
    """Write the recordings table, and give the true class of each row that it leaves unlabelled."""
    entries = catalogue(dataset)
    rows = [
        {
            "path": fetch(entry).absolute(),
            "sample_rate": entry.sample_rate,
            "rpm": entry.rpm,
            "channel": f"X{entry.file[:-4].zfill(3)}_DE_time" if dataset == "cwru" else "",
            "label": "healthy" if entry.file == BASELINES[dataset] else "",
        }
        for entry in entries
    ]
    pd.DataFrame(rows).to_csv(path, index=False)
    return [entry.label for entry in entries if entry.file != BASELINES[dataset]]


def main(out: Path = Path("runs/diagnosis")) -> None:
    out.mkdir(parents=True, exist_ok=True)
    tables = []
    for dataset in BASELINES:
        truth = write_table(dataset, out / f"{dataset}.csv")
        for method in ("ptpai", "source-only"):
            folder = out / f"{dataset}-{method}"
            if not (folder / "diagnosis.csv").exists():
                options = {"adapt": method == "ptpai", "overwrite": True}
                ptda.diagnose(out / f"{dataset}.csv", folder, ORDERS[dataset], **options)
            found = pd.read_csv(folder / "diagnosis.csv")
            found["path"] = [Path(path).name for path in found["path"]]
            tables.append(found.assign(dataset=dataset, method=method, truth=truth))
    columns = [
        "dataset",
        "method",
        "path",
        "truth",
        "verdict",
        "network",
        "confidence",
        "agreement",
    ]
    table = pd.concat(tables, ignore_index=True)[[*columns, "order", "height_db", "level_db"]]
    table.to_csv(out / "verdicts.csv", index=False)
    print(pd.crosstab([table.dataset, table.method, table.truth], table.verdict))


if __name__ == "__main__":
    typer.run(main)
