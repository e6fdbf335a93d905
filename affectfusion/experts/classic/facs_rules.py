"""`facs_rules`, after Agarkar et al."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.estimators.classifiers import standardised
from affectfusion.experts.base import Expert
from affectfusion.face.action_units import UNITS, intensities, measures
from affectfusion.segments.records import Segment

# Every group must hold, and a group holds where any of its units is active.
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
        truths = rule_truths(intensities(measures(segment.tracks["mesh"].values)))
        return truths.mean(axis=0, keepdims=True)

    def estimator(self, seed: int) -> Any:
        return standardised("logistic", 1.0, seed)


def rule_truths(units: Array) -> Array:
    """How true each rule is, (frames, rules), from (frames, units) intensities."""
    active = dict(zip(UNITS, np.sqrt(units.T / 5), strict=True))
    return np.column_stack(
        [
            np.min([np.max([active[unit] for unit in group], axis=0) for group in rule], axis=0)
            for rule in RULES.values()
        ]
    )
