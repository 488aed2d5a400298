"""Every private call into Hydra and joblib, each with the reason why no public one will do."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.utils import create_config_search_path, get_args_parser
from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.types import Override
from omegaconf import OmegaConf


def hydras_flags() -> ArgumentParser:
    """`hydra.main` parses `sys.argv` itself, and offers no way to read it first."""
    return get_args_parser()


class OptionFiles:
    """Finds the files of some choices, each read once, and without Hydra's own config.

    `hydra.compose` takes 80 ms a job, which is minutes for 2,000 of them. It also needs the global
    instance that `hydra.main` wants to itself.
    """

    def __init__(self, folders: Sequence[Path], hydra_overrides: Sequence[str]) -> None:
        search_path = create_config_search_path(f"file://{folders[-1]}")
        for folder in folders[:-1]:
            search_path.prepend("command-line", f"file://{folder}", "main")
        self._read: dict[tuple[str | None, str | None], Any] = {}
        self._loader = ConfigLoaderImpl(search_path)
        _, self._files = self._loader._parse_overrides_and_create_caching_repo(
            "config", list(hydra_overrides)
        )

    @property
    def loader(self) -> ConfigLoader:
        return self._loader

    def options(self, group: str) -> list[str]:
        return self._files.get_group_options(group)

    def listed(self, chosen: list[Override]) -> tuple[list[Any], dict[str, Any]]:
        """The contents of the files to merge, each at its place, and the option of each group."""
        listed = create_defaults_list(self._files, "config", chosen, True, skip_missing=False)
        files = [each for each in listed.defaults if not str(each.config_path).startswith("hydra/")]
        for file in files:
            if (key := (file.config_path, file.package)) not in self._read:
                config = self._loader._load_single_config(file, self._files).config
                self._read[key] = OmegaConf.to_container(config)
        contents = [self._read[file.config_path, file.package] for file in files]
        return contents, listed.overrides.known_choices


def fork_joblib_workers_from_server() -> None:
    """`joblib.Parallel` has no setting for how its workers start."""
    from joblib.externals.loky.backend.context import set_start_method

    set_start_method("forkserver", force=True)
