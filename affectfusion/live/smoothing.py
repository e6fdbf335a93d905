"""Steadying labels for display. Results are never smoothed."""

import math

from affectfusion.results.prediction import Probabilities, likeliest

_TIME_CONSTANT_S = 0.4
_LEAD = 0.08
_HOLD_S = 0.8


class Smoother:
    """Follows probabilities gradually. The label changes only when another is clearly ahead,
    and not again straight away."""

    def __init__(self) -> None:
        self.probabilities: dict[str, float] = {}
        self.label: str | None = None
        self._time_s = self._changed_s = -math.inf

    def update(self, time_s: float, probabilities: Probabilities) -> None:
        kept = math.exp(min(self._time_s - time_s, 0) / _TIME_CONSTANT_S)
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
                self.probabilities[leader] > self.probabilities[self.label] + _LEAD
                and time_s - self._changed_s >= _HOLD_S
            )
        ):
            self.label, self._changed_s = leader, time_s
