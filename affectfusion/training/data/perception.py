"""A corpus's clips through the engine that scoring uses."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from affectfusion.core.errors import MediaError
from affectfusion.corpora.clip import Clip
from affectfusion.corpora.places import segments_at
from affectfusion.face.alignment import CROP_SIZE
from affectfusion.media.pictures import Picture, read_picture
from affectfusion.media.pixels import grey, resized
from affectfusion.media.recording import Recording
from affectfusion.people.records import Track
from affectfusion.people.tracklets import Person
from affectfusion.segments.face_buffer import DEFAULT_FPS
from affectfusion.segments.records import Segment, Span
from affectfusion.segments.segmenter import Segmenter


def perceive(clip: Clip, needs: Collection[str]) -> list[Segment]:
    """The segments in which the clip's one person is seen or heard."""
    if clip.place:
        return segments_at(clip, clip.place, needs)
    side = math.isqrt(len(clip.pixels))
    pixels = np.frombuffer(clip.pixels, np.uint8).reshape(side, side)
    source = Recording(
        Picture(pixels) if side else clip.path,
        start_s=clip.start_s,
        end_s=clip.end_s,
        fps=DEFAULT_FPS,
    )
    spans = [Span(clip.start_s, clip.end_s)]
    segmenter = Segmenter(needs, spans=spans, prominent=not clip.person)
    if not clip.person:
        segments = [segment for segment in segmenter.run(source) if segment.person]
    else:
        segments = [s for name, s in segmenter.with_hindsight(source) if name == str(clip.person)]
        if not segments:
            raise MediaError(f"there is no person {clip.person} in this row's stretch.")
    if clip.start_s and segmenter.end_s <= clip.start_s:
        raise MediaError(f"the recording ends before {clip.start_s:g} s, where this row starts.")
    if not clip.cropped:
        return segments
    if segments:  # Its raters could read it, whatever covers it.
        tracks = {name: track for name, track in segments[0].tracks.items() if name != "hidden"}
        return [replace(segments[0], tracks=tracks)]
    crop = resized(pixels if side else grey(read_picture(clip.path)), CROP_SIZE, CROP_SIZE)
    return [Segment(Person("1"), 0.0, 0.0, {"crop": Track(np.zeros(1), crop[None])})]
