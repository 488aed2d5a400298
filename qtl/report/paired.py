"""The difference between two configurations, seed by seed, with its interval."""

from dataclasses import dataclass

import pandas as pd
from scipy import stats

from qtl.report.formats import MISSING

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Gap:
    """How far one configuration is ahead of another. Prints as `+0.0023 (-0.0058 to +0.0104)`."""

    differences: "pd.Series[float]"

    @staticmethod
    def between(ahead: pd.DataFrame, behind: pd.DataFrame, metric: str) -> "Gap":
        """From the runs of each, over the seeds that both have."""
        ours, theirs = (runs.set_index("seed")[metric] for runs in (ahead, behind))
        return Gap((ours - theirs).dropna())

    @property
    def seeds(self) -> int:
        return len(self.differences)

    @property
    def mean(self) -> float:
        return float(self.differences.mean())

    @property
    def margin(self) -> float:
        """Half the width of the mean's Student's t interval. NaN for fewer than two seeds."""
        return float(stats.t.ppf((1 + CONFIDENCE) / 2, self.seeds - 1) * self.differences.sem())

    @property
    def interval(self) -> tuple[float, float]:
        return self.mean - self.margin, self.mean + self.margin

    def __str__(self) -> str:
        if self.seeds < 2:
            return f"{self.mean:+.4f}" if self.seeds else MISSING
        return "{:+.4f} ({:+.4f} to {:+.4f})".format(self.mean, *self.interval)
