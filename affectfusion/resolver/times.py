"""Telling a sheet's times that cannot be a recording's seconds."""

import numpy as np
from numpy.typing import ArrayLike

from affectfusion.core.arrays import Array

NAME_THE_UNIT = 'If the times are milliseconds, say so in their headings, as in "start (ms)".'


def far_past(times_s: ArrayLike, durations_s: ArrayLike) -> Array:
    """Which lie further past their recording's end than a slip or a cut explains."""
    return np.greater(times_s, np.multiply(durations_s, 2) + 60)


def mostly_far_past(times_s: ArrayLike, durations_s: ArrayLike) -> bool:
    """A sheet for everyone may outlast a recording that broke off. That leaves some that fit."""
    return bool(far_past(times_s, durations_s).mean() > 0.9)
