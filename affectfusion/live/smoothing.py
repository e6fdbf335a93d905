"""Steadying labels for display. Results are never smoothed."""

import math

from affectfusion.results.prediction import Probabilities, likeliest
from affectfusion.scoring.settings import LiveLabelSettings


class Smoother:
    """Follows probabilities gradually. The label changes only when another is clearly ahead,
    and not again straight away."""

    def __init__(self, settings: LiveLabelSettings) -> None:
        self._settings = settings
        self.probabilities: dict[str, float] = {}
        self.label: str | None = None
        self._time_s = self._changed_s = -math.inf

    def update(self, time_s: float, probabilities: Probabilities) -> None:
        settings = self._settings
        kept = math.exp(min(self._time_s - time_s, 0) / settings.smoothing_s)
        self._time_s = max(time_s, self._time_s)
        self.probabilities = {
            label: kept * self.probabilities.get(label, value) + (1 - kept) * value
            for label, value in probabilities.items()
        }
        leader = likeliest(self.probabilities)
        if (
            leader is None
            or self.label is None
            or (
                self.probabilities[leader]
                > self.probabilities[self.label] + settings.min_label_lead
                and time_s - self._changed_s >= settings.min_label_hold_s
            )
        ):
            self.label, self._changed_s = leader, time_s
