"""A job: its checked settings, and how it is known in the store."""

import json
from collections.abc import Mapping
from functools import cache, cached_property
from typing import Any

from qtl.data.files import Files
from qtl.nn.quantizers import FullPrecision
from qtl.sweep.code import code_of, digest
from qtl.sweep.composer import Composer, Config
from qtl.sweep.options import build_settings, read_settings, typed
from qtl.sweep.overrides import key_of, written

# A run is known by its options on these axes, and by what it changes in their files.
STOCK_AXES = ("model", "quant", "layernorm", "recipe", "data")
# With one's own files these say what the data set is, not how the run departs from the stock one.
DESCRIBE_FILES = ("data.", "vectors.path", "trees.dir")
HARDWARE = ("threads", "device")


class Job:
    def __init__(self, config: Config) -> None:
        """Checks the config, and reads no data."""
        self.config = config
        self.rerun: bool = typed("rerun", config.values.get("rerun"), bool)
        root = read_settings(config)
        self.fields, self.paths = root.flat(paths=False), root.flat(paths=True)
        self.settings = build_settings(root)
        self._targets = {f"{part.key}.": part.target for part in root.parts}
        self.code = code_of(frozenset(self._targets.values()))

    @cached_property
    def params(self) -> dict[str, str]:
        """Each axis's option, and every field but paths. A nested part is shown by its class."""
        fields = {
            key.removesuffix("._target_"): written(value, quote=False)
            for key, value in self.fields.items()
            if key not in HARDWARE
        }
        choices = self.config.choices | {"data": self.settings.data.name}
        return choices | fields | choices

    @cached_property
    def inputs(self) -> str:
        """Loads and checks the data."""
        return self.settings.inputs_digest()

    @cached_property
    def code_digest(self) -> str:
        return digest(sorted(self.code.values()))

    @cached_property
    def signature(self) -> str:
        """The same for two jobs if they must give the same result."""
        classes = {key: name for key, name in self.fields.items() if key.endswith("._target_")}
        known = json.dumps(self.params | classes, sort_keys=True)
        return digest([known, self.settings.device, self.inputs, self.code_digest])

    @cached_property
    def training(self) -> str:
        """The same for two jobs that must train the same floats, whatever they quantize after."""
        trains = self.settings.before_quantizing() or self.settings
        unused = (
            "threads",
            *["quant."] * (type(trains.quant) is FullPrecision),
            *(f"quant_for.{name}." for name in self.settings.quant_for.keys() - trains.quant_for),
        )
        fields = {key: value for key, value in self.fields.items() if not key.startswith(unused)}
        fields["recipe.matrices"] = trains.recipe.matrices
        used = frozenset(cls for key, cls in self._targets.items() if not key.startswith(unused))
        return digest(
            [written(sorted(fields.items())), self.inputs, *sorted(code_of(used).values())]
        )

    def changes(self, composer: Composer) -> list[str]:
        """The overrides by which this job departs from the stock files of its `STOCK_AXES`."""
        choices, stock = self.config.choices, composer.stock
        usual = stock.of_choices({axis: choices[axis] for axis in STOCK_AXES})
        others = _differences(choices, usual.choices)
        fields = self._fields_unlike(stock.of_choices(choices) if others else usual)
        ignored = DESCRIBE_FILES if isinstance(self.settings.data, Files) else ()
        return others + [
            override
            for override in fields
            if key_of(override) not in ("seed", *HARDWARE) and not override.startswith(ignored)
        ]

    def overrides(self, composer: Composer) -> list[str]:
        """Those that give this job with no experiment file."""
        choices = self.config.choices
        return _differences(choices, {}) + self._fields_unlike(composer.of_choices(choices))

    def name(self, varying: Mapping[str, str], composer: Composer) -> str:
        """What varies in its sweep, and then whatever else is not a default."""
        default = composer.stock.of_choices({})
        ours = {key: self.params[key] for key in (*STOCK_AXES, "seed")}
        others = _differences(ours, default.choices | {"seed": str(default.values["seed"])})
        words = [f"{key}={value}" for key, value in varying.items() if value]
        words += [
            override.replace("'", "")
            for override in [*others, *self.changes(composer)]
            if key_of(override) not in varying
        ]
        return " ".join(words)[:250] or "defaults"

    def _fields_unlike(self, config: Config) -> list[str]:
        return _differences(self.fields | self.paths, _all_fields(config))


@cache
def _all_fields(config: Config) -> dict[str, Any]:
    root = read_settings(config)
    return root.flat(paths=False) | root.flat(paths=True)


def _differences(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> list[str]:
    unlike = [key for key in ours if key not in theirs or theirs[key] != ours[key]]
    return [f"{key}={written(ours[key])}" for key in unlike]
