"""A corpus's clips through the engine that scoring uses."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from affectfusion.corpora.clip import Clip
from affectfusion.face.alignment import CROP_SIZE
from affectfusion.media.pictures import read_picture
from affectfusion.media.pixels import grey, resized
from affectfusion.media.recording import Recording
from affectfusion.people.records import Track
from affectfusion.segments.records import Segment, Span
from affectfusion.segments.segmenter import Segmenter


def perceive(clip: Clip, needs: Collection[str]) -> list[Segment]:
    """The segments in which the clip's one person is seen or heard."""
    source = Recording(clip.path, start_s=clip.start_s, end_s=clip.end_s)
    segmenter = Segmenter(needs, spans=[Span(clip.start_s, clip.end_s)], one_person=True)
    segments = [segment for segment in segmenter.run(source) if segment.person]
    if not clip.cropped:
        return segments
    if segments:  # Its raters could read it, whatever covers it.
        tracks = {name: track for name, track in segments[0].tracks.items() if name != "hidden"}
        return [replace(segments[0], tracks=tracks)]
    crop = resized(grey(read_picture(clip.path)), CROP_SIZE, CROP_SIZE)
    return [Segment("1", 0.0, 0.0, {"crop": Track(np.zeros(1), crop[None])})]
