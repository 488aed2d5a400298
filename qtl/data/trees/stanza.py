"""Trees from Stanza's parsers, which are imported only when a text is not in the cache."""

import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from hashlib import file_digest, sha256
from pathlib import Path

from qtl.cache import cache_dir
from qtl.data.tree import Shape, Tree
from qtl.data.trees import published
from qtl.data.trees.maker import TextError, TreeMaker, check_length
from qtl.data.trees.parse_cache import cached_trees
from qtl.data.trees.tokens import plain, tokenize
from qtl.errors import QtlError, require

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stanza(TreeMaker):
    """Universal Dependencies for child-sum, and binarized constituency trees for binary."""

    kind = "stanza"

    lang: str = "en"
    dir: Path | None = None  # local models, used as they are; else Stanza's own, downloaded
    _device = "cpu"  # no field: it is the run's setting, and changes no tree

    def __post_init__(self) -> None:
        require(
            re.fullmatch(r"\w[\w-]*", self.lang),
            f"trees.lang must be a language code such as en or zh-hans, not {self.lang!r}",
        )
        object.__setattr__(self, "lang", self.lang.lower())
        if self.dir is not None:
            object.__setattr__(self, "dir", Path(self.dir).expanduser())

    def on(self, device: str) -> TreeMaker:
        moved = replace(self)
        object.__setattr__(moved, "_device", device)
        return moved

    def parse(self, texts: Sequence[str], shape: Shape) -> list[Tree]:
        for index, text in enumerate(texts):
            check_length(len(tokenize(text)), index)
        texts = [" ".join(plain(text).split()) for text in texts]
        if not self.dir:
            published.checksums(self.lang, [shape])  # refuses a language before any download
        origin = self.origin()
        parser = _digest([origin, shape])

        def parse_new(new: list[str]) -> Iterator[dict[str, Tree]]:
            published.require_stanza()
            from qtl.data.trees.pipeline import load_pipeline, parse_in_batches

            pipeline = load_pipeline(self.lang, shape, self.dir, self._device, parser)
            try:
                yield from parse_in_batches(new, shape, pipeline)
            except TextError as error:
                raise TextError(str(error), texts.index(new[error.index])) from None

        if self.dir:
            note = _folder_note(origin["models"])
            note.parent.mkdir(parents=True, exist_ok=True)
            if _noted_folder(origin["models"]) != self.dir.absolute():
                note.write_bytes(os.fsencode(self.dir.absolute()))
        return cached_trees(texts, parser, parse_new)

    def origin(self) -> dict[str, str]:
        """Models are known by their contents: Stanza's own can change within one version."""
        origin = {"kind": self.kind, "lang": self.lang, "version": published.stanza_version()}
        if self.dir:
            return origin | {"models": _models_digest(self.dir, self.lang)}
        return (
            origin | {"published": _published_digest(self.lang)} if published.listed() else origin
        )

    @classmethod
    def from_origin(cls, origin: dict[str, str]) -> TreeMaker:
        lang, then = origin.get("lang", cls.lang), origin.get("version")
        now = published.stanza_version()
        if then and now and then != now:
            log.warning("The model's trees came from Stanza %s, and this is Stanza %s.", then, now)
        elif "published" in origin and origin["published"] != _published_digest(lang):
            log.warning("Stanza's published models have changed since they made the model's trees.")
        if "models" not in origin:
            return cls(lang)
        for folder in (_noted_folder(origin["models"]), os.environ.get("STANZA_RESOURCES_DIR")):
            with suppress(QtlError):
                if folder and _models_digest(Path(folder), lang) == origin["models"]:
                    return cls(lang, Path(folder))
        return _MissingModels(origin)


@dataclass(frozen=True)
class _MissingModels(TreeMaker):
    """Local models that are not here. Stanza's own may attach words otherwise."""

    kind = Stanza.kind

    recorded: dict[str, str]

    def parse(self, texts: Sequence[str], shape: Shape) -> list[Tree]:
        raise QtlError(
            "this model's trees came from a local folder of Stanza models (trees.dir), which has "
            "moved or changed. Name it in STANZA_RESOURCES_DIR or with qtl.load(path, "
            "trees=Stanza(dir=...)), or accept Stanza's own models with trees='stanza' "
            "(--trees stanza)."
        )

    def origin(self) -> dict[str, str]:
        return self.recorded


def _published_digest(lang: str) -> str:
    return _digest(published.checksums(lang, Shape))


def _models_digest(folder: Path, lang: str) -> str:
    try:
        resources = json.loads((folder / published.CATALOGUE).read_bytes())
        name = resources[lang].get("alias", lang)
        files = [(file, file.stat()) for file in sorted((folder / name).glob("*/*.pt"))]
        contents = [_file_digest(file, stat.st_size, stat.st_ctime_ns) for file, stat in files]
        return _digest([resources[name], contents])
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise QtlError(
            f"trees.dir: {folder} has no readable resources.json that lists Stanza models for "
            f"{lang!r}. Fill the folder with stanza.download({lang!r}, model_dir={str(folder)!r})."
        ) from None


@cache
def _file_digest(file: Path, *version: int) -> str:
    with file.open("rb") as stream:
        return file_digest(stream, "sha256").hexdigest()


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _folder_note(models: str) -> Path:
    """A model file holds no paths, so the cache notes where local models were last used."""
    return cache_dir() / "parses" / f"{_digest(models)}.folder"


def _noted_folder(models: str) -> Path | None:
    note = _folder_note(models)
    return Path(os.fsdecode(note.read_bytes())) if note.exists() else None
