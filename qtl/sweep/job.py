"""A job: its checked settings, and how it is known in the store."""

import json
from functools import cached_property

from qtl.data.files import Files
from qtl.sweep.code import code_digest, digest
from qtl.sweep.composer import Config
from qtl.sweep.options import Options

# With one's own files these say what the data set is, not how the run departs from the stock one.
DESCRIBE_FILES = ("data.", "vectors.path", "trees.dir")


class Job:
    def __init__(self, config: Config) -> None:
        """Checks the config, and reads no data."""
        self.config = config
        self.options = Options.read(config)
        self.settings = self.options.settings()
        self.rerun: bool = self.options.scalars["rerun"]
        self.code = code_digest(tuple(option.target for option in self.options.groups.values()))

    @cached_property
    def params(self) -> dict[str, str]:
        named = {"data": self.settings.data.name, "seed": str(self.settings.seed)}
        return self.config.choices | named | self.options.dotted(paths=False)

    @cached_property
    def inputs(self) -> str:
        """Loads and checks the data."""
        return self.settings.inputs_digest()

    @cached_property
    def signature(self) -> str:
        """The same for two jobs if they must give the same result."""
        classes = [option.target.__qualname__ for option in self.options.groups.values()]
        params = json.dumps(self.params, sort_keys=True)
        return digest([params, *classes, self.settings.device, self.inputs, self.code])

    def changes(self, stock: Config) -> list[str]:
        """The overrides by which this job departs from the stock option files of its choices."""
        ours, theirs = _as_overrides(self.config), _as_overrides(stock)
        ignored = DESCRIBE_FILES if isinstance(self.settings.data, Files) else ()
        return [
            f"{key}={value}"
            for key, value in ours.items()
            if theirs.get(key) != value and not key.startswith(ignored)
        ]

    def name(self, changes: list[str]) -> str:
        axes = "{model} {quant} layernorm={layernorm} {recipe} {data} seed={seed}"
        return " ".join([axes.format_map(self.params), *changes])[:250]


def _as_overrides(config: Config) -> dict[str, str]:
    options = Options.read(config)
    return config.choices | options.dotted(paths=False) | options.dotted(paths=True)
