"""The registry of experts by name: built in, from entry points, or from a user's file."""

import importlib
import inspect
import re
import sys
import traceback
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

import cloudpickle

from affectfusion.core.errors import UsageError
from affectfusion.experts.base import Expert

_MAIN = ("geometry", "keyframe_cnn", "prosody", "voice_encoder", "keyframe_vit")
_CLASSIC = (
    "procrustes_mlp",
    "fisherfaces",
    "eigenfaces",
    "lbp_svm",
    "manifold",
    "hmm",
    "hmm_evolution",
    "bezier",
    "facs_rules",
    "neuro_fuzzy",
    "face_states",
    "face_parts_cca",
    "group_svm",
    "body",
)
# Each built-in expert's module within this package. The class has the expert's name in CamelCase.
BUILT_IN = {name: name for name in _MAIN} | {name: f"classic.{name}" for name in _CLASSIC}
_ENTRY_POINT_GROUP = "affectfusion.experts"
_registered: dict[str, type[Expert]] = {}


def register(name: str, expert: type[Expert]) -> None:
    """Make an expert known to this process, as an entry point would."""
    if name in BUILT_IN:
        raise UsageError(f'"{name}" is a built-in expert. Give yours another name.')
    _registered[name] = expert


def register_file(path: str | Path) -> list[str]:
    """Run a Python file, and register the experts that it defines.

    The class `HeadMotion` is called `head_motion`, unless the file registers it itself.

    Returns
    -------
    list of str
        The experts' names.

    Raises
    ------
    UsageError
        If the file is missing, fails to run, or defines no complete expert.
    """
    module = _import_file(Path(path))
    defined = [
        cls
        for _, cls in inspect.getmembers(module, inspect.isclass)
        if issubclass(cls, Expert) and cls.__module__ == module.__name__
    ]
    for cls in defined:
        if cls not in _registered.values() and not inspect.isabstract(cls):
            register(_snake_case(cls.__name__), cls)
    names = [name for name, cls in _registered.items() if cls in defined]
    if not names:
        raise UsageError(f"{path} defines no subclass of Expert that has an `extract` method.")
    return names


def expert_names() -> list[str]:
    """List all known experts: the built-in ones, then entry points, then registered ones."""
    installed = sorted(entry_points(group=_ENTRY_POINT_GROUP).names)
    return list(dict.fromkeys([*BUILT_IN, *installed, *_registered]))


def expert_class(name: str) -> type[Expert]:
    """Import the class of the expert with this name, or raise `KeyError` if there is none."""
    if name in BUILT_IN:
        module = importlib.import_module(f"{__package__}.{BUILT_IN[name]}")
        return getattr(module, name.title().replace("_", ""))
    return _registered.get(name) or entry_points(group=_ENTRY_POINT_GROUP)[name].load()


def _snake_case(class_name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", class_name).lower()


def _import_file(path: Path) -> ModuleType:
    """Run a file as a module. This also adds its folder to `sys.path` for good."""
    # The prefix keeps a file such as `test.py` from shadowing a library of that name.
    name = "own_expert_" + re.sub(r"\W", "_", path.stem)
    spec = spec_from_file_location(name, path.absolute())
    if not (path.is_file() and spec and spec.loader):
        raise UsageError(f"{path}: no such Python file.")
    module = sys.modules[name] = module_from_spec(spec)
    sys.path.append(str(path.absolute().parent))  # The file may import modules beside it.
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line_numbers = [frame.lineno for frame in frames if frame.filename == spec.origin]
        location = f"{path}, line {line_numbers[-1]}" if line_numbers else path
        raise UsageError(f"{location}: {type(error).__name__}: {error}") from error
    # Worker processes cannot import this module, so its code must be sent to them.
    cloudpickle.register_pickle_by_value(module)
    return module
