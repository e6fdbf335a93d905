"""`face_states`, after Martis and Balasubramani."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.estimators.classifiers import standardised
from affectfusion.experts.base import Expert
from affectfusion.face.action_units import UNITS, intensities, measures
from affectfusion.face.states import STATES, face_states
from affectfusion.segments.records import Segment

_EVERY_STATE = [(part, state) for part, (rules, _) in STATES.items() for state, _, _ in rules]


@dataclass(frozen=True)
class FaceStates(Expert):
    """The share of time that mouth, lips, brows, eyes and forehead spend in each discrete state."""

    modality = "face"
    needs = ("mesh",)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        names = [f"{unit}_r" for unit in UNITS]
        frames = intensities(measures(segment.tracks["mesh"].values))
        states = [face_states(dict(zip(names, units, strict=True))) for units in frames]
        flags = [[own[part] == state for part, state in _EVERY_STATE] for own in states]
        return np.mean(flags, axis=0, keepdims=True)

    def estimator(self, seed: int) -> Any:
        return standardised("logistic", 0.1, seed)
