"""A corpus's clips through the engine that scoring uses."""

from collections.abc import Collection

import cv2
import numpy as np

from affectfusion.corpora.clip import Clip
from affectfusion.face.alignment import CROP_SIZE
from affectfusion.media.files import Recording
from affectfusion.media.pictures import read_picture
from affectfusion.segments.records import Segment, Span, Track
from affectfusion.segments.segmenter import Segmenter

# Raise this with any change to what the engine gives, so that cached work is not reused.
ENGINE_VERSION = 1


def perceive(clip: Clip, needs: Collection[str]) -> list[Segment]:
    """The segments in which the clip's one person is seen or heard."""
    source = Recording(
        clip.path,
        picture=bool(set(needs) - {"speech"}),
        sound="speech" in needs,
        start_s=clip.start_s,
        end_s=clip.end_s,
    )
    segmenter = Segmenter(needs, spans=[Span(clip.start_s, clip.end_s)], one_person=True)
    segments = [segment for segment in segmenter.run(source) if segment.person]
    if clip.cropped and not segments:
        grey = cv2.cvtColor(read_picture(clip.path), cv2.COLOR_RGB2GRAY)
        crop = cv2.resize(grey, (CROP_SIZE, CROP_SIZE))
        return [Segment("1", 0.0, 0.0, {"crop": Track(np.zeros(1), crop[None])})]
    return segments
