"""What the live window and the studio display: one person's smoothed results and recent history."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.action_units import active_units
from affectfusion.face.states import FACE_STATES
from affectfusion.live.smoothing import Smoother
from affectfusion.results.prediction import Prediction, Probabilities
from affectfusion.results.schema import SCALES
from affectfusion.scoring.settings import LiveLabelSettings

# How many seconds the timeline shows.
HISTORY_S = 30.0
# For how many seconds after its end an event, such as a nod, is still named.
_EVENT_SHOWN_S = 2.0
# How many updates the trail of valence and arousal holds: 5 s at the default update interval.
_TRAIL_LENGTH = 25


@dataclass(frozen=True)
class Scene:
    """A snapshot of all that is displayed. The studio's script reads these fields by name.

    Attributes
    ----------
    time_s
        The end of the latest prediction, in seconds on the feed's clock.
    person
        The subject, who is the one person shown, or None if there is nobody.
    label
        The subject's label, or None if its probability is too low to show.
    fused
        The smoothed fused probabilities.
    branches
        Each branch's smoothed probabilities, by its name.
    history
        (time in seconds, fused probabilities) for the last `HISTORY_S` seconds, the newest last.
    units
        The active action units.
    notes
        The compound emotion, cue, face states and latest event, by name, where there are any.
    reason
        The explanation of the latest prediction's label, in one to three sentences.
    trail
        The last few seconds' (valence, arousal), each from -1 to 1, the newest last.
    mesh : (478, 3) array or None
        The subject's landmarks, in the frame's pixels.
    """

    time_s: float = 0.0
    person: str | None = None
    label: str | None = None
    fused: Probabilities = field(default_factory=dict)
    branches: Mapping[str, Probabilities] = field(default_factory=dict)
    history: Sequence[tuple[float, Probabilities]] = ()
    units: Sequence[str] = ()
    notes: Mapping[str, str] = field(default_factory=dict)
    reason: str = ""
    trail: Sequence[tuple[float, float]] = ()
    mesh: Array | None = None


class LiveView:
    """Chooses one subject from provisional predictions, and smooths their results for display.

    Parameters
    ----------
    settings
        How the subject is chosen and the label is steadied.
    rating_limits
        The (lowest, highest) value of each of the model's scales, by its name.

    Attributes
    ----------
    scene
        What to display. `update` replaces it and never mutates it, so any thread may read it.
    """

    def __init__(
        self,
        settings: LiveLabelSettings,
        rating_limits: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        self._settings = settings
        self._rating_limits = rating_limits or {}
        self.scene = Scene()
        self._visible_people: set[str] = set()
        self._reset(None)

    def update(self, predictions: Sequence[Prediction], meshes: Mapping[str, Array]) -> None:
        """Bring `scene` up to date after one frame or chunk of audio.

        Parameters
        ----------
        predictions
            The predictions that this frame or chunk gave, if any. Final ones are ignored.
        meshes : (478, 3) arrays
            The landmarks of each person whose face is in view, by their name.
        """
        provisional = [prediction for prediction in predictions if not prediction.final]
        if provisional:
            self._update_scene(provisional)
        mesh = meshes.get(self._person or "")
        if mesh is not self.scene.mesh:
            self.scene = replace(self.scene, mesh=mesh)
        self._visible_people = set(meshes)

    def _reset(self, person: str | None) -> None:
        """Make `person` the subject, and forget all about the previous one."""
        self._person = person
        self._last_present_s = -math.inf
        self._has_face = False
        self._fused = Smoother(self._settings)
        self._branches: dict[str, Smoother] = defaultdict(lambda: Smoother(self._settings))
        # Only its moving average is used, so its `probabilities` are ratings here.
        self._ratings = Smoother(self._settings)
        self._trail: deque[tuple[float, float]] = deque(maxlen=_TRAIL_LENGTH)
        self._history: list[tuple[float, Probabilities]] = []

    def _update_scene(self, provisional: list[Prediction]) -> None:
        now_s = max(prediction.end or 0.0 for prediction in provisional)
        subject = self._choose_subject(provisional, now_s)
        if subject is None:
            if self._subject_has_left(now_s):
                self._reset(None)
                self.scene = Scene(now_s)
            return
        if subject.person != self._person:
            self._reset(subject.person)
        self._last_present_s, self._has_face = now_s, bool(subject.face)
        self._update_probabilities(subject, now_s)
        self._update_trail(subject, now_s)
        self.scene = Scene(
            time_s=now_s,
            person=subject.person,
            label=self._label_to_show(),
            fused=self._fused.probabilities,
            branches={name: smoother.probabilities for name, smoother in self._branches.items()},
            history=tuple(self._history),
            units=active_units(subject.details),
            notes=_notes(subject, now_s),
            reason=subject.details.get("reason") or "",
            trail=tuple(self._trail),
        )

    def _choose_subject(self, provisional: list[Prediction], now_s: float) -> Prediction | None:
        """Return the prediction of the tallest face in view, or else the first without a face.

        Another face must be `takeover_ratio` times as tall to replace the subject's. While the
        subject's face is only briefly out of view, nobody is chosen.
        """

        def weighted_height(prediction: Prediction) -> float:
            if not prediction.box:
                return 0
            *_, height = prediction.box
            is_subject = prediction.person == self._person
            return height * self._settings.takeover_ratio if is_subject else height

        is_out_of_view = self._has_face and self._person not in self._visible_people
        if is_out_of_view and not self._subject_has_left(now_s):
            return None
        faces = [row for row in provisional if row.face and row.person in self._visible_people]
        if faces:
            return max(faces, key=weighted_height)
        return next((row for row in provisional if row.branches and not row.face), None)

    def _subject_has_left(self, now_s: float) -> bool:
        return now_s - self._last_present_s > self._settings.max_absence_s

    def _update_probabilities(self, subject: Prediction, now_s: float) -> None:
        self._fused.update(now_s, subject.probabilities)
        for name in {*self._branches, *subject.branches}:
            self._branches[name].update(now_s, subject.branches.get(name, {}))
        self._history.append((now_s, self._fused.probabilities))
        self._history = [
            (time_s, fused) for time_s, fused in self._history if time_s >= now_s - HISTORY_S
        ]

    def _update_trail(self, subject: Prediction, now_s: float) -> None:
        self._ratings.update(now_s, subject.ratings)
        if all(name in subject.ratings and name in self._rating_limits for name in SCALES):
            smoothed = self._ratings.probabilities
            valence, arousal = (
                float(np.interp(smoothed[name], self._rating_limits[name], (-1, 1)))
                for name in SCALES
            )
            self._trail.append((valence, arousal))

    def _label_to_show(self) -> str | None:
        """Return the smoothed label, or None below a threshold that is lower if one is shown."""
        threshold = self._settings.min_shown_probability
        if self.scene.label and self.scene.person == self._person:
            threshold -= self._settings.shown_hysteresis
        label = self._fused.label
        return label if self._fused.probabilities.get(label or "", 0) >= threshold else None


def _notes(subject: Prediction, now_s: float) -> dict[str, str]:
    """Return a row's compound, cue and face states, and its last recent non-blink event."""
    notes = {name: subject.details.get(name) for name in ("compound", "cue", *FACE_STATES)}
    for event in subject.events:
        if event.kind != "blink" and event.end > now_s - _EVENT_SHOWN_S:
            notes["event"] = event.kind
    return {name: value for name, value in notes.items() if value}
