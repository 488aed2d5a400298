"""The command, on a real store."""

import csv
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from qtl.report.runs import SIZES
from qtl.report.studies.study.published import published
from qtl.tables import main
from qtl.tracking.store import Store

SEEDS = 58  # of 18 cells: 1,044 runs
SCORES = ["best_dev_pearson", "test_pearson", "test_loss", "test_mse"]


def fill_store():
    """Write straight to MLflow's tables: its client would take a minute over this many runs."""
    experiment = Store.open().experiment_id
    grid = [(seed, cell) for seed in range(SEEDS) for cell in published().index]
    with closing(sqlite3.connect("mlflow.db")) as database, database:
        for number, (seed, (model, quant, layernorm)) in enumerate(grid):
            run = f"{number:032x}"
            database.execute(
                "INSERT INTO runs (run_uuid, name, source_type, user_id, status, start_time, "
                "lifecycle_stage, artifact_uri, experiment_id) "
                "VALUES (?, 'run', 'LOCAL', '', 'FINISHED', ?, 'active', '', ?)",
                (run, number, experiment),
            )
            params = {"model": model, "quant": quant, "layernorm": layernorm, "seed": seed}
            params |= {"recipe": "standard", "trees": "given", "data": "sick", "vectors.bits": 32}
            tags = {"signature": run, "code": "c0de", "data_digest": model, "sweep": "one"}
            metrics = dict.fromkeys(SCORES, seed / 100) | dict.fromkeys(SIZES, 1000)
            for table, values, more_columns, more in [
                ("params", params, "", ""),
                ("tags", tags, "", ""),
                ("latest_metrics", metrics, ", timestamp, step, is_nan", ", 0, 0, 0"),
            ]:
                database.executemany(
                    f"INSERT INTO {table} (run_uuid, key, value{more_columns}) "
                    f"VALUES (?, ?, ?{more})",
                    [(run, key, value) for key, value in values.items()],
                )


def test_a_store_of_over_a_thousand_runs(capsys):
    fill_store()
    client = Store.open().client
    client.delete_run(f"{1043:032x}")
    client.set_terminated(f"{1042:032x}", "FAILED")
    main([])

    shown = capsys.readouterr().out
    assert "Used 1,042 of 1,044 runs. Left out: 1 deleted, 1 failed." in shown
    assert "# Table II" in shown
    with Path("results/table1.csv").open() as file:
        trained = [row for row in csv.DictReader(file) if row["recipe"] == "standard"]
    assert [(row["seeds"], float(row["pearson"])) for row in trained] == [("58", 0.285)] * 9

    main(["--by", "quant, model", "--out", "mine"])
    assert f"{18 * (SEEDS - 1):032x} (0.5700)" in capsys.readouterr().out
    assert Path("mine/by-quant-model.csv").exists()


def test_no_store_is_an_error_that_writes_nothing():
    with pytest.raises(SystemExit, match="No runs found"):
        main([])
    assert list(Path().iterdir()) == []


def test_rebuilding_needs_neither_mlflow_nor_torch_nor_hydra():
    fixture = Path(__file__).parent / "report" / "runs.csv"
    arguments = ["--from", fixture, "--report", "quantizers", "--out", "again"]
    command = [sys.executable, "-X", "importtime", "-m", "qtl.tables", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"mlflow", "torch", "hydra"}
    assert Path("again/quantizers.md").read_text() in done.stdout


@pytest.mark.parametrize("other", [["--report", "study"], ["--from", "runs.csv"]])
def test_by_stands_alone(other, capsys):
    with pytest.raises(SystemExit):
        main(["--by", "quant", *other])
    assert "leave out --report and --from" in capsys.readouterr().err
