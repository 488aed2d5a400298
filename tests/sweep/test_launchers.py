"""What a sweep asks of joblib and of Slurm."""

import joblib
import pytest

from qtl import Settings
from qtl.sweep import launchers
from qtl.sweep.composer import Composer


def fitted(jobs, *overrides):
    config = Composer(None, overrides).whole([]).hydra.launcher
    launchers.launcher_of(config, "the-sweep").fit(config, jobs)
    return config


def test_workers_follow_the_cores_the_threads_the_jobs_and_the_memory(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.setattr(launchers, "free_memory", lambda: 2**50)
    many = [Settings()] * 20
    assert fitted(many).n_jobs == 8
    assert fitted([*many, Settings(threads=3)]).n_jobs == 2
    assert fitted(many[:3]).n_jobs == 3
    monkeypatch.setattr(launchers, "free_memory", lambda: 2**20)
    assert fitted(many).n_jobs == 1
    assert fitted(many, "hydra.launcher.n_jobs=5").n_jobs == 5


def test_a_containers_limit_bounds_the_memory(tmp_path, monkeypatch):
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "limit").write_text(f"{2**20}\n")
    monkeypatch.setattr(launchers, "CGROUP_LIMITS", [tmp_path / "none", tmp_path / "limit"])
    assert launchers.free_memory() < 2**20


@pytest.mark.parametrize(
    ("device", "own", "gres"),
    [("cpu", [], None), ("cuda", [], "gpu:1"), ("cuda", ["hydra.launcher.gpus_per_node=2"], None)],
)
def test_slurm_is_asked_for_what_a_run_needs(monkeypatch, device, own, gres):
    monkeypatch.setattr(launchers, "which", bool)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://127.0.0.1:1")
    jobs = [Settings(), Settings(threads=3, device=device)]
    config = fitted(jobs, "hydra/launcher=submitit_slurm", "hydra.launcher.comment=mine", *own)
    assert (config.cpus_per_task, config.mem_gb, config.gres) == (3, 2, gres)
    assert config.comment == "mine the-sweep"
