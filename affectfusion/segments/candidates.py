"""A window's segments for every way in which its speech might be attributed.

Who spoke is known only at the end of a recording, when the window's pictures and sound are gone. So
each face is offered with the speech and without it, and the speech without any face.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.people.tracklets import Person, Tracklet
from affectfusion.segments.changes import divided
from affectfusion.segments.face_buffer import FaceBuffer, Tracks
from affectfusion.segments.records import Segment, total_s
from affectfusion.segments.turns import Turn

# A face that is lost for no longer than this counts as seen, if it is not also this share of the
# time in which it shows.
_BRIDGED_S, _BRIDGED_SHARE = 0.5, 0.25
# A face gets a turn's voice if it shows during this much of the speech, or during half of it.
_LEAST_SPEECH_S = 0.2
# A lone face that speaks keeps its row while it is heard but not seen, for up to this long.
_UNSEEN_S = 1.0
# A voice without a face reaches this far into the silence before and after its words, and
# takes what is left of its turn too, if that is a sliver.
_MARGIN_S, _SLIVER_S = 0.5, 0.15


def candidates(
    window: Segment, turns: Sequence[Turn], faces: FaceBuffer, until_s: float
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
            for piece in _while_seen(segment, frames_s, faces.frame_s)
        ]
        if not turn:
            found += [expression for face in seen for expression in divided(face)]
            continue
        voice = _voice_alone(part, turn, seen)
        for face in seen:
            found += _with_and_without_speech(face, turn, voice if len(seen) == 1 else face)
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


def _while_seen(segment: Segment, frames_s: Array, frame_s: float) -> Iterator[Segment]:
    """The stretches of a segment in which its face shows. A frame lasts until the next one."""
    seen_s = segment.tracks["box"].times_s
    ends_s = np.append(frames_s, np.inf)[np.searchsorted(frames_s, seen_s) + 1]
    ends_s = np.minimum(ends_s, seen_s + max(2 * frame_s, _BRIDGED_S))
    bridged_s = max(min(_BRIDGED_S, _BRIDGED_SHARE * (ends_s - seen_s).sum()), 1.01 * frame_s)
    breaks = 1 + np.flatnonzero(seen_s[1:] - ends_s[:-1] > bridged_s)
    for frames in np.split(np.arange(len(seen_s)), breaks):
        start_s, end_s = float(seen_s[frames[0]]), float(ends_s[frames[-1]])
        piece = segment.between(start_s, end_s)
        start_s = segment.start_s if start_s - segment.start_s <= bridged_s else start_s
        to_the_end = segment.end_s - end_s <= bridged_s
        end_s = segment.end_s if to_the_end else end_s
        yield replace(piece, start_s=start_s, end_s=end_s, last=segment.last and to_the_end)


def _with_and_without_speech(face: Segment, turn: Turn, heard: Segment) -> Iterator[Segment]:
    """Both ways for each expression, with the one that is believed so far last. With the speech,
    the face also takes a short stretch before and after it in which the voice is `heard`."""
    speaking = _with_speech(face, turn)
    if speaking.spoken_s < min(_LEAST_SPEECH_S, total_s(turn.spoken) / 2):
        yield from divided(face)
        return
    speaks = turn.evidence.speaker is face.person
    for part in divided(speaking if speaks else face):
        silent = replace(part, speech=None, spoken=(), overlapped=(), turn=turn.evidence)
        speaking = _with_speech(part, turn)
        if part.start_s == face.start_s and 0 < face.start_s - heard.start_s < _UNSEEN_S:
            speaking = replace(speaking, start_s=heard.start_s)
        if part.end_s == face.end_s and 0 < heard.end_s - face.end_s < _UNSEEN_S:
            speaking = replace(speaking, end_s=heard.end_s, last=heard.last)
        doubted, believed = (silent, speaking) if speaks else (speaking, silent)
        yield from (replace(doubted, alternative=True), believed)


def _voice_alone(part: Segment, turn: Turn, faces: Sequence[Segment]) -> Segment:
    """While its speaker is in view, it stands for someone else, who has no profile."""
    speaker = turn.evidence.speaker
    company = tuple(
        dict.fromkeys(face.person for face in faces if face.person and not face.picture)
    )
    in_view = speaker in company
    person = Person("") if in_view else speaker
    start_s, end_s = turn.evidence.start_s - _MARGIN_S, turn.evidence.end_s + _MARGIN_S
    start_s = part.start_s if start_s < part.start_s + _SLIVER_S else start_s
    end_s = part.end_s if end_s > part.end_s - _SLIVER_S else end_s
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
