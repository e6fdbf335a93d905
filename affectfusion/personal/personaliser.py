"""Reading segments with a profile, for the one person whose it is."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from affectfusion.core.arrays import Array, softmax
from affectfusion.core.settings import StageSettings, setting
from affectfusion.model.model import Model
from affectfusion.people.online import OnlineIdentities
from affectfusion.people.tracklets import Person
from affectfusion.personal.fit import Fit, FitSettings
from affectfusion.personal.profile import Profile
from affectfusion.results.prediction import Prediction
from affectfusion.segments.candidate import Candidate


@dataclass(frozen=True)
class HistorySettings(StageSettings):
    """How a person's recent results are a prior for the next, in a profile made with
    `--history`."""

    history_half_life_s: float = setting(20.0, low=0.1, high=3600)
    """The time in which a result's weight in the prior halves. Raising it remembers a mood for
    longer."""
    history_strength: float = setting(0.5, low=0, high=10)
    """The exponent on that prior. Raising it makes labels steadier, and slower to change."""


@dataclass(frozen=True)
class ProfileSettings(FitSettings):
    """The settings of all that a profile does."""

    profile_history: HistorySettings = field(default_factory=HistorySettings)


class Personaliser:
    """The profile belongs to face number `person`, or else to the first prominent face, and is
    nobody else's for the rest of the recording. Until a face is seen, it is the voice's.
    """

    def __init__(
        self, model: Model, profile: Profile | None, person: int | None, settings: ProfileSettings
    ) -> None:
        self._settings, self._history = settings, settings.profile_history
        self._model, self._number = model, person
        self.identities: OnlineIdentities | None = None
        self.owner: Person | None = None
        self._recent = np.zeros(len(model.labels))
        self._recent_s = 0.0
        self.use(profile)

    def use(self, profile: Profile | None) -> None:
        """Take up a new or changed profile."""
        self._fit = Fit(self._model, profile, self._settings) if profile else None

    @property
    def profile(self) -> Profile | None:
        return self._fit.profile if self._fit else None

    def profile_of(self, candidate: Candidate) -> Profile | None:
        """Return the profile if this is its owner's candidate, and otherwise None."""
        return self.profile if self.profile and self.owns(candidate) else None

    def owns(self, candidate: Candidate) -> bool:
        """Tell whether a candidate's person owns the profile. The first to qualify becomes that."""
        if self._number and self.identities:
            owner = self.identities.numbered(self._number)
            return owner is not None and candidate.person is owner
        owner, identities = self.owner, self.identities
        # Someone who has just come into view may yet turn out to be another, or a picture.
        is_settled = owner and owner.seen and not (identities and identities.is_picture(owner))
        is_main_face = candidate.is_prominent and not candidate.is_static_face
        has_faces = candidate.segment.has("box") or candidate.others_in_view
        is_lone_voice = candidate.person and not has_faces
        if (is_main_face and not is_settled) or (is_lone_voice and not owner):
            self.owner = candidate.person
        return self.owner is not None and candidate.person is self.owner

    def read(
        self, candidate: Candidate, features: Mapping[str, Array | None]
    ) -> tuple[Array, Array]:
        """Give the experts' confidences, and the probabilities as `Model.fuse` arranges them."""
        model, fit, segment = self._model, self._fit, candidate.segment
        if not (fit and self.owns(candidate)):
            confidences = model.confidences(features, segment.metadata)
            return confidences, model.fuse(confidences)
        confidences, reading = fit.read(features, segment.metadata)
        if fit.profile.history:
            recent = self._recent * self._fading(segment.start_s)
            prior = self._history.history_strength * np.log(recent + 1 / len(recent))
            reading[0] = softmax(np.log(reading[0] + 1e-9) + prior)
        return confidences, reading

    def remember(self, prediction: Prediction) -> None:
        """Add a final prediction of the profile's owner to their history."""
        start_s, end_s = prediction.span
        if prediction.probabilities:
            weight = 1 - 0.5 ** ((end_s - start_s) / self._history.history_half_life_s)
            newest = np.array(list(prediction.probabilities.values()))
            self._recent = self._recent * self._fading(end_s) + weight * newest
            self._recent_s = end_s

    def _fading(self, time_s: float) -> float:
        return 0.5 ** (max(time_s - self._recent_s, 0) / self._history.history_half_life_s)
