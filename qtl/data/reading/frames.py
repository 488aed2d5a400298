"""Parquet files and Excel workbooks, through pandas. Either is read whole."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd

from qtl.data.reading.dialect import Dialect
from qtl.data.table import MAX_COLUMNS, Row
from qtl.data.text import MAX_BYTES
from qtl.errors import QtlError, require


def read_parquet(path: Path) -> tuple[list[str], list[Row]]:
    """The names of the columns, and the rows, counted from 1."""
    with _reading(path, "Parquet"):
        frame = pd.read_parquet(path, engine="pyarrow", dtype_backend="numpy_nullable")
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    for name in frame.select_dtypes("Float32"):  # 3.8, and not 3.799999952
        frame[name] = frame[name].astype("string").astype("Float64")
    return [*map(str, frame.columns)], _rows(path, frame)


def read_workbook(path: Path, dialect: Dialect) -> list[Row]:
    """The rows of the sheet that is named, or else of the only one that is not empty."""
    with _reading(path, "an Excel workbook"):
        with ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
        require(size <= MAX_BYTES, f"{path}: unpacked, the file is over the limit of 512 MiB")
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    filled = [name for name, sheet in sheets.items() if not sheet.empty]
    require(filled, f"{path}: the file is empty")
    name = filled[0] if dialect.sheet is None and len(filled) == 1 else dialect.sheet
    if name is None or name not in filled:
        raise QtlError(
            f"{path}: the sheets with rows are {', '.join(map(repr, filled))}. Choose one with "
            f"{dialect.flag('sheet', 'NAME')}."
        )
    return _rows(path, sheets[name])


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and the like, which do not count
            yield
    except QtlError:
        raise
    except Exception as error:  # a damaged file fails in many ways
        raise QtlError(f"cannot read {path} as {kind}: {error}") from None


def _rows(path: Path, frame: pd.DataFrame) -> list[Row]:
    require(frame.shape[1] <= MAX_COLUMNS, f"{path}: more than {MAX_COLUMNS:,} columns")
    rows = []
    for line, values in enumerate(frame.itertuples(index=False, name=None), start=1):
        cells = [*map(_cell, values)]
        if size := sum(len(str(cell)) for cell in cells if cell is not None):
            rows.append(Row(line, cells, size))
    return rows


def _cell(value: Any) -> object:
    """As JSON would hold it."""
    if isinstance(value, np.ndarray | list | tuple):
        return [*map(_cell, value)]
    if isinstance(value, dict):
        return {key: _cell(inner) for key, inner in value.items()}
    if pd.isna(value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float) else str(value).strip()
