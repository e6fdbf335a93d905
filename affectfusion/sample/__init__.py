"""The synthetic recording that `demo` scores.

The picture is matplotlib's public-domain portrait of Grace Hopper, moved about. speech.opus
is eSpeak NG's voice "en-us+f3", saying that the recording is synthetic.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import matplotlib
import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.alignment import head_size
from affectfusion.face.landmarks import LOWER_LIP_INNER, UPPER_LIP_INNER
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.media.pictures import read_picture
from affectfusion.media.pixels import sampled
from affectfusion.media.recording import read_sound
from affectfusion.media.writing import VideoWriter
from affectfusion.people.tracker import FaceTracker

PORTRAIT = Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg")
SPEECH = Path(__file__).with_name("speech.opus")
_FPS = 20


def write_sample(path: Path) -> None:
    speech = read_sound(SPEECH)
    with VideoWriter(path, sound_from=SPEECH) as writer:
        for index, frame in enumerate(_talking(read_picture(PORTRAIT)[:480], speech)):
            writer.add(index / _FPS, frame)


def _talking(portrait: Array, speech: Array) -> Iterator[Array]:
    """The portrait swaying, with a jaw that drops as it speaks."""
    points = FaceTracker().update(0.0, portrait)[1].points
    size = head_size(points)
    mouth_x, mouth_y, _ = points[[UPPER_LIP_INNER, LOWER_LIP_INNER]].mean(axis=0)
    places = np.indices(portrait.shape[:2], np.float32)
    pivot = np.complex64(mouth_x + 1j * len(portrait))
    for index, level in enumerate(_openings(speech)):
        sway = np.complex64(np.exp(1j * math.radians(3 * math.sin(index / _FPS))))
        turned = (places[1] + 1j * places[0] - pivot) * sway + pivot
        across, down = (turned.real - mouth_x) / size, (turned.imag - mouth_y) / size
        drop = 0.18 * level * np.exp(-np.square(np.square(across / 0.5)) - np.square(down / 1.2))
        frame = sampled(portrait, turned.real, turned.imag - size * np.clip(down, 0, drop))
        frame[(down > 0) & (down < drop) & (np.abs(across) < 0.33)] //= 3
        yield frame


def _openings(speech: Array) -> Array:
    """For each frame, how far the mouth is open, up to 1. An open mouth lets out the upper
    formants, and moves a frame before it is heard."""
    step = SAMPLE_RATE // _FPS
    frames = speech[: len(speech) // step * step].reshape(-1, step) * np.hanning(step)
    hertz = np.fft.rfftfreq(step, 1 / SAMPLE_RATE)
    upper = np.fft.rfft(frames)[:, (hertz >= 1200) & (hertz < 3400)]
    loudness = np.linalg.norm(upper, axis=1) ** 0.6
    return np.roll(loudness / loudness.max(), -1)
