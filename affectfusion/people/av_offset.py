"""Estimation of the audio-visual offset: how late a recording's sound is against its picture.

One offset holds for a whole recording. Its posterior is computed by Bayes' rule on the grid
`OFFSETS_S`, from the odds that active speaker detection gives at each offset::

    P(offset | voices) ∝ prior(offset) * product over voices of (1 + sum over faces of odds)

The 1 stands for a speaker off screen, whose speech is equally likely at every offset. The model is
our own.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.people.lip_sync import OFFSETS_S, zeros_per_offset


@dataclass(frozen=True)
class AvOffsetSettings(StageSettings):
    """The audio-visual offset: how late the sound is against the picture. The prior is a Gaussian
    plus a constant floor, since most recordings are nearly synchronous but a few are far from
    it."""

    prior_offset_s: float = setting(0.02, low=-0.64, high=0.64)
    """The centre of the prior. Raising it expects the sound later."""
    prior_offset_deviation_s: float = setting(0.18, low=0.01, high=10)
    """The standard deviation of the prior. Raising it accepts large offsets on less evidence."""
    prior_offset_floor: float = setting(0.1, low=0.000001, high=100)
    """The prior's floor, as a share of the Gaussian's peak. Raising it accepts any offset on less
    evidence."""
    offset_tolerance_s: float = setting(0.061, low=0.01, high=1)
    """An offset is reported if it probably lies within this of the estimate. Raising it reports
    more offsets, less exactly."""
    min_offset_probability: float = setting(0.9, low=0, high=1)
    """The posterior probability, within that tolerance, that a reported offset needs. Raising it
    reports fewer offsets."""

    @cached_property
    def log_prior(self) -> Array:
        """The log probability of each of `OFFSETS_S`."""
        deviations = (OFFSETS_S - self.prior_offset_s) / self.prior_offset_deviation_s
        density = np.exp(-0.5 * np.square(deviations)) + self.prior_offset_floor
        return np.log(density / density.sum())


def offset_log_likelihood(faces_log_odds: Iterable[Array]) -> Array:
    """Return one voice's log likelihood of each offset, from its faces' `speaking_log_odds`."""
    offscreen_log_odds = zeros_per_offset()
    return np.logaddexp.reduce([offscreen_log_odds, *faces_log_odds])


def offset_log_posterior(log_likelihood: Array | float, settings: AvOffsetSettings) -> Array:
    """Return the log posterior of each offset, from the voices' summed `offset_log_likelihood`."""
    unnormalised = settings.log_prior + log_likelihood
    return unnormalised - np.logaddexp.reduce(unnormalised)


def estimate_av_offset(log_posterior: Array, settings: AvOffsetSettings) -> float | None:
    """Estimate the offset as the posterior's mean around its mode.

    Returns
    -------
    float or None
        Seconds, rounded to 0.01, and positive where the sound comes after the picture. None if too
        little of the posterior lies near the mode.
    """
    posterior = np.exp(log_posterior)
    mode_s = OFFSETS_S[posterior.argmax()]
    near_mode = np.abs(OFFSETS_S - mode_s) < settings.offset_tolerance_s
    if posterior[near_mode].sum() < settings.min_offset_probability:
        return None
    offset_s = float(np.average(OFFSETS_S[near_mode], weights=posterior[near_mode]))
    return round(offset_s, 2) + 0.0  # Adding 0.0 turns -0.0 into 0.0.
