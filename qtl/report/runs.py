"""The frame that reports are made from: a row for each run, under plain column names."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from qtl.tracking.metrics import BEST_DEV, cell_bytes

AXES = ["model", "quant", "layernorm", "recipe", "trees"]
CONFIGURATION = [*AXES, "changed"]
CONTENTS = ["data_digest", "inputs"]
PARTS = ["codes", "scales", "head", "vectors", "vocabulary", "header"]
SIZES = ["cell_bits", "file_bytes", *(f"bytes_{part}" for part in PARTS)]
_TEXTS = ["data", "code", "sweep", "sweeps", *CONTENTS, *CONFIGURATION]
_NO_PARAMETERS = {*_TEXTS, "run_id", "seed", "status", "signature", "metric", "report"}


def from_history(history: pd.DataFrame) -> pd.DataFrame:
    """Rename the tracker's `params.KEY` and `metrics.KEY` to `KEY`. The run that was last asked
    for, trained or skipped, comes last."""
    runs = history.rename(columns=lambda name: re.sub(r"^(params|metrics)\.", "", name))
    needed = [*_TEXTS, "seed", "vectors.bits", *SIZES]
    runs = runs.reindex(columns=runs.columns.union(needed, sort=False))
    runs[_TEXTS] = runs[_TEXTS].astype(object).fillna("").astype(str)
    runs["seed"] = pd.to_numeric(runs["seed"])
    runs["vector_bits"] = pd.to_numeric(runs["vectors.bits"])
    return with_metric(runs).sort_values(["last_asked", "start_time", "run_id"], ignore_index=True)


def with_metric(runs: pd.DataFrame) -> pd.DataFrame:
    """Add `metric`, the name of the one that chose each run's epoch, with its `chosen_dev` and
    `chosen_test` scores. So runs of any task can be ranked."""
    runs = runs.assign(metric="", chosen_dev=float("nan"), chosen_test=float("nan"))
    for name in [name for name in runs.columns if name.startswith(BEST_DEV)]:
        metric, chose = name.removeprefix(BEST_DEV), runs[name].notna()
        runs.loc[chose, "metric"] = metric
        runs.loc[chose, "chosen_dev"] = runs[name]
        runs.loc[chose, "chosen_test"] = runs.get(f"test_{metric}", float("nan"))
    return runs


def scores(runs: pd.DataFrame) -> dict[str, str]:
    """The runs' columns of scores, by the short names that tables give them: `mse` for `test_mse`,
    and `dev_accuracy` for `best_dev_accuracy`."""
    names = [name for name in runs.columns if name.startswith(("test_", BEST_DEV))]
    return {re.sub("^(test|best)_", "", name): name for name in sorted(names)}


def hyperparameters(runs: pd.DataFrame) -> list[str]:
    """Every parameter but `data`, `seed` and the axes."""
    texts = runs.select_dtypes(exclude=["number", "bool"]).columns
    return sorted(set(texts) - _NO_PARAMETERS)


def configuration(runs: pd.DataFrame) -> list[str]:
    """The columns in which runs agree that differ only in their seed."""
    return ["data", "metric", *CONFIGURATION, *hyperparameters(runs), *CONTENTS]


def overrides(changed: str) -> dict[str, str]:
    """The values in `changed`, which is split at spaces that are not inside quotes or brackets."""
    words = re.findall(r"""(?:'[^']*'|"[^"]*"|\[[^\]]*\]|\S)+""", changed)
    return dict(word.partition("=")[::2] for word in words)


def as_changed(values: Mapping[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in values.items())


def without(changed: str, keys: Collection[str]) -> str:
    return as_changed({key: value for key, value in overrides(changed).items() if key not in keys})


def is_input(key: str) -> bool:
    """Whether this setting alters the examples, trees or float vectors that a run reads."""
    return key.partition(".")[0] in ("trees", "data", "vectors") and key != "vectors.bits"


def input_overrides(changed: str) -> str:
    return as_changed({key: value for key, value in overrides(changed).items() if is_input(key)})


def source(runs: pd.DataFrame) -> "pd.Series[int]":
    """The same number for runs that asked for the same data. Its digest covers the trees and the
    vectors too, so only among these does another digest mean that a file was edited."""
    asked = runs.assign(asked=runs["changed"].map(input_overrides))
    return asked.groupby(["data", "model", "trees", "asked"]).ngroup()


def has_teacher(runs: pd.DataFrame) -> "pd.Series[bool]":
    named = runs["changed"].map(lambda changed: overrides(changed).get("recipe.extra_pairs"))
    return named.notna() & (named != "null") | named.isna() & (runs["recipe"] == "distilled")


def as_typed(run: "pd.Series[Any]", axes: Collection[str]) -> str:
    """These choices of a run, then its other overrides, which include any unusual trees."""
    return " ".join([*(f"{axis}={run[axis]}" for axis in axes), run["changed"]]).strip()


def with_one_baseline(runs: pd.DataFrame) -> pd.DataFrame:
    """Count full precision as `standard` under recipes that differ only in how they quantize."""
    baseline = (runs["quant"] == "none") & runs["recipe"].isin(["paper", "ptq"])
    baseline &= ~runs["changed"].str.contains("quant_for.", regex=False)
    return runs.assign(recipe=runs["recipe"].mask(baseline, "standard"))


def over_seeds(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """For each group: `seeds`, each of `scores` as its mean and sample deviation (`_sd`), and the
    mean sizes, `cell_bytes` among them."""
    groups = runs.assign(cell_bytes=cell_bytes(runs)).groupby(by, dropna=False)
    summary = {"seeds": groups.size()}
    for name, metric in scores(runs).items():
        summary |= {name: groups[metric].mean(), f"{name}_sd": groups[metric].std()}
    for size in [*SIZES, "cell_bytes"]:
        summary[size] = groups[size].mean().round().astype("Int64")
    return pd.DataFrame(summary)
