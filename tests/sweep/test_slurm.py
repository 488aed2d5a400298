"""`make test-slurm`: a one-node Slurm cluster and an MLflow server, both real, on loopback."""

import csv
import os
import signal
import socket
import subprocess
import time
from getpass import getuser
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

pytestmark = pytest.mark.slurm

SLURM = "hydra/launcher=submitit_slurm"
CONFIG = """
ClusterName=qtl
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
AuthInfo=socket={state}/munge.socket
StateSaveLocation={state}
SlurmdSpoolDir={state}/spool
SlurmctldPidFile={state}/slurmctld.pid
SlurmdPidFile={state}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=2
KillWait=2
MailProg=/bin/true
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8192
PartitionName=usual Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
"""


class Cluster:
    def __init__(self, lab, state):
        self.lab = lab
        self.port = lab.free_port()
        (state / "slurm.conf").write_text(
            CONFIG.format(
                host=socket.gethostname().partition(".")[0],
                controller_port=lab.free_port(),
                node_port=lab.free_port(),
                user=getuser(),
                state=state,
            )
        )
        (state / "munge.key").write_bytes(os.urandom(64))
        (state / "munge.key").chmod(0o600)
        lab.env["SLURM_CONF"] = str(state / "slurm.conf")
        lab.env["MLFLOW_TRACKING_URI"] = f"http://127.0.0.1:{self.port}"
        files = [f"--{kind}-file={state}/munge.{kind}" for kind in ("key", "pid", "seed")]
        lab.start("munged", "--foreground", "--force", f"--socket={state}/munge.socket", *files)
        lab.until((state / "munge.socket").exists)
        lab.start("slurmctld", "-D")
        lab.start("slurmd", "-D")
        self.start_server()
        lab.until(lambda: self.ask("sinfo", "--noheader", "--format=%t") == ["idle"])

    def start_server(self):
        store = ["--backend-store-uri", "sqlite:///server.db", "--workers", 1]
        self.server = self.lab.python("mlflow", "server", "--port", self.port, *store)
        self.lab.until_serving(self.port)

    def ask(self, *command):
        env = os.environ | self.lab.env
        done = subprocess.run(command, env=env, cwd=self.lab.folder, capture_output=True, text=True)
        return done.stdout.split()

    def queue(self):
        return self.ask("squeue", "--noheader", "--array", "--partition=usual", "--format=%i")

    def statuses(self, seeds):
        runs = self.lab.runs()
        return sorted(runs[runs["params.seed"].isin(map(str, seeds))].status)


@pytest.fixture(scope="module")
def cluster(shared_lab):
    with TemporaryDirectory() as state:  # a socket's path must be short
        Path(state).chmod(0o755)
        cluster = Cluster(shared_lab, Path(state))
        yield cluster
        cluster.ask("scancel", f"--user={getuser()}")
        shared_lab.until(lambda: not cluster.queue())


def test_a_sweep_runs_as_an_array_resumes_and_gives_tables(cluster, shared_lab):
    lab = shared_lab
    sweep = ["-m", SLURM, "data=demo", "--config-dir", "mine"]
    output = lab.finish(lab.python("qtl.run", *sweep, "quant=bwn,raises,dies,twn"), status=1)
    assert "2 finished" in output
    assert output.count("a slip of the pen") == output.count("died twice") == 2
    (scripts,) = lab.folder.glob("multirun/*/.submitit")
    assert any("#SBATCH --array=0-3" in file.read_text() for file in scripts.rglob("*.sh"))

    output = lab.finish(lab.python("qtl.run", *sweep, "quant=none,bwn,twn"))
    assert "1 finished, 2 skipped" in output
    assert f"http://127.0.0.1:{cluster.port}/#/experiments/" in output

    lab.finish(lab.python("qtl.tables", "--data", "demo"))
    with (lab.folder / "results/table1.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["recipe"] == "standard"]
    assert {row["quant"] for row in rows if row["pearson"]} == {"none", "bwn", "twn"}
    assert not (lab.folder / "mlflow.db").exists()


def test_a_preempted_job_is_redone(cluster, shared_lab):
    shared_lab.hold()
    sweep = shared_lab.sweep(SLURM, "quant=waits", "seed=10")
    (first,) = shared_lab.held(1)
    cluster.ask("sbatch", "--partition=urgent", "--cpus-per-task=2", "--wrap=true")
    shared_lab.until(lambda: shared_lab.has_ended(first))
    shared_lab.release()

    def requeued():  # Slurm would hold it back for two minutes
        return cluster.ask("squeue", "--noheader", "--partition=usual", "--format=%t") == ["PD"]

    shared_lab.until(requeued)
    cluster.ask("scontrol", "update", f"JobId={cluster.queue()[0]}", "StartTime=now")
    assert "1 finished" in shared_lab.finish(sweep)
    assert cluster.statuses([10]) == ["FINISHED", "KILLED"]


def test_a_server_that_drops_out_loses_no_run(cluster, shared_lab):
    shared_lab.hold()
    sweep = shared_lab.sweep(SLURM, "quant=waits", "seed=20,21,22")
    shared_lab.held(2)
    shared_lab.kill(cluster.server)
    shared_lab.release()
    time.sleep(5)
    cluster.start_server()
    assert "3 finished" in shared_lab.finish(sweep)
    assert cluster.statuses([20, 21, 22]) == ["FINISHED"] * 3


def test_ctrl_c_cancels_the_array_and_no_other_job_of_its_name(cluster, shared_lab):
    (other,) = cluster.ask("sbatch", "--parsable", "--hold", "--job-name=fixed", "--wrap=true")
    shared_lab.hold()
    sweep = shared_lab.sweep(SLURM, "hydra.launcher.name=fixed", "quant=waits", "seed=30,31,32")
    shared_lab.held(2)
    sweep.send_signal(signal.SIGINT)
    assert "2 killed, 1 not started" in shared_lab.finish(sweep, status=130)
    shared_lab.until(lambda: cluster.queue() == [other])
    assert cluster.statuses([30, 31, 32]) == ["KILLED"] * 2
