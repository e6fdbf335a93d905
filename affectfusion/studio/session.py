"""One browser's camera and microphone, through the live path.

A binary message is two little-endian doubles, its kind and its time in seconds, and then a
JPEG picture (kind 0) or float32 samples at 16 kHz (kind 1).
"""

import io
import math
import struct
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.live.analysis import Analysis
from affectfusion.media.events import Frame, Sound
from affectfusion.media.feed import Feed
from affectfusion.personal.profile import Sample
from affectfusion.results.prediction import Prediction
from affectfusion.studio.workspace import Workspace

_HEADER = struct.Struct("<dd")
_LARGEST_SIDE = 1920


class Session:
    def __init__(self, workspace: Workspace) -> None:
        workspace.sessions += 1
        self._workspace, self._feed = workspace, _BrowserFeed()
        self._feed.name = f"session {workspace.sessions}"
        self._size = (0, 0)
        self.analysis = Analysis(workspace.task, self._feed, self._keep)
        self._personal = self.analysis.stream.scorer.personal
        if workspace.owner:  # Only they get the profile, however often the page reconnects.
            self._personal.owner = self.analysis.stream.segmenter.faces.cast.add(workspace.owner)

    def receive(self, message: bytes) -> None:
        """Raises `ValueError` or `OSError` for what the page would never send."""
        if len(message) <= _HEADER.size:
            raise ValueError("a message without content")
        (kind, time_s), content = _HEADER.unpack_from(message), message[_HEADER.size :]
        if not 0 <= time_s < self._feed.age_s() + 60:
            raise ValueError("a time far from the session's clock")
        if kind:
            self._feed.put(Sound(time_s, np.nan_to_num(np.frombuffer(content, "<f4")).clip(-1, 1)))
        else:
            picture = Image.open(io.BytesIO(content), formats=["JPEG"])
            if max(picture.size) > _LARGEST_SIDE:
                raise ValueError("a picture over the limit")
            self._size = picture.size
            self._feed.put(Frame(time_s, 0.0, partial(_pixels, picture)))
        self._feed.latest_s = max(self._feed.latest_s, time_s)

    def state(self) -> dict[str, Any]:
        """The scene for the page, with the mesh as shares of the picture's sides."""
        scene = self.analysis.view.scene
        mesh = None if scene.mesh is None else (scene.mesh[:, :2] / self._size).round(4).tolist()
        history = [[round(t, 2), [round(p, 3) for p in own.values()]] for t, own in scene.history]
        owner = self._personal.owner
        profiled = (
            self._personal.profile and scene.person and bool(owner and owner.name == scene.person)
        )
        return {
            "type": "scene",
            **vars(scene),
            "profiled": profiled,
            "mesh": mesh,
            "history": history,
        }

    def teach(self, label: str, seconds: float) -> int:
        """Learn the subject's last few seconds as `label`. Gives the profile's sample count."""
        model, analysis = self._workspace.recognizer.model, self.analysis
        scene = analysis.view.scene
        if label not in model.labels or not 0 < seconds < math.inf:
            raise UsageError(f'"{label}" for {seconds} seconds cannot be learned.')
        with analysis.lock:
            segments = analysis.stream.recent(
                scene.person or "", scene.time_s - seconds, scene.time_s
            )
            personal = self._personal
            if not segments:
                raise UsageError("Nobody was seen or heard just now, so nothing was learned.")
            if not all(personal.owns(segment) for segment in segments):
                raise UsageError(
                    "The profile is someone else's. For another person, start the studio again."
                )
        # With speech where there is any, so that the voice is learned too.
        best = max(segments, key=lambda segment: (segment.has("speech"), segment.duration_s))
        sample = Sample.of(model, best, label)
        if not sample.vectors:
            raise UsageError("The face was covered and nothing was said, so nothing was learned.")
        profile = self._workspace.learn([sample])
        personal.use(profile)
        self._remember_owner()
        return len(profile.samples)

    def _keep(self, prediction: Prediction) -> None:
        if prediction.final:
            self._workspace.results.append(prediction)
            self._remember_owner()

    def _remember_owner(self) -> None:
        if self._personal.profile and (owner := self._personal.owner) and owner.seen:
            self._workspace.owner = owner.looks


class _BrowserFeed(Feed):
    """Its clock is the browser's, which stands still when a hidden tab stops sending."""

    latest_s = 0.0

    def age_s(self) -> float:
        return super().clock()

    def clock(self) -> float:
        return self.latest_s


def _pixels(picture: Image.Image) -> Array:
    return np.asarray(picture.convert("RGB"))
