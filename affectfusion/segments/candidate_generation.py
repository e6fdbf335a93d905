"""Generate a window's candidates: one for each way in which its speech could be attributed.

Who spoke is known only at the end of a recording, when the window's frames and audio are gone. So
each face gets one candidate with the speech and one without it, and the speech gets one without any
face.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.people.lip_sync import box_heights_px
from affectfusion.people.tracklets import Person, Tracklet
from affectfusion.segments.attribution import AttributionSettings
from affectfusion.segments.candidate import Candidate, WindowCandidates
from affectfusion.segments.expression_changes import split_at_expression_changes
from affectfusion.segments.face_buffer import FaceBuffer, FaceSeries
from affectfusion.segments.intervals import total_duration_s
from affectfusion.segments.settings import EngineSettings
from affectfusion.segments.turns import WindowTurn


def generate_candidates(
    empty_window: Candidate,
    turns: Sequence[WindowTurn],
    faces: FaceBuffer,
    frames_until_s: float,
    settings: EngineSettings,
) -> WindowCandidates:
    """Generate all of a window's candidates, among which `attribute_candidates` selects.

    Parameters
    ----------
    empty_window
        A candidate that covers the whole window, with no face and no speech.
    turns
        The window's speaker turns, which together cover it; or none, if it has no speech.
    faces
        The buffer that holds the window's analysed frames.
    frames_until_s
        Frames before this time belong to the window. It may be infinite.
    settings
        The engine's settings.

    Returns
    -------
    list of Candidate
        First `empty_window`. Then, for each turn, the faces with and without its speech, and its
        speech alone. Without turns, just the faces.
    """
    candidates = [empty_window]
    if not turns:
        part = _empty_part(empty_window, empty_window.start_s, frames_until_s)
        for face in _face_candidates(part, faces, frames_until_s, settings.attribution):
            candidates += split_at_expression_changes(face, settings.expression_change)
    for turn in turns:
        part = _empty_part(empty_window, turn.start_s, turn.end_s)
        face_candidates = _face_candidates(part, faces, turn.end_s, settings.attribution)
        voice = _voice_candidate(part, turn, face_candidates, settings.attribution)
        for face in face_candidates:
            # Only a lone face may be extended over speech during which it is not visible. A face
            # that is its own limit is not extended.
            limits = voice if len(face_candidates) == 1 else face
            candidates += _with_and_without_speech(face, turn, limits, settings)
        candidates.append(voice)
    return candidates


def _empty_part(empty_window: Candidate, start_s: float, end_s: float) -> Candidate:
    """Narrow the empty window to an interval. An `end_s` beyond the window's is clipped."""
    part = empty_window.with_times(start_s, min(end_s, empty_window.end_s))
    return replace(part, is_last=empty_window.is_last and end_s >= empty_window.end_s)


def _face_candidates(
    part: Candidate, faces: FaceBuffer, frames_until_s: float, settings: AttributionSettings
) -> list[Candidate]:
    """Make a candidate without speech for each interval of `part` in which a tracklet is seen."""
    series_by_tracklet = faces.series_by_tracklet(part.start_s, frames_until_s)
    frame_times_s = faces.frame_times_s(part.start_s, frames_until_s)
    candidates: list[Candidate] = []
    for face in _tracklet_candidates(part, series_by_tracklet, faces):
        candidates += _split_at_absences(face, frame_times_s, faces.frame_duration_s, settings)
    return candidates


def _tracklet_candidates(
    part: Candidate, series_by_tracklet: Mapping[Tracklet, FaceSeries], faces: FaceBuffer
) -> Iterator[Candidate]:
    """Yield a candidate that covers all of `part` for each tracklet."""
    people = list(dict.fromkeys(tracklet.person for tracklet in series_by_tracklet))
    summed_heights = dict.fromkeys(people, 0.0)
    for tracklet, series in series_by_tracklet.items():
        summed_heights[tracklet.person] += box_heights_px(series["box"]).sum()
    prominent_person = faces.identities.most_prominent(summed_heights)
    for tracklet, series in series_by_tracklet.items():
        person = tracklet.person
        yield replace(
            part,
            segment=replace(part.segment, tracks=series),
            person=person,
            tracklet=tracklet,
            others_in_view=tuple(other for other in people if other is not person),
            is_prominent=person is prominent_person,
            is_static_face=faces.identities.is_static_face(person),
        )


