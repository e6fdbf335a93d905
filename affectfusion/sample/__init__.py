"""The synthetic recording that `demo` scores.

The picture is matplotlib's public-domain portrait of Grace Hopper, moved about. speech.opus
is eSpeak NG's voice "en-us+f3", saying that the recording is synthetic.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import matplotlib
import numpy as np

from affectfusion.arrays import Array
from affectfusion.face.alignment import head_size
from affectfusion.face.landmarks import LOWER_LIP_INNER, UPPER_LIP_INNER
from affectfusion.face.tracker import Tracker
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.media.files import read_sound
from affectfusion.media.pictures import read_picture
from affectfusion.media.writing import VideoWriter

PORTRAIT = Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg")
SPEECH = Path(__file__).with_name("speech.opus")
_FPS = 20


def write_sample(path: Path) -> None:
    speech = read_sound(SPEECH)
    with VideoWriter(path, sound_from=SPEECH) as writer:
        for index, frame in enumerate(_talking(read_picture(PORTRAIT)[:480], speech)):
            writer.add(index / _FPS, frame)


def _talking(portrait: Array, speech: Array) -> Iterator[Array]:
    """The portrait swaying, with a jaw that drops as the speech gets louder."""
    (points,) = Tracker().update(0.0, portrait).values()
    size = head_size(points)
    mouth_x, mouth_y, _ = points[[UPPER_LIP_INNER, LOWER_LIP_INNER]].mean(axis=0)
    y, x = np.indices(portrait.shape[:2], np.float32)
    reach = np.exp(-(((x - mouth_x) / (0.5 * size)) ** 4) - ((y - mouth_y) / (1.2 * size)) ** 2)
    step = SAMPLE_RATE // _FPS
    loudness = speech[: len(speech) // step * step].reshape(-1, step).std(axis=1)
    for index, level in enumerate(loudness / loudness.max()):
        drop = (0.18 * size * level * reach).astype(np.float32)
        frame = cv2.remap(portrait, x, y - np.clip(y - mouth_y, 0, drop), cv2.INTER_LINEAR)
        frame[(y > mouth_y) & (y < mouth_y + drop) & (np.abs(x - mouth_x) < 0.33 * size)] //= 3
        sway = cv2.getRotationMatrix2D((float(mouth_x), 480), 3 * math.sin(index / _FPS), 1)
        yield cv2.warpAffine(frame, sway, frame.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
