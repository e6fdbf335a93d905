"""Confidence intervals by a cluster bootstrap, which resamples whole speakers.

One speaker's clips are not independent, so resampling clips would give intervals that are too
narrow. Each metric is computed from sums over clips, so that a resample only has to add up its
speakers' sums.
"""

import numpy as np

from affectfusion.core.arrays import Array

# The fewest speakers for a confidence interval. Fewer cannot estimate how speakers vary.
MIN_SPEAKERS = 5
# The number of bootstrap resamples.
_RESAMPLES = 2000
# The percentiles that bound a 95% interval.
_PERCENTILES = (2.5, 97.5)


def bootstrap_totals(speaker_sums: Array, seed: int) -> Array:
    """Resample the speakers with replacement, and add up their sums.

    Parameters
    ----------
    speaker_sums : (speakers, statistics) array
        Each statistic, summed over each speaker's clips.
    seed
        The same seed and number of speakers give the same resamples.

    Returns
    -------
    (resamples, statistics) array
        With fewer than `MIN_SPEAKERS`, it is a single row of NaN.
    """
    speaker_count, statistic_count = speaker_sums.shape
    if speaker_count < MIN_SPEAKERS:
        return np.full((1, statistic_count), np.nan)
    rng = np.random.default_rng(seed)
    uniform = np.full(speaker_count, 1 / speaker_count)
    return np.array(
        [rng.multinomial(speaker_count, uniform) @ speaker_sums for _ in range(_RESAMPLES)]
    )


def confidence_interval(resampled: Array) -> list[float] | None:
    """Return the 95% percentile interval of a metric's resamples, or None if any is undefined."""
    if not np.isfinite(resampled).all():
        return None
    return np.percentile(resampled, _PERCENTILES).tolist()
