"""The default emotions, and the other ways in which people spell them."""

import re
from unicodedata import normalize

# The shipped model's classes: neutral and Ekman's six basic emotions, in the order of the columns.
DEFAULT_LABELS = ("neutral", "happiness", "sadness", "anger", "fear", "disgust", "surprise")

# Each canonical label's synonyms.
_SYNONYMS = {
    "neutral": ("neu", "neutrality"),
    "happiness": ("happy", "hap", "joy", "joyful"),
    "sadness": ("sad",),
    "anger": ("angry", "ang"),
    "fear": ("fearful", "afraid", "scared"),
    "disgust": ("disgusted",),
    "surprise": ("surprised",),
    "contempt": ("contemptuous",),
    "boredom": ("bored",),
}


def canonical_label(label: str) -> str:
    """Normalise case, spaces and final full stops, and resolve synonyms: ``Angry`` is ``anger``."""
    word = " ".join(normalize("NFKC", label).split()).lower().rstrip(".")
    return next((name for name, synonyms in _SYNONYMS.items() if word in synonyms), word)


def holds_several_labels(label: str) -> bool:
    """Return whether a cell holds several labels, as ``anger;surprise`` and ``happy/sad`` do.

    A semicolon or a bar always separates labels. Other separators do so only between two known
    emotions, since ``happy/excited`` may be one class's name.
    """
    parts = {canonical_label(part) for part in re.split(r"[,/+&]| and | or ", label)}
    known_emotions = parts & _SYNONYMS.keys()
    return len(known_emotions) > 1 or bool(re.search(r"\S\s*[;|]\s*\S", label))


def sort_labels(labels: set[str]) -> list[str]:
    """Sort labels: the default emotions in their usual order, and then the rest by name."""
    defaults = [label for label in DEFAULT_LABELS if label in labels]
    return defaults + sorted(labels - set(DEFAULT_LABELS))
