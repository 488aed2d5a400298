"""Hydra's overrides: making ordinary paths legal, expanding a grid into jobs, writing values."""

import os.path
import re
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override, Quote, QuotedString
from hydra.errors import HydraException

from qtl.errors import QtlError

SYNONYMS = {
    r"\+experiment=": "experiment=",  # Hydra's habit; the plus is not needed here
    r"hydra/launcher=submitit_slurm$": "hydra/launcher=slurm",  # a preset needs a name of its own
    r"\+*(?:quant@)?(quant_for\.\w+)=(?!\{)": r"quant@\1=",  # a `quant` option, in another place
}
PLAIN_TEXT = re.compile(r"(?!(?i:null|true|false|inf|nan)$)[A-Za-z_/][\w./:-]*", re.ASCII)


class Grammar:
    def __init__(self, loader: ConfigLoader | None = None) -> None:
        self._parser = OverridesParser.create(config_loader=loader)
        self.parse = cache(self._parse)

    def _parse(self, override: str) -> Override:
        try:
            return self._parser.parse_overrides([override])[0]
        except HydraException as error:
            cause = str(error).partition("\n")[0]
            raise QtlError(f"{override!r} is not of the form key=value: {cause}") from error

    def legal(self, override: str) -> str:
        """The override, quoted if it holds text that Hydra's grammar rejects or would split."""
        for typed, meant in SYNONYMS.items():
            override = re.sub(f"^{typed}", meant, override)
        key, equals, value = override.partition("=")
        if "," in value and os.path.exists(os.path.expanduser(value)):  # noqa: PTH110, PTH111
            return f"{key}={quoted(value)}"
        try:
            self.parse(override)
        except QtlError:
            if not equals:
                raise
            is_list = value.startswith("[") and value.endswith("]")
            items = (value[1:-1] if is_list else value).split(",")
            listed = ",".join(quoted(_unquoted(item.strip())) for item in items)
            override = f"{key}=[{listed}]" if is_list else f"{key}={listed}"
        return override

    def axes(self, grid: Sequence[str], is_search: bool = False) -> list[list[str]]:
        """For each key its overrides, one a value. Of two for the same key, the later counts.

        In a search, an interval stands for its middle.
        """
        axes = {}
        for override in map(self.legal, grid):
            parsed = self.parse(override)
            if not parsed.is_sweep_override():
                axes[key_of(override)] = [override]
                continue
            if not isinstance(span := parsed.value(), IntervalSweep):
                values = list(parsed.sweep_string_iterator())
            elif is_search:
                values = [f"{((span.start or 0) + (span.end or 0)) / 2:g}"]
            else:
                raise QtlError(
                    f"{override}: a grid takes a list or a range of values. "
                    "To search an interval, add hydra/sweeper=optuna."
                )
            axes[key_of(override)] = [f"{parsed.get_key_element()}={value}" for value in values]
        return list(axes.values())

    def expand(self, grid: Sequence[str]) -> list[list[str]]:
        """The overrides of each job."""
        return [list(job) for job in product(*self.axes(grid))]


def key_of(override: str) -> str:
    """Where in the config an override goes."""
    return override.partition("=")[0].lstrip("+~").rpartition("@")[2]


def is_for_hydra(override: str) -> bool:
    return key_of(override).startswith(("hydra.", "hydra/"))


def written(value: Any, quote: bool = True) -> str:
    """A value as one would type it in an override."""
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}:{written(item, quote)}' for key, item in value.items())}}}"
    if isinstance(value, tuple | list):
        return f"[{','.join(written(item, quote) for item in value)}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, int | float) or not quote or PLAIN_TEXT.fullmatch(str(value)):
        return str(value)
    return quoted(literal(str(value)))


def literal(text: str) -> str:
    """Text in which OmegaConf finds no interpolation."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
