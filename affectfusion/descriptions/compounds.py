"""Compound emotions: the two-part categories of Du, Tao and Martinez (2014)."""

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
_EACH, _TOGETHER = 0.3, 0.75


def compound(probabilities: Probabilities) -> str | None:
    """The name for two emotions that are both well supported, and leave little to the rest."""
    for pair, name in _NAMES.items():
        shares = [probabilities.get(label, 0.0) for label in pair]
        if min(shares) >= _EACH and sum(shares) >= _TOGETHER:
            return name
    return None
