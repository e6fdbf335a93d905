"""What the window and the page show: one subject, steadied, with their recent past."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.action_units import active_units
from affectfusion.face.states import STATES
from affectfusion.live.smoothing import Smoother
from affectfusion.results.prediction import Prediction, Probabilities
from affectfusion.results.schema import SCALES
from affectfusion.scoring.settings import LiveLabelSettings

HISTORY_S = 30.0
_EVENT_SHOWN_S = 2.0
_TRAIL = 25


@dataclass(frozen=True)
class Scene:
    """One consistent state. `person` is None when idle, and `label` when the evidence is weak.

    `branches` holds each branch's probabilities, by its name.
    `history` holds times and fused probabilities. `notes` are states, cue and the like.
    `trail` is the last few seconds' valence and arousal, from -1 to 1, with the newest last.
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


class View:
    """One thread updates it; any may read `scene`, which is replaced whole.
    `limits` are those of the model's scales."""

    def __init__(
        self, settings: LiveLabelSettings, limits: Mapping[str, tuple[float, float]] | None = None
    ) -> None:
        self._settings, self._limits = settings, limits or {}
        self.scene = Scene()
        self._visible: set[str] = set()
        self._begin(None)

    def update(self, predictions: Sequence[Prediction], meshes: Mapping[str, Array]) -> None:
        if current := [one for one in predictions if not one.final]:
            self._follow(current)
        mesh = meshes.get(self._person or "")
        if mesh is not self.scene.mesh:
            self.scene = replace(self.scene, mesh=mesh)
        self._visible = set(meshes)

    def _begin(self, person: str | None) -> None:
        self._person, self._seen_s, self._has_face = person, -math.inf, False
        self._fused = Smoother(self._settings)
        self._branches: dict[str, Smoother] = defaultdict(lambda: Smoother(self._settings))
        self._place = Smoother(self._settings)
        self._trail: deque[tuple[float, float]] = deque(maxlen=_TRAIL)
        self._history: deque[tuple[float, Probabilities]] = deque()

    def _follow(self, current: list[Prediction]) -> None:
        now_s = max(one.span[1] for one in current)
        subject = self._subject(current, now_s)
        if subject is None:
            if now_s - self._seen_s > self._settings.max_absence_s:
                self._begin(None)
                self.scene = Scene(now_s)
            return
        if subject.person != self._person:
            self._begin(subject.person)
        self._seen_s, self._has_face = now_s, bool(subject.face)
        fused = self._fused
        fused.update(now_s, subject.probabilities)
        for name in {*self._branches, *subject.branches}:
            self._branches[name].update(now_s, subject.branches.get(name, {}))
        self._history.append((now_s, fused.probabilities))
        while self._history[0][0] < now_s - HISTORY_S:
            self._history.popleft()
        self._place.update(now_s, subject.ratings)
        if all(name in subject.ratings and name in self._limits for name in SCALES):
            valence, arousal = (
                float(np.interp(self._place.probabilities[name], self._limits[name], (-1, 1)))
                for name in SCALES
            )
            self._trail.append((valence, arousal))
        # A label that is showing may sink a little lower before it gives way to "unsure".
        showing = self.scene.label and self.scene.person == self._person
        enough = self._settings.min_shown_probability
        if showing:
            enough -= self._settings.shown_hysteresis
        sure = fused.probabilities.get(fused.label or "", 0) >= enough
        notes = {name: subject.details.get(name) for name in ("compound", "cue", *STATES)}
        for event in subject.events:
            if event.kind != "blink" and event.end > now_s - _EVENT_SHOWN_S:
                notes["event"] = event.kind
        self.scene = Scene(
            now_s,
            subject.person,
            fused.label if sure else None,
            fused.probabilities,
            {name: smoother.probabilities for name, smoother in self._branches.items()},
            tuple(self._history),
            active_units(subject.details),
            {name: word for name, word in notes.items() if word},
            subject.details.get("reason") or "",
            tuple(self._trail),
        )

    def _subject(self, current: list[Prediction], now_s: float) -> Prediction | None:
        """The largest face in view, which must be clearly larger to take over; else a voice."""

        def size(one: Prediction) -> float:
            advantage = self._settings.takeover_ratio if one.person == self._person else 1
            return (one.box or (0,))[-1] * advantage

        faces = [one for one in current if one.face and one.person in self._visible]
        waiting = self._has_face and now_s - self._seen_s <= self._settings.max_absence_s
        if waiting and self._person not in self._visible:
            return None
        return max(
            faces,
            key=size,
            default=next((one for one in current if one.branches and not one.face), None),
        )
