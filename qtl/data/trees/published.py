"""Stanza's published models. They download into qtl's cache, and never into a user's folder."""

import json
import logging
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from qtl.cache import cache_dir
from qtl.data.tree import Shape
from qtl.errors import QtlError, require

log = logging.getLogger(__name__)

# What each shape needs after the tokenizer.
PROCESSORS = {Shape.DEPENDENCY: ("pos", "lemma", "depparse"), Shape.BINARY: ("pos", "constituency")}
CATALOGUE = "resources.json"
_ALIASES = {"zh": "zh-hans", "no": "nb"}


@cache
def stanza_version() -> str:
    """Empty if Stanza is not installed."""
    from importlib.metadata import distributions

    return next((found.version for found in distributions(name="stanza")), "")


def require_stanza() -> None:
    require(stanza_version(), "parsing new text needs Stanza: pip install stanza")


def folder() -> Path:
    return cache_dir() / "stanza" / stanza_version()


def listed() -> bool:
    """Whether the list of models has been fetched, as it is before the first parse."""
    return (folder() / CATALOGUE).exists()


def checksums(lang: str, shapes: Iterable[Shape]) -> dict[str, str]:
    """The MD5 of each model that makes these trees, by its path in the language's folder."""
    _, language = _language(_catalogue(lang, shapes := list(shapes)), lang)
    default = language.get("packages", {}).get("default", {})
    packages = default.get("optional", {}) | default
    wanted = {"tokenize", "mwt"}.union(*(PROCESSORS[shape] for shape in shapes))
    models = [(name, packages[name]) for name in sorted(wanted & packages.keys())]
    files = {}
    for name, package in models:
        if model := language.get(name, {}).get(package):  # the "identity" lemmatizer has no file
            files[f"{name}/{package}.pt"] = model["md5"]
            models += ((need["model"], need["package"]) for need in model.get("dependencies", ()))
    return files


def fetch_models(lang: str, shape: Shape) -> Path:
    """The folder, once it holds the models for this shape."""
    from stanza.resources import common

    files, catalogue = checksums(lang, [shape]), _catalogue(lang, [shape])
    if not any(name.startswith(PROCESSORS[shape][-1]) for name in files):
        raise _no_parser(lang, [shape])
    code, _ = _language(catalogue, lang)
    address = common.expand_model_url(catalogue, common.DEFAULT_MODEL_URL)
    for name, md5 in files.items():
        version = common.DEFAULT_RESOURCES_VERSION
        url = address.format(resources_version=version, lang=code, filename=name)
        _fetch(url, folder() / code / name, f"md5:{md5}", lang)
    return folder()


def _catalogue(lang: str, shapes: list[Shape]) -> Any:
    """Stanza's list of models. It is fetched once, so later releases of models change no parse."""
    path = folder() / CATALOGUE
    if not listed():
        require_stanza()
        _check_language(lang, shapes)
        from stanza.resources.common import DEFAULT_RESOURCES_URL, DEFAULT_RESOURCES_VERSION

        url = f"{DEFAULT_RESOURCES_URL}/resources_{DEFAULT_RESOURCES_VERSION}.json"
        _fetch(url, path, None, lang)
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise QtlError(f"cannot read {path} ({error}). Delete it, and try again.") from None


def _language(catalogue: Any, lang: str) -> tuple[str, Any]:
    code = catalogue.get(lang, {}).get("alias", lang)
    return code, catalogue.get(code, {})


def _check_language(lang: str, shapes: list[Shape]) -> None:
    """By the tables in Stanza's code, which need no network."""
    from stanza.models.common.constant import lang_to_langcode
    from stanza.resources import default_packages as tables

    parsed = {
        Shape.DEPENDENCY: tables.default_treebanks,
        Shape.BINARY: tables.default_constituency | tables.optional_constituency,
    }
    with suppress(ValueError):
        if any(lang_to_langcode(_ALIASES.get(lang, lang)) in parsed[shape] for shape in shapes):
            return
    raise _no_parser(lang, shapes)


def _no_parser(lang: str, shapes: list[Shape]) -> QtlError:
    return QtlError(
        f"trees.lang={lang}: Stanza has no parser of {' or '.join(shapes)} trees for this language "
        "code. Most languages have one for model=childsum, and few for model=binary. "
        "trees=balanced needs no parser."
    )


def _fetch(url: str, path: Path, checksum: str | None, lang: str) -> None:
    """Stanza's own download has no timeout."""
    from qtl.data.download import retrieve

    if not path.exists():
        log.info("Fetching %s into %s", url, path.parent)
    try:
        retrieve(url, path, checksum)
    except (OSError, ValueError) as error:
        raise QtlError(
            f"cannot get {url}: {error}\nWithout a network, run stanza.download({lang!r}, "
            "model_dir='models') on a machine that has one, copy that folder here and set "
            "trees.dir=models. trees=balanced needs no parser."
        ) from None
