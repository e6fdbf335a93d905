"""Live capture from a camera and a microphone, time-stamped by one clock."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import Literal

from affectfusion.core.errors import MediaError
from affectfusion.media.camera import open_camera
from affectfusion.media.events import MediaEvent
from affectfusion.media.feed import Feed
from affectfusion.media.microphone import open_microphone

# Seconds between two attempts to open a device.
_RETRY_S = 2.0
_Opener = Callable[[], AbstractContextManager[Iterator[MediaEvent]]]


class Devices(Feed):
    """A camera and a microphone, as a source for `Recognizer.stream`.

    A device that is missing or unplugged is retried while the other goes on. If every device fails
    before anything has been captured, the stream raises `MediaError`.

    Parameters
    ----------
    camera
        A device number, a stream's URL, or False for no camera.
    microphone
        A device number, a part of its name, None for the default one, or False for no microphone.
    """

    def __init__(
        self,
        camera: int | str | Literal[False] = 0,
        microphone: int | str | Literal[False] | None = None,
    ) -> None:
        super().__init__()
        self._openers: dict[str, _Opener] = {}
        if camera is not False:
            self._openers["camera"] = partial(open_camera, camera, self.clock)
        if microphone is not False:
            self._openers["microphone"] = partial(open_microphone, microphone, self.clock)
        self._ever_captured = False

    def _capture_threads(self) -> list[threading.Thread]:
        return [
            threading.Thread(target=self._capture, args=(device, opener), daemon=True)
            for device, opener in self._openers.items()
        ]

    def _capture(self, device: str, opener: _Opener) -> None:
        """Queue one device's events until the feed ends, and reopen it whenever it fails.

        Its error stays in `notices` until it works again. If every device has failed before any
        event was captured, this sets `failure` and ends the feed.
        """
        while not self._closed.is_set():
            try:
                with opener() as events:
                    for event in events:
                        self._ever_captured = True
                        self.notices.pop(device, None)
                        self.put(event)
                        if self._closed.is_set():
                            return
            except MediaError as error:
                self.notices[device] = str(error)
            if device == "camera":
                self.newest_frame = None  # Or the window would go on showing the last frame.
            if not self._ever_captured and len(self.notices) == len(self._openers):
                self.failure = MediaError(
                    f"{', and '.join(self.notices.values())}. Connect a device and allow access to "
                    "it, see `affectfusion live --list-devices`, or try `--replay FILE`."
                )
                self.end()
            self._closed.wait(_RETRY_S)
