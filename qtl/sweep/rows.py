"""A sweep's jobs as the user sees them: each with a label, a folder and its state."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from qtl.sweep.job import Job
from qtl.sweep.journal import Entry
from qtl.sweep.overrides import key_of, written


@dataclass
class Row:
    label: dict[str, str]  # what varies in the sweep
    job: Job
    folder: Path
    entry: Entry

    @property
    def name(self) -> str:
        return named(self.label or {key: self.job.params[key] for key in ("model", "quant")})


def named(label: Mapping[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in label.items() if value)


def grid_labels(jobs: Sequence[Job]) -> list[dict[str, str]]:
    """For each job, whatever tells it from the others."""
    known = [job.params | {k: written(v, False) for k, v in job.paths.items()} for job in jobs]

    def varies(key: str) -> bool:
        # A field that merely follows from its part's option says nothing new.
        owners = [key[:end] for end, mark in enumerate(key) if mark == "."]
        values = {(*map(each.get, owners), each.get(key)) for each in known}
        return len(values) > len({value[:-1] for value in values})

    keys = dict.fromkeys([*(key for each in known for key in each if key != "seed"), "seed"])
    shown = list(filter(varies, keys))
    return [{key: each.get(key, "") for key in shown} for each in known]


def trial_label(overrides: Iterable[str], searched: Sequence[str]) -> dict[str, str]:
    """A trial's values for the searched keys, with drawn numbers cut to four digits."""
    values = {key_of(override): override.partition("=")[2] for override in overrides}
    return {key: _short(values[key]) for key in searched or values}


def _short(value: str) -> str:
    try:
        return f"{float(value):.4g}" if "." in value else value
    except ValueError:
        return value
