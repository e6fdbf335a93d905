"""Giving the browser a recording that it can play: the file itself, or a transcoded copy."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from affectfusion.core.atomic import report_write_errors
from affectfusion.core.errors import AffectFusionError, MediaError
from affectfusion.media.content import Content, OpenFile, check_readable
from affectfusion.media.playback import Playback, probe_playback, write_playable_copy
from affectfusion.results.timeline import Timeline
from affectfusion.views.report import guess_playback, scored_audio

# A request waits this long for transcoding to end before it reports the progress, in seconds.
_POLL_S = 0.5


@contextmanager
def open_content(path: Path, upload_name: str | None) -> Iterator[Content]:
    """Yield a decoder's input: the path, or for an upload (`upload_name` is set) the open file.

    An upload could be a playlist, which a decoder with its path would follow to other files.
    """
    if upload_name is None:
        yield path
        return
    check_readable(path)
    with path.open("rb") as file:
        yield OpenFile(file, upload_name)


class PlayableMedia:
    """A recording for the browser, which is transcoded on a thread when that is first needed.

    Parameters
    ----------
    path
        The recording's file.
    timeline
        Its results. The copy gets the audio file or audio stream that they were scored from.
    scratch
        A temporary folder for the copy.
    uploaded_as
        The file's original name, if it was uploaded.
    """

    def __init__(
        self, path: Path, timeline: Timeline, scratch: Path, uploaded_as: str | None = None
    ) -> None:
        self._path = path
        self._timeline = timeline
        self._upload_name = uploaded_as
        self._copy_path = scratch / secrets.token_hex(8)
        self._playback: Playback | None = None
        self._transcoder: threading.Thread | None = None
        self._transcoded_s = 0.0
        self._error = ""
        self._closed = threading.Event()
        self._lock = threading.Lock()

    @property
    def playback(self) -> Playback:
        """The recording's kind, size and length. They are guessed if the file cannot be read."""
        if not self._playback:
            with suppress(MediaError), open_content(self._path, self._upload_name) as content:
                self._playback = probe_playback(content)
        return self._playback or guess_playback(
            Path(self._upload_name or self._path), self._timeline
        )

    def prepare(self, *, copy: bool) -> dict[str, Any]:
        """Start transcoding if it is needed, and report how far it is. The page polls this.

        Parameters
        ----------
        copy
            Whether to transcode in any case, because the browser failed to play the original.

        Returns
        -------
        dict
            Either "ready", with whether it is the "copy" that should be played; or the share that
            is "done", from 0 to 1; or an "error".
        """
        if not self._path.exists():
            reason = "it was erased when it was closed." if self._upload_name else "it has moved."
            return {"error": reason}
        # A browser plays only the recording's first audio stream.
        options = self._timeline.about.get("settings", {})
        has_other_audio = options.get("audio") or options.get("track")
        with self._lock:
            if not self._transcoder:
                if self.playback.media_type and not (copy or has_other_audio):
                    return {"ready": True, "copy": False}
                self._transcoder = threading.Thread(target=self._transcode, daemon=True)
                self._transcoder.start()
        self._transcoder.join(_POLL_S)
        if self._transcoder.is_alive():
            return {"done": min(self._transcoded_s / (self.playback.duration_s or float("inf")), 1)}
        return {"error": self._error} if self._error else {"ready": True, "copy": True}

    def file(self, *, copy: bool) -> tuple[Path, str]:
        """Return the original's or the `copy`'s path and media type, or raise `MediaError`."""
        path = self._copy_path if copy else self._path
        media_type = self.playback.copy_media_type if copy else self.playback.media_type
        if not (media_type and path.is_file()):
            raise MediaError("there is nothing to play yet.")
        return path, media_type

    def close(self) -> None:
        """Stop any transcoding, and erase the copy."""
        self._closed.set()
        if self._transcoder:
            self._transcoder.join()
        self._copy_path.unlink(missing_ok=True)

    def _transcode(self) -> None:
        try:
            with (
                report_write_errors(self._copy_path),
                open_content(self._path, self._upload_name) as content,
            ):
                audio_file, audio_stream = scored_audio(self._path, self._timeline)
                write_playable_copy(
                    content, self._copy_path, audio_file, audio_stream, self._on_progress
                )
        except AffectFusionError as error:
            self._error = str(error)
            self._copy_path.unlink(missing_ok=True)

    def _on_progress(self, time_s: float) -> None:
        """Note how far transcoding is, and abort it if `close` was called."""
        self._transcoded_s = time_s
        if self._closed.is_set():
            raise MediaError("it was closed.")
