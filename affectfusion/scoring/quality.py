"""The `quality` columns: how good the picture and the audio behind a row were."""

import numpy as np

from affectfusion.segments.segment import Segment
from affectfusion.voice.prosody import level_dbfs


def measure_quality(segment: Segment) -> dict[str, float]:
    """Measure a segment's face and speech, as far as it has them.

    Returns
    -------
    dict
        By column name: the face's mean height in pixels, its mean absolute yaw in degrees and its
        number of frames; and the speech's level in dBFS and its length in seconds.
    """
    measures = {}
    if segment.has("pose"):
        heights_px = segment.tracks["box"].values[:, 3]
        yaws_deg = segment.tracks["pose"].values[:, 0]
        measures["face_size"] = float(heights_px.mean())
        measures["face_yaw"] = float(np.abs(yaws_deg).mean())
        measures["face_frames"] = len(yaws_deg)
    if segment.speech is not None:
        measures["speech_level_db"] = level_dbfs(segment.speech)
        measures["speech_s"] = segment.speech_s
    return measures
