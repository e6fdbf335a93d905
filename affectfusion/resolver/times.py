"""Detect a sheet's times that cannot be seconds of its recording, such as milliseconds."""

import numpy as np
from numpy.typing import ArrayLike

from affectfusion.core.arrays import Array

# The advice that ends an error about such times.
TIME_UNIT_ADVICE = 'If the times are milliseconds, say so in their headings, as in "start (ms)".'


def is_implausibly_late(times_s: ArrayLike, durations_s: ArrayLike) -> Array:
    """Flag the times that exceed twice their recording's duration by over a minute.

    That is more than a clock offset or a trimmed recording explains, so the unit is likely wrong.

    Parameters
    ----------
    times_s : (n,) array
        Times in seconds.
    durations_s : (n,) array or scalar
        The duration of each time's recording, in seconds.

    Returns
    -------
    (n,) array of bool
    """
    return np.greater(times_s, np.multiply(durations_s, 2) + 60)


def mostly_implausibly_late(times_s: ArrayLike, durations_s: ArrayLike) -> bool:
    """Tell whether `is_implausibly_late` flags over 90% of the times.

    A few late times are allowed, since a sheet for everyone may outlast a truncated recording.
    """
    return bool(is_implausibly_late(times_s, durations_s).mean() > 0.9)
