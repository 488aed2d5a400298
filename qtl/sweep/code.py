"""A digest of the code that computes a run. Comments, docstrings and layout are no part of it."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

import qtl

PACKAGE = Path(qtl.__file__).parent
QUANTIZERS = PACKAGE / "nn" / "quantizers"
CORE = ("nn/**/*.py", "kernels/**/*.py", "training/**/*.py", "runtime/**/*.py")
LIBRARIES = {Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")}


@cache
def code_digest(classes: tuple[type, ...]) -> str:
    """Each file is read once in a process, right after its import. So an edit during a sweep does
    not put the new digest on results of the old code."""
    return digest(sorted(_bare_code(file) for file in code_files(classes)))


def code_files(classes: tuple[type, ...]) -> set[Path]:
    """The cells and the loop, and those quantizers and users' modules that `classes` need."""
    files = {
        file for pattern in CORE for file in PACKAGE.glob(pattern) if QUANTIZERS not in file.parents
    }
    roots = {base.__module__ for each in classes for base in each.__mro__}
    own_packages = {each.__module__.partition(".")[0] for each in classes} - {"qtl"}
    waiting = [*roots, *(name for file in files for name in _imports(file, _qtl_module(file)))]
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
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def is_users(file: Path) -> bool:
    """Whether a file is neither qtl's nor an installed library's."""
    installed = "site-packages" in file.parts or {PACKAGE, *LIBRARIES} & set(file.parents)
    return file.suffix == ".py" and not installed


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
    for node in _import_statements(file):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
            continue
        parent = resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names:
            # qtl's index of quantizers stands for all of them: go to where this one is defined.
            imported = getattr(sys.modules.get(parent), alias.name, None)
            if parent == _qtl_module(QUANTIZERS) and hasattr(imported, "__module__"):
                yield imported.__module__
            else:
                yield from (parent, f"{parent}.{alias.name}")


@cache
def _tree(file: Path) -> ast.Module:
    return _WithoutProse().visit(ast.parse(file.read_bytes()))  # type: ignore[no-any-return]


@cache
def _import_statements(file: Path) -> list[ast.Import | ast.ImportFrom]:
    return [node for node in ast.walk(_tree(file)) if isinstance(node, ast.Import | ast.ImportFrom)]


@cache
def _bare_code(file: Path) -> str:
    return ast.unparse(_tree(file))


class _WithoutProse(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node
