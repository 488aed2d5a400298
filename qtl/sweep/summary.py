"""The closing table: the runs by their dev scores, best first."""

from collections import Counter
from collections.abc import Mapping, Sequence

from tabulate import tabulate

from qtl.sweep.rows import Row
from qtl.sweep.task import dev_score
from qtl.tracking.metrics import BEST_DEV, cell_bytes, chosen_metric, major

SIZES = ("cell_bytes", "file_bytes")
WORDS = {"running": "killed", "waiting": "not started"}


def ranked(rows: Sequence[Row], lowest_first: bool = False) -> list[Row]:
    """Data set by data set, and those with no result last."""
    data = list(dict.fromkeys(row.job.params["data"] for row in rows))
    sign = 1 if lowest_first else -1
    scored = [row for row in rows if row.entry.has_result]
    scored.sort(key=lambda r: (data.index(r.job.params["data"]), sign * dev_score(r.entry.metrics)))
    return scored + [row for row in rows if not row.entry.has_result]


def figures(row: Row, with_test: bool = True) -> dict[str, float]:
    """The dev score, the test score of the same kind, the other test scores, and the sizes."""
    if not row.entry.has_result:
        return {}
    metrics = row.entry.metrics | {"cell_bytes": cell_bytes(row.entry.metrics)}
    metric = chosen_metric(metrics)
    tests = [f"test_{metric}", *(name for name in major(metrics) if name.startswith("test_"))]
    return {name: metrics[name] for name in (BEST_DEV + metric, *tests * with_test, *SIZES)}


def summary(rows: Sequence[Row], refused: Mapping[str, str], is_search: bool) -> str:
    """The table of the ranked runs, their count by status, and each failure again.

    A search shows the test scores of its winner alone. `refused` has the trials that made no job.
    """
    shown = [figures(row, not (is_search and place)) for place, row in enumerate(rows)]
    names = list(dict.fromkeys(name for each in shown for name in each))
    names.sort(key=lambda name: (not name.startswith(BEST_DEV), name in SIZES))
    keys = list(dict.fromkeys(["model", "quant", *(key for row in rows for key in row.label)]))
    statuses = [WORDS.get(row.entry.status, row.entry.status) for row in rows]
    cells = [
        [*((row.job.params | row.label).get(key, "") for key in keys), status]
        + [format(each[n], ",.0f" if n in SIZES else ".4f") if n in each else "" for n in names]
        for row, status, each in zip(rows, statuses, shown, strict=True)
    ]
    headers = [*keys, "status", *(name.removeprefix("best_") for name in names)]
    counts = Counter([*statuses, *["failed"] * len(refused)])
    failed = {row.name: row.entry.error for row in rows if row.entry.status == "failed"}
    lines = [
        tabulate(cells, headers, disable_numparse=True),
        "",
        ", ".join(f"{count} {status}" for status, count in counts.items()) + ".",
        *(f"FAILED {name}: {error}" for name, error in {**failed, **refused}.items()),
    ]
    if causes := [row.entry.error for row in rows if row.entry.status == "unrecorded"]:
        lines += [
            f"Not all runs reached MLflow. {causes[0]}",
            "Their files are saved. The same command records them, without training again.",
        ]
    return "\n".join(lines)
