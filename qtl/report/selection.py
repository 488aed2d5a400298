"""Which runs may share a table, and why the others may not."""

from collections import Counter

import numpy as np
import pandas as pd

from qtl.errors import require
from qtl.report.published import SICK
from qtl.report.runs import CONFIGURATION, SCORES, SIZES, hyperparameters, input_overrides


def choose_data(runs: pd.DataFrame, wanted: str | None) -> str:
    """The data set asked for; or else SICK, or the only one with finished runs."""
    names = sorted(set(runs["data"][(runs["status"] == "FINISHED") & ~runs["deleted"]]))
    listed = ", ".join(map(repr, names))
    if wanted is not None:
        require(wanted in names or not names, f"No finished run on {wanted!r}, only on {listed}.")
        return wanted
    if SICK in names:
        return SICK
    require(len(names) < 2, f"There are runs on several data sets: {listed}. Pick one with --data.")
    return names[0] if names else SICK


class Selection:
    """Runs, oldest first, narrowed step by step. It starts with those that have results."""

    def __init__(self, runs: pd.DataFrame) -> None:
        self.runs = runs
        self.left_out: Counter[str] = Counter()
        self.keep(~self.runs["deleted"], "deleted")
        self.keep(self.runs["status"] != "FAILED", "failed")
        self.keep(self.runs["status"] != "KILLED", "killed")
        self.keep(self.runs["status"] == "FINISHED", "unfinished")
        needed = self.runs[["seed", "vector_bits", *SCORES.values(), *SIZES]].astype(float)
        self.keep(needed.abs().lt(np.inf).all(axis=1), "without a full set of metrics")

    def keep(self, wanted: "pd.Series[bool]", reason: str) -> None:
        self.left_out[reason] += int((~wanted).sum())
        self.runs = self.runs.loc[wanted]

    def keep_data(self, name: str) -> None:
        self.keep(self.runs["data"] == name, "on other data sets")

    def keep_stock(self) -> None:
        """Keep the runs with no override.

        Users' own data may only ever be run with, say, `trees=balanced`. So off SICK, when no run
        is stock, the inputs of the newest run that changed nothing else stand in.
        """
        changed = self.runs["changed"]
        stand_ins = changed[(changed == changed.map(input_overrides)) & (self.runs["data"] != SICK)]
        stock = "" if stand_ins.empty or (stand_ins == "").any() else stand_ins.iloc[-1]
        self.keep(changed == stock, "with changed hyperparameters or inputs")

    def keep_newest_contents(self) -> None:
        # A digest covers the trees too, so it compares only runs that asked for the same ones.
        runs = self.runs.assign(asked=self.runs["changed"].map(input_overrides))
        newest = _like_newest(runs, ["model", "trees", "asked"], ["data_digest"])
        self.keep(newest, "on other contents of the data set")
        self.keep(_like_newest(self.runs, CONFIGURATION, ["inputs"]), "on other extra pairs")

    def keep_newest_version(self, configuration: list[str]) -> None:
        """Keep each configuration's newest code and option files, and one run for each seed."""
        # The recipe's name says how it treats the matrices, and to full precision it is all one.
        options = [name for name in hyperparameters(self.runs) if name != "recipe.matrices"]
        self.keep(_like_newest(self.runs, configuration, ["code"]), "from older code")
        self.keep(_like_newest(self.runs, configuration, ["code", *options]), "from older defaults")
        self.keep(~self.runs.duplicated([*configuration, "seed"], keep="last"), "repeating a seed")

    def __str__(self) -> str:
        used = f"Used {len(self.runs):,} of {len(self.runs) + self.left_out.total():,} runs."
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in (+self.left_out).items())
        return f"{used} Left out: {reasons}." if reasons else used


def _like_newest(runs: pd.DataFrame, group: list[str], alike: list[str]) -> "pd.Series[bool]":
    """Whether each run agrees in the columns `alike` with the last run of its group."""
    kind = runs.groupby(alike, dropna=False).ngroup()
    return kind == kind.groupby(runs.groupby(group, dropna=False).ngroup()).transform("last")
