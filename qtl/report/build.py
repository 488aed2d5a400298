"""Select the runs of a report, render it, and write it. Each function returns what to print."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from qtl.errors import require
from qtl.report import by as tables_by
from qtl.report import folders, runs_csv, studies
from qtl.report.folders import RESULTS, RUNS_CSV
from qtl.report.pages import Files, Output
from qtl.report.runs import configuration, from_history
from qtl.report.selection import Selection, choose_data, choose_sweep, in_sweep

_NO_RUN = "No usable run, so nothing was written."


def build(
    history: pd.DataFrame,
    report: str | None = None,
    data: str | None = None,
    out: Path | None = None,
    sweep: str | None = None,
) -> str:
    """Write a report of the tracker's runs, or of one sweep's, and list them in runs.csv.

    By default that is the study or, if no run belongs there, a table of the last sweep.
    """
    everything, name = _runs(history), report or "study"
    runs, study = _of_sweep(everything, sweep), studies.named(name)
    require(data is None or study.one_data_set, f"{name} spans data sets: leave out --data.")
    selection = study.select(runs, data)
    if selection.runs.empty:
        usable = Selection(runs).runs
        usable = usable[usable["data"] == choose_data(runs, data)] if study.one_data_set else usable
        _require_runs(usable, f"{selection}")
        last = choose_sweep(usable, "last")
        require(report is None, f"{_NO_RUN} {selection} {_offer(last)}")
        table = tabulate_by(history, data=data, out=out, sweep=last)
        return f"No run belongs in the study's tables, so this is the last sweep's.\n{table}"

    used = runs.loc[selection.runs.index].assign(report=name)
    output = study.render(selection.runs)
    shown = _publish(selection, used, output, everything, out)
    last = choose_sweep(runs, "last")
    return shown if in_sweep(used, last).any() else f"{shown}\n{_offer(last)}\n"


def rebuild(
    path: Path, report: str | None = None, data: str | None = None, out: Path | None = None
) -> str:
    """Write one report, or all, from the runs in a runs.csv: beside it, unless `out` is given."""
    runs = runs_csv.read(path)
    names = [n for n in studies.NAMES if report in (n, None) and n in set(runs["report"])]
    require(names, f"{path} lists no run{f' for {report}' if report else ''}. Nothing was written.")
    files: Files = {}
    shown, listed = [], []
    for name in names:
        selection = studies.named(name).select(runs[runs["report"] == name], data)
        _require_runs(selection.runs, f"{selection} These are the runs for {name} in {path}.")
        output = studies.named(name).render(selection.runs)
        files |= output.files
        listed.append(runs.loc[selection.runs.index])
        shown += [f"{selection}\n", output.shown]
    folder, used = out or path.parent, pd.concat(listed)
    if (folder / RUNS_CSV).resolve() != path.resolve():
        if out is None:
            folders.require_no_loss(folder, used, files, set(runs["run_id"]))
        files[RUNS_CSV] = folders.listing(used, folder)
    return "\n".join([folders.write(files, folder), *shown])


def tabulate_by(
    history: pd.DataFrame,
    by: Sequence[str] = (),
    data: str | None = None,
    out: Path | None = None,
    sweep: str | None = None,
    against: Mapping[str, str] | None = None,
) -> str:
    """Write a table by parameters, in files of its own. Without `by`, it is by what varies."""
    everything = _runs(history)
    runs = _of_sweep(everything, sweep)
    selection = Selection(runs)
    if data is not None or not (sweep or "data" in by):
        selection.keep_data(choose_data(runs, data))
    selection.keep_latest_version(configuration(runs))
    _require_runs(selection.runs, f"{selection}")
    output = tables_by.render(selection.runs, by or tables_by.swept(selection.runs), against or {})
    return _publish(selection, selection.runs, output, everything, out)


def _runs(history: pd.DataFrame) -> pd.DataFrame:
    require(
        not history.empty,
        "No runs found, so nothing was written. Run this in the folder of your sweep, "
        "or set MLFLOW_TRACKING_URI; --from rebuilds the tables from a runs.csv.",
    )
    return from_history(history)


def _of_sweep(runs: pd.DataFrame, sweep: str | None) -> pd.DataFrame:
    return runs[in_sweep(runs, choose_sweep(runs, sweep))] if sweep else runs


def _require_runs(runs: pd.DataFrame, why: str) -> None:
    require(len(runs), f"{_NO_RUN} {why}")


def _offer(sweep: str) -> str:
    return f"For the last sweep's table: python -m qtl.tables --sweep {shlex.quote(sweep)}"


def _publish(
    selection: Selection, used: pd.DataFrame, output: Output, runs: pd.DataFrame, out: Path | None
) -> str:
    folder = out or folders.default_folder(used, output.files, set(runs["run_id"]))
    listing: Files = {RUNS_CSV: folders.listing(used, folder)} if "report" in used else {}
    written = folders.write(output.files | listing, folder)
    if out is None and folder != RESULTS:
        written += f" The reports in {RESULTS} are of other runs; --out {RESULTS} writes there."
    return f"{selection}\n{written}\n\n{output.shown}"
