"""Naming code by its content, so that what it computed is never taken for newer code's work."""

import ast
import hashlib
import sys
from collections.abc import Collection, Iterator
from functools import cache
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from affectfusion.core.keys import key_of
from affectfusion.core.shipped import PERCEPTION

_DATA = (".onnx", ".npz", ".npy", ".json", ".csv")


class NoSource(Exception):
    """The code was typed into a notebook or a prompt."""


class _Module(NamedTuple):
    digest: str
    imports: frozenset[str]


def fingerprint(*modules: str, without: Collection[str] = ()) -> str:
    """Changes with the code of `modules` and of all that they import from their own packages or
    ours, with the data files that they name, and with their libraries' versions.

    Comments, docstrings and layout do not count, nor the modules in `without`.
    """
    own = {"affectfusion", *(name.partition(".")[0] for name in modules)}
    found: dict[str, object] = {}
    waiting = list(modules)
    while waiting:
        name = waiting.pop()
        if name in found or name in without:
            continue
        package = name.partition(".")[0]
        if package in own or _is_local(package):
            found[name], imports = _read(name)
            waiting += imports
        else:
            found[package] = [version(library) for library in _libraries().get(package, [])]
    return key_of(sorted(found.items()))


def _is_local(package: str) -> bool:
    """Whether this is a module of the user's, which no version number stands for."""
    installed = package in sys.stdlib_module_names or package in _libraries()
    return not installed and (package in sys.modules or find_spec(package) is not None)


@cache
def _libraries() -> dict[str, list[str]]:
    return {package: sorted(set(names)) for package, names in packages_distributions().items()}


@cache
def _read(name: str) -> _Module:
    spec = None if name in sys.modules else find_spec(name)
    path = Path((spec.origin if spec else getattr(sys.modules.get(name), "__file__", "")) or "")
    if not path.is_file():
        raise NoSource(name)
    if path.suffix != ".py":
        return _Module(_digest(path), frozenset())
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
    texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    files = [
        folder / text
        for text in texts
        if isinstance(text, str) and text.endswith(_DATA)
        for folder in (path.parent, PERCEPTION)
    ]
    digest = key_of(ast.dump(tree), [_digest(file) for file in files if file.is_file()])
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    return _Module(digest, frozenset(_imports(tree, package)))


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[:1] if node.level else []
            module = ".".join([*above, *filter(None, [node.module])])
            inner = (f"{module}.{alias.name}" for alias in node.names)
            yield from (name if name in sys.modules else module for name in inner)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
