"""Which runs may share a table, and why the others may not."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
import pandas as pd

from qtl.errors import require
from qtl.report.formats import SICK
from qtl.report.runs import CONFIGURATION, SIZES, hyperparameters, input_overrides, source


def choose_data(runs: pd.DataFrame, wanted: str | None) -> str:
    """The data set asked for; or else SICK, or the only one with finished runs."""
    names = sorted(set(runs["data"][(runs["status"] == "FINISHED") & ~runs["deleted"]]))
    listed = ", ".join(map(repr, names))
    if wanted is not None:
        require(wanted in names or not names, f"No finished run on {wanted!r}, only on {listed}.")
        return wanted
    if SICK in names:
        return SICK
    require(
        len(names) < 2,
        f"There are runs on several data sets: {listed}. Pick one with --data, "
        "or the last sweep's runs with --sweep last.",
    )
    return names[0] if names else SICK


def choose_sweep(runs: pd.DataFrame, wanted: str) -> str:
    """A sweep's name, from itself, the sweep's folder or `last`."""
    asked_by = _sweeps(runs)
    if wanted == "last" and len(runs) and asked_by.iloc[-1]:
        return str(asked_by.iloc[-1][-1])
    names, name = sorted({name for names in asked_by for name in names}), PurePath(wanted).name
    require(name in names, f"No sweep is named {wanted!r}. The latest: {', '.join(names[-5:])}.")
    return name


def in_sweep(runs: pd.DataFrame, sweep: str) -> "pd.Series[bool]":
    """Whether the sweep asked for each run, be it trained then or skipped."""
    return _sweeps(runs).map(lambda names: sweep in names).astype(bool)


def _sweeps(runs: pd.DataFrame) -> "pd.Series[list[str]]":
    return (runs["sweep"] + " " + runs["sweeps"]).str.split()


class Selection:
    """Runs, narrowed step by step from those that have results. The last asked for stands last."""

    def __init__(self, runs: pd.DataFrame) -> None:
        self.runs = runs
        self.left_out: Counter[str] = Counter()
        self.keep(~self.runs["deleted"], "deleted")
        self.keep(self.runs["status"] != "FAILED", "failed")
        self.keep(self.runs["status"] != "KILLED", "killed")
        self.keep(self.runs["status"] == "FINISHED", "unfinished")
        self.keep_with(["seed", "vector_bits", "chosen_dev", "chosen_test", *SIZES])

    def keep(self, wanted: "pd.Series[bool]", reason: str) -> None:
        self.left_out[reason] += int((~wanted).sum())
        self.runs = self.runs.loc[wanted]

    def keep_with(self, metrics: Sequence[str]) -> None:
        figures = self.runs.reindex(columns=list(metrics)).astype(float)
        self.keep(figures.abs().lt(np.inf).all(axis=1), "without a full set of metrics")

    def keep_data(self, name: str) -> None:
        self.keep(self.runs["data"] == name, "on other data sets")

    def keep_stock(self) -> None:
        """Keep the runs with no override.

        Users' own data may only ever be run with, say, `trees=balanced`. So off SICK, when no run
        is stock, the inputs of the latest run that changed nothing else stand in.
        """
        changed = self.runs["changed"]
        stand_ins = changed[(changed == changed.map(input_overrides)) & (self.runs["data"] != SICK)]
        stock = "" if stand_ins.empty or (stand_ins == "").any() else stand_ins.iloc[-1]
        self.keep(changed == stock, "with changed hyperparameters or inputs")

    def keep_latest_contents(self) -> None:
        latest = like_latest(
            self.runs.assign(source=source(self.runs)), ["source"], ["data_digest"]
        )
        self.keep(latest, "on other contents of the data set")
        latest = like_latest(self.runs, ["data", *CONFIGURATION], ["inputs"])
        self.keep(latest, "on other extra pairs")

    def keep_latest_version(self, configuration: list[str]) -> None:
        """Keep each configuration's latest code and option files, and one run for each seed."""
        # The recipe's name says how it treats the matrices, and to full precision it is all one.
        options = [name for name in hyperparameters(self.runs) if name != "recipe.matrices"]
        self.keep(like_latest(self.runs, configuration, ["code"]), "from other code")
        self.keep(like_latest(self.runs, configuration, ["code", *options]), "from other defaults")
        self.keep(~self.runs.duplicated([*configuration, "seed"], keep="last"), "repeating a seed")

    def __str__(self) -> str:
        used = f"Used {len(self.runs):,} of {len(self.runs) + self.left_out.total():,} runs."
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in (+self.left_out).items())
        return f"{used} Left out: {reasons}." if reasons else used


def like_latest(runs: pd.DataFrame, group: list[str], alike: list[str]) -> "pd.Series[bool]":
    """Whether each run agrees in the columns `alike` with the last run of its group."""
    kind = runs.groupby(alike, dropna=False).ngroup()
    return kind == kind.groupby(runs.groupby(group, dropna=False).ngroup()).transform("last")
