import csv
import shutil
import statistics
from pathlib import Path

import matplotlib
import pandas as pd
import pytest

from qtl.errors import QtlError
from qtl.report.build import build, rebuild

RESULTS = Path("results")
COMMITTED = Path(__file__).parents[2] / "results"
REPORTS = ["study", "quantizers", "frontier"]
FIXTURE = Path(__file__).with_name("runs.csv")


def rows(name):
    with (RESULTS / name).open(newline="") as file:
        return list(csv.DictReader(file))


def text(name):
    return (RESULTS / name).read_text()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_the_tables_hold_means_and_deviations_in_the_study_s_order(history):
    scores = [0.85, 0.86, 0.88]
    for seed, score in enumerate(scores):
        history.add(score, seed=seed)
    history.add(0.87, quant="none")
    shown = build(history.frame)

    assert text("table1.csv").splitlines()[0] == (
        "recipe,quant,layernorm,seeds,loss,loss_sd,pearson,pearson_sd,mse,mse_sd,"
        "published_loss,published_pearson,published_mse"
    )
    table = {(row["recipe"], row["quant"], row["layernorm"]): row for row in rows("table1.csv")}
    order = [("none", "off"), *((q, n) for n in ("off", "on") for q in ("bc", "tc", "bwn", "twn"))]
    assert list(table) == [(recipe, *cell) for recipe in ("paper", "standard") for cell in order]
    bwn = table["standard", "bwn", "off"]
    assert (bwn["seeds"], float(bwn["published_pearson"])) == ("3", 0.7397)
    assert float(bwn["pearson"]) == pytest.approx(statistics.mean(scores), abs=1e-6)
    assert float(bwn["pearson_sd"]) == pytest.approx(statistics.stdev(scores), abs=1e-6)
    for recipe in ("paper", "standard"):
        baseline = table[recipe, "none", "off"]
        assert (float(baseline["pearson"]), baseline["pearson_sd"]) == (0.87, "")
    assert {(row["seeds"], row["pearson"]) for row in rows("table2.csv")} == {("0", "")}
    assert rows("table2.csv")[1]["published_pearson"] == "0.410900"

    line = next(line for line in shown.splitlines() if line.startswith("| BWN"))
    cells = [cell.strip() for cell in line.split("|")[1:-1]]
    assert cells == ["BWN", "off", "0.7397", "missing", "0.8633 ± 0.0153", "0 / 3"]
    assert line in text("table1.md")
    size = rows("sizes.csv")[3]
    assert (size["quant"], size["cell_bits"], size["bytes_codes"]) == ("bwn", "289200", "33750")
    assert " 36,150 " in text("sizes.md")


def test_reports_share_runs_csv_and_rebuild_to_the_byte(history):
    history.add_study(seeds=2)
    history.add(0.6, recipe="ptq")
    history.add(0.87, recipe="tuned")
    history.add(0.88, recipe="distilled", changed="vectors.bits=1", params={"vectors.bits": 1})
    for report in REPORTS:
        build(history.frame, report)
    before = contents(RESULTS)
    listed = rows("runs.csv")
    assert sorted(row["run_id"] for row in listed) == sorted(history.frame["run_id"])
    assert {row["reports"] for row in listed} == {*REPORTS, "quantizers study"}

    with matplotlib.rc_context({"font.size": 20, "savefig.bbox": "tight"}):
        rebuild(RESULTS / "runs.csv", out=Path("again"))
    assert contents(Path("again")) == before

    replacement = history.add(0.5, recipe="ptq")
    build(history.frame, "quantizers")
    changed = [row for row in rows("runs.csv") if row not in listed]
    assert [row["run_id"] for row in changed] == [replacement]
    assert len(rows("runs.csv")) == len(listed)


def test_the_first_format_of_runs_csv_still_rebuilds(history):
    RESULTS.mkdir()
    shutil.copy(FIXTURE, RESULTS)
    rebuild(RESULTS / "runs.csv")
    assert (RESULTS / "runs.csv").read_bytes() == FIXTURE.read_bytes()
    assert "0.8550 ± 0.0071" in text("table1.md")
    assert "0.8550 ± 0.0071 (2)" in text("quantizers.md")
    assert [row["pearson"] for row in rows("frontier.csv")] == ["0.880000"]


def test_the_demo_is_synthetic_unpublished_and_keeps_off_sick_s_tables(history):
    history.add()
    build(history.frame, "quantizers")
    before = contents(RESULTS)
    history.add(data="demo")
    shown = build(history.frame, data="demo")
    assert contents(RESULTS) == before
    assert "synthetic" in shown
    for name, content in contents(RESULTS / "demo").items():
        assert b"ublished" not in name.encode() + content
        assert b"synthetic" in content or not name.endswith(".md")


def test_no_usable_run_overwrites_nothing(history):
    history.add()
    build(history.frame, "quantizers")
    before = contents(RESULTS)
    history.rows[0]["status"] = "KILLED"
    history.add(changed="recipe.epochs=1")
    with pytest.raises(QtlError, match=r"No usable run.* 1 killed, 1 with changed"):
        build(history.frame, "quantizers")
    with pytest.raises(QtlError, match="No runs found"):
        build(pd.DataFrame())
    with pytest.raises(QtlError, match="lists no run for frontier"):
        rebuild(RESULTS / "runs.csv", "frontier")
    assert contents(RESULTS) == before


