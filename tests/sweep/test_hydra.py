"""Hydra's own features through the command: callbacks, sweepers, nested targets, completion."""

import logging
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from qtl.tracking.history import load_runs

WITNESS = """
from hydra.experimental.callback import Callback

class Witness(Callback):
    pass

def noting(event):
    def note(self, config, job_return=None, **kwargs):
        with open("events.txt", "a") as file:
            print(event, *[job_return.status.name] if job_return else [], file=file)
    return note

for event in vars(Callback):
    if event.startswith("on_"):
        setattr(Witness, event, noting(event))
"""
CALLBACK = "+hydra.callbacks.witness._target_=witness.Witness"
SEARCH = ["-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=4"]


def events():
    told = Path("events.txt").read_text().splitlines()
    Path("events.txt").unlink()
    return told


def table(output):
    """The closing table's rows."""
    header, rule, *rows = re.search(r"^model .*?\n\n", output, re.M | re.S)[0].strip().split("\n")
    spans = [found.span() for found in re.finditer("-+", rule)]
    return [{header[a:b].strip(): row[a:b].strip() for a, b in spans} for row in rows]


def test_callbacks_fire_as_hydra_documents(run):
    Path("mine/witness.py").write_text(WITNESS)
    run(CALLBACK, "quant=raises", status=1)
    assert events() == ["on_run_start", "on_job_start", "on_job_end FAILED", "on_run_end FAILED"]
    run("-m", CALLBACK, "quant=raises,bwn", status=1)
    jobs = ["on_job_start", "on_job_end FAILED", "on_job_start", "on_job_end COMPLETED"]
    assert events() == ["on_multirun_start", *jobs, "on_multirun_end"]


def test_a_grid_goes_in_batches_leaves_hydras_files_and_is_ranked_on_dev(run, request):
    request.addfinalizer(lambda: logging.getLogger("hydra").setLevel(logging.NOTSET))
    sweep = ["hydra.sweep.dir=grid", "hydra.sweeper.max_batch_size=2", "hydra.verbose=hydra"]
    output = run("-m", "quant=bc,bwn,twn", *sweep)
    assert re.findall(r"Launching (\d) jobs", output) == ["2", "1"]
    saved = yaml.safe_load(Path("grid/multirun.yaml").read_text())
    assert saved["hydra"]["launcher"]["_target_"].endswith("BasicLauncher")
    assert "quant=twn" in yaml.safe_load(Path("grid/2/.hydra/overrides.yaml").read_text())
    assert "TWN" in Path("grid/2/.hydra/config.yaml").read_text()

    runs = load_runs().sort_values("metrics.best_dev_pearson", ascending=False)
    assert [(row["quant"], row["dev_pearson"]) for row in table(output)] == [
        (quant, f"{dev:.4f}")
        for quant, dev in zip(runs["params.quant"], runs["metrics.best_dev_pearson"], strict=True)
    ]
    assert len({row["cell_bytes"] for row in table(output)}) == 3


def test_a_search_maximizes_the_dev_score_and_resumes(run):
    search = [*SEARCH, "recipe.lr=interval(0.001,0.1)", "hydra.sweep.dir=search"]
    output = run(*search)
    runs = load_runs()
    assert runs["params.recipe.lr"].nunique() == 4
    result = yaml.safe_load(Path("search/optimization_results.yaml").read_text())
    assert result["best_value"] == runs["metrics.best_dev_pearson"].max()
    rows = table(output)
    assert rows[0]["recipe.lr"] == f"{result['best_params']['recipe.lr']:.4g}"
    assert [bool(row["test_pearson"]) for row in rows] == [True, False, False, False]
    assert ", test " not in output

    statuses = [row["status"] for row in table(run(*search, "hydra.sweeper.n_trials=6"))]
    assert sorted(statuses) == ["finished"] * 2 + ["skipped"] * 4


def test_failed_trials_do_not_end_a_search_unless_all_fail(run):
    grid = ["hydra/sweeper/sampler=grid", "quant=raises,bwn", "recipe.epochs=0,1"]
    output = run(*SEARCH, *grid)
    assert "1 finished, 3 failed." in output
    assert "Error executing job" not in output
    assert "2 failed." in run(*SEARCH, *grid, "quant=raises", status=1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-m", "recipe.epochs=1,0"], "recipe.epochs must be"),
        ([*SEARCH, "recipe.rl=interval(0.1,1)"], "recipe.rl: no such setting"),
        ([*SEARCH, "quant=bwn,bnw"], "quant=bnw: no such option"),
        ([*SEARCH, "experiment=tables"], "grids cannot be searched"),
        (["hydra.sweeper.max_batch_size=0"], "must be above 0"),
        (["-m", "hydra.launcher.threads=2"], "Could not override 'hydra.launcher.threads'"),
    ],
)
def test_a_mistake_is_found_before_the_first_job(run, words, message):
    assert message in run(*words, status=1)
    assert not [*Path().glob("multirun"), *Path().glob("outputs")]


def test_a_nested_target_is_built_recorded_and_signed(run):
    Path("mine/inner.py").write_text(
        "class Scale:\n def __init__(self, by: float = 1.0): self.by = by\n"
    )
    Path("mine/outer.py").write_text(
        "import qtl, torch\nclass Scaled(qtl.Quantizer):\n scale: object = None\n bits = 1\n"
        " def encode(self, w): return w > 0, torch.tensor([-0.1, 0.1]) * self.scale.by\n"
    )
    option = "_target_: outer.Scaled\nscale: {_target_: inner.Scale}"
    Path("mine/quant/scaled.yaml").write_text(option)
    run("-m", "quant=scaled", "quant.scale.by=1,2")
    runs = load_runs()
    assert set(runs["params.quant.scale"]) == {"inner.Scale"}
    assert set(runs["params.quant.scale.by"]) == {"1.0", "2.0"}
    assert runs["metrics.test_mse"].nunique() == 2


def test_help_and_cfg_show_the_defaults_of_the_classes(run):
    Path("mine/quant/bare.yaml").write_text("_target_: qtl.nn.quantizers.TWN")
    shown = yaml.safe_load(run("-m", "quant=bare,bwn", "--cfg", "job"))
    assert (shown["quant"]["threshold"], shown["model"]["hidden"]) == (0.7, 8)
    with pytest.raises(SystemExit):
        run("--help")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("qua", "quant="),
        ("quant_for.U=bw", "quant_for.U=bwn"),
        ("-m seed=0,1 quant=tw", "quant=twn"),
        ("--config-dir mine quant=wai", "quant=waits"),
        ("quant=twn,tc quant.thr", "quant.threshold="),
    ],
)
def test_completion_offers_choices(run, monkeypatch, typed, offered):
    monkeypatch.setenv("COMP_LINE", f"python -m qtl.run {typed}")
    assert offered in run("-sc", "query=bash", tiny=False).split()


def test_the_hook_completes_in_bash(run):
    line = "python -m qtl.run quant=tw"
    script = f"""{run("-sc", "install=bash", tiny=False)}
        COMP_WORDBREAKS=' =' COMP_LINE='{line}' COMP_POINT={len(line)}
        COMP_WORDS=({sys.executable} -m qtl.run quant = tw)
        _qtl_run; echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True) == "twn\n"
