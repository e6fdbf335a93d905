"""One colour for each label, mostly from Okabe and Ito's set for colour-blind readers."""

from collections.abc import Sequence

_OWN = {
    "neutral": "#9aa3b2",
    "happiness": "#f0c419",
    "sadness": "#0072b2",
    "anger": "#d55e00",
    "fear": "#cc79a7",
    "disgust": "#009e73",
    "surprise": "#56b4e9",
}
_SPARE = ("#8c6d31", "#7b61c9", "#b2df8a", "#fb9a99", "#17becf", "#e69f00")


def colours(labels: Sequence[str]) -> dict[str, str]:
    """Hexadecimal colours by label."""
    others = [label for label in labels if label not in _OWN]
    spare = {label: _SPARE[index % len(_SPARE)] for index, label in enumerate(others)}
    return {label: _OWN.get(label) or spare[label] for label in labels}
