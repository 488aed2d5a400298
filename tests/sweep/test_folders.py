"""What a command reports is what is on disk."""

import json
import shlex
import shutil
import sqlite3
import subprocess
from pathlib import Path

from mlflow import MlflowClient

from qtl.tracking.history import load_runs

# A callback that does to the sweep's files, after each job, what a user might.
MEDDLER = """
from pathlib import Path
from hydra.experimental.callback import Callback

class Meddler(Callback):
    def __init__(self, file, text):
        self.file, self.text = Path(file), text

    def on_job_end(self, config, **kwargs):
        with self.file.open("a") as file:
            file.write(f"\\n{self.text}\\n")
"""


def contents(folder):
    files = [file for file in Path(folder).iterdir() if file.is_file() and file.name != "run.log"]
    return {file.name: file.read_bytes() for file in files}


def stored(run_id):
    return Path(MlflowClient().get_run(run_id).info.artifact_uri.removeprefix("file://"))


def meddling(file, text):
    Path("mine/meddler.py").write_text(MEDDLER)
    return f"+hydra.callbacks.meddler={{_target_:meddler.Meddler,file:'{file}',text:'{text}'}}"


def test_a_named_folder_holds_the_run_that_was_last_asked_for(run):
    run("quant=bwn", "hydra.run.dir=winner")
    Path("winner/notes.txt").write_text("mine")
    first = contents("winner")
    run("quant=twn", "hydra.run.dir=winner", "hydra.job.chdir=true")
    assert json.loads(Path("winner/run.json").read_text())["provenance"][
        "working_directory"
    ] == str(Path.cwd())
    assert contents("winner")["model.safetensors"] != first["model.safetensors"]
    assert "1 skipped" in run("quant=bwn", "hydra.run.dir=winner")
    assert contents("winner") == first
    assert not Path("winner/replaced").exists()

    runs = load_runs().set_index("params.quant")
    assert runs.last_asked["bwn"] > runs.last_asked["twn"]
    assert not (stored(runs.run_id["twn"]) / "notes.txt").exists()

    run("quant=raises", "hydra.run.dir=winner", status=1)
    assert set(contents("winner")) == {"config.yaml", "run.json", "notes.txt"}
    assert "raises" in Path("winner/config.yaml").read_text()


def test_a_reused_sweep_folder_holds_skipped_runs_in_their_new_places(run):
    run("-m", "quant=bwn,twn", "hydra.sweep.dir=grid")
    bwn, twn = contents("grid/0"), contents("grid/1")
    assert "2 skipped" in run("-m", "quant=twn,bwn", "hydra.sweep.dir=grid")
    assert (contents("grid/0"), contents("grid/1")) == (twn, bwn)
    run(
        "-m",
        "quant=twn,bwn",
        "hydra.sweep.dir=new",
        "hydra.sweep.subdir=${hydra:runtime.choices.quant}",
    )
    assert (contents("new/twn"), contents("new/bwn")) == (twn, bwn)


def test_files_that_are_gone_are_recorded_again_or_trained_again(run):
    run("hydra.run.dir=only")
    shutil.rmtree(stored(load_runs().run_id[0]))
    output = run("hydra.run.dir=only")
    assert "Recorded 1 run" in output
    assert "epoch" not in output
    shutil.rmtree(stored(load_runs().run_id[0]))
    shutil.rmtree("only")
    assert "1 finished" in run("hydra.run.dir=only")


def test_files_that_the_store_lacks_are_moved_aside(run):
    Path("old").mkdir()
    Path("old/model.safetensors").write_text("from elsewhere")
    assert "Moved model.safetensors" in run("hydra.run.dir=old")
    Path("old/predictions.tsv").write_text("edited")
    run("seed=1", "hydra.run.dir=old")
    kept = {file.name: file.read_text() for file in Path("old").glob("replaced/*/*")}
    assert kept == {"model.safetensors": "from elsewhere", "predictions.tsv": "edited"}


