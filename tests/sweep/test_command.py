"""The real command, in processes of its own. Starting one is slow, so each shows several things."""

import json
import os
import re
import signal
import sys
from pathlib import Path

import pytest
import yaml
from mlflow import MlflowClient

BASIC, JOBLIB = "hydra/launcher=basic", ["hydra.launcher.n_jobs=2"]
EDITED = """
from hydra.experimental.callback import Callback
from qtl.nn.quantizers import BWN

class Edited(BWN):
    pass

class Editor(Callback):
    def on_multirun_start(self, config, **kwargs):
        with open(__file__, "a") as file:
            file.write("EDIT = 1")
"""


def statuses(lab, seed):
    runs = lab.runs()
    return sorted(runs[runs["params.seed"] == str(seed)].status)


def test_a_mistyped_option_loads_neither_torch_nor_mlflow(lab):
    command = lab.start(sys.executable, "-X", "importtime", "-m", "qtl.run", "-m", "quant=bwn,bnw")
    output = lab.finish(command, status=1)
    assert "bc_stochastic, bwn" in output
    assert not re.search(r"\| +(torch|mlflow|numpy)$", output, re.MULTILINE)


@pytest.fixture(scope="module")
def first_outputs(shared_lab):
    """A sweep and a single run, started at once on a new store."""
    sweep = shared_lab.sweep("model=childsum,binary", "quant=bwn,raises", BASIC)
    single = shared_lab.python("qtl.run", "data=demo", "quant=twn", "recipe.epochs=2", "seed=1")
    return shared_lab.finish(sweep, status=1), shared_lab.finish(single)


def test_a_failing_job_costs_no_other_and_shows_twice(shared_lab, first_outputs):
    output, _ = first_outputs
    assert "4 runs to do." in output
    assert "2 finished, 2 failed." in output
    assert output.count("FAILED model=binary quant=raises: RuntimeError: a slip of the pen") == 2
    assert "synthetic" in output
    assert statuses(shared_lab, 0) == ["FAILED", "FAILED", "FINISHED", "FINISHED"]
    (log,) = shared_lab.folder.glob("multirun/*/1/run.log")
    assert "trouble.py" in log.read_text()


def test_a_run_leaves_its_files_in_its_folder_and_in_mlflow(shared_lab, first_outputs):
    assert "epoch 2/2" in first_outputs[1]
    (folder,) = shared_lab.folder.glob("outputs/*")
    (row,) = shared_lab.runs().query("`params.quant` == 'twn'").to_dict("records")
    client = MlflowClient(f"sqlite:///{shared_lab.folder}/mlflow.db")
    run = client.get_run(row["run_id"])
    assert run.info.run_name == "quant=twn data=demo seed=1 recipe.epochs=2"
    assert row["changed"] == "recipe.epochs=2"
    for name, value in json.loads((folder / "metrics.json").read_text()).items():
        assert row[f"metrics.{name}"] == value
    assert [m.step for m in client.get_metric_history(row["run_id"], "dev_loss")] == [1, 2]
    assert yaml.safe_load((folder / "config.yaml").read_text())["recipe"]["epochs"] == 2
    for name in ("config.yaml", "metrics.json", "predictions.tsv", "model.safetensors"):
        logged = Path(client.download_artifacts(row["run_id"], name))
        assert logged.read_bytes() == (folder / name).read_bytes()


@pytest.mark.usefixtures("first_outputs")
def test_a_sweep_survives_being_stopped_and_killed(shared_lab):
    lab = shared_lab
    grid = ["quant=bc,waits", "model=childsum,binary", "seed=2"]

    lab.hold()
    stopped = lab.sweep(*grid, BASIC)
    lab.held(1)
    stopped.send_signal(signal.SIGTERM)
    assert "2 finished, 1 killed, 1 not started." in lab.finish(stopped, status=143)
    assert statuses(lab, 2) == ["FINISHED", "FINISHED", "KILLED"]

    lab.hold()
    interrupted = lab.sweep(*grid, *JOBLIB)
    workers = lab.held(2)
    os.killpg(interrupted.pid, signal.SIGINT)  # as Ctrl-C does
    output = lab.finish(interrupted, status=130)
    assert "2 skipped, 2 killed." in output
    assert "Warning" not in output
    assert all(map(lab.has_ended, workers))
    assert statuses(lab, 2) == ["FINISHED"] * 2 + ["KILLED"] * 3

    lab.hold()
    killed = lab.sweep(*grid, *JOBLIB)
    workers = lab.held(2)
    killed.kill()
    lab.until(lambda: all(map(lab.has_ended, workers)))
    assert statuses(lab, 2).count("RUNNING") == 2

    lab.release()
    output = lab.finish(lab.sweep(*grid, BASIC))
    assert "Marked 2 runs KILLED" in output
    assert "2 runs to do; 2 finished before, skipped" in output
    assert len(re.findall(r"bc +skipped +-?\d\.\d{4}", output)) == 2
    assert statuses(lab, 2) == ["FINISHED"] * 4 + ["KILLED"] * 5


@pytest.mark.usefixtures("first_outputs")
def test_a_dead_worker_costs_no_other_job(shared_lab):
    """Also: `rerun` forces a finished run, a worker gives the same file as one process, and one
    that imports other code than was planned refuses to train."""
    (shared_lab.folder / "mine/edited.py").write_text(EDITED)
    (shared_lab.folder / "mine/quant/edited.yaml").write_text("_target_: edited.Edited")
    edit = "+hydra.callbacks.editor._target_=edited.Editor"
    sweep = shared_lab.sweep("quant=dies,bwn,edited", "rerun=true", edit, *JOBLIB)
    output = shared_lab.finish(sweep, status=1)
    assert "1 finished, 2 failed." in output
    assert "edited.py changed after the sweep was planned" in output
    assert "Moved" not in output
    assert output.count("FAILED quant=dies: Its process died twice") == 2
    runs = shared_lab.runs()
    assert "RUNNING" not in set(runs.status)
    ours = runs.query("status == 'FINISHED' and `params.quant` == 'bwn'")
    twice = ours[ours["params.model"] == "childsum"]
    assert (len(twice), twice.signature.nunique()) == (2, 1)
    client = MlflowClient(f"sqlite:///{shared_lab.folder}/mlflow.db")
    files = [client.download_artifacts(run, "model.safetensors") for run in twice.run_id]
    assert len({Path(file).read_bytes() for file in files}) == 1
