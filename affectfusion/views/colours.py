"""One colour for each label, mostly from Okabe and Ito's set for colour-blind readers."""

from collections.abc import Sequence
from itertools import cycle

# The default labels' colours, which are the same in every model.
_FIXED_COLOURS = {
    "neutral": "#9aa3b2",
    "happiness": "#f0c419",
    "sadness": "#0072b2",
    "anger": "#d55e00",
    "fear": "#cc79a7",
    "disgust": "#009e73",
    "surprise": "#56b4e9",
}
# Other labels take these in order, and start again if there are more.
_SPARE_COLOURS = ("#8c6d31", "#7b61c9", "#b2df8a", "#fb9a99", "#17becf", "#e69f00")


def label_colours(labels: Sequence[str]) -> dict[str, str]:
    """Return each label's colour as "#rrggbb", in the labels' order."""
    spare = cycle(_SPARE_COLOURS)
    return {label: _FIXED_COLOURS.get(label) or next(spare) for label in labels}
