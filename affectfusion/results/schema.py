"""Each column with a fixed name, declared once. docs/columns.md is tested against this."""

from enum import Enum
from typing import NamedTuple

from affectfusion.face.action_units import UNITS
from affectfusion.face.states import STATES


class Merge(Enum):
    """What becomes of a column where rows are put together. Means are weighted by duration."""

    MEAN = "mean"
    DIRECTION = "circular mean"
    SUM = "sum"
    LONGEST = "longest"
    WITH_LABEL = "longest with the label"
    FIRST = "first"
    LAST = "last"
    ALL = "all"
    DERIVED = "derived"


class Column(NamedTuple):
    type: type
    merge: Merge
    unit: str = ""


def _each(names: str, column: Column) -> dict[str, Column]:
    return dict.fromkeys(names.split(), column)


def _means(unit: str, names: str) -> dict[str, Column]:
    return _each(names, Column(float, Merge.MEAN, unit))


# For the columns named after a model's labels, branches and experts, and for the user's own.
PROBABILITY = Column(float, Merge.MEAN, "0–1")
LABEL = Column(str, Merge.DERIVED)
EMBEDDING = Column(list, Merge.MEAN)
WORD = Column(str, Merge.LONGEST)
RATING = Column(float, Merge.MEAN)
# The ratings that the default model gives, each from -1 to 1.
SCALES = ("valence", "arousal")

BEFORE_PROBABILITIES = {
    **_each("file person", Column(str, Merge.FIRST)),
    "start": Column(float, Merge.FIRST, "s"),
    "end": Column(float, Merge.LAST, "s"),
    "label": LABEL,
    "confidence": Column(float, Merge.DERIVED, "0–1"),
}
BOX = _each("face_x face_y face_w face_h", Column(int, Merge.MEAN, "px"))
AFTER_BRANCH_LABELS = {
    **BOX,
    "status": Column(str, Merge.DERIVED),
    "error": Column(str, Merge.FIRST),
}
# The further columns, by what asks for them.
GROUPS = {
    "prosody": {
        **_means("dB", "intensity_db intensity_mean_below_peak_db intensity_sd_db"),
        **_means("dB/s", "intensity_slope_db_s intensity_change_db_s"),
        **_means("Hz", "pitch_hz pitch_peak_hz"),
        **_means("st", "pitch_range_st"),
        **_means("st/s", "pitch_slope_st_s"),
        **_means("st", "pitch_final_rise_st"),
        **_means("st/s", "pitch_change_st_s"),
        **_means("0–1", "voiced_share periodicity"),
        **_means("Hz", "speech_rate_hz"),
        **_means("s", "voiced_run_s"),
        **_means("Hz", "f1_hz f1_sd_hz f2_hz f2_sd_hz f3_hz f3_sd_hz"),
    },
    "aus": {
        **{f"{unit}_r": Column(float, Merge.MEAN, "0–5") for unit in UNITS},
        **_means("°", "yaw pitch"),
        "roll": Column(float, Merge.DIRECTION, "°"),
        **_means("°", "gaze_yaw gaze_pitch"),
        **_means("0–1", "blink"),
        **dict.fromkeys(("hidden_side", *STATES), WORD),
        "compound": Column(str, Merge.WITH_LABEL),
        "cue": WORD,
        "reason": Column(str, Merge.WITH_LABEL),
        "events": Column(str, Merge.ALL),
    },
    "quality": {
        **_means("px", "face_size"),
        **_means("°", "face_yaw"),
        "face_frames": Column(float, Merge.SUM),
        **_means("dB", "speech_level_db"),
        "speech_s": Column(float, Merge.SUM, "s"),
    },
    "speaker": {"speaker": WORD},
    "profiled": {"profiled": Column(bool, Merge.LONGEST)},
    "overlap": {"overlap_s": Column(float, Merge.SUM, "s")},
    "clock": {"clock": Column(str, Merge.FIRST)},
    "corrected": {"corrected": WORD},
    "final": {"final": Column(bool, Merge.FIRST)},
}
# Those that a prediction keeps in `details`.
DETAILS = {
    name: column
    for group in GROUPS.values()
    for name, column in group.items()
    if name not in ("events", "final")
}
