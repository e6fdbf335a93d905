"""One file for each method, and the register that finds them by name.

Another package adds an expert through the entry-point group `affectfusion.experts`.
"""

import importlib
from importlib.metadata import entry_points

from affectfusion.experts.base import Examples, Expert, Head

__all__ = ["Examples", "Expert", "Head", "expert_class", "expert_names", "register"]

# Each is the module of that name, holding the class of that name in CamelCase.
_BUILT_IN = [
    *("geometry", "keyframe_cnn", "prosody", "voice_encoder"),
    *("procrustes_mlp", "fisherfaces", "eigenfaces", "lbp_svm", "manifold", "hmm", "hmm_evolution"),
    *("bezier", "facs_rules", "neuro_fuzzy", "face_states", "face_parts_cca", "group_svm", "body"),
]
_GROUP = "affectfusion.experts"
_registered: dict[str, type[Expert]] = {}


def register(name: str, expert: type[Expert]) -> None:
    """Make an expert known to this process, as an entry point would."""
    _registered[name] = expert


def expert_names() -> list[str]:
    return list(
        dict.fromkeys([*_BUILT_IN, *sorted(entry_points(group=_GROUP).names), *_registered])
    )


def expert_class(name: str) -> type[Expert]:
    """Raises `KeyError` for a name that is not registered."""
    if name in _BUILT_IN:
        module = importlib.import_module(f"{__name__}.{name}")
        return getattr(module, name.title().replace("_", ""))
    return _registered.get(name) or entry_points(group=_GROUP)[name].load()
