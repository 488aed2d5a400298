"""Where the rows go: to a file or to standard output, whole or not at all."""

import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile

from qtl.data.atomic import replacing
from qtl.data.reading.examples import ExampleFile
from qtl.data.reading.formats import PARQUET, WORKBOOKS
from qtl.data.table import DELIMITERS
from qtl.errors import QtlError, require

_IN_MEMORY = 2**24  # bytes


def delimiter_for(out: Path | None, file: ExampleFile) -> str | None:
    return DELIMITERS.get(out.suffix.lower() if out else "", file.delimiter)


def check_output(
    out: Path | None, header: Sequence[str], file: ExampleFile, inputs: Sequence[Path]
) -> None:
    """Refuse an output that would lose something."""
    require(
        delimiter_for(out, file) or len(set(header)) == len(header),
        f"{file.path}: JSON Lines cannot hold two columns of one name. Write .csv or .tsv.",
    )
    if out is None:
        return
    require(
        out.suffix.lower() not in PARQUET + WORKBOOKS,
        f"--out {out}: qtl writes .csv, .tsv and .jsonl, and no {out.suffix}",
    )
    require(
        out.resolve() not in [path.resolve() for path in inputs],
        f"--out would overwrite {out}: choose another file",
    )
    require(
        not file.has_title or out.resolve() != file.path.resolve(),
        f"--out would overwrite {out} and lose the lines above its header: choose another file",
    )


def write(out: Path | None, rows: Iterable[bytes]) -> None:
    if out:
        with replacing(out) as partial, partial.open("wb") as file:
            file.writelines(rows)
        return
    try:
        with SpooledTemporaryFile(_IN_MEMORY) as spool:
            for row in rows:  # its `writelines` would keep all of them in memory
                spool.write(row)
            spool.seek(0)
            with (
                suppress(BrokenPipeError),
                open(sys.stdout.fileno(), "wb", closefd=False) as stdout,
            ):
                shutil.copyfileobj(spool, stdout)
    except OSError as error:
        raise QtlError(f"cannot write the output: {error.strerror}") from None
