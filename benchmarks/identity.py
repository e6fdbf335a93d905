"""Measure face re-identification, diarization and active speaker detection.

The recordings are composed from the corpora, but for the real meetings of `ami`.

python -m benchmarks.identity [films] [actors] [voices] [overlaps] [dialogues] [ami] [--development]

With --development it takes the people on whom the thresholds were set, and else only others.
`ami` needs `pip install pyannote.metrics`.
"""

import sys
from collections import defaultdict

import numpy as np

import affectfusion
from affectfusion.corpora import read_corpora
from affectfusion.media.recording import read_sound
from affectfusion.results.rttm import read_rttm
from benchmarks.common import CORPORA, print_table
from tests import scenes

DEVELOPMENT = "--development" in sys.argv
# For each corpus, a function from a speaker's number to (is for development, is for the test).
# No network was trained on either kind of speaker.
USES = {
    "ravdess": lambda number: (number <= 8, number > 8),
    "javanese": lambda number: (number <= 3, number > 3),
    "crema-d": lambda number: (number % 8 == 2 and number < 1066, number % 8 == 4),
    "librispeech": lambda number: (number % 8 == 2, False),
    "speechocean": lambda number: (number % 8 == 2, False),
}
ACTED = ("crema-d", "ravdess", "emovo") if DEVELOPMENT else ("crema-d", "ravdess")
CALM = ("librispeech", "speechocean") if DEVELOPMENT else ("common-voice",)
SILENT_CLIP = "1076_MTI_SAD_XX"
recognizer = affectfusion.load()


def people_of(name, label=None):
    """Return each usable speaker's files in a corpus, with only one label if it is given."""
    table = CORPORA / name / "labels.csv"
    paths_by_speaker = defaultdict(list)
    for clip in read_corpora(table if table.exists() else f"{name}={CORPORA / name}"):
        usable = name not in USES or USES[name](int(clip.speaker))[not DEVELOPMENT]
        if usable and label in (None, clip.label) and clip.path.stem != SILENT_CLIP:
            paths_by_speaker[clip.speaker].append(clip.path)
    return paths_by_speaker


def voices_of(name, label=None):
    """Return each speaker's turns. A reader's long clips are cut into turns of about 3 s."""
    people = people_of(name, label)
    if name in ACTED:
        return people
    parts = defaultdict(list)
    for who, paths in people.items():
        for samples in map(read_sound, paths):
            speech = samples[slice(*scenes.speech_in(samples))]
            parts[who] += np.array_split(speech, max(round(len(speech) / 48_000), 1))
    return {who: turns for who, turns in parts.items() if len(turns) > 1}


def drawn(people, count, turns, rng):
    """Draw `turns` turns of `count` people, as (clip, who), in any emotion."""
    cast = [str(name) for name in rng.choice(sorted(people), count, replace=False)]
    unused = {w: [people[w][i] for i in rng.permutation(len(people[w]))] * turns for w in cast}
    return [(unused[who].pop(), who) for who in scenes.order(cast, turns, rng)]


def films(count=60):
    """Print how well two to four people are told apart by face across cuts."""
    people, rng, results = people_of("ravdess"), np.random.default_rng(0), []
    for index in range(count):
        cast = 2 + index % 3
        film = scenes.cut_film(drawn(people, cast, 2 * cast + 2, rng), rng)
        face_rows = [row for row in recognizer.score(film.recording) if row.face]
        right_number = len({row.person for row in face_rows}) == cast
        results.append((right_number, scenes.share_right(film.truth, face_rows)))
    header = ["films", "right number of people", "face time on the right one"]
    print_table(header, [(count, *np.mean(results, axis=0))])


def actors(count=10):
    """Print how well RAVDESS actors 1 to 12 are told apart, shown in turn in the same place.

    --development changes nothing here.
    """
    rng, rows = np.random.default_rng(0), []
    for name, pattern, clips in (("neutral", "01-01-01-*", 1), ("any", "*", 1), ("any", "*", 3)):
        takes = {
            n: sorted(CORPORA.glob(f"ravdess/Actor_{n:02}/{pattern}.mp4")) for n in range(1, 13)
        }
        results = []
        for _ in range(count):
            film = scenes.one_after_another(
                [(path, n) for n in takes for path in rng.choice(takes[n], clips)]
            )
            face_rows = [row for row in recognizer.score(film.recording) if row.face]
            results.append(
                (len({row.person for row in face_rows}), scenes.share_right(film.truth, face_rows))
            )
        people, right = np.transpose(results)
        rows.append(
            (f"{clips} of {name} emotion", sorted(map(int, people)), right.mean(), right.min())
        )
    print_table(["clips of each actor", "people", "face time on the right one", "at worst"], rows)


def conversations(people, count, rng):
    """Yield talks with four turns a person, or as many as a reader has. No sound comes twice."""
    for index in range(count):
        turns = drawn(people, cast := 2 + index % 3, 4 * cast, rng)
        turns = list({id(sound): (sound, who) for sound, who in turns}.values())
        yield scenes.conversation(turns, rng.uniform(0, 0.5, len(turns)))


