"""Experts by name: ours, those of other packages' entry points, and a user's own."""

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

_MAIN = ("geometry", "keyframe_cnn", "prosody", "voice_encoder")
_CLASSIC = (
    *("procrustes_mlp", "fisherfaces", "eigenfaces", "lbp_svm", "manifold", "hmm", "hmm_evolution"),
    *("bezier", "facs_rules", "neuro_fuzzy", "face_states", "face_parts_cca", "group_svm", "body"),
)
# Each module holds the class of its name in CamelCase.
BUILT_IN = {name: name for name in _MAIN} | {name: f"classic.{name}" for name in _CLASSIC}
_GROUP = "affectfusion.experts"
_registered: dict[str, type[Expert]] = {}


def register(name: str, expert: type[Expert]) -> None:
    """Make an expert known to this process, as an entry point would."""
    if name in BUILT_IN:
        raise UsageError(f'"{name}" is a built-in expert. Give yours another name.')
    _registered[name] = expert


def register_file(path: str | Path) -> list[str]:
    """Run a Python file, and register the experts that it defines. Gives their names.

    The class `HeadMotion` is called `head_motion`, unless the file registers it itself.
    """
    module = _run(Path(path))
    own = [
        kind
        for _, kind in inspect.getmembers(module, inspect.isclass)
        if issubclass(kind, Expert) and kind.__module__ == module.__name__
    ]
    for kind in own:
        if kind not in _registered.values() and not inspect.isabstract(kind):
            register(re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", kind.__name__).lower(), kind)
    names = [name for name, kind in _registered.items() if kind in own]
    if not names:
        raise UsageError(f"{path} defines no subclass of Expert that has an `extract` method.")
    return names


def expert_names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *sorted(entry_points(group=_GROUP).names), *_registered]))


def expert_class(name: str) -> type[Expert]:
    """Raises `KeyError` for a name that is not registered."""
    if name in BUILT_IN:
        module = importlib.import_module(f"{__package__}.{BUILT_IN[name]}")
        return getattr(module, name.title().replace("_", ""))
    return _registered.get(name) or entry_points(group=_GROUP)[name].load()


def _run(path: Path) -> ModuleType:
    # The prefix keeps a file called `test.py` from standing in for a library.
    name = "own_expert_" + re.sub(r"\W", "_", path.stem)
    spec = spec_from_file_location(name, path.absolute())
    if not (path.is_file() and spec and spec.loader):
        raise UsageError(f"{path}: no such Python file.")
    module = sys.modules[name] = module_from_spec(spec)
    sys.path.append(str(path.absolute().parent))  # For the modules beside it.
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        steps = traceback.extract_tb(error.__traceback__)
        lines = [f", line {step.lineno}" for step in steps if step.filename == spec.origin]
        raise UsageError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error
    cloudpickle.register_pickle_by_value(module)  # Workers cannot import it.
    return module
