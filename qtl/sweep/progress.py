"""What the user sees of a sweep: a line as each run ends, the time left, and the closing table."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from tabulate import tabulate
from tqdm import tqdm

from qtl.sweep.composer import AXES
from qtl.sweep.job import Job
from qtl.sweep.journal import Entry, Journal

FIGURES = {"test_pearson": ".4f", "test_spearman": ".4f", "test_mse": ".4f", "file_bytes": ",.0f"}


class Progress:
    def __init__(self, jobs: Sequence[Job], skipped: Mapping[int, Entry], journal: Journal) -> None:
        self.entries = [skipped.get(number, Entry("waiting")) for number in range(len(jobs))]
        self._labels = _labels(jobs)
        self.columns = list(self._labels[0])
        self._journal = journal
        self._epochs = {
            n: job.settings.recipe.epochs for n, job in enumerate(jobs) if n not in skipped
        }
        self._read = Counter[int]()
        self._first_epoch: tuple[float, int] | None = None  # when it was seen, and the epochs done

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Follows the journal while the block runs."""
        bar = tqdm(
            total=sum(self._epochs.values()),
            bar_format="{percentage:3.0f}% {bar} {desc}",
            disable=None,
            leave=False,
        )
        over = threading.Event()

        def follow() -> None:
            while not over.wait(0.3):
                self._catch_up()
                bar.n = self._epochs_done()
                bar.set_description_str(self._outlook())

        thread = threading.Thread(target=follow, daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()
            self._catch_up()
            bar.close()

    def _catch_up(self) -> None:
        for number in self._epochs:
            if not self._has_ended(number):
                for entry in self._journal.read(number)[self._read[number] :]:
                    self._read[number] += 1
                    self.entries[number] = entry
                    self._tell(number, entry)
        if self._first_epoch is None and self._epochs_done():
            self._first_epoch = time.monotonic(), self._epochs_done()

    def _tell(self, number: int, entry: Entry) -> None:
        if entry.status == "failed":
            say(f"FAILED {self._name(number)}: {entry.error}")
        elif entry.status == "finished":
            pearson = entry.metrics["test_pearson"]
            say(f"{self._name(number)}: test Pearson {pearson:.4f}  [{self._outlook()}]")
        elif entry.epoch and len(self._epochs) == 1:
            figures = "train loss {train_loss:.4f}, dev Pearson {dev_pearson:.4f}"
            say(f"epoch {entry.epoch}/{self._epochs[number]}: {figures.format_map(entry.metrics)}")

    def _has_ended(self, number: int) -> bool:
        return self.entries[number].status not in ("waiting", "running")

    def _epochs_done(self) -> int:
        return sum(
            epochs if self._has_ended(number) else self.entries[number].epoch
            for number, epochs in self._epochs.items()
        )

    def _outlook(self) -> str:
        """The pace is measured from the first epoch's end, so that starting up does not count."""
        ended, done = sum(map(self._has_ended, self._epochs)), self._epochs_done()
        outlook = f"{ended}/{len(self._epochs)} done"
        if self._first_epoch and done > self._first_epoch[1] and ended < len(self._epochs):
            pace = (time.monotonic() - self._first_epoch[0]) / (done - self._first_epoch[1])
            outlook += f", {tqdm.format_interval(pace * (sum(self._epochs.values()) - done))} left"
        return outlook

    def _name(self, number: int) -> str:
        return " ".join(f"{key}={value}" for key, value in self._labels[number].items())

    def summary(self) -> str:
        """The table of runs, their count by status, and each failure again."""
        words = {"running": "killed", "waiting": "not started"}
        statuses = [words.get(entry.status, entry.status) for entry in self.entries]
        rows = [
            [*label.values(), status, *_figures(entry)]
            for label, status, entry in zip(self._labels, statuses, self.entries, strict=True)
        ]
        headers = [*self.columns, "status", *FIGURES]
        failures = [
            f"FAILED {self._name(number)}: {entry.error}"
            for number, entry in enumerate(self.entries)
            if entry.status == "failed"
        ]
        counts = ", ".join(f"{count} {status}" for status, count in Counter(statuses).items())
        return "\n".join(
            [tabulate(rows, headers, disable_numparse=True), "", f"{counts}.", *failures]
        )


def say(text: str) -> None:
    """Print above the progress bar, and at once, also into a pipe."""
    with suppress(BrokenPipeError):  # no reason to stop training
        tqdm.write(text)
        sys.stdout.flush()


def _figures(entry: Entry) -> list[str]:
    return [format(entry.metrics[k], f) if k in entry.metrics else "" for k, f in FIGURES.items()]


def _labels(jobs: Sequence[Job]) -> list[dict[str, str]]:
    """For each job its model and quantizer, and whatever else tells it from the others."""
    known = [job.params | job.options.dotted(paths=True) for job in jobs]

    def varies(key: str) -> bool:
        # A field that merely follows from its axis's option says nothing new.
        axis = key.partition(".")[0] if "." in key else ""
        values = {(each.get(axis), each.get(key)) for each in known}
        return len(values) > len({option for option, _ in values})

    keys = dict.fromkeys([*AXES, *(key for each in known for key in each if key != "seed"), "seed"])
    shown = [key for key in keys if key in ("model", "quant") or varies(key)]
    return [{key: each.get(key, "") for key in shown} for each in known]
