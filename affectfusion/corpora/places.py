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
    spans = [Span(clip.start_s, clip.end_s)]
    segmenter = Segmenter(needs, spans=spans, voice="everyone" if place.box else "prominent")
    segments = [segment for segment in segmenter.run(source) if segment.person]
    if not place.box:
        return segments
    box = np.array(place.box)

    def distance(segment: Segment) -> float:
        boxes = segment.tracks["box"].values
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        return float(np.median(np.linalg.norm(centres - box[:2] - box[2:] / 2, axis=1)) / box[3])

    seen = [segment for segment in segments if segment.has("box")]
    nearest = min(seen, key=distance, default=None)
    if not nearest or distance(nearest) > 1:
        raise MediaError(f"at {clip.start_s:g} s there is no face where the correction has one.")
    return [segment for segment in seen if segment.person is nearest.person]
