"""The study again: Tables I and II, the sizes, the claims and two plots."""

import pandas as pd

from qtl.report.formats import SICK, subject
from qtl.report.pages import Output
from qtl.report.studies import Report
from qtl.report.studies.study.claims import claims_page
from qtl.report.studies.study.figures import against_cell_size, against_published
from qtl.report.studies.study.published import CELL, RECIPES, published
from qtl.report.studies.study.tables import cells_of, score_tables, size_table


def covers(runs: pd.DataFrame) -> "pd.Series[bool]":
    return runs["recipe"].isin(RECIPES) & runs.set_index(CELL).index.isin(published().index)


def render(runs: pd.DataFrame) -> Output:
    title = subject(runs)
    by_recipe = {r: runs[(runs["recipe"] == r) | (runs["quant"] == "none")] for r in RECIPES}
    cells = pd.concat({r: cells_of(of) for r, of in by_recipe.items()}, names=["recipe"])
    cells = cells.reset_index()
    files = (
        claims_page(by_recipe, title) | size_table(runs, title) | against_cell_size(cells, title)
    )
    if runs["data"].iloc[0] == SICK:
        cells = cells.join(published().add_prefix("published_"), on=CELL)
        files |= against_published(cells)
    tables = score_tables(cells, title)
    return Output(tables.shown, tables.files | files)


REPORT = Report(covers, render, needs=["test_loss", "test_pearson", "test_mse"])
