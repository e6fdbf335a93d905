"""Measure re-identification and active speaker detection on the real clips of `wild-video`.

python -m benchmarks.wild [people] [animals] [pairs] [sentences] [dubbing] [replay]

`--sheet FILE.png` also draws each person's faces, to look at. They are the corpus's people, so do
not publish it.
"""

import csv
import sys
from functools import cache
from itertools import pairwise, permutations

import numpy as np
from PIL import Image, ImageDraw

import affectfusion
from affectfusion.media.recording import Recording
from benchmarks.common import CORPORA, print_table
from tests import scenes

WILD = CORPORA / "wild-video"
# The clips that show one face, whose speech is all or nearly all that is heard.
LONE_TALKERS = [
    *(f"address-{number}" for number in range(1, 6)),
    *(f"drama-{number:02}" for number in range(1, 12)),
    *(f"witness-{number}" for number in range(1, 5)),
    *("canteen", "car", "restaurant"),
]
# The lone talkers whose clips last about 12 s.
LONG_TALKERS = [*(f"witness-{number}" for number in range(1, 5)), "drama-04", "canteen"]
recognizer = affectfusion.load()


@cache
def talker(name):
    """Decode the named clip at 10 fps."""
    return scenes.sampled(WILD / f"{name}.mp4")


def spoken_s(rows):
    """Return the seconds of speech in the rows that have a voice result."""
    return sum(end_s - start_s for row in rows if row.voice for start_s, end_s in row.spoken)


def main_face(timeline):
    """Return the name of the person with the largest face."""
    faces = [rows.overall for rows in timeline.people.values() if rows.overall.box]
    return max(faces, key=lambda row: row.box[3]).person


def people():
    """Print for each clip how many faces were found, whether that is right, and who spoke."""
    with (WILD / "truth.csv").open() as file:
        truth = list(csv.DictReader(file))
    rows, strips = [], []
    for clip in truth:
        timeline = recognizer.score(path := WILD / clip["file"])
        faces = sorted(int(name) for name in timeline.people if name.isdecimal())
        in_range = int(clip["fewest_faces"]) <= len(faces) <= int(clip["most_faces"])
        at_once = any(
            a.end > b.start
            for person_rows in timeline.people.values()
            for a, b in pairwise(person_rows)
        )
        speech = {
            name: round(spoken_s(person_rows), 1) for name, person_rows in timeline.people.items()
        }
        gap = faces != list(range(1, len(faces) + 1))
        rows.append((path.stem, len(faces), in_range, gap, at_once, offset_of(timeline), speech))
        strips += contact_strips(path, timeline) if "--sheet" in sys.argv else []
    totals = ("all", "", *(sum(row[column] for row in rows) for column in (2, 3, 4)), "", "")
    header = ["faces", "in range", "gap", "two rows at once", "offset", "seconds of speech"]
    print_table(["clip", *header], [*rows, totals])
    if strips:
        strips += [0 * strips[0]] * (len(strips) % 2)
        sheet = np.hstack([np.vstack(half) for half in np.split(np.array(strips), 2)])
        Image.fromarray(sheet).save(sys.argv[sys.argv.index("--sheet") + 1])


def contact_strips(path, timeline, count=8, side=56):
    """Yield for each person a strip of `count` crops of their face, from first to last."""
    frames = {frame.time_s: frame.rgb() for frame in Recording(path, sound=False, fps=10)}
    for name, rows in timeline.people.items():
        moves = [move for row in rows for move in row.moves]
        strip = Image.new("RGB", ((count + 2) * side, side))
        ImageDraw.Draw(strip).text((2, side / 3), f"{path.stem} {name}")
        for column, part in enumerate(np.array_split(moves, count) if moves else [], 2):
            for time_s, x, y, width, height in part[:1]:
                picture = Image.fromarray(frames[min(frames, key=lambda at_s: abs(at_s - time_s))])
                around = x - width / 3, y - height / 3, x + 4 * width / 3, y + 4 * height / 3
                strip.paste(picture.crop(around).resize((side, side)), (column * side, 0))
        yield from [np.array(strip)] * bool(moves)


def animals():
    """Print how many pictures of animals get a label."""
    paths = sorted(CORPORA.glob("animals/*.jpg"))
    labelled = sum(bool(recognizer.score(path).label) for path in paths)
    print_table(["animals", "with a label"], [(len(paths), labelled)])


