"""How a sweep and its jobs talk: through files, which works across a cluster too."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from qtl.sweep.composer import Config

JOB_NUMBER = "QTL_JOB"  # in hydra.job.env_set


@dataclass(frozen=True)
class Plan:
    """A job as it was checked. Its process reads no option file."""

    config: Config
    folder: str
    name: str
    params: dict[str, str]
    tags: dict[str, str]
    provenance: dict[str, str]
    code: dict[str, str]  # the digest of each source file
    time: float
    trained: str | None = None  # the folder of a run whose floats this one only has to quantize


@dataclass(frozen=True)
class Entry:
    """Where a job is. An `unrecorded` one has its result in its folder, but not in the store."""

    status: Literal["waiting", "running", "finished", "unrecorded", "skipped", "failed"]
    epoch: int = 0
    metrics: dict[str, float] = field(default_factory=dict)
    error: str = ""

    @property
    def has_ended(self) -> bool:
        return self.status not in ("waiting", "running")

    @property
    def has_result(self) -> bool:
        return self.has_ended and self.status != "failed"


@dataclass(frozen=True)
class Journal:
    folder: Path

    def write_plan(self, job: int, plan: Plan) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / f"{job}.json").write_text(json.dumps(vars(plan), default=vars))

    def plan(self, job: int) -> Plan:
        fields = json.loads((self.folder / f"{job}.json").read_text())
        return Plan(**fields | {"config": Config(**fields["config"])})

    def write(self, job: int, entry: Entry) -> None:
        with (self.folder / str(job)).open("a") as file:
            file.write(json.dumps(asdict(entry)) + "\n")

    def read(self, job: int) -> list[Entry]:
        try:
            *whole_lines, _ = (self.folder / str(job)).read_text().split("\n")
        except FileNotFoundError:
            return []
        return [Entry(**json.loads(line)) for line in whole_lines]

    def status(self, job: int) -> str:
        return self.read(job)[-1].status
