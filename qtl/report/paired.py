"""The difference between two configurations, seed by seed, with its interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev

import pandas as pd
from scipy.special import stdtrit

from qtl.report.formats import MISSING

CONFIDENCE = 0.95
NOTE = f"""A difference is the mean over the seeds that both rows have, with its {CONFIDENCE:.0%} \
t interval in brackets. It is within the noise when that interval holds zero."""


@dataclass(frozen=True)
class Gap:
    """How far one configuration is ahead of another. Prints as `+0.0023 (-0.0058 to +0.0104)`."""

    differences: Sequence[float]

    @staticmethod
    def between(ahead: pd.DataFrame, behind: pd.DataFrame, metric: str) -> "Gap":
        """From the runs of each, over the seeds that both have."""
        ours, theirs = (dict(zip(r["seed"], r[metric], strict=True)) for r in (ahead, behind))
        return Gap([ours[seed] - theirs[seed] for seed in sorted(ours.keys() & theirs.keys())])

    @property
    def seeds(self) -> int:
        return len(self.differences)

    @property
    def mean(self) -> float:
        return fmean(self.differences) if self.seeds else math.nan

    @cached_property
    def margin(self) -> float:
        """Half the width of the mean's Student's t interval. NaN for fewer than two seeds."""
        if self.seeds < 2:
            return math.nan
        t = float(stdtrit(self.seeds - 1, (1 + CONFIDENCE) / 2))
        return t * stdev(self.differences) / math.sqrt(self.seeds)

    @property
    def interval(self) -> tuple[float, float]:
        return self.mean - self.margin, self.mean + self.margin

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return abs(self.mean) > self.margin

    def figures(self, name: str) -> dict[str, float]:
        """As columns of a CSV file."""
        low, high = self.interval
        return {f"{name}_difference": self.mean, f"{name}_low": low, f"{name}_high": high}

    def in_words(self) -> str:
        """What the configuration said to be ahead does, such as `costs 0.0123`."""
        if self.is_clear:
            return f"{'gains' if self.mean > 0 else 'costs'} {abs(self.mean):.4f}"
        if self.seeds < 2:
            return "has too few seeds to tell"
        return f"is within the noise ({self.mean:+.4f})"

    def __str__(self) -> str:
        if self.seeds < 2:
            return f"{self.mean:+.4f}" if self.seeds else MISSING
        return "{:+.4f} ({:+.4f} to {:+.4f})".format(self.mean, *self.interval)
