"""Mental-state cues, such as "agreeing", from a decision tree on action units and head gestures.

The tree is a decision list: each state's rules are tested in order of priority, and the first state
that matches is the cue. `cues.json` is the default, and `affectfusion train-cues` learns another.
"""

import json
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from affectfusion.core.errors import ModelError
from affectfusion.core.limits import read_bytes
from affectfusion.core.settings import StageSettings, setting
from affectfusion.descriptions.movements import FaceMovements
from affectfusion.face.action_units import ACTION_UNITS
from affectfusion.results.prediction import Gesture

# The name and the version of the file format, as a tree's JSON states them.
FORMAT = "affectfusion-cues"
FORMAT_VERSION = 1
# The default tree. It was written by hand from the literature, and not learned from data.
DEFAULT_TREE_PATH = Path(__file__).with_name("cues.json")
# The names that a tree's conditions may test, in the order in which `cue_features` gives them.
CUE_FEATURES = (
    *ACTION_UNITS,
    "nods",
    "shakes",
    "blink_rate",
    "head_motion",
    "head_tilt",
    "looking_away",
    "speaking",
)
# The comparisons that a condition may make, by their symbols in the file.
_COMPARISONS = {">": operator.gt, "<=": operator.le}

# A condition is (feature, comparison, threshold), such as ("AU04", ">", 2.5).
_Condition = tuple[str, str, float]
# A rule holds when all its conditions do.
_Rule = list[_Condition]


@dataclass(frozen=True)
class CueSettings(StageSettings):
    """The features that a tree of cues asks about. The tree has its own thresholds."""

    looking_away_deg: float = setting(15.0, low=0, high=90)
    """The angle between the eyes' direction and the head's above which a frame counts as looking
    away. Raising it counts fewer frames."""


def cue_features(
    face: FaceMovements,
    events: Sequence[Gesture],
    duration_s: float,
    settings: CueSettings,
    *,
    speaking: bool,
) -> dict[str, float]:
    """Summarise a segment as the `CUE_FEATURES` that a cue tree tests.

    Parameters
    ----------
    face
        The segment's action units, head pose and gaze.
    events
        Its head gestures and blinks, from `find_events`.
    duration_s
        Its length. For the blink rate, less than a second counts as a second.
    settings
        The angle that counts as looking away.
    speaking
        Whether the person speaks in it.

    Returns
    -------
    dict
        Each action unit's mean intensity; the numbers of "nods" and "shakes"; "blink_rate", per
        second; "head_motion", the standard deviation of the head's direction in degrees;
        "head_tilt", the mean absolute roll in degrees; "looking_away", as a share of the frames;
        and "speaking", as 0 or 1.
    """
    kinds = [event.kind for event in events]
    eye_in_head_deg = np.hypot(face["gaze_yaw"] - face["yaw"], face["gaze_pitch"] - face["pitch"])
    # Tilt is measured from the nearest quarter turn, since a video may be sideways or upside down.
    tilt_deg = np.abs((face["roll"] + 45) % 90 - 45)
    return {
        **{unit: float(face[f"{unit}_r"].mean()) for unit in ACTION_UNITS},
        "nods": kinds.count("nod"),
        "shakes": kinds.count("shake"),
        "blink_rate": kinds.count("blink") / max(duration_s, 1.0),
        "head_motion": float(np.hypot(face["yaw"].std(), face["pitch"].std())),
        "head_tilt": float(tilt_deg.mean()),
        "looking_away": float((eye_in_head_deg > settings.looking_away_deg).mean()),
        "speaking": float(speaking),
    }


@dataclass(frozen=True)
class CueTree:
    """A decision tree that names at most one cue for a segment.

    Attributes
    ----------
    questions
        Pairs of a cue and its rules, in order of priority. A cue applies if any of its rules holds.
    """

    questions: list[tuple[str, list[_Rule]]]

    def __call__(self, features: Mapping[str, float]) -> str | None:
        """Return the first cue that applies to these `cue_features`, or None."""
        for cue, rules in self.questions:
            if any(_rule_holds(rule, features) for rule in rules):
                return cue
        return None

    def to_json(self) -> str:
        """Serialise the tree, with one question to a line."""
        questions = ",\n".join(
            f"  {json.dumps({'cue': cue, 'any': rules})}" for cue, rules in self.questions
        )
        header = f'"format": "{FORMAT}", "version": {FORMAT_VERSION}'
        return f'{{{header}, "questions": [\n{questions}\n]}}\n'

    @classmethod
    def read(cls, path: Path) -> "CueTree":
        """Read a tree from a JSON file.

        Raises
        ------
        ModelError
            If the file is unreadable, is not a cue tree, is of a newer format version, or has a
            condition that cannot be evaluated.
        """
        try:
            document = json.loads(read_bytes(path, error=ModelError))
            if document["format"] != FORMAT or document["version"] > FORMAT_VERSION:
                raise ModelError(f"{path} is no cue tree, or needs a newer affectfusion.")
            questions = [(str(entry["cue"]), entry["any"]) for entry in document["questions"]]
            for _, rules in questions:
                for condition in chain.from_iterable(rules):
                    _check_condition(condition)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{path} cannot be read as a cue tree: {error}") from error
        return cls(questions)


def _rule_holds(rule: _Rule, features: Mapping[str, float]) -> bool:
    return all(
        _COMPARISONS[comparison](features[feature], threshold)
        for feature, comparison, threshold in rule
    )


def _check_condition(condition: _Condition) -> None:
    """Raise a `ValueError` unless a known feature is compared with a number, in a known way."""
    feature, comparison, threshold = condition
    if not (
        feature in CUE_FEATURES
        and comparison in _COMPARISONS
        and isinstance(threshold, int | float)
    ):
        raise ValueError(f"unknown condition {feature} {comparison} {threshold}")
