"""Predictions as rows. docs/columns.md is the dictionary."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from affectfusion.descriptions.describer import COLUMNS as DESCRIPTIONS
from affectfusion.prediction import Prediction
from affectfusion.scoring.quality import COLUMNS as QUALITY
from affectfusion.voice.prosody import MEASURES

_BOX = ("face_x", "face_y", "face_w", "face_h")
_OWN = (
    *("file", "person", "start", "end", "label", "confidence"),
    *("face_label", "voice_label", "status", "error", "final"),
)


@dataclass(frozen=True)
class Columns:
    """A table's layout. `extras` are those of `--with`, and "speaker" or "final"."""

    labels: tuple[str, ...]
    experts: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()

    @cached_property
    def types(self) -> dict[str, type]:
        """Each column's name and type, in order."""

        def probabilities(*prefixes: str) -> dict[str, type]:
            return {f"{prefix}p_{label}": float for prefix in prefixes for label in self.labels}

        types: dict[str, type] = {
            **dict.fromkeys(("file", "person"), str),
            **dict.fromkeys(("start", "end"), float),
            "label": str,
            "confidence": float,
            **probabilities(""),
            **dict.fromkeys(("face_label", "voice_label"), str),
            **dict.fromkeys(_BOX, int),
            **dict.fromkeys(("status", "error"), str),
        }
        groups: dict[str, dict[str, type]] = {
            "branches": probabilities("face_", "voice_"),
            "experts": probabilities(*(f"{name}_" for name in self.experts)),
            "prosody": dict.fromkeys(MEASURES, float),
            "aus": {**DESCRIPTIONS, "events": str},
            "quality": dict.fromkeys(QUALITY, float),
            "speaker": {"speaker": str},
            "final": {"final": bool},
        }
        for extra in self.extras:
            types.update(groups[extra])
        return types

    def row(self, prediction: Prediction) -> dict[str, Any]:
        """Every column's value, None where there is none."""
        values = {name: getattr(prediction, name) for name in _OWN}
        values.update(prediction.details)
        values.update(zip(_BOX, prediction.box or (), strict=False))
        values["events"] = "; ".join(
            f"{kind} {start:.2f}-{end:.2f}" for kind, start, end in prediction.events
        )
        parts = {"face": prediction.face, "voice": prediction.voice, **prediction.experts}
        values.update({f"p_{label}": p for label, p in prediction.probabilities.items()})
        for name, part in parts.items():
            values.update({f"{name}_p_{label}": p for label, p in part.items()})
        return {name: _tidy(name, values.get(name)) for name in self.types}


def _tidy(name: str, value: Any) -> Any:
    if isinstance(value, float):
        return round(value, 3 if name in ("start", "end") else 6)
    return None if value == "" else value