def pairs():
    """Print how much speech goes to the right face of two, with the sound early, in step or late.

    Each long talker is put beside each other one for 12 s, with the sound of the first.
    """
    natural_offsets_s = {
        name: offset_of(recognizer.score(scenes.as_arrays(talker(name)))) for name in LONG_TALKERS
    }
    rows = []
    for shift_s in (-0.25, 0, 0.25):
        seconds, errors_s = np.zeros(3), []
        for (first, speaker), (second, other) in permutations(enumerate(LONG_TALKERS), 2):
            side = (first + second) % 2
            recording = scenes.side_by_side(talker(speaker), talker(other), side, 12, shift_s)
            timeline = recognizer.score(recording)
            right, wrong = (scenes.rows_on_side(timeline, half) for half in (side, 1 - side))
            seconds += spoken_s(right), spoken_s(wrong), spoken_s(timeline)
            if None not in (offset_of(timeline), natural_offsets_s[speaker]):
                errors_s.append(abs(offset_of(timeline) - shift_s - natural_offsets_s[speaker]))
        rows.append((shift_s, *seconds[:2] / seconds[2], len(errors_s), max(errors_s, default=0.0)))
    header = ["speech on the right face", "on the other", "offsets given", "their largest error"]
    print_table(["sound shifted by", *header], rows)


def offset_of(timeline):
    """Return the audio-visual offset of the timeline's recording in seconds, or None."""
    offsets_s = [
        recording["av_offset_s"] for recording in timeline.about.get("recordings", {}).values()
    ]
    return next(iter(offsets_s), None)


def sentences(count=40):
    """Print how often a sentence goes wholly to the right one of two talking Javanese actors."""
    paths, rng, whole = sorted(CORPORA.glob("javanese/*.mp4")), np.random.default_rng(0), []
    while len(whole) < count:
        speaker, other = rng.choice(paths, 2)
        if speaker.name[:2] != other.name[:2] and speaker.name[3:5] != other.name[3:5]:
            side = len(whole) % 2
            recording = scenes.side_by_side(scenes.sampled(speaker), scenes.sampled(other), side)
            timeline = recognizer.score(recording)
            whole.append(0 < spoken_s(scenes.rows_on_side(timeline, side)) == spoken_s(timeline))
    print_table(
        ["pairs of Javanese clips", "whole sentence on the right face"], [(count, np.mean(whole))]
    )


def dubbing():
    """Print how much speech a lone face gets of its own sound, and of three strangers'."""
    rows, totals = [], np.zeros((2, 2))
    for index, name in enumerate(LONE_TALKERS):
        others = [other for other in LONG_TALKERS if other != name]
        seconds = np.zeros((2, 2))
        for voice in [name, *np.roll(others, index)[:3]]:
            timeline = recognizer.score(scenes.dubbed(talker(name), talker(voice)))
            on_face = timeline.select(person=main_face(timeline))
            seconds[int(voice != name)] += spoken_s(on_face), spoken_s(timeline)
        rows.append((name, *seconds[:, 0] / np.maximum(seconds[:, 1], 1e-9)))
        totals += seconds
    rows.append(("mean of the clips", *np.mean([row[1:] for row in rows], axis=0)))
    rows.append(("all speech", *totals[:, 0] / totals[:, 1]))
    print_table(["lone talker", "keeps of their own speech", "gets of a stranger's"], rows)


def replay():
    """Print how much speech a live replay attributes as `score` does, to a face or to none."""

    def speakers_at(rows, time_s):
        return [
            row.box for row in rows if row.voice and any(a <= time_s < b for a, b in row.spoken)
        ]

    rows = []
    for paths in ([WILD / f"{name}.mp4" for name in LONE_TALKERS], sorted(WILD.glob("*.mp4"))):
        same = []
        for path in paths:
            scored = recognizer.score(path)
            live = [row for row in recognizer.stream(Recording(path)) if row.final]
            for time_s in np.arange(0, scored.overall.end, 0.05):
                if boxes := speakers_at(scored, time_s):
                    same.append(boxes == speakers_at(live, time_s))
        rows.append((len(paths), np.mean(same)))
    print_table(["clips", "speech on the same face as in `score`"], rows)


if __name__ == "__main__":
    every = (people, animals, pairs, sentences, dubbing, replay)
    for part in [part for part in every if part.__name__ in sys.argv] or every:
        part()
