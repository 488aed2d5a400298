"""Every private call into Hydra and joblib, each with the reason why no public one will do."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.utils import create_config_search_path, get_args_parser
from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, OmegaConf


def hydras_flags() -> ArgumentParser:
    """`hydra.main` parses `sys.argv` itself, and offers no way to read it first."""
    return get_args_parser()


class OptionFiles:
    """Composes choices with each file read once, and without Hydra's own config.

    `hydra.compose` takes 80 ms a job, which is minutes for 2,000 of them. It also needs the global
    instance that `hydra.main` wants to itself.
    """

    def __init__(self, folders: Sequence[Path], hydra_overrides: Sequence[str]) -> None:
        search_path = create_config_search_path(f"file://{folders[-1]}")
        for folder in folders[:-1]:
            search_path.prepend("command-line", f"file://{folder}", "main")
        self._loader = ConfigLoaderImpl(search_path)
        _, self._files = self._loader._parse_overrides_and_create_caching_repo(
            "config", list(hydra_overrides)
        )

    @property
    def loader(self) -> ConfigLoader:
        return self._loader

    def options(self, group: str) -> list[str]:
        return self._files.get_group_options(group)

    def compose(self, chosen: list[Override]) -> tuple[DictConfig, dict[str, Any]]:
        """The config, and the option of each group."""
        listed = create_defaults_list(self._files, "config", chosen, True, skip_missing=False)
        parts = [
            self._loader._load_single_config(default, self._files).config
            for default in listed.defaults
            if not str(default.config_path).startswith("hydra/")
        ]
        config = cast(DictConfig, OmegaConf.merge(*parts))
        config.pop("hydra", None)
        return config, listed.overrides.known_choices

    @staticmethod
    def apply(override: Override, config: DictConfig) -> None:
        ConfigLoaderImpl._apply_overrides_to_config([override], config)


def fork_joblib_workers_from_server() -> None:
    """`joblib.Parallel` has no setting for how its workers start."""
    from joblib.externals.loky.backend.context import set_start_method

    set_start_method("forkserver", force=True)
