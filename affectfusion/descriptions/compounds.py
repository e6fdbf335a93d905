"""Compound emotions: the two-part categories of Du, Tao and Martinez (2014)."""

from dataclasses import dataclass

from affectfusion.core.settings import StageSettings, setting
from affectfusion.results.prediction import Probabilities

_NAMES = {
    ("happiness", "surprise"): "happily surprised",
    ("happiness", "disgust"): "happily disgusted",
    ("sadness", "fear"): "sadly fearful",
    ("sadness", "anger"): "sadly angry",
    ("sadness", "surprise"): "sadly surprised",
    ("sadness", "disgust"): "sadly disgusted",
    ("fear", "anger"): "fearfully angry",
    ("fear", "surprise"): "fearfully surprised",
    ("fear", "disgust"): "fearfully disgusted",
    ("anger", "surprise"): "angrily surprised",
    ("anger", "disgust"): "angrily disgusted",
    ("disgust", "surprise"): "disgustedly surprised",
}


@dataclass(frozen=True)
class CompoundSettings(StageSettings):
    """When two emotions are named as a compound."""

    min_part_probability: float = setting(0.3, low=0, high=1)
    """The probability that each of the two needs. Raising it names fewer compounds."""
    min_pair_probability: float = setting(0.75, low=0, high=1)
    """The probability that they need together. Raising it names fewer compounds."""


def compound(probabilities: Probabilities, settings: CompoundSettings) -> str | None:
    """The name for two emotions that are both well supported, and leave little to the rest."""
    for pair, name in _NAMES.items():
        shares = [probabilities.get(label, 0.0) for label in pair]
        if (
            min(shares) >= settings.min_part_probability
            and sum(shares) >= settings.min_pair_probability
        ):
            return name
    return None
