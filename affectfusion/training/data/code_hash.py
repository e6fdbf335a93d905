"""Hash source code, so that the cache is invalidated when the code behind a result changes."""

import ast
import hashlib
import sys
from collections.abc import Collection, Iterator
from functools import cache
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from affectfusion.core.keys import hash_key
from affectfusion.core.shipped import PERCEPTION

# A string in the code with one of these suffixes may name a data file, which is hashed too.
_DATA_SUFFIXES = (".onnx", ".npz", ".npy", ".json", ".csv")


class NoSource(Exception):
    """The code has no source file, because it was typed into a notebook or a prompt."""


class _Module(NamedTuple):
    digest: str
    imports: frozenset[str]


def hash_code(*modules: str, without: Collection[str] = ()) -> str:
    """Hash some modules and everything that they depend on.

    Imports are followed within the modules' own packages, affectfusion and the user's local
    modules. The data files that these name are hashed too. An installed library counts by its
    version. Comments, docstrings and layout do not count.

    Parameters
    ----------
    *modules
        Dotted module names.
    without
        Modules that are neither hashed nor followed.

    Raises
    ------
    NoSource
        If a module that should be hashed has no file.
    """
    followed_packages = {"affectfusion", *(name.partition(".")[0] for name in modules)}
    versions: dict[str, object] = {}
    pending = list(modules)
    while pending:
        name = pending.pop()
        if name in versions or name in without:
            continue
        package = name.partition(".")[0]
        if package in followed_packages or _is_local(package):
            module = _read_module(name)
            versions[name] = module.digest
            pending += module.imports
        else:
            versions[package] = [version(library) for library in _distributions().get(package, [])]
    return hash_key(sorted(versions.items()))


def _is_local(package: str) -> bool:
    """Tell whether this is a module of the user's, which has no version number to go by."""
    installed = package in sys.stdlib_module_names or package in _distributions()
    return not installed and (package in sys.modules or find_spec(package) is not None)


@cache
def _distributions() -> dict[str, list[str]]:
    """Map each importable package to the installed distributions that provide it."""
    return {package: sorted(set(names)) for package, names in packages_distributions().items()}


@cache
def _read_module(name: str) -> _Module:
    """Hash one module's syntax tree and data files, and list its imports."""
    if name in sys.modules:
        origin = getattr(sys.modules[name], "__file__", None)
    else:
        spec = find_spec(name)
        origin = spec.origin if spec else None
    path = Path(origin or "")
    if not path.is_file():
        raise NoSource(name)
    if path.suffix != ".py":
        return _Module(_file_digest(path), frozenset())
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None  # This blanks a docstring.
    files = []
    for node in ast.walk(tree):
        value = node.value if isinstance(node, ast.Constant) else None
        if isinstance(value, str) and value.endswith(_DATA_SUFFIXES):
            files += [path.parent / value, PERCEPTION / value]
    digest = hash_key(ast.dump(tree), [_file_digest(file) for file in files if file.is_file()])
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    return _Module(digest, frozenset(_imported_modules(tree, package)))


def _imported_modules(tree: ast.Module, package: str) -> Iterator[str]:
    """Yield the absolute name of each module that a module within `package` imports."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = [package.rsplit(".", node.level - 1)[0]] if node.level else []
            if node.module:
                parts.append(node.module)
            module = ".".join(parts)
            for alias in node.names:
                # `from a import b` imports either the submodule a.b or a name that a defines.
                submodule = f"{module}.{alias.name}"
                yield submodule if submodule in sys.modules else module


def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
