"""Hydra's overrides: making ordinary paths legal, and expanding a grid into jobs."""

import os.path
from collections.abc import Sequence
from functools import cache

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from qtl.errors import QtlError

SYNONYMS = {
    "+experiment=": "experiment=",  # Hydra's habit; the plus is not needed here
    "hydra/launcher=submitit_slurm": "hydra/launcher=slurm",  # a preset needs a name of its own
}


class Grammar:
    def __init__(self, loader: ConfigLoader) -> None:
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
            if override.startswith(typed):
                override = meant + override.removeprefix(typed)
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

    def expand(self, grid: Sequence[str]) -> list[list[str]]:
        """The overrides of each job. Of two for the same key, the later counts."""
        parsed = [self.parse(self.legal(override)) for override in grid]
        deletions = [f"~{each.key_or_group}" for each in parsed if each.is_delete()]
        try:
            (jobs,) = BasicSweeper.split_arguments([o for o in parsed if not o.is_delete()], None)
        except HydraException as error:
            raise QtlError(f"A sweep takes a list or a range of values: {error}") from error
        return [job + deletions for job in jobs]


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