def test_two_jobs_may_not_share_a_folder(run):
    output = run("-m", "quant=bc,tc", "seed=0,1", "hydra.sweep.subdir=${seed}", status=1)
    assert "quant=bc seed=0 and quant=tc seed=0 would share the folder" in output
    assert not Path("multirun").exists()


def test_a_job_runs_as_planned_although_its_option_file_is_edited(run):
    Path("mine/quant/edited.yaml").write_text("_target_: qtl.nn.quantizers.TWN")
    run("-m", "quant=edited", "seed=0,1", meddling("mine/quant/edited.yaml", "threshold: [0.1"))
    assert list(load_runs()["params.quant.threshold"]) == ["0.7", "0.7"]


def test_a_job_whose_data_is_edited_fails_and_names_the_file(run, own_files):
    edit = meddling("données (1).csv", "w1 w2 w3,w4,2")
    usual = ["-m", "--config-dir", "mine", "hydra/launcher=basic", "recipe.epochs=1"]
    output = run(*usual, *own_files, "seed=0,1", edit, status=1, tiny=False)
    assert "FAILED seed=1: données (1).csv changed after the sweep was planned" in output
    assert sorted(load_runs().status) == ["FAILED", "FINISHED"]


def test_a_run_that_the_store_did_not_take_is_recorded_by_the_repeat(run, store_uri):
    run("seed=5")
    with sqlite3.connect(store_uri.removeprefix("sqlite:///"), isolation_level=None) as database:
        refuse = "BEGIN SELECT RAISE(FAIL, 'out of order'); END"
        database.execute(f"CREATE TRIGGER outage BEFORE INSERT ON metrics {refuse}")
        try:
            output = run(status=1)
        finally:
            database.execute("DROP TRIGGER outage")
    assert "1 unrecorded" in output
    assert output.count("out of order") == 1
    output = run("hydra.run.dir=later")
    assert "epoch" not in output
    newest = load_runs().iloc[0]
    assert (newest.status, newest["params.seed"]) == ("FINISHED", "0")
    assert len(MlflowClient().get_metric_history(newest.run_id, "dev_loss")) == 2
    assert contents("later") == contents(stored(newest.run_id))


def test_a_full_disk_stops_the_sweep_with_one_message(run, monkeypatch):
    write = Path.write_bytes

    def filling_up(path, data):
        return write(Path("/dev/full") if len(data) > 5000 else path, data)

    monkeypatch.setattr(Path, "write_bytes", filling_up)
    output = run("-m", "seed=0,1,2", status=1)
    assert output.endswith(
        "The disk is full. Make room, and the same command carries on from here.\n"
    )
    assert "2 not started" in output
    assert "FAILED" not in output


def test_the_recorded_command_gives_the_same_file(run):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["commit", "--allow-empty", "--message=Start"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    Path("mine/experiment").mkdir()
    Path("mine/experiment/mine.yaml").write_text(
        "# @package _global_\nrecipe: {lr: 0.04}\ngrids: ['quant=twn quant.threshold=0.5 seed=3,4']"
    )
    run("experiment=mine", "trees=chain", "hydra.sweep.dir=grid")
    provenance = json.loads(Path("grid/1/run.json").read_text())["provenance"]
    assert provenance["git_commit"] == commit
    assert {f"version.{name}" for name in ("qtl", "python", "torch", "numba")} <= set(provenance)
    newest = MlflowClient().get_run(load_runs().run_id[0])
    assert provenance.items() <= newest.data.tags.items()
    assert newest.info.run_name.startswith("seed=4 quant=twn data=demo trees=chain")

    words = shlex.split(provenance["command"].removeprefix("python -m qtl.run"))
    assert "1 finished" in run(*words, "hydra.run.dir=again", tiny=False)
    assert contents("again")["model.safetensors"] == contents("grid/1")["model.safetensors"]
