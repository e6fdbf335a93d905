"""A whole small study, composed from RAVDESS: each actor "responds" to events with an emotion.

python demos/study.py RAVDESS_FOLDER OUTPUT_FOLDER [ACTORS]
"""

import sys
from pathlib import Path

import numpy as np
import pandas
from scipy.io import wavfile

import affectfusion
from affectfusion.media.recording import Recording, read_sound
from affectfusion.media.writing import VideoWriter

ravdess, folder = Path(sys.argv[1]), Path(sys.argv[2])
actors = range(1, 1 + int(sys.argv[3] if sys.argv[3:] else 12))
CODES, SECONDS = {"neutral": "01", "happy": "03", "angry": "05"}, 3.0
ORDER = ["neutral", "happy", "neutral", "angry", "neutral", "angry", "neutral", "happy"]


def compose(actor, path):
    """One clip after another, each for the same time."""
    frames, sounds = [], []
    for index, emotion in enumerate(ORDER):
        name = f"01-01-{CODES[emotion]}-01-0{1 + index // 4}-0{1 + index // 2 % 2}-{actor:02}.mp4"
        clip = next(ravdess.rglob(name))
        excerpt = [
            frame for frame in Recording(clip, sound=False) if 0.3 <= frame.time_s < 0.3 + SECONDS
        ]
        first_s = excerpt[0].time_s
        frames += [(index * SECONDS + frame.time_s - first_s, frame.rgb()) for frame in excerpt]
        sounds.append(np.pad(read_sound(clip), (0, 16_000))[5_000:][: round(16_000 * SECONDS)])
    wavfile.write(sound := folder / "sound.wav", 16_000, np.concatenate(sounds))
    with VideoWriter(path, sound_from=sound) as writer:
        for time_s, picture in frames:
            writer.add(time_s, picture)
    sound.unlink()


(folder / "recordings").mkdir(parents=True, exist_ok=True)
for actor in actors:
    compose(actor, folder / f"recordings/p{actor:02}.mp4")
people = [(f"p{n:02}.mp4", f"{n:03}", "man" if n % 2 else "woman") for n in actors]
trials = [(index * SECONDS, SECONDS, emotion) for index, emotion in enumerate(ORDER)]
emotional = [(onset, length, emotion) for onset, length, emotion in trials if emotion != "neutral"]
acted = [(file, *trial) for file, *_ in people for trial in trials]
for name, rows, columns in (
    ("participants", people, ["file", "participant", "sex"]),
    ("trials", emotional, ["onset", "duration", "trial_type"]),
    # What the actors were asked to show stands in for a coder.
    ("script", acted, ["file", "start", "duration", "label"]),
):
    pandas.DataFrame(rows, columns=columns).to_csv(folder / f"{name}.csv", index=False)

affectfusion.load().score_into(folder / "results.csv", folder / "recordings", per="frame")
tables = affectfusion.analyse(
    folder / "results.csv",
    folder / "analysis",
    participants=folder / "participants.csv",
    events=folder / "trials.csv",
    codes=folder / "script.csv",
)
scales = tables["events"].query("measure in ('valence', 'arousal')")
each = scales.groupby(["measure", "trial_type", "participant"]).change.mean()
print(each.groupby(["measure", "trial_type"]).agg(["mean", "min", "count"]).round(2))
print(f"Open {folder / 'analysis' / 'report.html'}")
