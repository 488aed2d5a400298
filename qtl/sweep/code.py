"""Digests of the code that computes a run. Comments, docstrings and layout are no part of them."""

import ast
import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any, NamedTuple

import qtl
from qtl.blame import is_users

PACKAGE = Path(qtl.__file__).parent
QUANTIZERS = PACKAGE / "nn" / "quantizers"  # a run depends only on those that it uses
# All of qtl counts but these, so that a new package is never overlooked.
COMPUTE_NO_RUN = {
    *("cli", "export", "exporting", "locate", "predict", "predicting", "report", "run"),
    *("sweep", "tables", "teach", "teaching", "tracking", "ui"),
}


class Parsed(NamedTuple):
    digest: str
    imports: list[ast.Import | ast.ImportFrom]


@cache
def code_of(targets: frozenset[Callable[..., Any]]) -> dict[str, str]:
    """The digest of each file that a run of these classes depends on, by its path."""
    return {str(file): read(file).digest for file in sorted(code_files(targets))}


@cache
def read(file: Path) -> Parsed:
    """Once in a process, when it imports the file: later edits are not the code that it runs."""
    imports: list[ast.Import | ast.ImportFrom] = []
    return Parsed(digest(_words(ast.parse(file.read_bytes()), imports)), imports)


def qtl_files() -> list[Path]:
    """Those of qtl's files that may compute a run."""
    return [
        file
        for file in PACKAGE.rglob("*.py")
        if file.relative_to(PACKAGE).parts[0].removesuffix(".py") not in COMPUTE_NO_RUN
    ]


def code_files(targets: Iterable[Callable[..., Any]]) -> set[Path]:
    """qtl's own, and those quantizers and users' modules that `targets` need."""
    files = {file for file in qtl_files() if QUANTIZERS not in file.parents}
    roots = {base.__module__ for each in targets for base in getattr(each, "__mro__", [each])}
    own_packages = {each.__module__.partition(".")[0] for each in targets} - {"qtl", "torch"}
    imported = {name for file in files for name in _imports(file, _qtl_module(file))}
    waiting = [*roots, *(name for name in imported if name.startswith(_qtl_module(QUANTIZERS)))]
    while waiting:
        name = waiting.pop()
        file = _source(name)
        if file is None or file in files:
            continue
        if QUANTIZERS in file.parents or is_users(file) or name.partition(".")[0] in own_packages:
            files.add(file)
            waiting += _imports(file, name)
    return files


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()[:16]


def _qtl_module(file: Path) -> str:
    parts = file.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


@cache
def _source(module: str) -> Path | None:
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):  # a name within a module, or an optional import
        return None
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def _imports(file: Path, module: str) -> Iterator[str]:
    """The modules that a file imports, anywhere in it."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    for node in read(file).imports:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
            continue
        parent = resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names:
            # qtl's index of quantizers stands for all of them: go to where this one is defined.
            is_index = parent == _qtl_module(QUANTIZERS)
            imported = getattr(sys.modules.get(parent), alias.name, None) if is_index else None
            if hasattr(imported, "__module__"):
                yield imported.__module__
            else:
                yield from (parent, f"{parent}.{alias.name}")


def _words(tree: ast.AST, imports: list[ast.Import | ast.ImportFrom]) -> Iterator[str]:
    """The syntax tree as text that every version of Python gives alike, as `ast.dump` and
    `ast.unparse` do not: newer ones add empty fields, and empty pieces to f-strings."""
    waiting: list[Any] = [tree]
    while waiting:
        node = waiting.pop()
        if not isinstance(node, ast.AST):
            yield ascii(node)
            continue
        if isinstance(node, ast.Import | ast.ImportFrom):
            imports.append(node)
        yield type(node).__name__
        for name in node._fields:
            value = getattr(node, name, None)
            if isinstance(value, list):
                if kept := [item for item in value if not _says_nothing(item, node)]:
                    yield f"{name} {len(kept)}"
                    waiting += kept
            elif value is not None and name not in ("ctx", "kind"):
                yield name
                waiting.append(value)


def _says_nothing(node: object, parent: ast.AST) -> bool:
    if isinstance(parent, ast.JoinedStr):
        return isinstance(node, ast.Constant) and not node.value
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
