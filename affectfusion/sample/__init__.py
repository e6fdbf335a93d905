"""The synthetic talking-head recording that `demo` and the tests score.

The picture is matplotlib's public-domain portrait of Grace Hopper, animated. speech.opus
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
from affectfusion.media.pixels import sample_bilinear
from affectfusion.media.recording import read_sound
from affectfusion.media.writing import VideoWriter
from affectfusion.people.tracker import FaceTracker

PORTRAIT = Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg")
SPEECH = Path(__file__).with_name("speech.opus")
# The sample's frame rate, in frames a second.
_FPS = 20
# How far the portrait sways to either side, in degrees.
_SWAY_DEGREES = 3
# How far the jaw drops when the mouth is wide open, in head sizes.
_MAX_JAW_DROP = 0.18
# The band of the upper formants, whose level drives the mouth's opening, in hertz.
_FORMANT_BAND_HZ = (1200, 3400)


def write_sample(path: Path) -> None:
    """Write the sample to an .mp4 file: about 7 s of one face, whose jaw moves with the speech."""
    speech = read_sound(SPEECH)
    with VideoWriter(path, sound_from=SPEECH) as writer:
        for index, frame in enumerate(_animate(read_picture(PORTRAIT)[:480], speech)):
            writer.add(index / _FPS, frame)


def _animate(portrait: Array, speech: Array) -> Iterator[Array]:
    """Yield RGB frames of the portrait swaying, with a jaw that drops as it speaks."""
    first_face = 1  # The tracker numbers faces from 1.
    landmarks = FaceTracker().update(0.0, portrait)[first_face].points
    size = head_size(landmarks)
    mouth_x, mouth_y, _ = landmarks[[UPPER_LIP_INNER, LOWER_LIP_INNER]].mean(axis=0)
    # Pixel positions are complex numbers, x + iy, so that a rotation is a multiplication.
    rows, columns = np.indices(portrait.shape[:2], np.float32)
    positions = np.asarray(columns + 1j * rows)
    pivot = np.complex64(mouth_x + 1j * len(portrait))
    for index, opening in enumerate(_mouth_openings(speech)):
        rotation = np.complex64(np.exp(1j * math.radians(_SWAY_DEGREES * math.sin(index / _FPS))))
        source = (positions - pivot) * rotation + pivot
        # These are each pixel's offsets from the mouth, in head sizes.
        across = (source.real - mouth_x) / size
        down = (source.imag - mouth_y) / size
        falloff = np.exp(-np.square(np.square(across / 0.5)) - np.square(down / 1.2))
        drop = _MAX_JAW_DROP * opening * falloff
        frame = sample_bilinear(portrait, source.real, source.imag - size * np.clip(down, 0, drop))
        inside_mouth = (down > 0) & (down < drop) & (np.abs(across) < 0.33)
        frame[inside_mouth] //= 3
        yield frame


def _mouth_openings(speech: Array) -> Array:
    """Estimate from the speech how far the mouth is open in each frame, from 0 to 1."""
    hop = SAMPLE_RATE // _FPS
    windows = speech[: len(speech) // hop * hop].reshape(-1, hop) * np.hanning(hop)
    frequencies_hz = np.fft.rfftfreq(hop, 1 / SAMPLE_RATE)
    low_hz, high_hz = _FORMANT_BAND_HZ
    band = np.fft.rfft(windows)[:, (frequencies_hz >= low_hz) & (frequencies_hz < high_hz)]
    loudness = np.linalg.norm(band, axis=1) ** 0.6
    # A mouth moves about one frame before its sound is heard.
    return np.roll(loudness / loudness.max(), -1)
