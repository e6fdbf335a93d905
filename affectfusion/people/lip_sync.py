"""Audio-visual synchrony (lip sync), by canonical correlation analysis (CCA).

Two linear maps, fitted by tools/fit_lip_sync.py, project speech and lips into one small space,
which we call articulation. There a face's lips correlate with its own speech, at the recording's
audio-visual offset. CCA for this purpose is published; the features, the removal of head pose and
`expected_correlation` are our own.

References
----------
Slaney and Covell (2000), "FaceSync: a linear operator for measuring synchronization of video facial
images and audio tracks".
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.shipped import PERCEPTION
from affectfusion.face.lips import lip_shape
from affectfusion.people.feature_series import FeatureSeries
from affectfusion.people.lip_motion import gaussian_smoothing_matrix
from affectfusion.voice.speech_encoder import STEP_S

# The audio-visual offsets that are tried. At a positive one, the sound comes after the picture.
OFFSETS_S = STEP_S * np.arange(-32, 33)
# The standard deviation of the high-pass filter's Gaussian. Slower changes are posture and
# expression, not speech.
_HIGH_PASS_SIGMA_S = 0.22
# The ridge penalty, in squared degrees, of the regression that removes head pose from the lips.
_POSE_RIDGE = 3.0
# The encoder steps, relative to a moment, from which that moment's articulation is predicted.
_CONTEXT_LAGS = (-3, 0, 3)
# The correlation that a talker's lips usually reach with their own speech.
_USUAL_CORRELATION = 0.4
# The lowest and the highest correlation that is ever expected of a talker.
_CORRELATION_LIMITS = (0.12, 0.6)


class _Predictor(NamedTuple):
    """One term of `expected_correlation`. Its input is clipped to between `low` and `high`."""

    usual: float
    low: float
    high: float
    slope: float

    def effect(self, value: float) -> float:
        """Return the change in correlation: `slope` for each factor of e above `usual`."""
        return self.slope * np.log(np.clip(value, self.low, self.high) / self.usual)


# The terms of `expected_correlation`, from a regression on talkers in real video.
_FACE_HEIGHT_PX = _Predictor(usual=135, low=20, high=180, slope=0.12)
_HEAD_SPEED_DEG_PER_S = _Predictor(usual=10, low=5, high=50, slope=-0.19)
_ARTICULATION_STD = _Predictor(usual=0.42, low=0.1, high=1.0, slope=0.45)


class SyncModel(NamedTuple):
    """The fitted CCA. The fields' names are the keys of lip_sync.npz.

    Attributes
    ----------
    from_speech, from_lips : (features, components) arrays
        The projections of `stack_speech_context` and of `lip_shape`.
    weights : (components,) array
        The weight of each component's correlation. They sum to 1.
    """

    from_speech: Array
    from_lips: Array
    weights: Array


@cache
def load_sync_model() -> SyncModel:
    """Load the shipped CCA, once for each process."""
    return SyncModel(**np.load(PERCEPTION / "lip_sync.npz"))


def zeros_per_offset() -> Array:
    """Return a zero for each of `OFFSETS_S`."""
    return np.zeros(len(OFFSETS_S), np.float32)


def box_heights_px(boxes: FeatureSeries) -> Array:
    """Return the heights from a series of (left, top, width, height) boxes."""
    return boxes.values[:, 3]


def stack_speech_context(encoded: Array) -> Array:
    """Smooth (steps, n) speech encoder features, and stack three lags of them as (steps, 3n)."""
    max_lag = max(_CONTEXT_LAGS)
    extended = np.pad(encoded, [(max_lag + 1, max_lag + 1), (0, 0)], "edge")
    smoothed = (extended[:-2] + 2 * extended[1:-1] + extended[2:]) / 4
    return np.hstack([smoothed[max_lag + lag :][: len(encoded)] for lag in _CONTEXT_LAGS])


def predict_articulation(encoded: Array, start_s: float) -> FeatureSeries:
    """Predict from speech how the speaker's lips move.

    Parameters
    ----------
    encoded : (steps, n) array
        The speech encoder's features.
    start_s
        The time of the first step.

    Returns
    -------
    FeatureSeries
        The (steps, components) projection of the speech into the CCA's space.
    """
    times_s = start_s + STEP_S * np.arange(len(encoded))
    return FeatureSeries(times_s, stack_speech_context(encoded) @ load_sync_model().from_speech)


def high_pass(times_s: Array, values: Array) -> Array:
    """Remove the changes that are slower than speech from (..., frames, n) values."""
    return values - gaussian_smoothing_matrix(times_s, _HIGH_PASS_SIGMA_S) @ values


def sync_correlation(
    mesh: FeatureSeries, poses: Array, articulation: FeatureSeries
) -> tuple[Array, Array]:
    """Cross-correlate a face's lips with speech, at each of `OFFSETS_S`.

    Parameters
    ----------
    mesh
        The face's frontal meshes.
    poses : (frames, 3) array
        Its yaw, pitch and roll in the same frames, in degrees.
    articulation
        From `predict_articulation`.

    Returns
    -------
    correlations : (offsets,) array
        The weighted mean over the CCA's components.
    frame_counts : (offsets,) array
        The number of video frames that had sound to be compared with.
    """
    model = load_sync_model()

    # 1. Sample the speech's articulation at each frame's time plus each offset.
    audio_times_s = mesh.times_s + OFFSETS_S[:, None]
    steps = np.rint((audio_times_s - articulation.times_s[0]) / STEP_S).astype(int)
    has_audio = (steps >= 0) & (steps < len(articulation.values))
    audio = high_pass(mesh.times_s, articulation.values.take(steps, axis=0, mode="clip"))

    # 2. Project the lips into the same space.
    visual = high_pass(mesh.times_s, lip_shape(mesh.values) @ model.from_lips)

    # 3. A nod bends the mesh too, so remove what yaw and pitch explain, by ridge regression.
    angles = high_pass(mesh.times_s, poses[:, :2])
    ridge = _POSE_RIDGE * len(angles) * np.eye(2)
    visual -= angles @ np.linalg.solve(angles.T @ angles + ridge, angles.T @ visual)

    # 4. Correlate each component over the frames that have sound.
    audio, visual = audio * has_audio[..., None], visual * has_audio[..., None]
    norms = np.linalg.norm(audio, axis=1) * np.linalg.norm(visual, axis=1) + 1e-9
    correlations = (audio * visual).sum(axis=1) / norms
    return correlations @ model.weights, has_audio.sum(axis=1)


def expected_correlation(
    boxes: FeatureSeries, poses: FeatureSeries, articulation: FeatureSeries
) -> float:
    """Predict the `sync_correlation` that a face would reach if it were the speaker.

    It is lower for a face that is small or turns quickly, and for speech that is drowned in noise.

    Parameters
    ----------
    boxes, poses
        The face's boxes in pixels, and its head poses in degrees.
    articulation
        From `predict_articulation`.
    """
    head_speeds = np.abs(np.diff(poses.values, axis=0)).mean(axis=1) / np.diff(poses.times_s)
    # Noise flattens the predicted articulation. Its spread is measured on every third step.
    first_component = high_pass(articulation.times_s[::3], articulation.values[::3, 0])
    expected = (
        _USUAL_CORRELATION
        + _FACE_HEIGHT_PX.effect(box_heights_px(boxes).mean())
        + _HEAD_SPEED_DEG_PER_S.effect(head_speeds.mean())
        + _ARTICULATION_STD.effect(first_component.std())
    )
    return float(np.clip(expected, *_CORRELATION_LIMITS))
