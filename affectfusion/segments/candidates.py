"""A window's segments for every way in which its speech might be attributed.

Who spoke is known only at the end of a recording, when the window's pictures and sound are gone. So
each face is offered with the speech and without it, and the speech without any face.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.people.tracklets import Person, Tracklet
from affectfusion.segments.attribution import AttributionSettings
from affectfusion.segments.changes import divided
from affectfusion.segments.face_buffer import FaceBuffer, Tracks
from affectfusion.segments.records import Segment, total_s
from affectfusion.segments.settings import EngineSettings
from affectfusion.segments.turns import Turn


def candidates(
    window: Segment,
    turns: Sequence[Turn],
    faces: FaceBuffer,
    until_s: float,
    settings: EngineSettings,
) -> list[Segment]:
    """All of a window's candidates, of which `attribute` chooses.

    Parameters
    ----------
    window
        The whole window, with nobody in it. It is the first candidate.
    turns
        Its speech, if it has any.
    faces, until_s
        Where its frames are, and up to when they count.
    """
    found = [window]
    parts: Sequence[Turn | None] = turns or (None,)
    for turn in parts:
        start_s, stop_s = (turn.start_s, turn.end_s) if turn else (window.start_s, until_s)
        part = replace(
            window,
            start_s=start_s,
            end_s=min(stop_s, window.end_s),
            last=window.last and stop_s >= window.end_s,
        )
        in_view = faces.between(start_s, stop_s)
        frames_s = faces.times_s(start_s, stop_s)
        seen = [
            piece
            for segment in _of_faces(part, in_view, faces)
            for piece in _while_seen(segment, frames_s, faces.frame_s, settings.attribution)
        ]
        if not turn:
            for face in seen:
                found += divided(face, settings.expression_change)
            continue
        voice = _voice_alone(part, turn, seen, settings.attribution)
        for face in seen:
            found += _with_and_without_speech(
                face, turn, voice if len(seen) == 1 else face, settings
            )
        found.append(voice)
    return found


def _of_faces(
    part: Segment, in_view: Mapping[Tracklet, Tracks], faces: FaceBuffer
) -> Iterator[Segment]:
    people = list(dict.fromkeys(tracklet.person for tracklet in in_view))
    sizes = dict.fromkeys(people, 0.0)
    for tracklet, tracks in in_view.items():
        sizes[tracklet.person] += tracks["box"].values[:, 3].sum()
    prominent = faces.identities.most_prominent(sizes)
    for tracklet, tracks in in_view.items():
        person = tracklet.person
        company = tuple(other for other in people if other is not person)
        yield replace(
            part,
            person=person,
            tracklet=tracklet,
            tracks=tracks,
            prominent=person is prominent,
            company=company,
            picture=faces.identities.is_picture(person),
        )


def _while_seen(
    segment: Segment, frames_s: Array, frame_s: float, settings: AttributionSettings
) -> Iterator[Segment]:
    """The stretches of a segment in which its face shows. A frame lasts until the next one."""
    seen_s = segment.tracks["box"].times_s
    ends_s = np.append(frames_s, np.inf)[np.searchsorted(frames_s, seen_s) + 1]
    ends_s = np.minimum(ends_s, seen_s + max(2 * frame_s, settings.max_bridged_s))
    share_s = settings.max_bridged_share * (ends_s - seen_s).sum()
    bridged_s = max(min(settings.max_bridged_s, share_s), 1.01 * frame_s)
    breaks = 1 + np.flatnonzero(seen_s[1:] - ends_s[:-1] > bridged_s)
    for frames in np.split(np.arange(len(seen_s)), breaks):
        start_s, end_s = float(seen_s[frames[0]]), float(ends_s[frames[-1]])
        piece = segment.between(start_s, end_s)
        start_s = segment.start_s if start_s - segment.start_s <= bridged_s else start_s
        to_the_end = segment.end_s - end_s <= bridged_s
        end_s = segment.end_s if to_the_end else end_s
        yield replace(piece, start_s=start_s, end_s=end_s, last=segment.last and to_the_end)


def _with_and_without_speech(
    face: Segment, turn: Turn, heard: Segment, settings: EngineSettings
) -> Iterator[Segment]:
    """Both ways for each expression, with the one that is believed so far last. With the speech,
    the face also takes a short stretch before and after it in which the voice is `heard`."""
    speaking = _with_speech(face, turn)
    if speaking.spoken_s < min(settings.attribution.min_seen_speech_s, total_s(turn.spoken) / 2):
        yield from divided(face, settings.expression_change)
        return
    max_unseen_s = settings.attribution.max_unseen_speech_s
    speaks = turn.evidence.speaker is face.person
    for part in divided(speaking if speaks else face, settings.expression_change):
        silent = replace(part, speech=None, spoken=(), overlapped=(), turn=turn.evidence)
        speaking = _with_speech(part, turn)
        if part.start_s == face.start_s and 0 < face.start_s - heard.start_s < max_unseen_s:
            speaking = replace(speaking, start_s=heard.start_s)
        if part.end_s == face.end_s and 0 < heard.end_s - face.end_s < max_unseen_s:
            speaking = replace(speaking, end_s=heard.end_s, last=heard.last)
        doubted, believed = (silent, speaking) if speaks else (speaking, silent)
        yield from (replace(doubted, alternative=True), believed)


def _voice_alone(
    part: Segment, turn: Turn, faces: Sequence[Segment], settings: AttributionSettings
) -> Segment:
    """While its speaker is in view, it stands for someone else, who has no profile."""
    speaker = turn.evidence.speaker
    company = tuple(
        dict.fromkeys(face.person for face in faces if face.person and not face.picture)
    )
    in_view = speaker in company
    person = Person("") if in_view else speaker
    margin_s, sliver_s = settings.voice_margin_s, settings.voice_sliver_s
    start_s, end_s = turn.evidence.start_s - margin_s, turn.evidence.end_s + margin_s
    start_s = part.start_s if start_s < part.start_s + sliver_s else start_s
    end_s = part.end_s if end_s > part.end_s - sliver_s else end_s
    voice = replace(_with_speech(part, turn), start_s=start_s, end_s=end_s)
    return replace(voice, person=person, company=company, alternative=in_view)


def _with_speech(segment: Segment, turn: Turn) -> Segment:
    return replace(
        segment,
        speech=turn.speech.samples,
        speech_start_s=turn.speech.start_s,
        spoken=turn.spoken,
        overlapped=turn.evidence.overlapped,
        turn=turn.evidence,
    )
