"""How the small commands talk to their user."""

import io
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from qtl.errors import QtlError


@contextmanager
def command() -> Iterator[None]:
    """Show qtl's remarks, and end on a mistake or Ctrl-C without a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a table's ± must not fail in an ASCII locale
        sys.stdout.reconfigure(errors="replace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("qtl").setLevel(logging.INFO)
    try:
        yield
    except QtlError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
