"""The named reports. Each module here is one, and says in `REPORT` what it is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules

import pandas as pd

from qtl.report.pages import Output
from qtl.report.runs import CONFIGURATION, with_one_baseline
from qtl.report.selection import Selection, choose_data

NAMES = sorted(module.name.replace("_", "-") for module in iter_modules(__path__))


@dataclass(frozen=True)
class Report:
    """Both functions may read only what runs.csv keeps, so that `--from` can rebuild the report."""

    covers: Callable[[pd.DataFrame], "pd.Series[bool]"]  # which runs belong in it
    render: Callable[[pd.DataFrame], Output]  # gets one run for each configuration and seed
    needs: Sequence[str] = ()  # metrics without which a run is left out
    stock_only: bool = True  # leaves out runs with overrides
    one_data_set: bool = True

    def select(self, runs: pd.DataFrame, data: str | None) -> Selection:
        configuration = ["data", *CONFIGURATION]
        selection = Selection(with_one_baseline(runs))
        if self.one_data_set:
            selection.keep_data(choose_data(runs, data))
        selection.keep(self.covers(selection.runs), "with choices outside this report")
        selection.keep_with(self.needs)
        if self.stock_only:
            selection.keep_stock()
        selection.keep_latest_contents()
        selection.keep_latest_version(configuration)
        # Sums of floats depend on their order, which must be the same from a store and a file.
        selection.runs = selection.runs.sort_values([*configuration, "seed"])
        return selection


def named(name: str) -> Report:
    report: Report = import_module(f"{__name__}.{name.replace('-', '_')}").REPORT
    return report
