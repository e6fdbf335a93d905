"""Load a labelled clip as segments, with the same engine that scoring uses.

Training, evaluation, calibration and the benchmarks all call `load_segments`.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import chain

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError
from affectfusion.corpora.clip import Clip
from affectfusion.face.alignment import CROP_SIZE
from affectfusion.media.pictures import Picture, read_picture
from affectfusion.media.pixels import resize_bilinear, to_grey
from affectfusion.media.recording import Recording
from affectfusion.people.feature_series import FeatureSeries
from affectfusion.people.tracklets import Person
from affectfusion.segments.candidate import Candidate
from affectfusion.segments.face_buffer import DEFAULT_FPS
from affectfusion.segments.intervals import TimeRegion
from affectfusion.segments.segment import Segment
from affectfusion.segments.segmenter import Segmenter
from affectfusion.segments.settings import EngineSettings

# A function that takes (person's name, candidate) pairs, and returns one person's candidates.
PersonSelector = Callable[[list[tuple[str, Candidate]]], list[Candidate]]


def load_segments(
    clip: Clip,
    needs: Collection[str],
    settings: EngineSettings | None = None,
    *,
    select_person: PersonSelector | None = None,
) -> list[Segment]:
    """Decode a clip, and return the segments of the person whom its label describes.

    That person is found by the first of these that is given: `clip.location`, `select_person`,
    the face number `clip.person`. Otherwise it is the most prominent face (the largest, summed over
    a window's frames), and all the speech is attributed to it.

    Parameters
    ----------
    clip
        The recording or picture, and the interval of it to read.
    needs
        The feature series to compute, as in `Expert.needs`.
    settings
        The engine's settings, where they are not the defaults.
    select_person
        Chooses the segments after identity assignment has named everybody in the clip.

    Returns
    -------
    list of Segment
        Empty if there is no face and no speech. A `clip.cropped` picture always gives one.

    Raises
    ------
    MediaError
        If the file is unreadable, or lacks the specified face. Without `clip.location` and
        `select_person`, also if the recording ends before the clip starts.
    """
    candidates = load_candidates(clip, needs, settings, select_person=select_person)
    return [candidate.segment for candidate in candidates]


def load_candidates(
    clip: Clip,
    needs: Collection[str],
    settings: EngineSettings | None = None,
    *,
    select_person: PersonSelector | None = None,
) -> list[Candidate]:
    """Load a clip as `load_segments` does, but return the candidates, which a `Scorer` needs."""
    box = clip.location.box if clip.location else None
    source = Recording(
        Picture(_inline_picture(clip)) if clip.pixels else clip.path,
        picture=bool(box) or not clip.location,
        sound=clip.location.speaks if clip.location else True,
        start_s=clip.start_s,
        end_s=clip.end_s,
        fps=DEFAULT_FPS,
    )
    # A row from `review` has one speaker. Naming a region's speaker keeps its speech from being
    # split into speaker turns, and "reviewed" is only a placeholder name.
    region = TimeRegion(clip.start_s, clip.end_s, speaker="reviewed" if clip.location else None)
    needs_identities = bool(box) if clip.location else bool(select_person or clip.person)
    segmenter = Segmenter(needs, settings, regions=[region], prominent=not needs_identities)

    if box:
        candidates = list(chain.from_iterable(segmenter.windows(source)))
        return _candidates_at_box(candidates, np.array(box), clip.start_s)
    if not needs_identities:
        candidates = [candidate for candidate in segmenter.run_online(source) if candidate.person]
    elif select_person:
        return select_person(segmenter.run_offline(source))
    else:
        candidates = _candidates_of_person(segmenter.run_offline(source), clip.person)
    if clip.start_s and not clip.location and segmenter.end_s <= clip.start_s:
        raise MediaError(f"the recording ends before {clip.start_s:g} s, where this row starts.")
    return [_cropped_face_candidate(clip, candidates)] if clip.cropped else candidates


def _inline_picture(clip: Clip) -> Array:
    """Decode `clip.pixels` into a (side, side) greyscale image."""
    side = math.isqrt(len(clip.pixels))
    return np.frombuffer(clip.pixels, np.uint8).reshape(side, side)


def _candidates_of_person(
    named_candidates: list[tuple[str, Candidate]], person: int
) -> list[Candidate]:
    """Select the candidates of the face with this number, counted from the left."""
    candidates = [candidate for name, candidate in named_candidates if name == str(person)]
    if not candidates:
        raise MediaError(f"there is no person {person} in this row's stretch.")
    return candidates


def _candidates_at_box(candidates: list[Candidate], box: Array, start_s: float) -> list[Candidate]:
    """Select the candidates of the face nearest to `box`: (x, y, width, height) in pixels.

    The distance is the median over frames between the boxes' centres. If it exceeds the height of
    `box` for every face, `MediaError` is raised, with `start_s` in its message.

    A reviewed row's person number cannot replace the box: people were numbered over the whole
    recording, and only the row's interval is decoded here.
    """
    corner, size, height = box[:2], box[2:], box[3]

    def distance_in_heights(candidate: Candidate) -> float:
        boxes = candidate.segment.tracks["box"].values
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        return float(np.median(np.linalg.norm(centres - corner - size / 2, axis=1)) / height)

    # In a speaker turn, each face has one candidate with the speech and one without. Audio is
    # decoded only if this person speaks, so the candidate with the speech is the right one.
    with_face = [
        candidate
        for candidate in candidates
        if candidate.segment.has("box") and (candidate.segment.has("speech") or not candidate.turn)
    ]
    nearest = min(with_face, key=distance_in_heights, default=None)
    if not nearest or distance_in_heights(nearest) > 1:
        raise MediaError(f"at {start_s:g} s there is no face where the correction has one.")
    return [candidate for candidate in with_face if candidate.person is nearest.person]


def _cropped_face_candidate(clip: Clip, candidates: list[Candidate]) -> Candidate:
    """Make a usable candidate of a pre-cropped face image, even if it is occluded or undetected.

    `candidates` are those that the engine found in the image. The first is returned with occlusion
    filtering turned off. If there is none, the whole image is resized and used as the aligned face
    crop, which is then the candidate's only feature series.
    """
    if candidates:
        # The feature series "hidden" flags the occluded parts of a face. Without it,
        # `Segment.uncovered` keeps an occluded or small face, which the corpus's raters did label.
        segment = candidates[0].segment
        tracks = dict(segment.tracks)
        tracks.pop("hidden", None)
        return replace(candidates[0], segment=replace(segment, tracks=tracks))
    picture = _inline_picture(clip) if clip.pixels else to_grey(read_picture(clip.path))
    crop = resize_bilinear(picture, CROP_SIZE, CROP_SIZE)
    tracks = {"crop": FeatureSeries(np.zeros(1), crop[None])}  # One frame, at time 0.
    return Candidate(Segment(start_s=0.0, end_s=0.0, tracks=tracks), Person("1"))
