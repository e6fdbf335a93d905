"""Films and dialogues composed from corpus clips, with ground truth for who is seen and heard."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from affectfusion import Arrays
from affectfusion.media.events import frame_slot
from affectfusion.media.pixels import resize_bilinear
from affectfusion.media.recording import read_sound
from tests.kit import take

# The audio's sample rate, in hertz.
RATE = 16_000
# The step at which rows are compared with the truth, in seconds.
STEP_S = 0.02
SIDES = ("left", "right")


class Scene(NamedTuple):
    """A composed `recording`, and as its `truth`, a (start_s, end_s, who) for each shot or turn."""

    recording: Arrays
    truth: list


def speech_in(samples):
    """Return the first and last sample of speech, judged by the level of 20 ms frames alone."""
    level = samples[: len(samples) // 320 * 320].reshape(-1, 320).std(axis=1)
    floor = np.quantile(level, 0.1)
    loud = np.flatnonzero(level > floor + 0.07 * (level.max() - floor))
    return 320 * loud[0], 320 * (loud[-1] + 1)


def order(people, count, rng):
    """Draw an order of `count` turns: everyone once, and then anyone but the last speaker."""
    turns = list(people)
    while len(turns) < count:
        turns.append(str(rng.choice([who for who in people if who != turns[-1]] or people)))
    return turns


def conversation(turns, gaps_s):
    """Compose an audio-only scene.

    Parameters
    ----------
    turns
        A (path or 16 kHz samples, who) for each turn. Silence around its speech is trimmed.
    gaps_s
        The pause after each turn, in seconds. A negative one is an overlap.
    """
    parts = [
        source if isinstance(source, np.ndarray) else read_sound(source) for source, _ in turns
    ]
    audio, truth, position = (
        np.zeros(sum(map(len, parts)) + len(parts) * 2 * RATE, np.float32),
        [],
        0,
    )
    for samples, (_, who), gap_s in zip(parts, turns, gaps_s, strict=False):
        speech = samples[slice(*speech_in(samples))]
        audio[position : (end := position + len(speech))] += speech
        truth.append((position / RATE, end / RATE, who))
        position = max(end + round(gap_s * RATE), position)
    return Scene(Arrays(audio=audio[: max(position, end)], sample_rate=RATE), truth)


def at_times(clip, times_s):
    """Pick the clip's nearest frame to each time."""
    return [clip.frames[np.abs(np.subtract(clip.times, time_s)).argmin()] for time_s in times_s]


