import logging
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path

import psutil
import pytest
import requests

from qtl.sweep.command import main
from qtl.tracking.history import load_runs

# Quantizers that misbehave in the middle of training, as a user's might.
TROUBLE = """
import os, signal, time
from pathlib import Path

from qtl.nn.quantizers import BWN


class Trouble(BWN):
    kind: str = "raises"

    def constrain(self, w):
        if self.kind == "raises":
            raise RuntimeError("a slip of the pen")
        if self.kind == "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        if Path("hold").exists():
            Path(f"held-{os.getpid()}").touch()
            while Path("hold").exists():
                time.sleep(0.05)
"""
TINY = [
    "data=demo",
    "data.train_pairs=50",
    "data.dev_pairs=20",
    "data.test_pairs=20",
    "model.hidden=8",
    "recipe.epochs=2",
]


class Lab:
    """A user's working folder, and the processes started in it."""

    def __init__(self, folder: Path):
        self.folder = folder
        self.env = {}
        self._started = []
        (folder / "mine/quant").mkdir(parents=True)
        (folder / "mine/trouble.py").write_text(TROUBLE)
        for kind in ("raises", "dies", "waits"):
            option = f"_target_: trouble.Trouble\nkind: {kind}\n"
            (folder / f"mine/quant/{kind}.yaml").write_text(option)

    def start(self, *command):
        log = self.folder / f"output-{len(self._started)}.txt"
        with log.open("w") as output:
            process = psutil.Popen(
                [str(word) for word in command],
                cwd=self.folder,
                env=os.environ | self.env,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        process.output = log.read_text
        self._started.append(process)
        return process

    def python(self, module, *arguments):
        return self.start(sys.executable, "-m", module, *arguments)

    def sweep(self, *overrides):
        return self.python("qtl.run", "-m", "--config-dir", "mine", *TINY, *overrides)

    def finish(self, process, status=0):
        """The output of a command that must end with this status, and without a traceback."""
        assert process.wait(600) == status, process.output()
        assert "Traceback" not in process.output()
        return process.output()

    def hold(self):
        """`quant=waits` now stops after its first step, until `release`."""
        for file in self.folder.glob("held-*"):
            file.unlink()
        (self.folder / "hold").touch()

    def held(self, count):
        self.until(lambda: len(list(self.folder.glob("held-*"))) >= count)
        return [int(file.name.removeprefix("held-")) for file in self.folder.glob("held-*")]

    def release(self):
        (self.folder / "hold").unlink()

    def runs(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.folder)
            for name, value in self.env.items():
                patch.setenv(name, value)
            return load_runs()

    def until(self, condition):
        for _ in range(3000):
            if condition():
                return
            time.sleep(0.1)
        pytest.fail("\n".join(["Waited in vain.", *(each.output() for each in self._started)]))

    def until_serving(self, port):
        def answers():
            with suppress(requests.ConnectionError):
                return requests.get(f"http://127.0.0.1:{port}/health", timeout=60).ok

        self.until(answers)

    @staticmethod
    def free_port():
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            return probe.getsockname()[1]

    @staticmethod
    def has_ended(pid):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        return True

    def kill(self, process):
        if process.poll() is None:
            for each in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            process.wait()

    @classmethod
    @contextmanager
    def at(cls, folder):
        lab = cls(folder)
        try:
            yield lab
        finally:
            for process in lab._started:
                lab.kill(process)


@pytest.fixture(scope="session")
def store_uri(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('store')}/mlflow.db"


@pytest.fixture
def run(lab, store_uri, monkeypatch, capsys):
    """The command in this process, with an experiment of its own. Returns what it printed."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store_uri)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", lab.folder.name)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    monkeypatch.setattr(logging.getLogger("qtl"), "level", logging.NOTSET)

    def run(*words, status=0, tiny=True):
        usual = ["--config-dir", "mine", "hydra/launcher=basic", *TINY] * tiny
        ended = main([*usual, *words])
        output = "".join(capsys.readouterr())
        assert (ended, "Traceback" in output) == (status, False), output
        return output

    return run


@pytest.fixture
def own_files(tmp_path):
    words = [f"w{i}" for i in range(9)]
    rows = [f"{a} {b},{b} {a} {a},{i % 5}" for i, (a, b) in enumerate(product(words, words))]
    (tmp_path / "données (1).csv").write_text("\n".join(rows))
    (tmp_path / "v.txt").write_text("".join(f"{w} {i}.5 1 -2\n" for i, w in enumerate(words)))
    return ["data=files", "data.train=données (1).csv", "vectors.path=v.txt", "trees=chain"]


@pytest.fixture
def lab(tmp_path):
    with Lab.at(tmp_path) as lab:
        yield lab


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    with Lab.at(tmp_path_factory.mktemp("lab")) as lab:
        yield lab
