"""How good the material behind a row was."""

import numpy as np

from affectfusion.segments.records import Segment
from affectfusion.voice.prosody import level_dbfs


def quality(segment: Segment) -> dict[str, float]:
    found = {}
    if segment.has("pose"):
        found["face_size"] = float(segment.tracks["box"].values[:, 3].mean())
        found["face_yaw"] = float(np.abs(segment.tracks["pose"].values[:, 0]).mean())
        found["face_frames"] = len(segment.tracks["pose"].values)
    if segment.speech is not None:
        found["speech_level_db"] = level_dbfs(segment.speech)
        found["speech_s"] = segment.speech_s
    return found
