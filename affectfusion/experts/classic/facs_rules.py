"""The `facs_rules` expert: logical rules over FACS action units (Agarkar et al.).

The rules are evaluated in fuzzy logic, and a logistic regression weighs their mean truth values.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.estimators.classifiers import make_scaled_classifier
from affectfusion.experts.base import Expert
from affectfusion.face.action_units import ACTION_UNITS, au_intensities, landmark_offsets
from affectfusion.segments.segment import Segment

# Action-unit intensities run from 0 to this.
_MAX_INTENSITY = 5
# A rule is true if all its groups are, and a group is true if any of its units is active.
RULES = {
    "happiness": [["AU12"], ["AU06", "AU07"]],
    "sadness": [["AU01", "AU04", "AU43"], ["AU15", "AU17"]],
    "anger": [["AU04"], ["AU05", "AU07"], ["AU10", "AU23"]],
    "fear": [["AU01"], ["AU05"], ["AU20", "AU25"]],
    "disgust": [["AU09"], ["AU10", "AU15", "AU17"]],
    "surprise": [["AU01", "AU02"], ["AU05"], ["AU26"]],
}


@dataclass(frozen=True)
class FacsRules(Expert):
    """Logical rules over action units. Training learns only how far each rule is to be trusted."""

    modality = "face"
    needs = ("mesh",)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        truths = rule_truths(au_intensities(landmark_offsets(segment.tracks["mesh"].values)))
        return truths.mean(axis=0, keepdims=True)

    def estimator(self, seed: int) -> Any:
        return make_scaled_classifier("logistic", 1.0, seed)


def rule_truths(units: Array) -> Array:
    """Evaluate the `RULES` in fuzzy logic, with the maximum for "or" and the minimum for "and".

    Parameters
    ----------
    units : (frames, units) array
        Action-unit intensities from 0 to 5, in the order of `ACTION_UNITS`.

    Returns
    -------
    (frames, rules) array
        Truth values from 0 to 1.
    """
    activation = dict(zip(ACTION_UNITS, np.sqrt(units.T / _MAX_INTENSITY), strict=True))
    truths = []
    for rule in RULES.values():
        group_truths = [np.max([activation[unit] for unit in group], axis=0) for group in rule]
        truths.append(np.min(group_truths, axis=0))
    return np.column_stack(truths)
