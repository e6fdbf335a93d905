"""The `face_states` expert: emotion from discrete states of the face (Martis and Balasubramani).

The states, such as "mouth open" or "brows low", are thresholds on action-unit intensities. A
logistic regression classifies the share of frames in each.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.estimators.classifiers import make_scaled_classifier
from affectfusion.experts.base import Expert
from affectfusion.face.action_units import ACTION_UNITS, au_intensities, landmark_offsets
from affectfusion.face.states import FACE_STATES, face_states
from affectfusion.segments.segment import Segment


def _non_default_states() -> list[tuple[str, str]]:
    """List every (part, state) but the defaults, whose shares are implied by the others'."""
    pairs = []
    for part, (rules, _default) in FACE_STATES.items():
        pairs += [(part, state) for state, _units, _threshold in rules]
    return pairs


# There is one feature for each of these, in this order.
_NON_DEFAULT_STATES = _non_default_states()


@dataclass(frozen=True)
class FaceStates(Expert):
    """The share of time that mouth, lips, brows, eyes and forehead spend in each discrete state."""

    modality = "face"
    needs = ("mesh",)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        names = [f"{unit}_r" for unit in ACTION_UNITS]
        frames = au_intensities(landmark_offsets(segment.tracks["mesh"].values))
        states = [face_states(dict(zip(names, units, strict=True))) for units in frames]
        flags = [[frame[part] == state for part, state in _NON_DEFAULT_STATES] for frame in states]
        return np.mean(flags, axis=0, keepdims=True)

    def estimator(self, seed: int) -> Any:
        return make_scaled_classifier("logistic", 0.1, seed)
