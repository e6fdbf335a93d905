"""Mental-state cues, by a tree that asks about each state in order of priority."""

import json
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from affectfusion.core.errors import ModelError
from affectfusion.core.limits import read_bytes
from affectfusion.core.settings import StageSettings, setting
from affectfusion.descriptions.movements import Movements
from affectfusion.face.action_units import UNITS
from affectfusion.results.prediction import Gesture

FORMAT = "affectfusion-cues"
FORMAT_VERSION = 1
WRITTEN_TREE = Path(__file__).with_name("cues.json")
FEATURES = (
    *UNITS,
    "nods",
    "shakes",
    "blink_rate",
    "head_motion",
    "head_tilt",
    "looking_away",
    "speaking",
)
_TESTS = {">": operator.gt, "<=": operator.le}
_Condition = tuple[str, str, float]


@dataclass(frozen=True)
class CueSettings(StageSettings):
    """The features that a tree of cues asks about. The tree has its own thresholds."""

    looking_away_deg: float = setting(15.0, low=0, high=90)
    """The angle between the eyes' direction and the head's above which a frame counts as looking
    away. Raising it counts fewer frames."""


def cue_features(
    face: Movements,
    events: Sequence[Gesture],
    duration_s: float,
    settings: CueSettings,
    *,
    speaking: bool,
) -> dict[str, float]:
    """The `FEATURES`: mean intensities, counts, blinks a second, degrees, and shares."""
    kinds = [event.kind for event in events]
    eyes = np.hypot(face["gaze_yaw"] - face["yaw"], face["gaze_pitch"] - face["pitch"])
    return {
        **{unit: float(face[f"{unit}_r"].mean()) for unit in UNITS},
        "nods": kinds.count("nod"),
        "shakes": kinds.count("shake"),
        "blink_rate": kinds.count("blink") / max(duration_s, 1.0),
        "head_motion": float(np.hypot(face["yaw"].std(), face["pitch"].std())),
        "head_tilt": float(np.abs((face["roll"] + 45) % 90 - 45).mean()),  # Whichever way is up.
        "looking_away": float((eyes > settings.looking_away_deg).mean()),
        "speaking": float(speaking),
    }


@dataclass(frozen=True)
class CueTree:
    """Each question names a cue and its alternatives; one holds when all its conditions do."""

    questions: list[tuple[str, list[list[_Condition]]]]

    def __call__(self, features: Mapping[str, float]) -> str | None:
        for cue, alternatives in self.questions:
            for conditions in alternatives:
                if all(_TESTS[test](features[name], value) for name, test, value in conditions):
                    return cue
        return None

    def to_json(self) -> str:
        questions = ",\n".join(
            f"  {json.dumps({'cue': cue, 'any': alternatives})}"
            for cue, alternatives in self.questions
        )
        header = f'"format": "{FORMAT}", "version": {FORMAT_VERSION}'
        return f'{{{header}, "questions": [\n{questions}\n]}}\n'

    @classmethod
    def read(cls, path: Path) -> "CueTree":
        try:
            stored = json.loads(read_bytes(path, error=ModelError))
            if stored["format"] != FORMAT or stored["version"] > FORMAT_VERSION:
                raise ModelError(f"{path} is no cue tree, or needs a newer affectfusion.")
            tree = cls([(str(one["cue"]), one["any"]) for one in stored["questions"]])
            for _, alternatives in tree.questions:
                for name, test, value in (one for own in alternatives for one in own):
                    if (
                        name not in FEATURES
                        or test not in _TESTS
                        or not isinstance(value, int | float)
                    ):
                        raise ValueError(f"unknown condition {name} {test} {value}")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{path} cannot be read as a cue tree: {error}") from error
        return tree
