"""Why a prediction came out as it did, in plain words."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.action_units import UNITS, active_units
from affectfusion.model.model import Model

# The units that were found to tell an emotion from neutral (an AUC of 0.75; docs/figures.md), and
# those that do so only against the person's own neutral face. Speech alone parts the lips.
_TELLING = {"happiness": {"AU06", "AU12"}, "disgust": {"AU09", "AU10"}}
_TELLING_CALIBRATED = {**_TELLING, "anger": {"AU04", "AU23"}, "fear": {"AU05"}}
_EXPERTS = {
    "geometry": "the face's shape",
    "keyframe_cnn": "the face's look",
    "prosody": "the speech's melody",
    "voice_encoder": "the voice's sound",
}


@dataclass(frozen=True)
class ReasonSettings(StageSettings):
    """What a reason mentions. An expert's pull is how far the label's log odds fall without it."""

    min_supporting_pull: float = setting(0.01, low=0, high=50)
    """The pull with which an expert is said to carry the label. Raising it names fewer experts."""
    min_supporting_share: float = setting(1 / 3, low=0, high=1)
    """The share of the strongest pull that such an expert also needs. Raising it names fewer
    experts."""
    min_opposing_pull: float = setting(0.3, low=0, high=50)
    """The pull against the label with which an expert is said to oppose it. Raising it names fewer
    experts."""
    min_pitch_contour_st: float = setting(1.5, low=0, high=24)
    """The final rise or fall of the pitch, in semitones, above which it is not called level.
    Raising it calls more speech level."""


def plainly(reason: str) -> str:
    """With the experts' names in words. 0.1.0 saved reasons without this."""
    experts, stop, rest = reason.partition(". ")
    named = re.sub(r"\w+", lambda word: _EXPERTS.get(word[0], word[0].replace("_", " ")), experts)
    return named + stop + rest


def reason(
    model: Model,
    label: str,
    confidences: Array,
    details: Mapping[str, Any],
    voice: Mapping[str, float],
    usual_voice: Mapping[str, float],
    settings: ReasonSettings,
    *,
    calibrated: bool,
) -> str:
    """`voice` holds the segment's prosody, and `usual_voice` the person's neutral, if known."""
    sentences = [plainly(_experts(model, label, confidences, settings))]
    telling = (_TELLING_CALIBRATED if calibrated else _TELLING).get(label, ())
    if units := [f"{UNITS[u].meaning} ({u})" for u in active_units(details) if u in telling]:
        sentences.append(f"Face: {', '.join(units)}.")
    if voice:
        sentences.append(f"Voice: {', '.join(_voice(voice, usual_voice, settings))}.")
    return " ".join(sentences)


def _experts(model: Model, label: str, confidences: Array, settings: ReasonSettings) -> str:
    """An expert's pull is how far the label's odds fall when the stacker does without it."""
    count, index = len(confidences), model.labels.index(label)
    left_out = np.eye(count + 1, count, dtype=bool)[:, :, None]
    fused = model.stacker(np.where(left_out, np.nan, confidences))[:, index]
    fused = np.nan_to_num(fused, nan=1 / len(model.labels)).clip(1e-6, 1 - 1e-6)
    odds = np.log(fused / (1 - fused))
    pulls = sorted(zip(odds[-1] - odds[:-1], model.experts, strict=True), reverse=True)
    comparable = settings.min_supporting_share * max(pull for pull, _ in pulls)
    carried = [
        name for pull, name in pulls if pull > settings.min_supporting_pull and pull >= comparable
    ]
    if model.stacker(confidences[None])[0].argmax() != index:
        carried.append("the profile")
    against = [name for pull, name in pulls if pull < -settings.min_opposing_pull]
    text = f"carried by {' and '.join(carried)}" if carried else "with no expert clearly for it"
    return f"{label.capitalize()}, {text}" + (
        f", against {' and '.join(against)}." if against else "."
    )


def _voice(
    voice: Mapping[str, float], usual: Mapping[str, float], settings: ReasonSettings
) -> list[str]:
    pitch, level, rate = voice["pitch_hz"], voice["intensity_db"], voice["speech_rate_hz"]
    parts = []
    if math.isfinite(pitch):
        rise = voice["pitch_final_rise_st"]
        contour = "level"
        if abs(rise) > settings.min_pitch_contour_st:
            contour = "rising" if rise > 0 else "falling"
        if "pitch_hz" in usual:
            parts.append(
                f"pitch {12 * math.log2(pitch / usual['pitch_hz']):+.0f} semitones from usual"
            )
        else:
            parts.append(f"pitch {pitch:.0f} Hz")
        parts[-1] += f" and {contour}"
    if "intensity_db" in usual:
        parts.append(f"loudness {level - usual['intensity_db']:+.0f} dB from usual")
    else:
        parts.append(f"loudness {level:.0f} dBFS")
    parts.append(f"{rate:.1f} syllables a second")
    if "speech_rate_hz" in usual:
        parts[-1] += f" (usually {usual['speech_rate_hz']:.1f})"
    return parts
