"""What is known of a person over time."""

from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array


class Track(NamedTuple):
    """Values with their times in seconds. Both have one entry for each frame."""

    times_s: Array
    values: Array

    def every(self, step_s: float) -> Array:
        """The values nearest to regular times, whatever the frame rate was."""
        wanted = np.arange(self.times_s[0], self.times_s[-1] + 1e-6, step_s)
        return self.values[np.abs(self.times_s - wanted[:, None]).argmin(axis=1)]