def test_an_unreadable_runs_csv_is_not_overwritten(history):
    history.add()
    RESULTS.mkdir()
    (RESULTS / "runs.csv").write_text("day,miles\nMonday,5\n")
    with pytest.raises(QtlError, match=r"is not a runs\.csv"):
        build(history.frame, "quantizers", out=RESULTS)
    assert contents(RESULTS) == {"runs.csv": b"day,miles\nMonday,5\n"}


def test_quantizers_lists_users_too_after_the_reference_with_their_own_seed_counts(history):
    for seed in range(3):
        history.add(0.8, quant="my_idea", seed=seed)
    history.add(0.5, quant="my_idea", recipe="ptq", layernorm="on")
    history.add(0.86, quant="none")
    history.add(quant="twn")
    history.add(quant="bc", model="binary")
    shown = build(history.frame, "quantizers")
    assert [list(row.values())[:5] for row in rows("quantizers.csv")] == [
        ["none", "off", "standard", "1", "0.860000"],
        ["my_idea", "off", "standard", "3", "0.800000"],
        ["my_idea", "on", "ptq", "1", "0.500000"],
        ["twn", "off", "standard", "1", "0.800000"],
    ]
    line = next(line for line in shown.splitlines() if "my_idea" in line)
    cells = [cell.strip() for cell in line.split("|")[2:-1]]
    assert cells == ["0.8000 ± 0.0000 (3)", "–", "2,979,650", "–", "0.5000 (1)", "2,984,450"]


def test_the_frontier_has_a_row_for_each_configuration(history):
    small = {"changed": "trees=chain vectors.bits=1", "params": {"vectors.bits": 1}}
    for seed, score in enumerate([0.87, 0.89]):
        history.add(score, recipe="distilled", trees="chain", seed=seed, **small)
        history.add(score - 0.01, recipe="tuned", seed=seed)
    shown = build(history.frame, "frontier")
    best, tuned = rows("frontier.csv")
    assert best["overrides"] == (
        "model=childsum quant=bwn layernorm=off recipe=distilled data=sick "
        "trees=chain vectors.bits=1"
    )
    facts = ["teacher", "vector_bits", "seeds", "pearson", "pearson_unseen", "file_bytes"]
    assert [best[fact] for fact in facts] == ["yes", "1", "2", "0.880000", "0.860000", "175700"]
    assert (tuned["teacher"], tuned["dev_pearson"]) == ("no", "0.860000")
    assert all(fact in shown for fact in ["0.8676", "0.8018", "teacher-scored"])


def test_users_names_stay_text_everywhere(history):
    history.add(recipe="tuned")
    build(history.frame, "frontier")
    name = "../<b>$\\x$|\n"
    history.add(recipe="tuned", data=name, quant="=cmd|$\\y$")
    shown = build(history.frame, "frontier", data=name)
    (folder,) = [path for path in RESULTS.iterdir() if path.is_dir()]
    assert r"../\<b\>\$\\x\$\|" in shown
    assert r"=cmd\|\$" in shown
    assert "0.8676" not in shown
    for file in ("frontier.csv", "runs.csv"):
        assert rows(Path(folder.name, file))[0]["quant"] == "'=cmd|$\\y$"


def test_reports_of_runs_that_the_store_lacks_are_replaced_only_on_request(history):
    shutil.copytree(COMMITTED, RESULTS)
    before = contents(RESULTS)
    mine = history.add()
    assert "--out results writes there" in build(history.frame, "quantizers")
    assert contents(RESULTS) == before
    assert [row["run_id"] for row in rows("sick/runs.csv")] == [mine]

    history.rows[0]["run_id"] = "b" * 32  # as in another store
    with pytest.raises(QtlError, match="--out results/sick replaces it"):
        build(history.frame, "quantizers")
    build(history.frame, "quantizers", out=RESULTS)
    assert [row["seeds"] for row in rows("quantizers.csv")] == ["1"]
    assert sum("study" in row["reports"] for row in rows("runs.csv")) > 100


def test_a_sweep_with_overrides_gets_its_own_table_or_the_command_for_it(history):
    for quant in ("bwn", "twn"):
        history.add(quant=quant, changed="recipe.epochs=3", sweep="short")
    assert "by quant" in build(history.frame)
    assert [row["changed"] for row in rows("by-quant.csv")] == ["recipe.epochs=3"] * 2
    with pytest.raises(QtlError, match=r"python -m qtl\.tables --sweep short"):
        build(history.frame, "quantizers")

    history.add(sweep="stock")
    history.ask_again(history.rows[0]["run_id"], "again")
    assert build(history.frame, "quantizers").endswith("python -m qtl.tables --sweep again\n")
    assert build(history.frame, "quantizers", sweep="stock").startswith("Used 1 of 1 runs.")
