"""A live session: one browser tab's camera and microphone, scored as they come and logged.

The *subject* is the one person whom the live view displays.

The page sends frames and audio as binary messages. Each is two little-endian doubles, its kind and
its time in seconds, and then a JPEG picture (kind 0) or float32 samples at 16 kHz (kind 1).
"""

import io
import math
import struct
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.live.analysis import AnalysisThread
from affectfusion.live.view import HISTORY_S
from affectfusion.media.events import Frame, Sound
from affectfusion.media.feed import Feed
from affectfusion.people.tracklets import Person
from affectfusion.personal.profile import Sample
from affectfusion.results.prediction import Prediction
from affectfusion.segments.candidate import Candidate
from affectfusion.studio.logs import LiveCorrection, SessionLog
from affectfusion.studio.profile_editor import ProfileEdit, ProfileOwner
from affectfusion.studio.workspace import Workspace

_HEADER = struct.Struct("<dd")
# The kind of message that holds a picture. Any other holds audio.
_FRAME_KIND = 0
# The longest side, in pixels, that a frame may have.
_MAX_SIDE = 1920
# By how many seconds a message's time may exceed the session's age.
_MAX_CLOCK_LEAD_S = 60
# A correction within this many seconds of the last, as by a double click, replaces it.
_REPEATED_CORRECTION_S = 1.5


class _LearnedCorrection(NamedTuple):
    """A correction of this session: its entry in the log, and its edit of the profile."""

    log_entry: LiveCorrection
    edit: ProfileEdit


