"""Test helpers: edit decoded clips and encode them as users' devices would, and run commands."""

import csv
import os
import subprocess
import sys
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
from scipy.signal import resample_poly

from affectfusion.media.events import SAMPLE_RATE, Frame, Sound
from affectfusion.media.recording import Recording
from affectfusion.media.writing import AAC_OPTIONS

ROOT = Path(__file__).parents[1]
# The folder of real recordings; see docs/development.md.
CORPORA = Path(os.environ.get("CORPORA") or ROOT.parent / "shared" / "corpora").absolute()
# The command line's start, for the Python that runs the tests.
COMMAND = [sys.executable, "-m", "affectfusion"]


@dataclass(frozen=True, repr=False)
class Take:
    """A decoded clip in memory. Its editing methods return a new one.

    Attributes
    ----------
    frames : list of (height, width, 3) arrays
        The RGB pictures.
    times
        Each frame's presentation time, in seconds.
    sound : (samples,) or (channels, samples) array, or None
        The audio at 16 kHz.
    """

    frames: list
    times: list
    sound: np.ndarray | None

    def __repr__(self):
        return f"Take of {self.seconds:.1f} s"

    @property
    def seconds(self):
        """The duration, in which the last frame lasts 1/30 s."""
        return self.times[-1] + 1 / 30 if self.frames else self.sound.shape[-1] / SAMPLE_RATE

    def each(self, change):
        """Apply `change` to every frame."""
        return replace(self, frames=[change(frame) for frame in self.frames])

    def silent(self):
        """Remove the sound."""
        return replace(self, sound=None)

    def heard(self, sound):
        """Replace the sound."""
        return replace(self, sound=sound)

    def until(self, seconds):
        """Keep the first `seconds`."""
        count = int(np.searchsorted(self.times, seconds))
        sound = self._full_sound()[: round(min(seconds, self.seconds) * SAMPLE_RATE)]
        return Take(self.frames[:count], self.times[:count], sound)

    def then(self, other):
        """Append another take of the same size."""
        times = [*self.times, *(self.seconds + time for time in other.times)]
        sound = np.concatenate([self._full_sound(), other._full_sound()])
        return Take(self.frames + other.frames, times, sound)

    def beside(self, other):
        """Put another take's picture on the right, looped if it is shorter, and keep this sound."""
        loop = other.frames + other.frames[::-1]
        frames = [np.hstack([frame, loop[i % len(loop)]]) for i, frame in enumerate(self.frames)]
        return replace(self, frames=frames)

    def events(self):
        """List the `Frame` and `Sound` events in time order, as a file's decoder gives them."""
        events = [
            Frame(time_s, 1 / 30, lambda picture=picture: picture)
            for time_s, picture in zip(self.times, self.frames, strict=True)
        ]
        if self.sound is not None:
            starts = range(0, len(self.sound), 400)
            events += [Sound(i / SAMPLE_RATE, self.sound[i : i + 400]) for i in starts]
        return sorted(events, key=lambda event: event.time_s)

    def save(self, path, *, rate=16_000, layout="mono", sound_at=0.0, rotation=0, options=None):
        """Encode the take with the codecs that suit the path's suffix, and return the path.

        Parameters
        ----------
        rate, layout
            The audio stream's sample rate in hertz, and its channel layout.
        sound_at
            When the audio stream starts, in seconds.
        rotation
            The display rotation to store, in degrees. The pixels are not turned.
        options
            Options for the muxer.
        """
        codecs = {".webm": ("libvpx", "libopus"), ".wav": ("", "pcm_s16le"), ".mp3": ("", "mp3")}
        video_codec, audio_codec = codecs.get(path.suffix.lower(), ("libx264", "aac"))
        with av.open(str(path), "w", options=options or {}) as file:
            packets = []
            if self.frames:
                video = file.add_stream(video_codec, 30, {"preset": "ultrafast", "crf": "14"})
                if video_codec == "libvpx":
                    video.options = {"deadline": "realtime", "b": "3M"}
                video.height, video.width = self.frames[0].shape[:2]
                video.codec_context.time_base = Fraction(1, 1000)
                if rotation:
                    video.set_display_rotation(rotation)
            if self.sound is not None:
                settings = AAC_OPTIONS if audio_codec == "aac" else {}
                audio = file.add_stream(audio_codec, rate, settings, layout=layout)
                planes = resample_poly(np.atleast_2d(self.sound), rate, SAMPLE_RATE, axis=1)
                interleaved = planes.T.reshape(1, -1).astype(np.float32)
                frame = av.AudioFrame.from_ndarray(interleaved, "flt", layout)
                frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
                frame.pts = round(sound_at * rate)
                packets += audio.encode(frame) + audio.encode()
            if self.frames:
                for time, picture in zip(self.times, self.frames, strict=True):
                    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
                    frame.pts, frame.time_base = round(1000 * time), Fraction(1, 1000)
                    packets += video.encode(frame)
                packets += video.encode()
            file.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
        return path

    def _full_sound(self):
        """The sound, cut or padded with silence to the take's duration."""
        full = np.zeros(round(self.seconds * SAMPLE_RATE), np.float32)
        if self.sound is not None:
            full[: len(self.sound)] = self.sound[: len(full)]
        return full


@cache
def take(path, height=None):
    """Decode a file into a `Take`, scaled to `height` pixels if given. The result is cached."""
    events = list(Recording(path))
    frames = [event for event in events if isinstance(event, Frame)]
    sounds = [event.samples for event in events if isinstance(event, Sound)]
    pictures = [frame.rgb() for frame in frames]
    if height:
        size = (round(pictures[0].shape[1] * height / pictures[0].shape[0] / 2) * 2, height)
        pictures = [cv2.resize(picture, size, interpolation=cv2.INTER_AREA) for picture in pictures]
    return Take(pictures, [f.time_s for f in frames], np.concatenate(sounds) if sounds else None)


def film(frames, fps=30):
    """Make a silent take from pictures."""
    frames = list(frames)
    return Take(frames, [index / fps for index in range(len(frames))], None)


def still(picture, seconds):
    """Make a silent take that holds one picture."""
    return film([picture] * round(30 * seconds))


def sound_only(samples):
    """Make a take without a picture from 16 kHz samples."""
    return Take([], [], samples)


def run(*arguments, **options):
    """Run an `affectfusion` command and capture its output. `options` go to `subprocess.run`."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )


def read_csv(path):
    """Read a table as a list of dictionaries of strings."""
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def difference(first, second):
    """Return the total variation distance of two distributions: 0 if equal, 1 if disjoint."""
    assert first and first.keys() == second.keys()
    return sum(abs(first[label] - second[label]) for label in first) / 2


def table_of(path, clips, columns=("file", "label", "speaker")):
    """Write a CSV table with a row for each of `clips`, and return its path."""
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *clips])
    return path
