"""Select the runs of a report, render it, and write it to a folder."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from qtl.data.atomic import write_atomically
from qtl.errors import require
from qtl.report import frontier, groups, quantizers, runs_csv, study
from qtl.report.formats import Output
from qtl.report.runs import CONFIGURATION, from_history, with_one_baseline
from qtl.report.selection import Selection, choose_data

RESULTS = Path("results")
RUNS_CSV = "runs.csv"


@dataclass(frozen=True)
class Report:
    covers: Callable[[pd.DataFrame], "pd.Series[bool]"]
    render: Callable[[pd.DataFrame], Output]
    stock_only: bool = True

    def select(self, runs: pd.DataFrame, data: str | None) -> Selection:
        selection = Selection(with_one_baseline(runs))
        selection.keep_data(choose_data(runs, data))
        selection.keep(self.covers(selection.runs), "with choices outside this report")
        if self.stock_only:
            selection.keep_stock()
        selection.keep_newest_contents()
        selection.keep_newest_version(CONFIGURATION)
        # Sums of floats depend on their order, which must be the same from a store and a file.
        selection.runs = selection.runs.sort_values([*CONFIGURATION, "seed"])
        return selection


REPORTS = {
    "study": Report(study.covers, study.render),
    "quantizers": Report(quantizers.covers, quantizers.render),
    "frontier": Report(frontier.covers, frontier.render, stock_only=False),
}


def build(
    history: pd.DataFrame, report: str = "study", data: str | None = None, out: Path | None = None
) -> str:
    """Write a report of the tracker's runs, and list them in runs.csv. Returns what to print."""
    runs = _runs(history)
    selection = REPORTS[report].select(runs, data)
    _require_runs(selection, "--by tabulates runs of any settings, such as --by quant.")
    out = out or _default_folder(selection)
    listed = runs.loc[selection.runs.index].assign(report=report)
    output = REPORTS[report].render(selection.runs)
    written = _write({**output.files, RUNS_CSV: _listing(listed, out)}, out)
    return f"{selection}\n{written}\n\n{output.shown}"


def rebuild(
    path: Path, report: str | None = None, data: str | None = None, out: Path | None = None
) -> str:
    """Write one report, or all, from the runs in a runs.csv: beside it, unless `out` is given."""
    runs = runs_csv.read(path)
    names = [name for name in REPORTS if report in (name, None) and name in set(runs["report"])]
    require(names, f"{path} lists no run{f' for {report}' if report else ''}. Nothing was written.")
    files: dict[str, str | bytes] = {}
    shown, listed = [], []
    for name in names:
        selection = REPORTS[name].select(runs[runs["report"] == name], data)
        _require_runs(selection, f"These are the runs for {name} in {path}.")
        output = REPORTS[name].render(selection.runs)
        files |= output.files
        listed.append(runs.loc[selection.runs.index])
        shown += [f"{selection}\n", output.shown]
    out = out or path.parent
    if (out / RUNS_CSV).resolve() != path.resolve():
        files[RUNS_CSV] = _listing(pd.concat(listed), out)
    return "\n".join([_write(files, out), *shown])


def tabulate_by(
    history: pd.DataFrame, by: list[str], data: str | None = None, out: Path | None = None
) -> str:
    """Write a table by the parameters `by`, in files of its own. Returns what to print."""
    runs = _runs(history)
    selection = Selection(runs)
    if data is not None or "data" not in by:
        selection.keep_data(choose_data(runs, data))
    selection.keep_newest_version(groups.configuration(runs))
    _require_runs(selection, "Start a sweep with python -m qtl.run.")
    output = groups.render(selection.runs, by)
    written = _write(output.files, out or _default_folder(selection))
    return f"{selection}\n{written}\n\n{output.shown}"


def _runs(history: pd.DataFrame) -> pd.DataFrame:
    require(
        not history.empty,
        "No runs found, so nothing was written. Run this in the folder of your sweep, "
        "or set MLFLOW_TRACKING_URI; --from rebuilds the tables from a runs.csv.",
    )
    return from_history(history)


def _require_runs(selection: Selection, hint: str) -> None:
    require(len(selection.runs), f"No usable run, so nothing was written. {selection} {hint}")


def _default_folder(selection: Selection) -> Path:
    """results/, or results/DATA/ when results/ holds the reports of another data set."""
    data = selection.runs["data"].iloc[-1]
    listing = RESULTS / RUNS_CSV
    if not listing.exists() or set(runs_csv.read(listing)["data"]) <= {data}:
        return RESULTS
    return RESULTS / re.sub(r"[^\w-]", lambda found: f"%{ord(found[0]):02X}", data)


def _listing(listed: pd.DataFrame, folder: Path) -> str:
    """The folder's runs.csv, with `listed` in place of what their reports had there."""
    if (folder / RUNS_CSV).exists():
        before = runs_csv.read(folder / RUNS_CSV)
        listed = pd.concat([listed, before[~before["report"].isin(listed["report"])]])
    return runs_csv.dump(listed.reset_index(drop=True))


def _write(files: Mapping[str, str | bytes], folder: Path) -> str:
    for name, content in files.items():
        write_atomically(folder / name, content.encode() if isinstance(content, str) else content)
    return f"Wrote {', '.join(sorted(files))} to {folder}."