class LiveSession:
    """Scores one tab's input, logs its final rows, and teaches the shared profile from it.

    Attributes
    ----------
    analysis
        The scoring thread. It is a context manager, which the caller enters to start it.
    """

    def __init__(self, workspace: Workspace) -> None:
        task = workspace.recognizer.task(extras="branches,aus")
        groups = (*task.columns.groups, "profiled", "clock")
        self._log = SessionLog(workspace.live_folder, replace(task.columns, groups=groups))
        self._feed = _BrowserFeed()
        self._frame_size = (0, 0)
        self.analysis = AnalysisThread(task, self._feed, self._on_prediction)
        self._model = task.model
        self._editor = workspace.profile_editor
        self._personaliser = self.analysis.stream.scorer.personaliser
        # The editor's owner when this session last looked for them among its own people.
        self._owner: ProfileOwner | None = None
        self._corrections: list[_LearnedCorrection] = []
        self._last_correction_s = -math.inf
        self.sync_profile()

    @property
    def profile_is_stale(self) -> bool:
        """Whether the profile or its owner has changed since `sync_profile`, as in another tab."""
        has_new_profile = self._personaliser.profile is not self._editor.active_profile
        return has_new_profile or self._owner is not self._editor.owner

    def sync_profile(self) -> None:
        """Start using the shared profile, and re-identify its owner in this session.

        People are numbered anew in each session, so the owner is found by their appearance.
        """
        with self.analysis.lock:
            self._personaliser.set_profile(self._editor.active_profile)
            owner = self._editor.owner
            if owner is not self._owner:
                identities = self.analysis.stream.segmenter.faces.identities
                self._owner = owner
                self._personaliser.owner = (
                    identities.find_or_add_person(owner.appearance) if owner else None
                )

    def receive(self, message: bytes) -> None:
        """Queue the frame or audio of one binary message for scoring.

        Raises
        ------
        ValueError, OSError
            If it is a message that the page would never send.
        """
        if len(message) <= _HEADER.size:
            raise ValueError("a message without content")
        kind, time_s = _HEADER.unpack_from(message)
        content = message[_HEADER.size :]
        if not 0 <= time_s < self._feed.age_s() + _MAX_CLOCK_LEAD_S:
            raise ValueError("a time far from the session's clock")
        if kind == _FRAME_KIND:
            # This reads only the header, so a frame that is never analysed is never decoded.
            picture = Image.open(io.BytesIO(content), formats=["JPEG"])
            if max(picture.size) > _MAX_SIDE:
                raise ValueError("a picture over the limit")
            self._frame_size = picture.size
            self._feed.put(Frame(time_s, 0.0, partial(_decode_rgb, picture)))
        else:
            samples = np.nan_to_num(np.frombuffer(content, "<f4")).clip(-1, 1)
            self._feed.put(Sound(time_s, samples))
        self._feed.latest_s = max(self._feed.latest_s, time_s)

    def scene_message(self) -> dict[str, Any]:
        """Return the present `Scene` as a JSON message for the page.

        Its `mesh` is in shares of the frame's width and height, and its `history` has lists of
        probabilities in the labels' order. Three fields are added. `profiled` is whether the
        profile is applied to the subject, or None if there is no profile or no subject. `marks` has
        the subject's recent corrections as (start, end, label). `problem` is why the log cannot be
        written, or "".
        """
        scene = self.analysis.view.scene
        mesh = None
        if scene.mesh is not None:
            mesh = (scene.mesh[:, :2] / self._frame_size).round(4).tolist()
        history = [
            [round(time_s, 2), [round(probability, 3) for probability in fused.values()]]
            for time_s, fused in scene.history
        ]
        profiled = None
        if self._personaliser.profile and scene.person:
            owner = self._personaliser.owner
            profiled = owner is not None and owner.name == scene.person
        marks = [
            (log_entry.start_s, log_entry.end_s, log_entry.label)
            for log_entry, _ in self._corrections
            if log_entry.person == scene.person and log_entry.end_s > scene.time_s - HISTORY_S
        ]
        return {
            "type": "scene",
            **vars(scene),
            "mesh": mesh,
            "history": history,
            "profiled": profiled,
            "marks": marks,
            "problem": self._log.problem,
        }

    def teach(
        self, label: str, duration_s: float, required_branches: Collection[str] | None
    ) -> dict[str, Any]:
        """Add the subject's last few seconds to the profile.

        Parameters
        ----------
        label
            What the subject expressed.
        duration_s
            How far back to look.
        required_branches
            For a step of a calibration, the branches that must have had input. None makes it a
            correction, which also relabels the logged rows.

        Returns
        -------
        dict
            {"learned": branches} on success. If required branches had no input, it is
            {"lacks": branches}, and the profile is unchanged.

        Raises
        ------
        UsageError
            If the label is unknown, there was no input, or the profile is off, is someone else's
            or cannot be saved.
        """
        scene = self.analysis.view.scene
        if label not in self._model.labels or not 0 < duration_s < math.inf:
            raise UsageError(f'"{label}" for {duration_s} seconds cannot be learned.')
        if not self._editor.enabled:
            raise UsageError("The profile is switched off.")
        self.sync_profile()
        best = self._best_candidate(scene.person or "", scene.time_s - duration_s, scene.time_s)
        is_correction = required_branches is None
        sample = best and Sample.from_segment(
            self._model, best.segment, label, correction=is_correction
        )
        learned = self._branches_of(sample.vectors_by_expert(self._model) if sample else ())
        required = self._branches_of(self._model.experts).intersection(required_branches or ())
        if missing := required - learned:
            return {"lacks": sorted(missing)}
        if not (best and best.person and sample and learned):
            raise UsageError("No whole face was seen and nothing was said, so nothing was learned.")
        log_entry = LiveCorrection(best.person.name, best.start_s, best.end_s, label)
        self._learn(sample, best.person, log_entry, scene.time_s)
        return {"learned": sorted(learned)}

    def _best_candidate(self, person: str, start_s: float, end_s: float) -> Candidate | None:
        """Return a person's longest candidate in an interval, preferring one with speech."""
        with self.analysis.lock:
            candidates = self.analysis.stream.recent_candidates(person, start_s, end_s)
            if self._editor.active_profile and not all(map(self._personaliser.owns, candidates)):
                raise UsageError("The profile is someone else's. Reset it to teach it yourself.")
        return max(
            candidates,
            key=lambda candidate: (candidate.segment.has("speech"), candidate.segment.duration_s),
            default=None,
        )

    def _branches_of(self, expert_names: Iterable[str]) -> set[str]:
        return {self._model.experts[name].expert.modality for name in expert_names}

    def _learn(
        self, sample: Sample, person: Person, log_entry: LiveCorrection, now_s: float
    ) -> None:
        """Add a sample to the profile, and make `person` its owner. Log any correction."""
        replaced_edit = None
        is_repeat = now_s - self._last_correction_s < _REPEATED_CORRECTION_S
        if sample.correction and is_repeat and self._corrections:
            previous = self._corrections[-1]
            if previous.log_entry.person == log_entry.person:
                replaced_edit = previous.edit
        owner = self._owner
        if owner is None and person.has_appearance:
            owner = ProfileOwner(person.appearance)
        edit = self._editor.learn(sample, owner, replaces=replaced_edit)
        self._owner, self._personaliser.owner = owner, person
        self.sync_profile()
        if sample.correction:
            # The list is replaced, not changed, because another thread may be reading it.
            self._corrections = [*self._corrections, _LearnedCorrection(log_entry, edit)]
            self._last_correction_s = now_s
            self._log.add_correction(log_entry)
            edit.on_undo = partial(self._withdraw_correction, log_entry)

    def _withdraw_correction(self, log_entry: LiveCorrection) -> None:
        self._corrections = [
            other for other in self._corrections if other.log_entry is not log_entry
        ]
        self._log.remove_correction(log_entry)

    def _on_prediction(self, prediction: Prediction) -> None:
        """Log a final row, and share the owner's latest appearance with the other tabs."""
        if not prediction.final:
            return
        self._log.append(prediction, self._feed.latest_s)
        person = self._personaliser.owner
        if (
            self._personaliser.profile
            and person
            and person.has_appearance
            and not self.profile_is_stale
        ):
            self._owner = self._editor.owner = self._owner or ProfileOwner(person.appearance)
            self._owner.appearance = person.appearance


class _BrowserFeed(Feed):
    """A feed on the browser's clock, which stands still when a hidden tab stops sending."""

    # The time of the latest message, in seconds.
    latest_s = 0.0

    def age_s(self) -> float:
        """Return the seconds since the feed started, by the server's clock."""
        return super().clock()

    def clock(self) -> float:
        return self.latest_s


def _decode_rgb(picture: Image.Image) -> Array:
    return np.asarray(picture.convert("RGB"))
