"""A run's folder, which holds that run whole and nothing of another."""

import filecmp
import hashlib
import json
import logging
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory

from pydantic import TypeAdapter, ValidationError

from qtl.cache import cache_dir
from qtl.data.atomic import write_atomically
from qtl.tracking.runs import BASIC_FILES

log = logging.getLogger(__name__)

MANIFEST = "run.json"
LOG, HYDRA_FOLDER = "run.log", ".hydra"


@dataclass(frozen=True)
class Manifest:
    """What `run.json` says of its folder. A run that has not finished has no metrics."""

    signature: str
    provenance: dict[str, str]
    metrics: dict[str, float] = field(default_factory=dict)
    curves: list[dict[str, float]] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each

    @property
    def names(self) -> list[str]:
        return [*self.files, MANIFEST]


_READER = TypeAdapter(Manifest)


def read_manifest(folder: Path) -> Manifest | None:
    try:
        manifest = _READER.validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValidationError):
        return None
    return manifest if all(Path(name).name == name for name in manifest.files) else None


def whole_run(folder: Path, signature: str) -> Manifest | None:
    """The folder's manifest, if it holds this run finished and with every file as it was."""
    manifest = read_manifest(folder)
    if not (manifest and manifest.signature == signature and manifest.metrics):
        return None
    return manifest if _intact(folder, manifest) == set(manifest.files) else None


def add_files(folder: Path, manifest: Manifest, write: Callable[[Path], object]) -> Manifest:
    """Let `write` fill an empty folder, move its files here, and only then list them."""
    added = {name: _sha256(folder / name) for name in _move_in(folder, write)}
    manifest = replace(manifest, files=manifest.files | added)
    write_atomically(folder / MANIFEST, (json.dumps(asdict(manifest), indent=2) + "\n").encode())
    return manifest


def restore(folder: Path, signature: str, origin: Path, fetch: Callable[[Path], object]) -> None:
    """Fill a cleared folder: with links to the files in the run's first one, or from the store."""
    folder.mkdir(parents=True, exist_ok=True)
    manifest = whole_run(origin, signature)
    if manifest:
        with suppress(OSError):  # links do not cross file systems, and some have none
            _move_in(folder, partial(_link, origin, manifest.names))
            return
    _move_in(folder, fetch)


def clear(folder: Path, is_stored: Callable[[str], bool]) -> None:
    """Remove an earlier run's files. Those that the store does not hold are only moved aside."""
    if not folder.is_dir():
        return
    if (manifest := read_manifest(folder)) is None:
        names = [*BASIC_FILES, MANIFEST, LOG, HYDRA_FOLDER]
    elif manifest.metrics and not is_stored(manifest.signature):
        names = [*manifest.names, LOG, HYDRA_FOLDER]
    else:
        for name in (*_intact(folder, manifest), MANIFEST, LOG):
            (folder / name).unlink(missing_ok=True)
        rmtree(folder / HYDRA_FOLDER, ignore_errors=True)
        names = list(manifest.files)  # those that were edited
    _move_aside(folder, names)


def note_unrecorded(signature: str, folder: Path) -> None:
    """So that a later command, whose folder has another name, finds the run."""
    write_atomically(_note(signature), os.fsencode(folder))


def unrecorded_folder(signature: str) -> Path | None:
    note = _note(signature)
    return Path(os.fsdecode(note.read_bytes())) if note.exists() else None


def forget_unrecorded(signature: str) -> None:
    _note(signature).unlink(missing_ok=True)


def _note(signature: str) -> Path:
    return cache_dir() / "unrecorded" / signature


def _link(origin: Path, names: Iterable[str], folder: Path) -> None:
    for name in names:
        (folder / name).hardlink_to(origin / name)


def _move_in(folder: Path, write: Callable[[Path], object]) -> list[str]:
    with TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
        write(Path(scratch))
        names = sorted(file.name for file in Path(scratch).iterdir())
        same, _, _ = filecmp.cmpfiles(scratch, folder, names, shallow=False)  # as on a second try
        _move_aside(folder, [name for name in names if name not in same])
        for name in names:
            Path(scratch, name).replace(folder / name)
    return names


def _move_aside(folder: Path, names: Iterable[str]) -> None:
    if present := [name for name in names if (folder / name).exists()]:
        aside = folder / "replaced" / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{os.urandom(2).hex()}"
        aside.mkdir(parents=True)
        for name in present:
            (folder / name).replace(aside / name)
        log.warning("Moved %s to %s, as MLflow may have no copy.", ", ".join(present), aside)


def _intact(folder: Path, manifest: Manifest) -> set[str]:
    files = manifest.files.items()
    return {n for n, sha256 in files if (folder / n).is_file() and _sha256(folder / n) == sha256}


def _sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
