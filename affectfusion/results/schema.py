"""The schema of results: the type, merge rule and unit of each column with a fixed name.

docs/columns.md says what the columns mean, and is tested against this module.
"""

from enum import Enum
from itertools import chain
from typing import NamedTuple

from affectfusion.face.action_units import ACTION_UNITS
from affectfusion.face.states import FACE_STATES


class Merge(Enum):
    """How a column is aggregated when rows are merged. Each value is its name in the docs.

    Attributes
    ----------
    MEAN, DIRECTION
        The mean weighted by duration: arithmetic, or circular for angles in degrees.
    SUM
        The total. When a row is cut, each part gets its share by duration.
    LONGEST
        The value that lasted longest.
    WITH_LABEL
        The value that lasted longest, among the rows whose label is the merged row's.
    FIRST, LAST
        The value at the start, or at the end.
    ALL
        Every row's entries.
    DERIVED
        Computed again from the merged row's other values.
    """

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
    """The declaration of one column.

    Attributes
    ----------
    type
        The Python type of its cells.
    merge
        How it is aggregated over rows.
    unit
        Its unit or range, as the docs show it.
    """

    type: type
    merge: Merge
    unit: str = ""


def _declare(names: str, column: Column) -> dict[str, Column]:
    """Declare several columns alike. `names` are separated by spaces."""
    return dict.fromkeys(names.split(), column)


def _means(unit: str, names: str) -> dict[str, Column]:
    """Declare columns of numbers that are averaged. `names` are separated by spaces."""
    return _declare(names, Column(float, Merge.MEAN, unit))


# The declarations of columns whose names depend on the model or the user: a probability, a label,
# an expert's embedding, a column of text, and a rating on a continuous scale.
PROBABILITY = Column(float, Merge.MEAN, "0–1")
LABEL = Column(str, Merge.DERIVED)
EMBEDDING = Column(list, Merge.MEAN)
TEXT_COLUMN = Column(str, Merge.LONGEST)
RATING = Column(float, Merge.MEAN)
# The ratings that the shipped model gives, each from -1 to 1.
SCALES = ("valence", "arousal")

# The columns that begin every table. The fused probabilities and the branches' labels follow.
BEFORE_PROBABILITIES = {
    **_declare("file person", Column(str, Merge.FIRST)),
    "start": Column(float, Merge.FIRST, "s"),
    "end": Column(float, Merge.LAST, "s"),
    "label": LABEL,
    "confidence": Column(float, Merge.DERIVED, "0–1"),
}
# The face's bounding box.
BOX = _declare("face_x face_y face_w face_h", Column(int, Merge.MEAN, "px"))
# The rest of the columns that every table has.
AFTER_BRANCH_LABELS = {
    **BOX,
    "status": Column(str, Merge.DERIVED),
    "error": Column(str, Merge.FIRST),
}
# The optional columns with fixed names, by their group's name in `Columns.groups`. "aus" has the
# action units and the other descriptions of the face. The unit "st" is semitones.
COLUMN_GROUPS = {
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
        **{f"{unit}_r": Column(float, Merge.MEAN, "0–5") for unit in ACTION_UNITS},
        **_means("°", "yaw pitch"),
        "roll": Column(float, Merge.DIRECTION, "°"),
        **_means("°", "gaze_yaw gaze_pitch"),
        **_means("0–1", "blink"),
        **dict.fromkeys(("hidden_side", *FACE_STATES), TEXT_COLUMN),
        "compound": Column(str, Merge.WITH_LABEL),
        "cue": TEXT_COLUMN,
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
    "speaker": {"speaker": TEXT_COLUMN},
    "profiled": {"profiled": Column(bool, Merge.LONGEST)},
    "overlap": {"overlap_s": Column(float, Merge.SUM, "s")},
    "clock": {"clock": Column(str, Merge.FIRST)},
    "corrected": {"corrected": TEXT_COLUMN},
    "final": {"final": Column(bool, Merge.FIRST)},
}
# The optional columns that a prediction keeps in `details`: all but two, which are attributes.
DETAILS = {
    name: column
    for name, column in chain.from_iterable(group.items() for group in COLUMN_GROUPS.values())
    if name not in ("events", "final")
}
