"""The frame that reports are made from: a row for each run, under plain column names."""

import re

import pandas as pd

AXES = ["model", "quant", "layernorm", "recipe", "trees"]
CONFIGURATION = [*AXES, "changed"]
PARTS = ["codes", "scales", "head", "vectors", "vocabulary", "header"]
SIZES = ["cell_bits", "file_bytes", *(f"bytes_{part}" for part in PARTS)]
SCORES = {
    "loss": "test_loss",
    "pearson": "test_pearson",
    "mse": "test_mse",
    "dev_pearson": "best_dev_pearson",
}


def from_history(history: pd.DataFrame) -> pd.DataFrame:
    """Rename the tracker's `params.KEY` and `metrics.KEY` to `KEY`, oldest run first."""
    runs = history.rename(columns=lambda name: re.sub(r"^(params|metrics)\.", "", name))
    texts = ["data", "code", "data_digest", "inputs", *CONFIGURATION]
    numbers = ["seed", "vectors.bits", "test_spearman", "test_pearson_unseen"]
    numbers += [*SCORES.values(), *SIZES]
    runs = runs.reindex(columns=runs.columns.union(texts + numbers, sort=False))
    runs[texts] = runs[texts].astype(object).fillna("").astype(str)
    runs["seed"] = pd.to_numeric(runs["seed"])
    runs["vector_bits"] = pd.to_numeric(runs["vectors.bits"])
    return runs.sort_values(["start_time", "run_id"], ignore_index=True)


def hyperparameters(runs: pd.DataFrame) -> list[str]:
    return sorted(name for name in runs.columns if "." in name)


def overrides(changed: str) -> list[str]:
    """Split `changed` at the spaces that are not inside quotes or brackets."""
    return re.findall(r"""(?:'[^']*'|"[^"]*"|\[[^\]]*\]|\S)+""", changed)


def input_overrides(changed: str) -> str:
    """Those of `changed` that alter the pairs, trees or float vectors that a run reads."""
    about_inputs = re.compile(r"(trees|data)[.=]|vectors\.(?!bits=)")
    return " ".join(filter(about_inputs.match, overrides(changed)))


def with_one_baseline(runs: pd.DataFrame) -> pd.DataFrame:
    """Count full precision as `standard` under recipes that differ only in how they quantize."""
    baseline = (runs["quant"] == "none") & runs["recipe"].isin(["paper", "ptq"])
    return runs.assign(recipe=runs["recipe"].mask(baseline, "standard"))


def over_seeds(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """For each group: `seeds`, each score's mean and sample deviation (`_sd`), and mean sizes."""
    groups = runs.groupby(by, dropna=False)
    summary = {"seeds": groups.size()}
    for name, metric in SCORES.items():
        summary |= {name: groups[metric].mean(), f"{name}_sd": groups[metric].std()}
    summary["pearson_unseen"] = groups["test_pearson_unseen"].mean()
    summary |= {size: groups[size].mean().round().astype("Int64") for size in SIZES}
    return pd.DataFrame(summary)
