"""A recording as a browser can play it: itself, or a copy that is made when first asked for."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from affectfusion.core.atomic import writing_to
from affectfusion.core.errors import AffectFusionError, MediaError
from affectfusion.media.content import Content, OpenFile, require_bytes
from affectfusion.media.playback import Playback, playback_of, write_copy
from affectfusion.results.timeline import Timeline
from affectfusion.views.report import guessed, scored_sound


@contextmanager
def opened(path: Path, name: str | None) -> Iterator[Content]:
    """An upload, which has a `name` of its own, is read as an open file. That keeps a playlist in
    it from reaching other files."""
    if name is None:
        yield path
        return
    require_bytes(path)
    with path.open("rb") as file:
        yield OpenFile(file, name)


class Source:
    def __init__(
        self, path: Path, timeline: Timeline, scratch: Path, uploaded_as: str | None = None
    ) -> None:
        self._path, self._timeline, self._name = path, timeline, uploaded_as
        self._copy = scratch / secrets.token_hex(8)
        self._playback: Playback | None = None
        self._maker: threading.Thread | None = None
        self._closed, self._lock = threading.Event(), threading.Lock()
        self._reached_s, self._error = 0.0, ""

    @property
    def playback(self) -> Playback:
        if not self._playback:
            with suppress(MediaError), opened(self._path, self._name) as content:
                self._playback = playback_of(content)
        return self._playback or guessed(Path(self._name or self._path), self._timeline)

    def prepare(self, *, copy: bool) -> dict[str, Any]:
        """Says `ready`, how much is `done`, or the `error`. A `copy` is for a browser that failed
        on the recording itself."""
        if not self._path.exists():
            return {"error": "it was erased when it was closed." if self._name else "it has moved."}
        settings = self._timeline.about.get("settings", {})
        with self._lock:
            if not self._maker:
                if self.playback.media_type and not (copy or settings.get("audio")):
                    return {"ready": True, "copy": False}
                self._maker = threading.Thread(target=self._make, daemon=True)
                self._maker.start()
        self._maker.join(0.5)
        if self._maker.is_alive():
            return {"done": min(self._reached_s / (self.playback.seconds or float("inf")), 1)}
        return {"error": self._error} if self._error else {"ready": True, "copy": True}

    def file(self, *, copy: bool) -> tuple[Path, str]:
        """With its media type."""
        path = self._copy if copy else self._path
        media_type = self.playback.copy_type if copy else self.playback.media_type
        if not (media_type and path.is_file()):
            raise MediaError("there is nothing to play yet.")
        return path, media_type

    def close(self) -> None:
        self._closed.set()
        if self._maker:
            self._maker.join()
        self._copy.unlink(missing_ok=True)

    def _make(self) -> None:
        try:
            with writing_to(self._copy), opened(self._path, self._name) as content:
                sound, track = scored_sound(self._path, self._timeline)
                write_copy(content, self._copy, sound, track, self._reached)
        except AffectFusionError as error:
            self._error = str(error)
            self._copy.unlink(missing_ok=True)

    def _reached(self, time_s: float) -> None:
        self._reached_s = time_s
        if self._closed.is_set():
            raise MediaError("it was closed.")
