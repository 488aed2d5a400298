"""Whether a file holds scores or labels."""

from collections.abc import Sequence

from qtl.data.reading.dialect import TargetKind
from qtl.data.reading.examples import ExampleFile
from qtl.data.reading.targets import MISSING_LABELS, MISSING_SCORES, label_of, missing
from qtl.data.table import Row, as_text, number
from qtl.errors import QtlError, require

_FEW_LABELS = 10


def read_targets(
    file: ExampleFile, rows: Sequence[Row], task: TargetKind | None, any_label: bool
) -> Sequence[float | str | None]:
    """Each row's score or label, or None for a row to skip. Without a task, words are labels."""
    as_labels = file.dialect.flag("task", "labels")

    def score(row: Row) -> float | None:
        value = file.scores.read(file.target(row))
        if value is None and not file.dialect.skip_unscored:
            raise missing("score", as_text(file.target(row)), file.dialect)
        return value

    def label(row: Row) -> str | None:
        text = label_of(file.target(row))
        if text and (any_label or text.casefold() not in MISSING_LABELS):
            whole = (number(text) or 0.0).is_integer()
            require(whole, f"the label {text[:40]} is neither a word nor a whole number")
            return text
        if file.dialect.skip_unscored:
            return None
        error = missing("label", text, file.dialect)
        raise QtlError(f"{error} If it is a label, add {as_labels}." if text else error)

    if task == "labels" or (task is None and _are_labels(file, rows)):
        return file.each(label, rows)
    require(
        file.layout.size == 2,
        f"{file.path}: single sentences need labels, and these have scores. If the numbers stand "
        f"for classes, add {as_labels}.",
    )
    return file.each(score, rows)


def _are_labels(file: ExampleFile, rows: Sequence[Row]) -> bool:
    """Whether the targets are words. Those that may be a slip or a wrong column are refused."""
    cells = ((row, as_text(file.target(row))) for row in rows)
    given = [(row, text) for row, text in cells if text.casefold() not in MISSING_SCORES]
    if 2 * sum(_is_word(text) for _, text in given) <= len(given):
        return False
    advice = f"To take all labels as they stand, add {file.dialect.flag('task', 'labels')}."
    spellings: dict[str, str] = {}
    for row, text in given:
        if not _is_word(text):
            raise file.fault(row, f"{text[:40]!r} is among labels that are words. {advice}")
        if (first := spellings.setdefault(text.casefold(), text)) != text:
            raise file.fault(row, f"the label {text!r} is {first!r} on an earlier line. {advice}")
    require(
        len(spellings) <= max(_FEW_LABELS, len(given) / 2),
        f"{file.path}: {len(spellings):,} different labels in {len(given):,} rows look like text. "
        f"{file.dialect.naming()} {advice}",
    )
    return True


def _is_word(text: str) -> bool:
    return number(text) is None and any(map(str.isalpha, text))
