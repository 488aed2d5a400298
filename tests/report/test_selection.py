import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from qtl.errors import QtlError
from qtl.report.runs import from_history, overrides
from qtl.report.studies import named


def select(history, report="study", data=None):
    return named(report).select(from_history(history.frame), data)


def used(history, report="study", data=None):
    return set(select(history, report, data).runs["run_id"])


@pytest.mark.parametrize(
    ("unlike", "reason"),
    [
        ({"deleted": True}, "deleted"),
        ({"status": "FAILED"}, "failed"),
        ({"status": "KILLED"}, "killed"),
        ({"status": "RUNNING"}, "unfinished"),
        ({"metrics": {"test_pearson": float("nan")}}, "without a full set of metrics"),
        ({"data": "demo"}, "on other data sets"),
        ({"quant": "ttq"}, "with choices outside this report"),
        ({"quant": "none", "layernorm": "on"}, "with choices outside this report"),
        ({"changed": "recipe.epochs=1"}, "with changed hyperparameters or inputs"),
        ({"changed": "trees=chain", "trees": "chain"}, "with changed hyperparameters or inputs"),
    ],
)
def test_a_newer_unlike_run_stays_out_with_its_reason(history, unlike, reason):
    good = history.add()
    history.add(seed=1, **unlike)
    assert used(history) == {good}
    assert str(select(history)) == f"Used 1 of 2 runs. Left out: 1 {reason}."


@pytest.mark.parametrize(
    ("older", "reason"),
    [
        ({"seed": 1, "code": "old"}, "from other code"),
        ({"seed": 1, "params": {"recipe.epochs": 5}}, "from other defaults"),
        ({"seed": 1, "inputs": "other"}, "on other extra pairs"),
        ({"quant": "bc", "data_digest": "unedited"}, "on other contents of the data set"),
        ({}, "repeating a seed"),
    ],
)
def test_the_newest_version_wins(history, older, reason):
    history.add(**older)
    newest = history.add()
    assert used(history) == {newest}
    assert str(select(history)).endswith(f"Left out: 1 {reason}.")


@pytest.mark.parametrize("edit", [{"code": "edited"}, {"data_digest": "edited"}])
def test_after_an_edit_is_undone_the_skipped_run_counts(history, edit):
    original, edited = history.add(), history.add(**edit)
    assert used(history) == {edited}
    history.ask_again(original, "again")
    assert used(history) == {original}


def test_an_edit_to_one_quantizer_leaves_the_other_cells(history):
    assert {history.add(quant="bc", code="a"), history.add(code="b")} == used(history)


def test_full_precision_is_one_cell_under_every_recipe(history):
    history.add(quant="none", recipe="standard")
    again = history.add(quant="none", recipe="paper")
    other = history.add(quant="none", recipe="ptq", seed=1)
    assert used(history) == used(history, "quantizers") == {again, other}


def test_own_data_with_no_stock_run_gets_tables_of_one_kind_of_trees(history):
    history.add(data="mine", trees="chain", changed="trees=chain", quant="bc")
    balanced = history.add(data="mine", trees="balanced", changed="trees=balanced")
    history.add(data="mine", trees="chain", changed="recipe.epochs=1 trees=chain")
    assert used(history) == {balanced}
    stock = history.add(data="mine", trees="stanza")
    history.add(data="mine", trees="chain", changed="trees=chain")
    assert used(history) == {stock}


def test_sick_has_no_stand_in_for_its_stock_runs(history):
    history.add(trees="balanced", changed="trees=balanced")
    assert used(history) == set()


def test_the_frontier_keeps_each_configuration_but_not_edited_data(history):
    history.add(recipe="tuned", changed="vectors.bits=1", data_digest="unedited")
    kept = {
        history.add(recipe="tuned"),
        history.add(recipe="distilled", changed="vectors.bits=1", params={"vectors.bits": 1}),
        history.add(recipe="tuned", changed="vectors.extra_words=9", data_digest="more words"),
    }
    assert used(history, "frontier") == kept


def test_the_data_set_is_sick_or_the_only_one(history):
    history.add(data="broken", status="FAILED")
    demo = history.add(data="demo")
    assert used(history) == {demo}
    mine = history.add(data="mine")
    with pytest.raises(QtlError, match=r"'demo', 'mine'\. Pick one with --data"):
        used(history)
    with pytest.raises(QtlError, match="No finished run on 'mien', only on 'demo', 'mine'"):
        used(history, data="mien")
    assert used(history, data="mine") == {mine}
    assert {history.add()} == used(history)


RUN = st.fixed_dictionaries(
    {
        "quant": st.sampled_from(["bc", "bwn"]),
        "seed": st.integers(0, 2),
        "code": st.sampled_from("ab"),
        "status": st.sampled_from(["FINISHED", "FINISHED", "FAILED"]),
    }
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(RUN, min_size=1, max_size=12))
def test_selection_agrees_with_a_plain_loop(history, runs):
    history.rows.clear()
    finished = [(history.add(**run), run) for run in runs]
    finished = [(run_id, run) for run_id, run in finished if run["status"] == "FINISHED"]
    code = {run["quant"]: run["code"] for _, run in finished}
    last = {(r["quant"], r["seed"]): i for i, r in finished if r["code"] == code[r["quant"]]}
    selection = select(history)
    assert set(selection.runs["run_id"]) == set(last.values())
    assert selection.left_out.total() == len(runs) - len(last)


def test_overrides_split_outside_quotes_and_brackets():
    assert overrides("a=1 b='x y' c=[0, 5]") == {"a": "1", "b": "'x y'", "c": "[0, 5]"}
