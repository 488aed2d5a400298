"""Public files, fetched once and held to their checksums."""

import logging
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pooch
from filelock import FileLock

from qtl.cache import cache_dir
from qtl.errors import QtlError

log = logging.getLogger(__name__)
pooch.get_logger().setLevel(logging.WARNING)

CHECKSUMS = Path(__file__).with_suffix(".sha256")
GITHUB = "https://raw.githubusercontent.com"
TIMEOUT = (3, 8)  # seconds to connect, and to wait for more bytes


@dataclass(frozen=True)
class Download:
    """A data set's files, which `CHECKSUMS` lists under `folder`."""

    title: str
    folder: str  # in the cache, and in QTL_MIRROR
    address: str  # of the folder on the web

    def checksums(self) -> dict[str, str]:
        """By each file's path within the folder."""
        lines, start = map(str.split, CHECKSUMS.read_text().splitlines()), f"{self.folder}/"
        return {path[len(start) :]: digest for digest, path in lines if path.startswith(start)}

    def fetch(self) -> Path:
        """The folder in the cache, once every file in it has the right checksum."""
        folder, checksums = cache_dir() / self.folder, self.checksums()
        mirror = os.environ.get("QTL_MIRROR", "").removeprefix("file://")
        source = f"{mirror.rstrip('/')}/{self.folder}" if mirror else self.address
        if not all((folder / name).exists() for name in checksums):
            log.info("Fetching %s from %s into %s", self.title, source, folder)
        try:
            with FileLock(folder.with_suffix(".lock")):
                for name, checksum in checksums.items():
                    retrieve(f"{source}/{name}", folder / name, checksum)
        except (OSError, ValueError) as error:
            raise QtlError(
                f"cannot get {self.title} from {source} into {folder}: {error}\n"
                f"On a machine with a network, copy its files from {self.address}/ into a folder "
                f"named {self.folder}, and set QTL_MIRROR to the folder or URL that holds that. "
                "Or use data=demo, which is synthetic."
            ) from None
        return folder


def retrieve(source: str, file: Path, checksum: str | None) -> None:
    """From a URL or a path, unless the file is there. A wrong checksum raises ValueError."""
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT) if "://" in source else _copy
    pooch.retrieve(source, checksum, file.name, file.parent, downloader=downloader)


def read_lines(path: Path) -> list[str]:
    """Of a fetched file, whose checksum vouches for its encoding."""
    return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")


def _copy(source: str, target: str, _: object) -> None:
    shutil.copyfile(Path(source).expanduser(), target)
