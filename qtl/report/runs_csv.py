"""runs.csv: the runs behind a folder's reports, enough to rebuild them with no store."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from qtl.data.table import unguard
from qtl.data.text import read_text
from qtl.errors import QtlError, require
from qtl.report.formats import to_csv
from qtl.report.runs import CONFIGURATION, SIZES

# 366.000 is refused: it may be a spreadsheet's way to group thousands.
Whole = Annotated[
    int, BeforeValidator(lambda text: int(text.removesuffix(".0"))), Field(ge=0, lt=2**63)
]
Size = Annotated[Whole, Field(gt=0, lt=2**53)]
Correlation = Annotated[float, Field(ge=-1.000001, le=1.000001)]


class Line(BaseModel):
    """The format. Later releases may add columns with a default, and change none."""

    model_config = ConfigDict(allow_inf_nan=False)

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
    test_loss: float
    test_pearson: Correlation
    test_spearman: Correlation | None = None
    test_mse: float
    test_pearson_unseen: Correlation | None = None
    best_dev_pearson: Correlation
    cell_bits: Size
    file_bytes: Size
    bytes_codes: Size
    bytes_scales: Whole
    bytes_head: Whole
    bytes_vectors: Whole
    bytes_vocabulary: Whole
    bytes_header: Whole
    code: str
    data_digest: str
    reports: Annotated[list[Literal["study", "quantizers", "frontier"]], BeforeValidator(str.split)]


COLUMNS = list(Line.model_fields)
FACTS = COLUMNS[:-1]
OPTIONAL_SCORES = {"test_spearman": float, "test_pearson_unseen": float}


def dump(runs: pd.DataFrame) -> str:
    """The text of the file, from a row for each run and `report` that uses it."""
    runs = runs.sort_values(["data", *CONFIGURATION, "seed", "run_id", "report"])
    reports = runs.groupby("run_id")["report"].transform(" ".join)
    lines = runs[FACTS].assign(reports=reports).drop_duplicates("run_id")
    whole = dict.fromkeys(["vector_bits", "seed", *SIZES], int)
    return to_csv(lines.astype(whole | OPTIONAL_SCORES), float_format=None)


def read(path: Path) -> pd.DataFrame:
    """The file's runs, in its order, with a row for each `report` that uses one."""
    lines = pd.DataFrame([line.model_dump() for line in _lines(path)], columns=COLUMNS)
    runs = lines.explode("reports", ignore_index=True).rename(columns={"reports": "report"})
    return runs.astype(OPTIONAL_SCORES).assign(status="FINISHED", deleted=False, inputs="")


def _lines(path: Path) -> Iterator[Line]:
    text = read_text(path)
    found = re.search(r"""\btest_pearson\b[" ]*([,;\t|])""", text, re.IGNORECASE)
    if found is None:
        raise QtlError(f"{path} is not a runs.csv: no header names run_id, test_pearson and so on.")
    delimiter = found[1]
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    header: list[str] = []
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            names = [cell.lower() for cell in cells]
            if "test_pearson" in names and "run_id" in names:
                header = names
                _check_header(header)
            elif header and any(cells):
                yield _line(header, cells, decimal_comma=delimiter != ",")
        require(header, "no header names both run_id and test_pearson")
    except (QtlError, csv.Error) as error:
        raise QtlError(f"{path}, line {reader.line_num}: {error}.") from None


def _check_header(header: list[str]) -> None:
    for name in COLUMNS:
        require(name in header, f"the header has no column {name}")
        require(header.count(name) == 1, f"the header names {name} more than once")


def _line(header: list[str], cells: list[str], decimal_comma: bool) -> Line:
    require(not any(cells[len(header) :]), f"{len(cells)} values under {len(header)} columns")
    values = {name: unguard(cell) for name, cell in zip(header, cells, strict=False) if cell}
    if decimal_comma:
        scores = [name for name in values if name.startswith(("test_", "best_"))]
        values |= {name: values[name].replace(",", ".") for name in scores}
    try:
        return Line.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        require(name in values, f"{name} is empty")
        cause = "Input should be digits alone" if first["type"] == "value_error" else first["msg"]
        raise QtlError(f"{name} is {values[name]!r}. {cause}") from None
