"""Applying a profile to the one person in a recording who owns it, and to nobody else."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from affectfusion.core.arrays import Array, softmax
from affectfusion.core.settings import StageSettings, setting
from affectfusion.model.model import Model
from affectfusion.people.online import OnlineIdentities
from affectfusion.people.tracklets import Person
from affectfusion.personal.adaptation import AdaptationSettings, AdaptedModel
from affectfusion.personal.profile import Profile, ProfileSampleSettings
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
class ProfileSettings(AdaptationSettings):
    """The settings of all that a profile does."""

    profile_history: HistorySettings = field(default_factory=HistorySettings)
    profile_samples: ProfileSampleSettings = field(default_factory=ProfileSampleSettings)


class Personaliser:
    """Classifies one source's candidates, and applies the profile only to its owner's.

    A profile stores nothing by which to recognise its owner. So unless the user gives a face
    number, the owner is the first person to be the largest face in view, for the rest of the
    recording. Until a face is seen, the owner is the first person who is heard.

    Parameters
    ----------
    model
        The trained model.
    profile
        The profile, or None to classify everyone with the model alone.
    person
        The owner's face number, from 1, if the user gave one.
    settings
        How the profile's samples and the owner's recent results count.

    Attributes
    ----------
    identities
        The source's online identity assignment. The caller sets it once the segmenter exists.
    owner
        The person who was chosen as the owner, or None so far. The caller may set it. It is not
        used if there is a face number.
    """

    def __init__(
        self, model: Model, profile: Profile | None, person: int | None, settings: ProfileSettings
    ) -> None:
        self._model = model
        self._face_number = person
        self._settings = settings
        self.identities: OnlineIdentities | None = None
        self.owner: Person | None = None
        self._history = _HistoryPrior(len(model.labels), settings.profile_history)
        self.set_profile(profile)

    def set_profile(self, profile: Profile | None) -> None:
        """Switch to a new or changed profile, or to none. The owner and their history stay."""
        self._adapted = AdaptedModel(self._model, profile, self._settings) if profile else None

    @property
    def profile(self) -> Profile | None:
        """The profile in use, or None."""
        return self._adapted.profile if self._adapted else None

    def profile_of(self, candidate: Candidate) -> Profile | None:
        """Return the profile if `owns` accepts the candidate, which may choose the `owner`."""
        return self.profile if self.profile and self.owns(candidate) else None

    def owns(self, candidate: Candidate) -> bool:
        """Tell whether a candidate's person owns the profile. This may make them its `owner`."""
        if self._face_number and self.identities:
            owner = self.identities.person_by_number(self._face_number)
        else:
            self._update_owner(candidate)
            owner = self.owner
        return owner is not None and candidate.person is owner

    def _update_owner(self, candidate: Candidate) -> None:
        """Make the candidate's person the owner, if they are the first to qualify."""
        owner, identities = self.owner, self.identities
        # The owner can still be replaced while they have no appearance embedding (they were only
        # heard, or their face was re-identified as someone else's), or are a static face such as a
        # poster.
        is_settled = (
            owner and owner.has_appearance and not (identities and identities.is_static_face(owner))
        )
        is_main_face = candidate.is_prominent and not candidate.is_static_face
        any_face_in_view = candidate.segment.has("box") or candidate.others_in_view
        is_lone_voice = candidate.person and not any_face_in_view
        if (is_main_face and not is_settled) or (is_lone_voice and not owner):
            self.owner = candidate.person

    def predict(
        self, candidate: Candidate, features: Mapping[str, Array | None]
    ) -> tuple[Array, Array]:
        """Classify a candidate, with the profile if it is the owner's.

        Parameters
        ----------
        candidate
            The segment, and whose it is.
        features
            By expert, as from `Model.features`. None is an expert that abstained.

        Returns
        -------
        confidences : (experts, labels) array
            The experts' confidences.
        probabilities : (1 + branches, labels) array
            The fused probabilities and then each branch's, as from `Model.fuse`. The prior from
            the owner's history changes only the fused ones.
        """
        segment = candidate.segment
        if not (self._adapted and self.owns(candidate)):
            confidences = self._model.confidences(features, segment.metadata)
            return confidences, self._model.fuse(confidences, speaking=segment.speaking)
        confidences, probabilities = self._adapted.predict(
            features, segment.metadata, speaking=segment.speaking
        )
        if self._adapted.profile.history:
            log_prior = self._history.log_prior(segment.start_s)
            probabilities[0] = softmax(np.log(probabilities[0] + 1e-9) + log_prior)
        return confidences, probabilities

    def add_to_history(self, prediction: Prediction) -> None:
        """Add a final prediction of the profile's owner to their history."""
        if prediction.probabilities:
            self._history.add(np.array(list(prediction.probabilities.values())), *prediction.span)


class _HistoryPrior:
    """A prior over the labels, from an exponential moving average of a person's probabilities."""

    def __init__(self, label_count: int, settings: HistorySettings) -> None:
        self._settings = settings
        self._average = np.zeros(label_count)
        self._updated_s = 0.0

    def add(self, probabilities: Array, start_s: float, end_s: float) -> None:
        """Add a segment's (labels,) probabilities. A longer segment has more weight."""
        weight = 1 - 0.5 ** ((end_s - start_s) / self._settings.history_half_life_s)
        self._average = self._average_at(end_s) + weight * probabilities
        self._updated_s = end_s

    def log_prior(self, time_s: float) -> Array:
        """Return the (labels,) unnormalised log prior, which turns uniform as the history fades."""
        uniform = 1 / len(self._average)
        return self._settings.history_strength * np.log(self._average_at(time_s) + uniform)

    def _average_at(self, time_s: float) -> Array:
        """Return the average as it has decayed by this time."""
        elapsed_s = max(time_s - self._updated_s, 0)
        return self._average * 0.5 ** (elapsed_s / self._settings.history_half_life_s)
