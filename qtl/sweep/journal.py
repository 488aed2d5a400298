"""How a job tells its sweep where it is: a line in a file, which works across a cluster too."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Entry:
    status: Literal["waiting", "running", "finished", "skipped", "failed"]
    epoch: int = 0
    metrics: dict[str, float] = field(default_factory=dict)
    folder: str = ""
    error: str = ""


@dataclass(frozen=True)
class Journal:
    folder: Path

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
