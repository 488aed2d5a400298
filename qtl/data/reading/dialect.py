"""What a user says of a file, and what a caller wants from it."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from qtl.errors import QtlError, require

Columns: TypeAlias = Sequence[str | int]  # by name, or counted from 1
TargetKind: TypeAlias = Literal["scores", "labels"]
Decimal: TypeAlias = Literal["point", "comma"]


class Wanted(NamedTuple):
    """The examples that a caller can use. None leaves the choice to the file."""

    sentences: int | None = None  # of an example: 1 or 2
    task: TargetKind | None = None
    target_needed: bool = True  # the target is the score or the label


@dataclass(frozen=True)
class Dialect:
    """The settings that decide where a file is ambiguous."""

    columns: Columns | None = None  # the sentences, and then the score or label
    header: int | None = None  # its line, or 0 if there is none
    encoding: str | None = None
    decimal: Decimal | None = None
    sheet: str | None = None
    skip_unscored: bool = False

    def __post_init__(self) -> None:
        columns = self.columns or ()
        require(
            self.columns is None
            or (
                0 < len(set(columns)) == len(columns) <= 3
                and all(column > 0 if isinstance(column, int) else column for column in columns)
            ),
            f"{self.flag('columns', columns)}: these are not distinct columns. {self.naming()}",
        )
        require(
            (self.header or 0) >= 0,
            f"{self.flag('header', self.header)}: give the header's line, or 0 if there is none",
        )
        require(
            self.decimal in (None, "point", "comma"),
            f"{self.flag('decimal', self.decimal)}: choose point or comma",
        )
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise QtlError(f"{self.flag('encoding', self.encoding)}: no such encoding") from None

    def flag(self, name: str, value: object) -> str:
        """A setting as the user would type it, for a message."""
        if isinstance(value, list | tuple):
            return f"'data.{name}=[{','.join(map(str, value))}]'"
        return f"data.{name}={str(value).lower() if isinstance(value, bool) else value}"

    def naming(self, wanted: Wanted | None = None) -> str:
        sentences, task, _ = wanted or Wanted()
        pair = self.flag("columns", ["A", "B", "LABEL" if task == "labels" else "SCORE"])
        single = self.flag("columns", ["TEXT", "LABEL"])
        examples = {1: single, 2: pair, None: f"{pair} or {single}"}
        return f"Name the columns, or count them from 1, as in {examples[sentences]}."
