"""The "reason" column: a label explained by the experts behind it, action units and prosody.

An expert's *pull* is how far the label's log odds fall when that expert is left out of the fusion.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.action_units import ACTION_UNITS, active_units
from affectfusion.model.model import Model

# The action units that a reason may name for each label: those of the emotion's prototype in FACS
# that agree with coders (docs/figures.md). Parted lips are left out: speech alone parts them.
_PROTOTYPE_UNITS = {
    "happiness": {"AU06", "AU12"},
    "sadness": {"AU01", "AU04", "AU15"},
    "anger": {"AU04", "AU05", "AU07", "AU23"},
    "fear": {"AU01", "AU02", "AU04", "AU05", "AU20"},
    "disgust": {"AU09", "AU15", "AU17"},
    "surprise": {"AU01", "AU02", "AU05"},
}
# The words by which a reason refers to each of the main experts.
_EXPERT_PHRASES = {
    "geometry": "the face's shape",
    "keyframe_cnn": "the face's look",
    "keyframe_vit": "the face's fine detail",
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


def explain_label(
    model: Model,
    label: str,
    confidences: Array,
    details: Mapping[str, Any],
    prosody: Mapping[str, float],
    neutral_prosody: Mapping[str, float],
    settings: ReasonSettings,
    *,
    speaking: bool,
) -> str:
    """Explain a prediction's label in one to three sentences.

    Parameters
    ----------
    model
        The model that gave the label.
    label
        The predicted label, after any adaptation by a profile.
    confidences : (experts, labels) array
        From `Model.confidences`.
    details
        The action unit intensities by column name, such as "AU12_r". They may be missing.
    prosody
        The speech's prosodic measures, or empty without speech.
    neutral_prosody
        The person's `Profile.neutral_voice`, or empty if it is unknown.
    settings
        What is strong enough to be mentioned.
    speaking
        Whether the person speaks.

    Returns
    -------
    str
        A sentence on the experts for and against the label; one on its active action units, if any;
        and one on the prosody, if there is speech. Only the first says what decided the label.
    """
    sentences = [
        spell_out_experts(_describe_experts(model, label, confidences, speaking, settings))
    ]
    units = [unit for unit in active_units(details) if unit in _PROTOTYPE_UNITS.get(label, ())]
    if units:
        phrases = [f"{ACTION_UNITS[unit].meaning} ({unit})" for unit in units]
        sentences.append(f"Face: {', '.join(phrases)}.")
    if prosody:
        phrases = _describe_prosody(prosody, neutral_prosody, settings)
        sentences.append(f"Voice: {', '.join(phrases)}.")
    return " ".join(sentences)


def spell_out_experts(text: str) -> str:
    """Replace the experts' registered names with plain words, in a reason's first sentence.

    Version 0.1.0 saved reasons with the registered names, so saved reasons need this too.
    """

    def plain_words(match: re.Match[str]) -> str:
        word = match.group()
        return _EXPERT_PHRASES.get(word, word.replace("_", " "))

    first_sentence, separator, rest = text.partition(". ")
    return re.sub(r"\w+", plain_words, first_sentence) + separator + rest


def _describe_experts(
    model: Model, label: str, confidences: Array, speaking: bool, settings: ReasonSettings
) -> str:
    """Write the sentence that names the experts for and against a label, strongest pull first."""
    label_index = model.labels.index(label)
    pulls = _expert_pulls(model, label_index, confidences, speaking)
    ranked = sorted(zip(pulls, model.experts, strict=True), reverse=True)
    comparable_pull = settings.min_supporting_share * max(pulls)
    supporting = [
        expert
        for pull, expert in ranked
        if pull > settings.min_supporting_pull and pull >= comparable_pull
    ]
    # If the stacker alone prefers another label, it was the profile that changed it.
    if model.stacker(confidences[None], speaking=speaking)[0].argmax() != label_index:
        supporting.append("the profile")
    opposing = [expert for pull, expert in ranked if pull < -settings.min_opposing_pull]

    clauses = [label.capitalize()]
    if supporting:
        clauses.append(f"carried by {' and '.join(supporting)}")
    else:
        clauses.append("with no expert clearly for it")
    if opposing:
        clauses.append(f"against {' and '.join(opposing)}")
    return f"{', '.join(clauses)}."


def _expert_pulls(model: Model, label_index: int, confidences: Array, speaking: bool) -> Array:
    """Measure how far a label's log odds fall without each expert: a leave-one-out ablation."""
    expert_count = len(confidences)
    # Row i leaves out expert i, and the last row leaves out none.
    left_out = np.eye(expert_count + 1, expert_count, dtype=bool)[:, :, None]
    ablated = np.where(left_out, np.nan, confidences)
    probabilities = model.stacker(ablated, speaking=speaking)[:, label_index]
    # With its only expert left out, the stacker gives NaN, which is taken as chance.
    probabilities = np.nan_to_num(probabilities, nan=1 / len(model.labels)).clip(1e-6, 1 - 1e-6)
    log_odds = np.log(probabilities / (1 - probabilities))
    return log_odds[-1] - log_odds[:-1]


def _describe_prosody(
    prosody: Mapping[str, float], neutral: Mapping[str, float], settings: ReasonSettings
) -> list[str]:
    """Write a phrase each on pitch, loudness and speech rate, relative to `neutral` if set."""
    phrases = []
    pitch_hz = prosody["pitch_hz"]
    if math.isfinite(pitch_hz):
        contour = _pitch_contour(prosody["pitch_final_rise_st"], settings)
        if "pitch_hz" in neutral:
            semitones = 12 * math.log2(pitch_hz / neutral["pitch_hz"])
            phrases.append(f"pitch {semitones:+.0f} semitones from usual and {contour}")
        else:
            phrases.append(f"pitch {pitch_hz:.0f} Hz and {contour}")

    level_db = prosody["intensity_db"]
    if "intensity_db" in neutral:
        phrases.append(f"loudness {level_db - neutral['intensity_db']:+.0f} dB from usual")
    else:
        phrases.append(f"loudness {level_db:.0f} dBFS")

    rate = f"{prosody['speech_rate_hz']:.1f} syllables a second"
    if "speech_rate_hz" in neutral:
        rate += f" (usually {neutral['speech_rate_hz']:.1f})"
    phrases.append(rate)
    return phrases


def _pitch_contour(final_rise_st: float, settings: ReasonSettings) -> str:
    """Name the direction of the pitch's final change, which is in semitones."""
    if abs(final_rise_st) > settings.min_pitch_contour_st:
        return "rising" if final_rise_st > 0 else "falling"
    return "level"
