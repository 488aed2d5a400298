"""Users' own sweeps: mean and deviation over seeds, by any parameters."""

import pandas as pd

from qtl.errors import require
from qtl.report.formats import Output, count, data_title, escape, page, spread, table, to_csv
from qtl.report.runs import AXES, CONFIGURATION, hyperparameters, over_seeds, overrides

CONTENTS = ["data_digest", "inputs"]
COLUMNS = [
    *["seeds", "loss", "loss_sd", "pearson", "pearson_sd", "mse", "mse_sd"],
    *["dev_pearson", "dev_pearson_sd", "file_bytes", "best_dev_pearson", "best_run_id"],
]
NOTE = """Means ± standard deviations over seeds; Pearson and MSE are on the test split. The last \
column is each group's best run on dev: `python -m qtl.predict RUN_ID pairs.csv` scores with it."""


def configuration(runs: pd.DataFrame) -> list[str]:
    """The columns in which all runs of a group agree."""
    return ["data", *CONFIGURATION, *hyperparameters(runs), *CONTENTS]


def render(runs: pd.DataFrame, by: list[str]) -> Output:
    known = ["data", *AXES, "seed", *runs[hyperparameters(runs)].dropna(axis=1, how="all")]
    for name in by:
        require(name in known, f"--by: no run has {name!r}. Choose from {', '.join(known)}.")
    runs = runs.assign(seed=runs["seed"].astype(int))
    runs = runs.assign(**{n: runs[n].astype(str).fillna("") for n in [*known, *CONTENTS]})
    runs["changed"] = [
        " ".join(o for o in overrides(changed) if o.partition("=")[0] not in [*by, "trees"])
        for changed in runs["changed"]
    ]
    keys = _keys(runs, by, [name for name in known if "." in name])
    runs = runs.assign(**{name: runs[name].str[:12] for name in CONTENTS})
    best = runs.loc[runs.groupby(keys)["best_dev_pearson"].idxmax()].set_index(keys)
    rows = over_seeds(runs, keys).assign(
        best_dev_pearson=best["best_dev_pearson"], best_run_id=best["run_id"]
    )
    rows = rows[COLUMNS].reset_index().sort_values(keys, key=_numbers_in_order)

    lines = [
        {key: escape(row[key]) for key in keys}
        | {"Seeds": str(row["seeds"]), "Pearson": spread(row, "pearson"), "MSE": spread(row, "mse")}
        | {"Dev Pearson": spread(row, "dev_pearson"), "Bytes": count(row["file_bytes"])}
        | {"Best on dev": f"{row['best_run_id']} ({row['best_dev_pearson']:.4f})"}
        for _, row in rows.iterrows()
    ]
    title = ", ".join(map(data_title, sorted(set(runs["data"]))))
    heading = "# " + escape(f"Runs on {title}, by {', '.join(by)}")
    markdown = page(heading, table(lines, right=["Bytes"]), NOTE)
    name = "-".join(["by", *by]).replace("/", "-")
    return Output(markdown, {f"{name}.csv": to_csv(rows), f"{name}.md": markdown})


def _keys(runs: pd.DataFrame, by: list[str], dotted: list[str]) -> list[str]:
    """`by`, then whatever else it takes to tell unlike runs apart."""
    keys = by + [name for name in CONFIGURATION if name not in by and runs[name].nunique() > 1]
    if "changed" not in keys and runs["changed"].iloc[0]:  # common to all, but worth knowing
        keys.append("changed")
    for name in [*dotted, *CONTENTS]:
        if name not in keys and runs.groupby(keys)[name].nunique().max() > 1:
            keys.append(name)
    return keys


def _numbers_in_order(column: "pd.Series[str]") -> "pd.Series[float] | pd.Series[str]":
    numbers = pd.to_numeric(column, errors="coerce")
    return numbers if (numbers.notna() | (column == "")).all() else column