def cut_film(shots, rng, *, sound=True):
    """Compose a film from `shots`, each a (path, who), with hard cuts.

    Each shot gets a random place, size and mirroring on one grey backdrop, at about 10 fps.
    """
    frames, times, sounds, truth, at_s = [], [], [], [], 0.0
    for path, who in shots:
        clip = take.__wrapped__(path)
        # Some clips open with black frames, and some have three frames a second.
        start_s = max(clip.times[0], 0.3)
        shot_times_s = [
            time_s
            for time_s in clip.times[:: max(len(clip.times) // round(10 * clip.seconds + 1), 1)]
            if time_s >= start_s
        ]
        length_s = round(shot_times_s[-1] + 0.1 - start_s, 2)
        height = int(rng.uniform(170, 340))
        width = height * clip.frames[0].shape[1] // clip.frames[0].shape[0]
        top, left, direction = (
            rng.integers(360 - height),
            rng.integers(640 - width),
            rng.choice([1, -1]),
        )
        for picture in at_times(clip, shot_times_s):
            frames.append(np.full((360, 640, 3), 110, np.uint8))
            frames[-1][top : top + height, left : left + width] = resize_bilinear(
                picture, width, height
            )[:, ::direction]
        times += [at_s + time_s - shot_times_s[0] for time_s in shot_times_s]
        sounds.append(
            np.pad(clip.sound, (0, RATE))[round(shot_times_s[0] * RATE) :][: round(length_s * RATE)]
        )
        truth.append((at_s, at_s := at_s + length_s, who))
    audio = {"audio": np.concatenate(sounds), "sample_rate": RATE} if sound else {}
    return Scene(Arrays(frames=frames, times=times, **audio), truth)


def one_after_another(shots):
    """Concatenate `shots`, each a (path, who) and all of one size, without changing them."""
    frames, times, sounds, truth, at_s = [], [], [], [], 0.0
    for path, who in shots:
        clip = take.__wrapped__(path)
        shot_times_s = np.subtract(clip.times, clip.times[0])
        length_s = shot_times_s[-1] + shot_times_s[1]
        frames += clip.frames
        times += list(at_s + shot_times_s)
        sound = np.pad(clip.sound, (0, RATE))[round(clip.times[0] * RATE) :]
        sounds.append(sound[: round(length_s * RATE)])
        truth.append((at_s, at_s := at_s + length_s, who))
    audio = np.concatenate(sounds)
    return Scene(Arrays(frames=frames, times=times, audio=audio, sample_rate=RATE), truth)


def dialogue(turns, gap_s, *, mouthing=False):
    """Compose two people side by side, who take turns.

    Parameters
    ----------
    turns
        A (path, side) for each turn, where the side is 0 for left and 1 for right.
    gap_s
        The least pause after each turn, in seconds.
    mouthing
        Whether a listener silently repeats their last clip, or only loops its final frames.
    """
    listening_frames = slice(12, None) if mouthing else slice(-9, None)
    clips = [(take.__wrapped__(path), side) for path, side in turns]
    resting = {side: clip.frames[listening_frames] for clip, side in reversed(clips)}
    frames, sounds, truth = [], [], []
    for clip, side in clips:
        first, last = speech_in(clip.sound)
        count = int(np.ceil(10 * ((last - first) / RATE + gap_s)))
        waiting = (resting[1 - side] + resting[1 - side][::-1]) * count
        for speaker, listener in zip(
            at_times(clip, first / RATE + np.arange(count) / 10),
            waiting[:: 3 if mouthing else 2],
            strict=False,
        ):
            frames.append(np.hstack([listener, speaker] if side else [speaker, listener]))
        at_s = sum(map(len, sounds)) / RATE
        sounds.append(np.pad(clip.sound[first:last], (0, count * RATE // 10 - last + first)))
        truth.append((at_s, at_s + (last - first) / RATE, SIDES[side]))
        resting[side] = clip.frames[listening_frames]
    audio = np.concatenate(sounds)
    return Scene(Arrays(frames=frames, fps=10, audio=audio, sample_rate=RATE), truth)


def sampled(path):
    """Decode a clip, and keep the ten frames a second that the engine would analyse."""
    clip = take.__wrapped__(path)
    _, indices = np.unique([frame_slot(time_s, 10) for time_s in clip.times], return_index=True)
    return replace(
        clip, frames=[clip.frames[i] for i in indices], times=[clip.times[i] for i in indices]
    )


def as_arrays(clip):
    """Wrap a `Take` as a source that `Recognizer.score` accepts."""
    return Arrays(frames=clip.frames, times=clip.times, audio=clip.sound, sample_rate=RATE)


def dubbed(picture_clip, sound_clip):
    """Combine one clip's picture with another's sound, for as long as both last."""
    return as_arrays(
        picture_clip.heard(sound_clip.sound[: round(picture_clip.seconds * RATE)]).until(
            sound_clip.seconds
        )
    )


def side_by_side(talker, other, side, seconds=np.inf, shift_s=0.0):
    """Compose two clips, 360 pixels high, of which only the first is audible.

    Parameters
    ----------
    talker, other
        The clips. `other` plays forwards and backwards if it is shorter.
    side
        Where `talker` is: 0 for left and 1 for right.
    seconds
        The longest that the result may be.
    shift_s
        How much later the sound is than the picture, in seconds.
    """
    talker, loop = talker.until(seconds), (other.frames + other.frames[::-1]) * 10
    frames = []
    for pictures in zip(talker.frames, loop, strict=False):
        frames.append(np.zeros((360, 1280, 3), np.uint8))
        for picture, left in zip(pictures, (640 * side, 640 * (1 - side)), strict=True):
            width = min(360 * picture.shape[1] // picture.shape[0], 640)
            frames[-1][:, left : left + width] = resize_bilinear(picture, width, 360)
    sound = np.pad(talker.sound, RATE)[round((1 - shift_s) * RATE) :][: len(talker.sound)]
    return as_arrays(replace(talker, frames=frames, sound=sound))


def rows_on_side(timeline, side):
    """Select the rows of the people in one half of a recording made by `side_by_side`."""
    boxes = {name: rows.overall.box for name, rows in timeline.people.items()}
    return [row for row in timeline if (box := boxes.get(row.person)) and box[0] // 640 == side]


def on_the_right_face(scene, timeline):
    """Return the share of a `dialogue`'s speech that is given to the face that spoke it.

    Sides are told by the faces' boxes. A clip may open in black, so people's numbers do not tell.
    """
    boxes = {name: rows.overall.box for name, rows in timeline.people.items()}
    sides = {name: SIDES[box[0] > 360] if box else name for name, box in boxes.items()}
    spoken = [replace(row, person=sides[row.person]) for row in timeline if row.voice]
    return share_right(scene.truth, spoken, by_name=True)


def share_right(truth, rows, *, by_name=False):
    """Return the share of the true time that `rows` give to the right person.

    The rows' people are matched to the true ones by the Hungarian algorithm, or with `by_name`,
    only where the names are equal.
    """
    people, names = sorted({who for *_, who in truth}), sorted({row.person for row in rows})
    overlap_s = np.zeros((len(people), len(names)))
    for start_s, end_s, who in truth:
        for time_s in np.arange(start_s + STEP_S / 2, end_s, STEP_S):
            present = {row.person for row in rows if row.start <= time_s < row.end}
            for name in present:
                overlap_s[people.index(who), names.index(name)] += STEP_S / len(present)
    if by_name:
        overlap_s *= np.array(people)[:, None] == np.array(names)
    right_s = overlap_s[linear_sum_assignment(overlap_s, maximize=True)].sum()
    return right_s / sum(end_s - start_s for start_s, end_s, _ in truth)
