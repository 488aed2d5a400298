"""Where a report's files go, so that none replaces what cannot be built again from here."""

import re
import shlex
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from qtl.data.atomic import write_atomically
from qtl.data.text import read_text
from qtl.errors import QtlError
from qtl.report import runs_csv
from qtl.report.pages import Files

RESULTS = Path("results")
RUNS_CSV = "runs.csv"


def default_folder(used: pd.DataFrame, files: Files, at_hand: Collection[str]) -> Path:
    """results/, or results/DATA/ if that holds other data sets' reports or would lose some.

    `used` are the runs behind `files`, and `at_hand` the ids of all the runs that we have.
    """
    data = "+".join(sorted(set(used["data"])))
    own = RESULTS / re.sub(r"[^\w+-]", lambda found: f"%{ord(found[0]):02X}", data)
    if _has_room_for(RESULTS, used) and not would_lose(RESULTS, used, files, at_hand):
        return RESULTS
    require_no_loss(own, used, files, at_hand)
    return own


def _has_room_for(folder: Path, used: pd.DataFrame) -> bool:
    """Whether its runs are on these data sets: those of the same reports, or else any of them."""
    listed = _listed(folder)
    if listed.empty:
        return True
    replaced = _of_reports(listed, used)
    if replaced.empty:
        return bool(listed["data"].isin(used["data"]).any())
    return bool(replaced["data"].isin(used["data"]).all())


def would_lose(folder: Path, used: pd.DataFrame, files: Files, at_hand: Collection[str]) -> bool:
    """Whether `files` would replace some that were built from runs not at hand, or unknown ones."""
    present = [folder / name for name in files if (folder / name).exists()]
    if "report" in used:
        behind = set(_of_reports(_listed(folder), used)["run_id"])
    else:  # a table by parameters names the best run of each row
        texts = (read_text(path) for path in present)
        behind = {run for text in texts for run in re.findall(r"\b[0-9a-f]{32}\b", text)}
    return not behind <= set(at_hand) if behind else bool(present)


def require_no_loss(
    folder: Path, used: pd.DataFrame, files: Files, at_hand: Collection[str]
) -> None:
    if would_lose(folder, used, files, at_hand):
        raise QtlError(
            f"Nothing was written: {folder} holds this report, built from other runs than these. "
            f"--out {shlex.quote(str(folder))} replaces it, and --out may name another folder."
        )


def listing(used: pd.DataFrame, folder: Path) -> str:
    """The folder's runs.csv, with `used` in place of what their reports had there."""
    before = _listed(folder)
    kept = before.drop(_of_reports(before, used).index)
    return runs_csv.dump(pd.concat([used, kept], ignore_index=True) if len(kept) else used)


def write(files: Files, folder: Path) -> str:
    """Returns what to tell the user."""
    for name, content in files.items():
        write_atomically(folder / name, content.encode() if isinstance(content, str) else content)
    return f"Wrote {', '.join(sorted(files))} to {folder}."


def _listed(folder: Path) -> pd.DataFrame:
    if (folder / RUNS_CSV).exists():
        return runs_csv.read(folder / RUNS_CSV)
    return pd.DataFrame(columns=["run_id", "data", "report"])


def _of_reports(listed: pd.DataFrame, used: pd.DataFrame) -> pd.DataFrame:
    return listed[listed["report"].isin(used.get("report", []))]
