"""The feature series: one measure of a face or of speech, over time."""

from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array


class FeatureSeries(NamedTuple):
    """A measure over time, such as a face's box, mesh or head pose.

    Attributes
    ----------
    times_s : (frames,) array
        Increasing times in seconds. They need not be evenly spaced.
    values : (frames, ...) array
        The measure at each time.
    """

    times_s: Array
    values: Array

    def every(self, step_s: float) -> Array:
        """Resample the values to one every `step_s` seconds, by taking the nearest frame's."""
        grid_s = np.arange(self.times_s[0], self.times_s[-1] + 1e-6, step_s)
        return self.values[np.abs(self.times_s - grid_s[:, None]).argmin(axis=1)]
