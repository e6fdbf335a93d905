"""Who is who, on recordings composed from the corpora.

python -m benchmarks.identity [films] [dialogues] [--development]

With --development it takes the people on whom the thresholds were set, and else only others.
"""

import sys
from collections import defaultdict

import numpy as np

import affectfusion
from affectfusion.corpora import read_corpora
from benchmarks.common import CORPORA, print_table
from tests import scenes

DEVELOPMENT = "--development" in sys.argv
recognizer = affectfusion.load()


def people_of(name):
    """Each speaker's files."""
    table = CORPORA / name / "labels.csv"
    found = defaultdict(list)
    for clip in read_corpora(table if table.exists() else f"{name}={CORPORA / name}"):
        if (int(clip.speaker) <= {"ravdess": 8, "javanese": 3}[name]) == DEVELOPMENT:
            found[clip.speaker].append(clip.path)
    return found


def drawn(people, count, turns, rng):
    """So many turns of so many people, each a clip in any emotion."""
    cast = [str(one) for one in rng.choice(sorted(people), count, replace=False)]
    left = {who: list(rng.permutation(people[who])) * turns for who in cast}
    return [(left[who].pop(), who) for who in scenes.order(cast, turns, rng)]


def films(count=60):
    people, rng, results = people_of("ravdess"), np.random.default_rng(0), []
    for index in range(count):
        cast = 2 + index % 3
        film = scenes.cut_film(drawn(people, cast, 2 * cast + 2, rng), rng)
        seen = [row for row in recognizer.score(film.recording) if row.face]
        right_number = len({row.person for row in seen}) == cast
        results.append((right_number, scenes.share_right(film.truth, seen)))
    header = ["films", "right number of people", "face time on the right one"]
    print_table(header, [(count, *np.mean(results, axis=0))])


def dialogues(count=20):
    rows = []
    for name, mouthing in (("rests", False), ("mouths other words", True)):
        people, rng, results = people_of("javanese"), np.random.default_rng(0), []
        for _ in range(count):
            turns = [(path, index % 2) for index, (path, _) in enumerate(drawn(people, 2, 8, rng))]
            talk = scenes.dialogue(turns, 0.2, mouthing=mouthing)
            results.append(scenes.on_the_right_face(talk, recognizer.score(talk.recording)))
        rows.append((name, np.mean(results)))
    print_table([f"{count} dialogues; the listener", "speech on the right face"], rows)


if __name__ == "__main__":
    parts = [part for part in (films, dialogues) if part.__name__ in sys.argv]
    for part in parts or (films, dialogues):
        part()
