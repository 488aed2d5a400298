"""How the small commands talk to their user."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from qtl.errors import QtlError


@contextmanager
def command() -> Iterator[None]:
    """Show qtl's remarks, and end on a mistake or Ctrl-C without a traceback."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("qtl").setLevel(logging.INFO)
    try:
        yield
    except QtlError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
