"""A camera, by number or stream URL, through OpenCV."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import cv2

from affectfusion.errors import MediaError
from affectfusion.media.events import Frame

# Opening a stream includes watching its first seconds, to learn its format.
_OPENING_MS, _READING_MS = 20_000, 3000
_NUMBERS_TRIED = 8


@contextmanager
def open_camera(camera: int | str, clock: Callable[[], float]) -> Iterator[Iterator[Frame]]:
    """Its frames, stamped on arrival. They end in `MediaError` when it goes away."""
    # A URL may hold a password, so messages leave it out.
    name = f"camera {camera}" if isinstance(camera, int) else "the camera's stream"
    capture = _capture(camera)

    def frames() -> Iterator[Frame]:
        while (read := capture.read())[0]:
            yield Frame(clock(), 0.0, cache(partial(cv2.cvtColor, read[1], cv2.COLOR_BGR2RGB)))
        raise MediaError(f"{name} stopped sending pictures")

    try:
        if not capture.isOpened():
            raise MediaError(f"{name} cannot be opened")
        yield frames()
    finally:
        capture.release()


def camera_names() -> dict[int, str]:
    """The cameras that open, by number."""
    found = {}
    for number in range(_NUMBERS_TRIED):
        capture = _capture(number)
        if capture.isOpened():
            label = Path(f"/sys/class/video4linux/video{number}/name")
            found[number] = (
                label.read_text().strip() if label.exists() else capture.getBackendName()
            )
        capture.release()
    return found


def _capture(camera: int | str) -> cv2.VideoCapture:
    cv2.setLogLevel(0)  # type: ignore[attr-defined]
    if isinstance(camera, int):
        return cv2.VideoCapture(camera)
    limits = [
        cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
        _OPENING_MS,
        cv2.CAP_PROP_READ_TIMEOUT_MSEC,
        _READING_MS,
    ]
    return cv2.VideoCapture(camera, cv2.CAP_FFMPEG, limits)
