"""The default emotions, and the other ways in which people spell them."""

import re
from unicodedata import normalize

DEFAULT_LABELS = ("neutral", "happiness", "sadness", "anger", "fear", "disgust", "surprise")

_SPELLINGS = {
    "neutral": "neu neutrality",
    "happiness": "happy hap joy joyful",
    "sadness": "sad",
    "anger": "angry ang",
    "fear": "fearful afraid scared",
    "disgust": "disgusted",
    "surprise": "surprised",
    "contempt": "contemptuous",
    "boredom": "bored",
}
_CANONICAL = {word: label for label, words in _SPELLINGS.items() for word in words.split()}


def canonical(label: str) -> str:
    """`Angry` and `anger` are one label. Any other word is kept, in lower case."""
    word = " ".join(normalize("NFKC", label).split()).lower().rstrip(".")
    return _CANONICAL.get(word, word)


def is_several(label: str) -> bool:
    """As `anger;surprise` and `happy/sad` are. `happy/excited` may be one class's name."""
    emotions = {canonical(part) for part in re.split(r"[,/+&]| and | or ", label)} & {*_SPELLINGS}
    return len(emotions) > 1 or bool(re.search(r"\S\s*[;|]\s*\S", label))


def in_order(labels: set[str]) -> list[str]:
    """The default emotions in their usual order, then the rest by name."""
    return [label for label in DEFAULT_LABELS if label in labels] + sorted(
        labels - set(DEFAULT_LABELS)
    )