def _split_at_absences(
    face: Candidate, frame_times_s: Array, frame_duration_s: float, settings: AttributionSettings
) -> Iterator[Candidate]:
    """Yield the parts of a candidate in which its face is visible, bridging short absences."""
    # A frame with the face lasts until the next analysed frame, unless that is far away.
    starts_s = face.segment.tracks["box"].times_s
    ends_s = np.append(frame_times_s, np.inf)[np.searchsorted(frame_times_s, starts_s) + 1]
    ends_s = np.minimum(ends_s, starts_s + max(2 * frame_duration_s, settings.max_bridged_s))

    # One missing frame is always bridged, however briefly the face is visible.
    share_of_visible_s = settings.max_bridged_share * (ends_s - starts_s).sum()
    max_absence_s = max(min(settings.max_bridged_s, share_of_visible_s), 1.01 * frame_duration_s)
    reappearances = 1 + np.flatnonzero(starts_s[1:] - ends_s[:-1] > max_absence_s)

    for frames in np.split(np.arange(len(starts_s)), reappearances):
        start_s, end_s = float(starts_s[frames[0]]), float(ends_s[frames[-1]])
        segment = face.segment.between(start_s, end_s)
        reaches_start = start_s - face.start_s <= max_absence_s
        reaches_end = face.end_s - end_s <= max_absence_s
        segment = replace(
            segment,
            start_s=face.start_s if reaches_start else start_s,
            end_s=face.end_s if reaches_end else end_s,
        )
        yield replace(face, segment=segment, is_last=face.is_last and reaches_end)


def _with_and_without_speech(
    face: Candidate, turn: WindowTurn, limits: Candidate, settings: EngineSettings
) -> Iterator[Candidate]:
    """Split a face at changes of expression, and yield each part with the speech and without.

    Of each pair, the one that online identity assignment rejects comes first, marked
    `is_alternative`. With the speech, the face is extended to the start and the end of `limits` if
    they are within `max_unseen_speech_s`. A face that is visible during too little of the speech is
    only yielded without it.
    """
    speaking_face = _with_speech(face, turn)
    min_visible_s = min(
        settings.attribution.min_seen_speech_s, total_duration_s(turn.speech_intervals) / 2
    )
    if total_duration_s(speaking_face.speech_within_segment) < min_visible_s:
        yield from split_at_expression_changes(face, settings.expression_change)
        return

    max_extension_s = settings.attribution.max_unseen_speech_s
    is_online_speaker = turn.evidence.speaker is face.person
    preferred = speaking_face if is_online_speaker else face
    for part in split_at_expression_changes(preferred, settings.expression_change):
        silent = _without_speech(part, turn)
        speaking = _with_speech(part, turn)
        if part.start_s == face.start_s and 0 < face.start_s - limits.start_s < max_extension_s:
            speaking = speaking.with_times(limits.start_s, speaking.end_s)
        if part.end_s == face.end_s and 0 < limits.end_s - face.end_s < max_extension_s:
            speaking = speaking.with_times(speaking.start_s, limits.end_s)
            speaking = replace(speaking, is_last=limits.is_last)
        yield replace(silent if is_online_speaker else speaking, is_alternative=True)
        yield speaking if is_online_speaker else silent


def _voice_candidate(
    part: Candidate,
    turn: WindowTurn,
    face_candidates: Sequence[Candidate],
    settings: AttributionSettings,
) -> Candidate:
    """Make the candidate that has a turn's speech and no face."""
    start_s = turn.evidence.start_s - settings.voice_margin_s
    end_s = turn.evidence.end_s + settings.voice_margin_s
    if start_s < part.start_s + settings.voice_sliver_s:
        start_s = part.start_s
    if end_s > part.end_s - settings.voice_sliver_s:
        end_s = part.end_s

    people_in_view = tuple(
        dict.fromkeys(
            face.person for face in face_candidates if face.person and not face.is_static_face
        )
    )
    # If the online speaker is in view, this is the alternative that someone else spoke. It gets an
    # anonymous person, so that the speaker's profile is not applied to it.
    speaker_in_view = turn.evidence.speaker in people_in_view
    return replace(
        _with_speech(part, turn).with_times(start_s, end_s),
        person=Person("") if speaker_in_view else turn.evidence.speaker,
        others_in_view=people_in_view,
        is_alternative=speaker_in_view,
    )


def _with_speech(candidate: Candidate, turn: WindowTurn) -> Candidate:
    speech = turn.speech
    return replace(
        candidate,
        segment=replace(candidate.segment, speech=speech.samples, speech_start_s=speech.start_s),
        turn=turn.evidence,
        speech_intervals=turn.speech_intervals,
        overlap_intervals=turn.evidence.overlapped,
    )


def _without_speech(candidate: Candidate, turn: WindowTurn) -> Candidate:
    return replace(
        candidate,
        segment=replace(candidate.segment, speech=None),
        turn=turn.evidence,
        speech_intervals=(),
        overlap_intervals=(),
    )
