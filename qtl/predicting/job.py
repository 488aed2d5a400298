"""One file, a batch of rows at a time, so that memory does not grow with it."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from qtl.data.reading.dialect import Dialect, Wanted
from qtl.data.reading.examples import ExampleFile
from qtl.data.source import GivenTrees
from qtl.data.table import Row, batches, encode_rows, has_line_break
from qtl.data.tree import Tree
from qtl.data.trees import TextError
from qtl.errors import QtlError, require
from qtl.predicting.answers import Answers, Labels, Scores
from qtl.predicting.output import check_output, delimiter_for, write
from qtl.predicting.unread import Unread
from qtl.runtime.model import LoadedModel, load
from qtl.runtime.unknown import Policy

Parse = Callable[[Sequence[str]], list[Tree]]


class Flags(Dialect):
    """A dialect whose advice names the command's flags."""

    def flag(self, name: str, value: object) -> str:
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        return f"--{name.replace('_', '-')}" + ("" if value is True else f" {shlex.quote(text)}")


def predict_file(
    model_file: Path,
    examples: Path,
    out: Path | None,
    dialect: Dialect,
    *,
    trees: str | None = None,
    parses: Sequence[Path] = (),
    unknown: Policy = "refuse",
) -> list[str]:
    """Write the rows with their answers to `out`, or to standard output. Return what to remark."""
    model = load(model_file, trees, unknown)
    answers: Answers = Labels(model) if model.labels else Scores(model)
    file = ExampleFile(
        examples, dialect, Wanted(model.sentences, answers.task, target_needed=False)
    )
    kept = [column for column, name in enumerate(file.header) if name not in answers.columns]
    header = [*(file.header[column] for column in kept), *answers.columns]
    check_output(out, header, file, [model_file, *parses])
    parse, unread = _parser(model, trees, parses), Unread(model)
    line_breaks = _check_rows(file, answers)

    def answered() -> Iterator[Sequence[object]]:
        yield header
        for rows in batches(file.rows()):
            parsed = _trees(file, rows, parse)
            gold = [answers.gold(file, row) for row in rows]
            cells = answers.answer(parsed, gold)
            unread.count(rows, parsed, [new[0] is not None for new in cells])
            for row, new in zip(rows, cells, strict=True):
                yield [*map(row.cell, kept), *new]

    with unread:
        write(out, encode_rows(answered(), delimiter_for(out, file), line_breaks))
    return [*unread.remarks(), *answers.remarks()]


def _parser(model: LoadedModel, kind: str | None, parses: Sequence[Path]) -> Parse:
    if not parses:
        return model.trees
    kind = kind or model.trees_origin["kind"]
    require(
        kind == "given",
        f"--parses does not go with {kind} trees. To score with the parses all the same, which "
        "lowers accuracy unless they are of the kind used in training, pass --trees given.",
    )
    return GivenTrees.in_files(parses, model.shape).match


def _check_rows(file: ExampleFile, answers: Answers) -> bool:
    """Find a bad row before the slow work starts. Return whether any cell has a line break."""

    def check(row: Row) -> bool:
        file.sentences(row)
        try:
            answers.gold(file, row)
        except QtlError as error:
            without = file.dialect.flag("columns", file.sentence_columns())
            advice = f"To do without the file's {answers.task}, use {without}."
            raise QtlError(f"{str(error).rstrip('.')}. {advice}") from None
        return has_line_break(row.cells)

    with_breaks = sum(sum(file.each(check, rows)) for rows in batches(file.rows()))
    return bool(with_breaks) or has_line_break(file.header)


def _trees(file: ExampleFile, rows: Sequence[Row], parse: Parse) -> list[tuple[Tree, ...]]:
    examples = file.each(file.sentences, rows)
    texts = list(dict.fromkeys(chain.from_iterable(examples)))
    try:
        tree_of = dict(zip(texts, parse(texts), strict=True))
    except TextError as error:
        first = next(row for row in rows if texts[error.index] in file.sentences(row))
        raise file.fault(first, error) from None
    return [tuple(tree_of[text] for text in example) for example in examples]
