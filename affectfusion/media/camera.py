"""Capture from a camera, by device number or stream URL, through FFmpeg."""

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

# Seconds allowed for opening a URL. That includes probing the stream's first seconds.
_OPEN_TIMEOUT_S = 20.0
# Seconds without a packet, after which the camera counts as gone.
_READ_TIMEOUT_S = 3.0
# Seconds between two reads from a driver that does not block.
_POLL_S = 0.005
# FFmpeg's input device on this system, and how that device addresses a camera.
_INPUT_FORMAT, _ADDRESS_TEMPLATE = {
    "darwin": ("avfoundation", "{number}:none"),
    "win32": ("dshow", "video={name}"),
}.get(sys.platform, ("v4l2", "/dev/video{number}"))
# Capture options, tried in order: from a mode that nearly every camera has to its default.
_CAPTURE_MODES: tuple[dict[str, str], ...] = (
    {"video_size": "640x480", "framerate": "30"},
    {"framerate": "30"},
    {},
)


@contextmanager
def open_camera(camera: int | str, clock: Callable[[], float]) -> Iterator[Iterator[Frame]]:
    """Open a camera, as a context manager that gives an iterator over its frames.

    Parameters
    ----------
    camera
        A number from `camera_names`, or a stream's URL.
    clock
        Returns the time in seconds, with which each frame is stamped on arrival.

    Raises
    ------
    MediaError
        If the camera cannot be opened. The iterator raises it too, when the camera goes away.
    """
    # A URL may hold a password, so messages leave it out.
    name = f"camera {camera}" if isinstance(camera, int) else "the camera's stream"
    container = _open_container(camera)
    if container is None:
        raise MediaError(f"{name} cannot be opened")

    def frames() -> Iterator[Frame]:
        if container.streams.video:
            with suppress(av.FFmpegError):
                yield from _decode(container, container.streams.video[0], clock)
        raise MediaError(f"{name} stopped sending pictures")

    with container:
        yield frames()


def camera_names() -> dict[int, str]:
    """Return the description of each connected camera, by its number."""
    return {number: device.description for number, device in _list_cameras().items()}


def _decode(
    container: InputContainer, stream: av.VideoStream, clock: Callable[[], float]
) -> Iterator[Frame]:
    for packet in _demux(container, stream):
        # A network stream may be joined in the middle of a frame, which cannot be decoded.
        with suppress(av.InvalidDataError):
            for frame in stream.decode(packet):
                rgb: Callable[[], Any] = partial(frame.to_ndarray, format="rgb24")
                yield Frame(clock(), 0.0, cache(rgb))


def _demux(container: InputContainer, stream: av.VideoStream) -> Iterator[Any]:
    """Yield packets until the stream ends, or none has come for `_READ_TIMEOUT_S`.

    macOS's driver returns EAGAIN until it has a frame, so it is polled.
    """
    last_packet_s = time.monotonic()
    while time.monotonic() - last_packet_s < _READ_TIMEOUT_S:
        try:
            for packet in container.demux(stream):
                yield packet
                last_packet_s = time.monotonic()
            return
        except BlockingIOError:
            time.sleep(_POLL_S)


def _list_cameras() -> dict[int, DeviceInfo]:
    try:
        devices = enumerate_input_devices(_INPUT_FORMAT)
    except (av.FFmpegError, ValueError):
        return {}
    cameras = [device for device in devices if "audio" not in device.media_types]
    if _INPUT_FORMAT == "v4l2":
        return {int(device.name.removeprefix("/dev/video")): device for device in cameras}
    return dict(enumerate(cameras))


def _open_container(camera: int | str) -> InputContainer | None:
    """Open the camera's container in the first mode that works, or return None."""
    if isinstance(camera, str):
        with suppress(av.FFmpegError):
            return av.open(camera, timeout=(_OPEN_TIMEOUT_S, _READ_TIMEOUT_S))
        return None
    device = _list_cameras().get(camera)
    address = _ADDRESS_TEMPLATE.format(number=camera, name=device.name if device else None)
    for mode in _CAPTURE_MODES:
        with suppress(av.FFmpegError):
            return av.open(address, format=_INPUT_FORMAT, options=dict(mode))
    return None
