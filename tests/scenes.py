"""Films and dialogues composed from the corpora, with the truth about who is who."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from affectfusion import Arrays
from affectfusion.media.events import slot_of
from affectfusion.media.pixels import resized
from affectfusion.media.recording import read_sound
from tests.kit import take

RATE, STEP_S = 16_000, 0.02
SIDES = ("left", "right")


class Scene(NamedTuple):
    """`truth` has a (start, end, who) for each shot or turn."""

    recording: Arrays
    truth: list


def speech_in(samples):
    """Where it starts and stops, in samples, by its level alone."""
    level = samples[: len(samples) // 320 * 320].reshape(-1, 320).std(axis=1)
    floor = np.quantile(level, 0.1)
    loud = np.flatnonzero(level > floor + 0.07 * (level.max() - floor))
    return 320 * loud[0], 320 * (loud[-1] + 1)


def order(people, count, rng):
    """Everyone once, and then anyone but the last."""
    turns = list(people)
    while len(turns) < count:
        turns.append(str(rng.choice([one for one in people if one != turns[-1]] or people)))
    return turns


def conversation(turns, gaps_s):
    """Voices alone. `turns` are (path or samples, who). A gap below 0 is an overlap."""
    parts = [one if isinstance(one, np.ndarray) else read_sound(one) for one, _ in turns]
    audio, truth, at = np.zeros(sum(map(len, parts)) + len(parts) * 2 * RATE, np.float32), [], 0
    for samples, (_, who), gap_s in zip(parts, turns, gaps_s, strict=False):
        speech = samples[slice(*speech_in(samples))]
        audio[at : (end := at + len(speech))] += speech
        truth.append((at / RATE, end / RATE, who))
        at = max(end + round(gap_s * RATE), at)
    return Scene(Arrays(audio=audio[: max(at, end)], sample_rate=RATE), truth)


def at_times(clip, times_s):
    return [clip.frames[np.abs(np.subtract(clip.times, time_s)).argmin()] for time_s in times_s]


def cut_film(shots, rng, *, sound=True):
    """`shots` are (path, who). Each has its own place, size and mirroring on one backdrop."""
    frames, times, sounds, truth, at_s = [], [], [], [], 0.0
    for path, who in shots:
        clip = take.__wrapped__(path)
        # Some clips open with black frames, and some have three frames a second.
        start_s = max(clip.times[0], 0.3)
        own_s = [
            one
            for one in clip.times[:: max(len(clip.times) // round(10 * clip.seconds + 1), 1)]
            if one >= start_s
        ]
        length_s = round(own_s[-1] + 0.1 - start_s, 2)
        height = int(rng.uniform(170, 340))
        width = height * clip.frames[0].shape[1] // clip.frames[0].shape[0]
        top, left, way = rng.integers(360 - height), rng.integers(640 - width), rng.choice([1, -1])
        for picture in at_times(clip, own_s):
            frames.append(np.full((360, 640, 3), 110, np.uint8))
            frames[-1][top : top + height, left : left + width] = resized(picture, width, height)[
                :, ::way
            ]
        times += [at_s + one - own_s[0] for one in own_s]
        sounds.append(
            np.pad(clip.sound, (0, RATE))[round(own_s[0] * RATE) :][: round(length_s * RATE)]
        )
        truth.append((at_s, at_s := at_s + length_s, who))
    audio = {"audio": np.concatenate(sounds), "sample_rate": RATE} if sound else {}
    return Scene(Arrays(frames=frames, times=times, **audio), truth)


def one_after_another(shots):
    """`shots` are (path, who), all of one size, joined as they are from their first frames on."""
    frames, times, sounds, truth, at_s = [], [], [], [], 0.0
    for path, who in shots:
        clip = take.__wrapped__(path)
        own_s = np.subtract(clip.times, clip.times[0])
        length_s = own_s[-1] + own_s[1]
        frames += clip.frames
        times += list(at_s + own_s)
        sound = np.pad(clip.sound, (0, RATE))[round(clip.times[0] * RATE) :]
        sounds.append(sound[: round(length_s * RATE)])
        truth.append((at_s, at_s := at_s + length_s, who))
    audio = np.concatenate(sounds)
    return Scene(Arrays(frames=frames, times=times, audio=audio, sample_rate=RATE), truth)


def dialogue(turns, gap_s, *, mouthing=False):
    """Two people side by side, who take `turns` (path, side). Each listens as they ended a clip,
    or is `mouthing` all of it again."""
    kept = slice(12, None) if mouthing else slice(-9, None)
    clips = [(take.__wrapped__(path), side) for path, side in turns]
    resting = {side: clip.frames[kept] for clip, side in reversed(clips)}
    frames, sounds, truth = [], [], []
    for clip, side in clips:
        first, last = speech_in(clip.sound)
        count = int(np.ceil(10 * ((last - first) / RATE + gap_s)))
        waiting = (resting[1 - side] + resting[1 - side][::-1]) * count
        for own, other in zip(
            at_times(clip, first / RATE + np.arange(count) / 10),
            waiting[:: 3 if mouthing else 2],
            strict=False,
        ):
            frames.append(np.hstack([other, own] if side else [own, other]))
        at_s = sum(map(len, sounds)) / RATE
        sounds.append(np.pad(clip.sound[first:last], (0, count * RATE // 10 - last + first)))
        truth.append((at_s, at_s + (last - first) / RATE, SIDES[side]))
        resting[side] = clip.frames[kept]
    audio = np.concatenate(sounds)
    return Scene(Arrays(frames=frames, fps=10, audio=audio, sample_rate=RATE), truth)


def sampled(path):
    """A clip with ten frames a second, as the engine would pick them."""
    clip = take.__wrapped__(path)
    _, kept = np.unique([slot_of(time_s, 10) for time_s in clip.times], return_index=True)
    return replace(clip, frames=[clip.frames[i] for i in kept], times=[clip.times[i] for i in kept])


def as_arrays(clip):
    return Arrays(frames=clip.frames, times=clip.times, audio=clip.sound, sample_rate=RATE)


def dubbed(seen, heard):
    """One clip's picture with another's sound, for as long as both last."""
    return as_arrays(seen.heard(heard.sound[: round(seen.seconds * RATE)]).until(heard.seconds))


def side_by_side(heard, other, side, seconds=np.inf, shift_s=0.0):
    """Two clips 360 pixels high, the `heard` one in the left or right half, and its sound later by
    `shift_s`. The other goes to and fro if it is shorter."""
    heard, loop = heard.until(seconds), (other.frames + other.frames[::-1]) * 10
    frames = []
    for pictures in zip(heard.frames, loop, strict=False):
        frames.append(np.zeros((360, 1280, 3), np.uint8))
        for picture, left in zip(pictures, (640 * side, 640 * (1 - side)), strict=True):
            width = min(360 * picture.shape[1] // picture.shape[0], 640)
            frames[-1][:, left : left + width] = resized(picture, width, 360)
    sound = np.pad(heard.sound, RATE)[round((1 - shift_s) * RATE) :][: len(heard.sound)]
    return as_arrays(replace(heard, frames=frames, sound=sound))


def rows_on_side(timeline, side):
    """Of a recording made by `side_by_side`."""
    boxes = {name: own.overall.box for name, own in timeline.people.items()}
    return [row for row in timeline if (box := boxes.get(row.person)) and box[0] // 640 == side]


def on_the_right_face(scene, timeline):
    """The share of a dialogue's speech. A clip may open in black, so numbers do not tell sides."""
    boxes = {name: own.overall.box for name, own in timeline.people.items()}
    sides = {name: SIDES[box[0] > 360] if box else name for name, box in boxes.items()}
    spoken = [replace(row, person=sides[row.person]) for row in timeline if row.voice]
    return share_right(scene.truth, spoken, by_name=True)


def share_right(truth, rows, *, by_name=False):
    """Of the true time, what these rows give to the right person, under the best naming."""
    people, names = sorted({who for *_, who in truth}), sorted({row.person for row in rows})
    shared = np.zeros((len(people), len(names)))
    for start_s, end_s, who in truth:
        for time_s in np.arange(start_s + STEP_S / 2, end_s, STEP_S):
            there = {row.person for row in rows if row.start <= time_s < row.end}
            for name in there:
                shared[people.index(who), names.index(name)] += STEP_S / len(there)
    if by_name:
        shared *= np.array(people)[:, None] == np.array(names)
    right_s = shared[linear_sum_assignment(shared, maximize=True)].sum()
    return right_s / sum(end_s - start_s for start_s, end_s, _ in truth)