def monologues(people, rng):
    """Yield for each speaker a recording of up to twenty of their clips."""
    for who, paths in people.items():
        turns = [(path, who) for path in rng.permutation(paths)[:20]]
        yield scenes.conversation(turns, rng.uniform(0, 0.5, len(turns)))


def voices(count=96):
    """Print the share of speech that diarization gives to the right person, by sound alone."""

    def right(talk, **options):
        rows = recognizer.score(talk.recording, **options)
        return scenes.share_right(talk.truth, [row for row in rows if row.voice])

    rows = []
    for name, label in [*((name, None) for name in (*CALM, *ACTED)), ("ravdess", "neutral")]:
        people, rng = voices_of(name, label), np.random.default_rng(0)
        shares = [
            (right(talk), right(talk, speakers=len({who for *_, who in talk.truth})))
            for talk in conversations(people, count, rng)
        ]
        acted = name in ACTED and not label
        alone = np.mean([right(talk) for talk in monologues(people, rng)]) if acted else ""
        rows.append((f"{name} {label or ''}", *np.mean(shares, axis=0), alone))
    header = ["speech on the right person", "with --speakers", "one actor on one person"]
    print_table([f"{count} conversations", *header], rows)


def overlaps(count=20):
    """Print how often overlap is marked when a turn begins 1 s early, or just after the last."""
    rows = []
    for name in (*CALM, *ACTED):
        people, rng, marked = voices_of(name), np.random.default_rng(0), []
        for _ in range(count):
            turns = drawn(people, 2, 2, rng)
            talks = (scenes.conversation(turns, [gap_s, 0]) for gap_s in (-1, 0.1))
            scored = (recognizer.score(talk.recording).overall for talk in talks)
            marked.append([bool(row.details.get("overlap_s")) for row in scored])
        rows.append((name, *np.mean(marked, axis=0)))
    print_table([f"{count} pairs of turns", "marked, of those that overlap", "of others"], rows)


def dialogues(count=20):
    """Print the share of speech that goes to the right one of two faces side by side."""
    rows = []
    for name, mouthing in (("rests", False), ("mouths other words", True)):
        people, rng, results = people_of("javanese"), np.random.default_rng(0), []
        for _ in range(count):
            turns = [(path, index % 2) for index, (path, _) in enumerate(drawn(people, 2, 8, rng))]
            talk = scenes.dialogue(turns, 0.2, mouthing=mouthing)
            results.append(scenes.on_the_right_face(talk, recognizer.score(talk.recording)))
        rows.append((name, np.mean(results)))
    print_table([f"{count} dialogues; the listener", "speech on the right face"], rows)


def ami():
    """Print the diarization error rate on the AMI excerpts, and how well overlap is marked."""
    from pyannote.core import Annotation, Segment, Timeline
    from pyannote.metrics.diarization import DiarizationErrorRate

    def annotation(turns):
        made = Annotation()
        for index, (start_s, end_s, who) in enumerate(turns):
            made[Segment(start_s, end_s), index] = who
        return made.support()

    truth, whole = list(read_rttm(CORPORA / "ami/turns.rttm")), Timeline([Segment(0, 30)])
    errors, marks = defaultdict(DiarizationErrorRate), []
    for path in sorted(CORPORA.glob("ami/*.opus")):
        true, rows = annotation(s for name, s in truth if name == path.stem), recognizer.score(path)
        our_turns = [(*when, row.person) for row in rows for when in row.spoken]
        labelled_turns = [(*when, row.person) for row in rows if row.voice for when in row.spoken]
        for name, turns in {
            "ours": our_turns,
            "only the rows with an emotion": labelled_turns,
            "our speech, all to one speaker": [(*turn[:2], "") for turn in our_turns],
            "the true speech, all to one speaker": [(*turn, "") for turn in true.itersegments()],
        }.items():
            errors[name](true, annotation(turns), uem=whole)
        for row in (row for row in rows if row.voice):
            both_s = true.get_overlap().crop(Segment(*row.span)).duration()
            marks.append((both_s > 0.25, row.details["overlap_s"] > 0))
    parts = ("confusion", "missed detection", "false alarm")
    rows = [(name, abs(e), *(e[part] / e["total"] for part in parts)) for name, e in errors.items()]
    print_table(["AMI, no collar", "diarisation error", *parts], rows)
    true, marked = np.transpose(marks)
    rows = [
        (name, int(selected.sum()), marked[selected].mean())
        for name, selected in (("yes", true), ("no", ~true))
    ]
    print_table(["overlap", "rows", "marked"], rows)


if __name__ == "__main__":
    every = (films, actors, voices, overlaps, dialogues, ami)
    for part in [part for part in every if part.__name__ in sys.argv] or every:
        part()
