"""Users' own sweeps, of any task: means and deviations over seeds, by any parameters."""

from collections.abc import Mapping, Sequence

import pandas as pd

from qtl.errors import require
from qtl.report import baseline
from qtl.report.formats import count, data_title, metric_title, spread, to_markdown
from qtl.report.pages import Output, Table, page
from qtl.report.runs import (
    AXES,
    CONFIGURATION,
    CONTENTS,
    as_changed,
    hyperparameters,
    over_seeds,
    overrides,
    scores,
    source,
    without,
)

MAX_NAME = 120  # characters of a file's name, when a sweep varies many settings
NOTE = """Means ± standard deviations over seeds. Dev is the score to choose by; the others are \
on the test split. The last column is each row's best run on dev: \
`python -m qtl.predict RUN_ID pairs.csv` predicts with it."""


def swept(runs: pd.DataFrame) -> list[str]:
    """The choices and the overridden parameters in which the runs differ, or else `quant`."""
    overridden = {key for changed in set(runs["changed"]) for key in overrides(changed)}
    names = ["data", *AXES, *(name for name in hyperparameters(runs) if name in overridden)]
    return [name for name in names if runs[name].nunique(dropna=False) > 1] or ["quant"]


def render(runs: pd.DataFrame, by: Sequence[str], against: Mapping[str, str]) -> Output:
    """A table for each metric that chose epochs. `against` has the settings of the baseline."""
    runs = runs.dropna(axis=1, how="all")
    known = ["data", *AXES, "seed", *hyperparameters(runs)]
    by = list(dict.fromkeys([*by, *against]))
    for name in by:
        require(name in known, f"No run has {name!r}. Choose from {', '.join(known)}.")
    runs = runs.assign(seed=runs["seed"].astype(int))
    runs = runs.assign(**{name: runs[name].astype(str).fillna("") for name in known})
    runs = runs.assign(**{name: runs[name].str[:12] for name in CONTENTS}, source=source(runs))
    runs["changed"] = [without(changed, [*by, "trees"]) for changed in runs["changed"]]
    baseline.check(runs, against)

    keys = _keys(runs, by)
    parts = {str(metric): _rows(of, keys, against) for metric, of in runs.groupby("metric")}
    tables = [_table(rows, keys, metric, titled=len(parts) > 1) for metric, rows in parts.items()]
    title = f"Runs on {', '.join(map(data_title, sorted(set(runs['data']))))}, by {', '.join(by)}"
    note = baseline.NOTE.format(to_markdown(as_changed(against))) if against else ""
    name = "-".join(["by", *by]).replace("/", "-")[:MAX_NAME]
    figures = pd.concat(parts.values()).drop(columns=list(baseline.SPLITS), errors="ignore")
    files = page(name, title, *tables, NOTE, note, csv=figures)
    return Output(str(files[f"{name}.md"]), files)


def _keys(runs: pd.DataFrame, by: list[str]) -> list[str]:
    """`by`, then whatever else it takes to tell unlike runs apart."""
    choices = ["data", *CONFIGURATION]
    keys = by + [name for name in choices if name not in by and runs[name].nunique() > 1]
    if "changed" not in keys and runs["changed"].iloc[0]:  # common to all, but worth knowing
        keys.append("changed")
    for name in [*hyperparameters(runs), *CONTENTS]:
        if name not in keys and runs.groupby([*keys, "metric"])[name].nunique().max() > 1:
            keys.append(name)
    if "data_digest" not in keys and runs.groupby("source")["data_digest"].nunique().max() > 1:
        keys.append("data_digest")  # a file was edited between one row and another
    return keys


def _rows(runs: pd.DataFrame, keys: list[str], against: Mapping[str, str]) -> pd.DataFrame:
    """The figures of runs that have one metric."""
    runs, metric = runs.dropna(axis=1, how="all"), runs["metric"].iloc[0]
    names = dict.fromkeys(["loss", metric, *_other_scores(list(scores(runs)), metric)])
    columns = [name + part for name in [*names, f"dev_{metric}"] for part in ("", "_sd")]
    rows = over_seeds(runs, keys)[["seeds", *columns, "cell_bytes", "file_bytes"]]
    best = runs.loc[runs.groupby(keys)["chosen_dev"].idxmax()].set_index(keys)
    rows = rows.assign(**{f"best_dev_{metric}": best["chosen_dev"]}, best_run_id=best["run_id"])
    rows = rows.reset_index()
    if against:
        rows = rows.join(pd.DataFrame(baseline.differences(runs, keys, against)))
    return rows.sort_values(keys, key=_numbers_in_order)


def _other_scores(names: Sequence[str], metric: str) -> list[str]:
    """The test scores on the whole split that stand beside the chosen one."""
    others = set(names) - {"loss", metric, f"dev_{metric}"}
    return sorted((name for name in others if not name.endswith("_unseen")), reverse=True)


def _table(rows: pd.DataFrame, keys: list[str], metric: str, titled: bool) -> Table:
    title = metric_title(metric)
    others = _other_scores(
        [n.removesuffix("_sd") for n in rows.columns if n.endswith("_sd")], metric
    )
    lines = []
    for _, row in rows.iterrows():
        line = {key: row[key] for key in keys} | {"Seeds": str(row["seeds"])}
        for split, name in [("dev", f"dev_{metric}"), ("test", metric)]:
            line[f"Dev {title}" if split == "dev" else title] = spread(row, name)
            if split in row:
                line[f"Difference on {split}"] = row[split]
        line |= {metric_title(name): spread(row, name) for name in others}
        line |= {"Cell bytes": count(row["cell_bytes"]), "File bytes": count(row["file_bytes"])}
        lines.append(
            line | {"Best on dev": f"{row['best_run_id']} ({row[f'best_dev_{metric}']:.4f})"}
        )
    return Table(lines, title if titled else "", right=["Cell bytes", "File bytes"])


def _numbers_in_order(column: "pd.Series[str]") -> "pd.Series[float] | pd.Series[str]":
    numbers = pd.to_numeric(column, errors="coerce")
    return numbers if (numbers.notna() | (column == "")).all() else column
