"""Derive valence and arousal from affective word norms, for clips rated only for emotion.

A norm is the published mean rating of an emotion's name. A clip's value, clipped to [-1, 1], is::

    sum over emotions of (share of votes) * (rated intensity / usual intensity) * norm

These values are proxies: nobody rated the clips on these scales.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from affectfusion.corpora.clip import Clip
from affectfusion.media.paths import VIDEO_SUFFIXES
from affectfusion.results.schema import SCALES

# Pleasure and arousal of "happy", "sad" and so on, from -1 to 1, in Russell and Mehrabian (1977),
# Evidence for a three-factor theory of emotions. That neutral is at zero is our convention.
NORMS = {
    "neutral": (0.0, 0.0),
    "happiness": (0.81, 0.51),
    "sadness": (-0.63, -0.27),
    "anger": (-0.51, 0.59),
    "fear": (-0.64, 0.60),
    "disgust": (-0.60, 0.35),
    "surprise": (0.40, 0.67),
    "contempt": (-0.23, 0.31),
}
# An emotion of this rated intensity (0 to 1) lies exactly at its norm. It is typical of CREMA-D.
_USUAL_INTENSITY = 0.5


def add_derived_ratings(clips: Sequence[Clip]) -> list[Clip]:
    """Add derived valence and arousal to the clips. A clip's real ratings take precedence."""
    return [replace(clip, ratings={**_derive_ratings(clip), **clip.ratings}) for clip in clips]


def _derive_ratings(clip: Clip) -> dict[str, float]:
    """Compute valence and arousal, or return {} if a label is unreliable or has no norm."""
    # A cropped face without votes is from FER2013, whose single labels are too often wrong.
    if clip.cropped and not clip.votes:
        return {}
    rated_by = "both" if clip.path.suffix.lower() in VIDEO_SUFFIXES else "voice"
    shares = clip.votes or clip.perceived.get(rated_by) or {clip.label: 1.0}
    if any(share and label not in NORMS for label, share in shares.items()):
        return {}
    intensities = clip.intensities.get(rated_by, {})
    terms = [
        share * intensities.get(label, _USUAL_INTENSITY) / _USUAL_INTENSITY * np.array(NORMS[label])
        for label, share in shares.items()
        if share
    ]
    return dict(zip(SCALES, np.sum(terms, axis=0).clip(-1, 1).tolist(), strict=True))
