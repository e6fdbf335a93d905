"""Finding a reviewed row's person again. Their number will not do, since it was counted from the
start of the recording."""

from collections.abc import Collection

import numpy as np

from affectfusion.core.errors import MediaError
from affectfusion.corpora.clip import Clip, Place
from affectfusion.media.recording import Recording
from affectfusion.segments.records import Segment, Span
from affectfusion.segments.segmenter import Segmenter


def segments_at(clip: Clip, place: Place, needs: Collection[str]) -> list[Segment]:
    """With the face at `place` and no other, and with the speech only if it was theirs."""
    source = Recording(
        clip.path, bool(place.box), place.heard, start_s=clip.start_s, end_s=clip.end_s
    )
    # A named speaker's speech is not cut into turns.
    segmenter = Segmenter(
        needs, spans=[Span(clip.start_s, clip.end_s, "theirs")], prominent=not place.box
    )
    if not place.box:
        return [segment for segment in segmenter.run(source) if segment.person]
    candidates = [segment for window in segmenter.windows(source) for segment in window]
    box = np.array(place.box)

    def distance(segment: Segment) -> float:
        boxes = segment.tracks["box"].values
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        return float(np.median(np.linalg.norm(centres - box[:2] - box[2:] / 2, axis=1)) / box[3])

    seen = [
        segment
        for segment in candidates
        if segment.has("box") and (segment.has("speech") or not segment.turn)
    ]
    nearest = min(seen, key=distance, default=None)
    if not nearest or distance(nearest) > 1:
        raise MediaError(f"at {clip.start_s:g} s there is no face where the correction has one.")
    return [segment for segment in seen if segment.person is nearest.person]
