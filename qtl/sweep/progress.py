"""What the user sees of a running sweep: a line as each run ends, and the time left."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from tqdm import tqdm

from qtl.sweep.journal import Journal
from qtl.sweep.rows import Row
from qtl.sweep.task import dev_score
from qtl.tracking.metrics import chosen_metric, major


class Progress:
    """Keeps the rows up with the journal."""

    def __init__(self, journal: Journal, is_search: bool) -> None:
        self._journal = journal
        self._is_search = is_search
        self._expected = 0
        self._rows: dict[int, Row] = {}
        self._launched: Mapping[int, Row] = {}
        self._read = Counter[int]()
        self._first_epoch: tuple[float, float] | None = None  # when it was seen, and the share done

    def expect(self, rows: Mapping[int, Row], total: int) -> None:
        """Of the `total` runs that will train, these are now known."""
        self._rows |= rows
        self._expected = max(total, len(self._rows))

    @contextmanager
    def following(self, launched: Mapping[int, Row]) -> Iterator[None]:
        self._launched = launched
        form = "{percentage:3.0f}% {bar} {desc}"
        bar = tqdm(total=1, initial=self._share(), bar_format=form, disable=None, leave=False)
        over = threading.Event()

        def follow() -> None:
            while not over.wait(0.3):
                self._catch_up()
                bar.n = self._share()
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
        for number, row in self._launched.items():
            if not row.entry.has_ended:
                for entry in self._journal.read(number)[self._read[number] :]:
                    self._read[number] += 1
                    row.entry = entry
                    self._tell(row)
        if self._first_epoch is None and self._share():
            self._first_epoch = time.monotonic(), self._share()

    def _tell(self, row: Row) -> None:
        entry = row.entry
        if entry.status == "failed":
            say(f"FAILED {row.name}: {entry.error}")
        elif entry.has_result:
            metric = chosen_metric(entry.metrics)
            scores = f"dev {metric} {dev_score(entry.metrics):.4f}"
            if not self._is_search:
                scores += f", test {entry.metrics[f'test_{metric}']:.4f}"
            lost = "  NOT IN MLFLOW" if entry.status == "unrecorded" else ""
            say(f"{row.name}: {scores}  [{self._outlook()}]{lost}")
        elif entry.epoch and self._expected == 1:
            curves = major(entry.metrics).items()
            figures = [f"{k} {x:.4f}" for k, x in curves if k.startswith(("train_", "dev_"))]
            say(f"epoch {entry.epoch}/{_epochs(row)}: {', '.join(figures).replace('_', ' ')}")

    def _share(self) -> float:
        """Of all epochs. Runs that are not yet known count as average ones."""
        rows = self._rows.values()
        done = sum(_epochs(row) if row.entry.has_ended else row.entry.epoch for row in rows)
        return done / sum(map(_epochs, rows)) * len(rows) / self._expected

    def _outlook(self) -> str:
        """The pace is measured from the first epoch's end, so that starting up does not count."""
        ended, share = sum(row.entry.has_ended for row in self._rows.values()), self._share()
        outlook = f"{ended}/{self._expected} done"
        if self._first_epoch and share > self._first_epoch[1] and ended < self._expected:
            pace = (time.monotonic() - self._first_epoch[0]) / (share - self._first_epoch[1])
            outlook += f", {tqdm.format_interval(pace * (1 - share))} left"
        return outlook


def say(text: str) -> None:
    """Print above the progress bar, and at once, also into a pipe."""
    with suppress(OSError):  # a closed pipe is no reason to stop training
        tqdm.write(text)
        sys.stdout.flush()


def _epochs(row: Row) -> int:
    return row.job.settings.recipe.epochs
