"""`--against`: each row of a table beside the row that is its baseline."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from qtl.errors import require
from qtl.report import paired
from qtl.report.paired import Gap
from qtl.report.runs import CONTENTS, configuration, is_input, without

SPLITS = {"dev": "chosen_dev", "test": "chosen_test"}
NOTE = f"Each row is compared with the one with {{}} that is otherwise the same. {paired.NOTE}"


def check(runs: pd.DataFrame, against: Mapping[str, str]) -> None:
    for name, value in against.items():
        require(name not in ("data", "seed"), f"--against pairs runs of one {name}: leave it out.")
        values = sorted(set(runs[name]))
        require(value in values, f"--against: no run has {name}={value}, only {', '.join(values)}.")


def differences(
    runs: pd.DataFrame, keys: list[str], against: Mapping[str, str]
) -> list[dict[str, Any]]:
    """For each row, in the order of its keys, the gaps to its baseline on dev and on test."""
    runs = runs.assign(kind=_kinds(runs, against))
    runs = runs[[*dict.fromkeys([*keys, "seed", "kind", *SPLITS.values()])]]  # narrow is quick
    is_baseline = (runs[list(against)] == pd.Series(against)).all(axis=1)
    baselines = dict(iter(runs[is_baseline].groupby("kind")))
    none = runs[:0]
    rows: list[dict[str, Any]] = []
    for _, row in runs.groupby(keys):
        baseline = baselines.get(row["kind"].iloc[0], none)
        unlike = [key for key in keys if key != "seed" and baseline[key].nunique() > 1]
        require(
            not unlike,
            f"--against fits several rows, which differ in {', '.join(unlike)}. Name one, as in "
            "--against quant=lsq,quant.bits=2, or keep to one sweep with --sweep.",
        )
        cells: dict[str, Any] = {}
        for split, score in SPLITS.items():
            gap = Gap([]) if is_baseline[row.index[0]] else Gap.between(row, baseline, score)
            cells[split] = "baseline" if is_baseline[row.index[0]] else str(gap)
            cells |= gap.figures(split)
        rows.append(cells | {"paired_seeds": gap.seeds})
    return rows


def _kinds(runs: pd.DataFrame, against: Mapping[str, str]) -> "pd.Series[int]":
    """The same number for runs that differ only in these settings and in what follows from them."""
    fields = tuple(f"{name}." for name in against)
    follow = [*against, *(name for name in runs.columns if name.startswith(fields))]
    if any(is_input(name) or name.startswith(("model", "vectors")) for name in against):
        follow += CONTENTS
    elif any(name.startswith("recipe") for name in against):
        follow.append("inputs")  # which cover a teacher's pairs
    runs = runs.assign(changed=[without(changed, follow) for changed in runs["changed"]])
    same = [name for name in configuration(runs) if name not in [*follow, "seed"]]
    return runs.groupby(same).ngroup()
