"""Camera and microphone on one clock."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import Literal

from affectfusion.core.errors import MediaError
from affectfusion.media.camera import open_camera
from affectfusion.media.events import Event
from affectfusion.media.feed import Feed
from affectfusion.media.microphone import open_microphone

_RETRY_S = 2.0
_Opener = Callable[[], AbstractContextManager[Iterator[Event]]]


class Devices(Feed):
    """A source for `Recognizer.stream`.

    `camera` is a number or a stream's URL, and `microphone` a number or part of a name; False
    goes without. A device that is missing or unplugged is retried while the other goes on.
    If neither opens at the start, the stream raises `MediaError`.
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
        self._ever_worked = False

    def _capture(self) -> list[threading.Thread]:
        return [
            threading.Thread(target=self._follow, args=device, daemon=True)
            for device in self._openers.items()
        ]

    def _follow(self, kind: str, opener: _Opener) -> None:
        while not self._closed.is_set():
            try:
                with opener() as events:
                    for event in events:
                        self._ever_worked = True
                        self.notices.pop(kind, None)
                        self.put(event)
                        if self._closed.is_set():
                            return
            except MediaError as error:
                self.notices[kind] = str(error)
            if kind == "camera":
                self.newest = None
            if not self._ever_worked and len(self.notices) == len(self._openers):
                self.failure = MediaError(
                    f"{', and '.join(self.notices.values())}. Connect a device and allow access to "
                    "it, see `affectfusion live --list-devices`, or try `--replay FILE`."
                )
                self.end()
            self._closed.wait(_RETRY_S)
