import csv
from pathlib import Path

import pytest
from scipy import stats

from qtl.errors import QtlError
from qtl.report.build import tabulate_by

RESULTS = Path("results")


def rows(name):
    with (RESULTS / name).open(newline="") as file:
        return list(csv.DictReader(file))


def test_by_groups_seeds_and_names_the_best_run_on_dev(history):
    for hidden in (300, 50):
        sized = {"changed": f"model.hidden={hidden}", "params": {"model.hidden": hidden}}
        history.add(0.1, code="old", seed=5, **sized)
        history.add(0.9, metrics={"best_dev_pearson": 0.5}, **sized)
        best = history.add(0.7, seed=1, **sized)
    shown = tabulate_by(history.frame, ["quant", "model.hidden"])
    assert {path.suffix for path in RESULTS.iterdir()} == {".csv", ".md", ".tex"}
    small, large = rows("by-quant-model.hidden.csv")
    assert list(small.items())[:3] == [("quant", "bwn"), ("model.hidden", "50"), ("seeds", "2")]
    assert (small["pearson"], small["best_run_id"]) == ("0.800000", best)
    assert large["model.hidden"] == "300"
    assert best in shown
    assert "2 from other code" in shown


@pytest.mark.parametrize(
    ("unlike", "column"),
    [
        ({"model": "binary"}, "model"),
        ({"changed": "recipe.epochs=1", "params": {"recipe.epochs": 1}}, "changed"),
        ({"params": {"recipe.epochs": 1}}, "recipe.epochs"),
        ({"params": {"quant.new_option": 1}}, "quant.new_option"),
        ({"data_digest": "edited"}, "data_digest"),
        ({"inputs": "another teacher"}, "inputs"),
    ],
)
def test_by_keeps_apart_runs_that_differ_in_anything_else(history, unlike, column):
    history.add()
    history.add(seed=1, **unlike)
    tabulate_by(history.frame, ["quant"])
    table = rows("by-quant.csv")
    assert [row["seeds"] for row in table] == ["1", "1"]
    assert list(table[0])[:3] == ["quant", column, "seeds"]


def test_by_can_span_data_sets_and_seeds(history):
    for data, seed in [("sick", 10), ("sick", 2), ("demo", 0)]:
        history.add(data=data, seed=seed)
    tabulate_by(history.frame, ["data", "seed"])
    found = [(row["data"], row["seed"]) for row in rows("by-data-seed.csv")]
    assert found == [("demo", "0"), ("sick", "2"), ("sick", "10")]


def test_by_an_unknown_parameter_lists_the_known(history):
    history.add()
    with pytest.raises(QtlError, match=r"No run has 'hidden'.*model\.hidden"):
        tabulate_by(history.frame, ["hidden"])


def test_a_sweep_s_table_has_its_runs_skipped_ones_too_by_what_varies(history):
    skipped = history.add(quant="twn", sweep="first")
    history.add(quant="bc", sweep="first")
    history.add(sweep="second")
    history.ask_again(skipped, "second")
    for name in ("second", "last", "multirun/second/"):
        tabulate_by(history.frame, sweep=name)
        assert [row["quant"] for row in rows("by-quant.csv")] == ["bwn", "twn"]
    with pytest.raises(QtlError, match=r"No sweep is named 'third'.*first, second"):
        tabulate_by(history.frame, sweep="third")


def test_against_pairs_the_seeds_of_rows_that_are_otherwise_alike(history):
    floats, signs = [0.80, 0.82, 0.85], [0.79, 0.80, 0.84]
    for seed in range(3):
        history.add(floats[seed], quant="none", seed=seed)
        history.add(signs[seed], seed=seed)
        history.add(0.5, quant="none", model="binary", seed=seed)
    history.add(0.1, seed=7)
    history.add(0.25, model="binary")
    shown = tabulate_by(history.frame, ["model"], against={"quant": "none"})

    binary, _, childsum, baseline = rows("by-model-quant.csv")
    interval = stats.ttest_rel(signs, floats).confidence_interval(0.95)
    found = float(childsum["test_low"]), float(childsum["test_high"])
    assert found == pytest.approx(interval, abs=1e-6)
    assert "-0.0133 ({:+.4f} to {:+.4f})".format(*interval) in shown
    assert (childsum["paired_seeds"], baseline["test_difference"]) == ("3", "")
    assert (binary["test_difference"], binary["test_low"]) == ("-0.250000", "")
    with pytest.raises(QtlError, match="no run has quant=twn, only bwn, none"):
        tabulate_by(history.frame, against={"quant": "twn"})


def test_each_task_has_a_table_with_its_own_scores_and_dev_first(history):
    history.add()
    history.add(0.5, metric="accuracy", data="sst")
    shown = tabulate_by(history.frame, ["data"])
    headings = [
        [cell.strip() for cell in line.split("|")[3:-2]]
        for line in shown.splitlines()
        if line.startswith("| data")
    ]
    assert headings == [
        ["Dev Accuracy", "Accuracy", "Macro F1", "Cell bytes", "File bytes"],
        ["Dev Pearson", "Pearson", "Spearman", "MSE", "Cell bytes", "File bytes"],
    ]


def test_latex_keeps_users_names_as_text(history):
    history.add(quant=r"\input{x}_50%")
    tabulate_by(history.frame, ["quant"])
    line = (RESULTS / "by-quant.tex").read_text().splitlines()[6]
    assert line.startswith(r"\textbackslash{}input\{x\}\_50\% & 1 & 0.7900 & 0.8000 &")
