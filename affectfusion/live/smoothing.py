"""Exponential smoothing and hysteresis for the displayed label. Results are never smoothed."""

import math

from affectfusion.results.prediction import Probabilities, most_probable_label
from affectfusion.scoring.settings import LiveLabelSettings


class Smoother:
    """An exponential moving average of probabilities that come at irregular times.

    Attributes
    ----------
    probabilities
        The smoothed values, for the labels of the last update.
    label
        The label to show, or None if the last update was empty. Another label replaces it only if
        that leads by `min_label_lead`, and this one has been shown for `min_label_hold_s`.
    """

    def __init__(self, settings: LiveLabelSettings) -> None:
        self._settings = settings
        self.probabilities: dict[str, float] = {}
        self.label: str | None = None
        self._updated_s = -math.inf
        self._label_changed_s = -math.inf

    def update(self, time_s: float, probabilities: Probabilities) -> None:
        """Blend in the probabilities at `time_s`. A label that is new starts at its own value."""
        elapsed_s = max(time_s - self._updated_s, 0)
        decay = math.exp(-elapsed_s / self._settings.smoothing_s)
        self._updated_s = max(time_s, self._updated_s)
        self.probabilities = {
            label: decay * self.probabilities.get(label, value) + (1 - decay) * value
            for label, value in probabilities.items()
        }
        leader = most_probable_label(self.probabilities)
        if self._should_switch(leader, time_s):
            self.label, self._label_changed_s = leader, time_s

    def _should_switch(self, leader: str | None, time_s: float) -> bool:
        if leader is None or self.label is None:
            return True
        to_beat = self.probabilities[self.label] + self._settings.min_label_lead
        held_s = time_s - self._label_changed_s
        return self.probabilities[leader] > to_beat and held_s >= self._settings.min_label_hold_s
