"""Compound expressions: naming a blend of two basic emotions, such as "happily surprised"."""

from dataclasses import dataclass

from affectfusion.core.settings import StageSettings, setting
from affectfusion.results.prediction import Probabilities

# The name of each pair of labels that forms a compound expression.
_COMPOUND_NAMES = {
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


def name_compound(probabilities: Probabilities, settings: CompoundSettings) -> str | None:
    """Name the compound expression whose two emotions share most of the probability.

    Parameters
    ----------
    probabilities
        By label. A missing label counts as 0.
    settings
        The probability that each emotion needs, and that the two need together.

    Returns
    -------
    str or None
        One of the twelve two-part categories of Du et al., or None if no pair qualifies.

    References
    ----------
    Du, Tao and Martinez (2014). Compound facial expressions of emotion. PNAS 111(15).
    """
    for pair, name in _COMPOUND_NAMES.items():
        part_probabilities = [probabilities.get(label, 0.0) for label in pair]
        if (
            min(part_probabilities) >= settings.min_part_probability
            and sum(part_probabilities) >= settings.min_pair_probability
        ):
            return name
    return None
