"""A camera, by number or stream URL, through FFmpeg."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any

import av
from av.container import InputContainer
from av.device import DeviceInfo, enumerate_input_devices

from affectfusion.core.errors import MediaError
from affectfusion.media.events import Frame

# Opening a stream includes watching its first seconds, to learn its format.
_OPENING_S, _READING_S = 20.0, 3.0
_POLL_S = 0.005
# Each system's driver, and how it spells a camera.
_DRIVER, _ADDRESS = {
    "darwin": ("avfoundation", "{number}:none"),
    "win32": ("dshow", "video={name}"),
}.get(sys.platform, ("v4l2", "/dev/video{number}"))
# A mode that nearly every camera has, and failing that its own choice.
_MODES: tuple[dict[str, str], ...] = (
    {"video_size": "640x480", "framerate": "30"},
    {"framerate": "30"},
    {},
)


@contextmanager
def open_camera(camera: int | str, clock: Callable[[], float]) -> Iterator[Iterator[Frame]]:
    """Its frames, stamped on arrival. They end in `MediaError` when it goes away."""
    # A URL may hold a password, so messages leave it out.
    name = f"camera {camera}" if isinstance(camera, int) else "the camera's stream"
    container = _opened(camera)
    if container is None:
        raise MediaError(f"{name} cannot be opened")

    def frames() -> Iterator[Frame]:
        with suppress(av.FFmpegError):
            for stream in container.streams.video[:1]:
                for packet in _packets(container, stream):
                    with suppress(av.InvalidDataError):  # A stream may be joined mid-picture.
                        for frame in stream.decode(packet):
                            rgb: Callable[[], Any] = partial(frame.to_ndarray, format="rgb24")
                            yield Frame(clock(), 0.0, cache(rgb))
        raise MediaError(f"{name} stopped sending pictures")

    with container:
        yield frames()


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator[Any]:
    """macOS's driver does not wait for a picture, but answers EAGAIN until it has one."""
    last_s = time.monotonic()
    while time.monotonic() - last_s < _READING_S:
        try:
            for packet in container.demux(stream):
                yield packet
                last_s = time.monotonic()
            return
        except BlockingIOError:
            time.sleep(_POLL_S)


def camera_names() -> dict[int, str]:
    return {number: device.description for number, device in _cameras().items()}


def _cameras() -> dict[int, DeviceInfo]:
    try:
        devices = enumerate_input_devices(_DRIVER)
    except (av.FFmpegError, ValueError):
        return {}
    cameras = [device for device in devices if "audio" not in device.media_types]
    if _DRIVER == "v4l2":
        return {int(device.name.removeprefix("/dev/video")): device for device in cameras}
    return dict(enumerate(cameras))


def _opened(camera: int | str) -> InputContainer | None:
    if isinstance(camera, str):
        with suppress(av.FFmpegError):
            return av.open(camera, timeout=(_OPENING_S, _READING_S))
        return None
    device = _cameras().get(camera)
    address = _ADDRESS.format(number=camera, name=device and device.name)
    for mode in _MODES:
        with suppress(av.FFmpegError):
            return av.open(address, format=_DRIVER, options=dict(mode))
    return None
