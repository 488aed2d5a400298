"""runs.csv: the runs behind a folder's reports, enough to rebuild them with no store."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from qtl.data.reading.formats import check_size, read_grids
from qtl.data.table import Row
from qtl.errors import QtlError, require
from qtl.report.formats import to_csv
from qtl.report.runs import CONFIGURATION, SIZES, scores, with_metric
from qtl.report.studies import NAMES
from qtl.tracking.metrics import BEST_DEV, chosen_metric

# 366.000 is refused: it may be a spreadsheet's way to group thousands.
Whole = Annotated[
    int, BeforeValidator(lambda text: int(text.removesuffix(".0"))), Field(ge=0, lt=2**63)
]
Size = Annotated[Whole, Field(lt=2**53)]
Correlation = Annotated[float, Field(ge=-1.000001, le=1.000001)]
SCORE = ("test_", BEST_DEV)  # how a score's name starts


class Line(BaseModel):
    """The format. Later releases may add columns with a default, and change none."""

    model_config = ConfigDict(allow_inf_nan=False, extra="allow")
    __pydantic_extra__: dict[str, float] = Field(init=False)  # the scores of other tasks

    run_id: str
    data: str
    model: str
    quant: str
    layernorm: str
    recipe: str
    trees: str
    changed: str = ""
    vector_bits: Whole
    seed: Whole
    test_loss: float | None = None
    test_pearson: Correlation | None = None
    test_spearman: Correlation | None = None
    test_mse: float | None = None
    test_pearson_unseen: Correlation | None = None
    best_dev_pearson: Correlation | None = None
    cell_bits: Size
    file_bytes: Annotated[Size, Field(gt=0)]
    bytes_codes: Size
    bytes_scales: Size
    bytes_head: Size
    bytes_vectors: Size
    bytes_vocabulary: Size
    bytes_header: Size
    code: str
    data_digest: str
    reports: str


COLUMNS = list(Line.model_fields)


def dump(runs: pd.DataFrame) -> str:
    """The text of the file, from a row for each run and `report` that uses it."""
    runs = runs.sort_values(["data", *CONFIGURATION, "seed", "run_id", "report"])
    reports = runs.groupby("run_id")["report"].transform(" ".join)
    others = [n for n in scores(runs).values() if n not in COLUMNS and runs[n].notna().any()]
    lines = runs.assign(reports=reports).reindex(columns=COLUMNS + others).drop_duplicates("run_id")
    return to_csv(lines.astype(dict.fromkeys(["vector_bits", "seed", *SIZES], int)), None)


def read(path: Path) -> pd.DataFrame:
    """The file's runs, in its order, with a row for each `report` that uses one."""
    lines = pd.DataFrame(list(_lines(path)))
    lines = lines.reindex(columns=pd.Index(COLUMNS).union(lines.columns, sort=False))
    lines = lines.astype(dict.fromkeys(scores(lines).values(), float))
    runs = lines.explode("reports", ignore_index=True).rename(columns={"reports": "report"})
    return with_metric(runs).assign(status="FINISHED", deleted=False, inputs="")


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    grids = [grid for grid in read_grids(path) if any(map(_is_header, grid.sample))]
    require(grids, f"{path} is not a runs.csv: no header names run_id, test_loss and so on.")
    header: list[str] = []
    for row in grids[0].rows():
        check_size(path, row)
        try:
            if _is_header(row):
                header = _header(_cells(row))
            elif header:
                yield _line(header, _cells(row), decimal_comma=grids[0].delimiter != ",")
        except QtlError as error:
            raise QtlError(f"{path}, line {row.line}: {error}.") from None


def _cells(row: Row) -> list[str]:
    return [row.text(column) for column in range(len(row.cells))]


def _is_header(row: Row) -> bool:
    return {"run_id", "test_loss"} <= {cell.lower() for cell in _cells(row)}


def _header(cells: Sequence[str]) -> list[str]:
    header = [cell.lower() for cell in cells]
    for name in [*COLUMNS, *(name for name in header if name.startswith(SCORE))]:
        require(name in header, f"the header has no column {name}")
        require(header.count(name) == 1, f"the header names {name} more than once")
    return header


def _line(header: list[str], cells: list[str], decimal_comma: bool) -> dict[str, Any]:
    require(not any(cells[len(header) :]), f"{len(cells)} values under {len(header)} columns")
    values = {
        name: cell.replace(",", ".") if decimal_comma and name.startswith(SCORE) else cell
        for name, cell in zip(header, cells, strict=False)
        if cell and (name in COLUMNS or name.startswith(SCORE))
    }
    try:
        line = Line.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        require(name in values, f"{name} is empty")
        cause = "Input should be digits alone" if first["type"] == "value_error" else first["msg"]
        raise QtlError(f"{name} is {values[name]!r}. {cause}") from None
    metric = chosen_metric(values)
    require(metric, f"every {BEST_DEV}* column is empty")
    require(f"test_{metric}" in values, f"test_{metric} is empty")
    reports = line.reports.split()
    require(set(reports) <= set(NAMES), f"reports is {line.reports!r}, not of {', '.join(NAMES)}")
    return line.model_dump() | {"reports": reports}
