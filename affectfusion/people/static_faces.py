"""The static-face filter, which tells a photo or a poster from a person (a simple liveness test).

A tracklet is judged in fixed windows of frames, which are unrelated to the segmenter's windows, by
two heuristics of our own: whether the face's pixels change, and whether its features move. It is no
defence against spoofing.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.alignment import face_box
from affectfusion.face.geometry import mouth_opening
from affectfusion.face.landmarks import EXPRESSIVE
from affectfusion.face.observation import FaceObservation

# The side, in pixels, to which a face is reduced before its pixels are compared.
_PATCH_SIZE = 12
# The mesh's landmarks in the middle of the two lower eyelids.
_LOWER_LIDS = [145, 374]
# The mesh's landmarks in the middle of the two upper eyelids.
_UPPER_LIDS = [159, 386]
# The number of frames that a new mesh takes to converge. The landmarks of so many frames are
# ignored at the start of every window.
_WARM_UP_FRAMES = 2


@dataclass(frozen=True)
class StaticFaceSettings(StageSettings):
    """The static-face filter, which drops posters and photos where a real face is in view too. A
    face is judged in windows of frames, by whether its pixels change and whether its features
    move."""

    motion_window_frames: int = setting(20, low=4, high=200)
    """The number of analysed frames in a window. Raising it gives a still person longer to move."""
    min_motion_frames: int = setting(5, low=4, high=200)
    """The number of frames from which a window is judged. Raising it leaves more briefly seen faces
    unjudged, and so kept."""
    min_pixel_motion: float = setting(0.055, low=0, high=1)
    """The change of a face's pixels, as a share of its contrast, that noise and compression do not
    reach. Raising it drops more faces."""
    min_landmark_motion_heads: float = setting(0.009, low=0, high=1)
    """The drift of the expressive landmarks, in head sizes, above which the features move. Raising
    it drops more faces."""
    max_blink_opening_share: float = setting(0.55, low=0, high=1)
    """The share of the eyes' median opening below which they blink, which counts as moving
    features. Raising it drops fewer faces."""
    min_talking_range_heads: float = setting(0.06, low=0, high=1)
    """The range of the lips' gap, in head sizes, that a photo's mesh never reaches, and that counts
    as moving features. Raising it drops more faces."""
    min_pixel_motion_share: float = setting(0.15, low=0, high=1)
    """A face is frozen if its pixels change in less than this share of its frames. Raising it drops
    more faces; 0 finds none frozen."""
    min_frozen_feature_share: float = setting(0.5, low=0, high=1)
    """A frozen face is kept if its features move in this share of its frames, as those of someone
    who holds their head still do. Raising it drops more faces."""
    min_feature_motion_share: float = setting(0.05, low=0, high=1)
    """A face is rigid, and dropped, if its features move in less than this share of its frames, as
    in a photo that a moving camera films. Raising it drops more faces; 0 finds none rigid."""
    min_rigid_frames: int = setting(200, low=1, high=100000)
    """The number of frames needed to call a face rigid, or to stop checking one that moves. Raising
    it keeps a filmed photo for longer."""


@dataclass(frozen=True)
class MotionCounts:
    """How often a face moved. All the frames of a window get that window's verdict.

    Attributes
    ----------
    frames
        The number of frames that were judged.
    pixel_motion_frames
        Those in windows where the face's pixels changed.
    feature_motion_frames
        Those in windows where it blinked, talked or changed its expression.
    """

    frames: int = 0
    pixel_motion_frames: int = 0
    feature_motion_frames: int = 0

    def __add__(self, other: "MotionCounts") -> "MotionCounts":
        return MotionCounts(
            self.frames + other.frames,
            self.pixel_motion_frames + other.pixel_motion_frames,
            self.feature_motion_frames + other.feature_motion_frames,
        )

    def __sub__(self, other: "MotionCounts") -> "MotionCounts":
        return MotionCounts(
            self.frames - other.frames,
            self.pixel_motion_frames - other.pixel_motion_frames,
            self.feature_motion_frames - other.feature_motion_frames,
        )

    def is_static(self, settings: StaticFaceSettings) -> bool:
        """Return whether the face is a photo or a poster.

        A *rigid* face's features hardly ever move, as in a photo that a moving camera films. A
        *frozen* face's pixels hardly ever change, as in a photo before a fixed camera. Either is
        static.
        """
        rigid = (
            self.frames >= settings.min_rigid_frames
            and self.feature_motion_frames < settings.min_feature_motion_share * self.frames
        )
        frozen = (
            self.pixel_motion_frames < settings.min_pixel_motion_share * self.frames
            and self.feature_motion_frames < settings.min_frozen_feature_share * self.frames
        )
        return rigid or frozen

    def is_moving(self, settings: StaticFaceSettings) -> bool:
        """Return whether the face has judged frames and is not static."""
        return self.frames > 0 and not self.is_static(settings)


@dataclass(frozen=True, eq=False)
class MotionWindow:
    """The filter's immutable state for one tracklet.

    Attributes
    ----------
    completed
        The counts of the earlier windows.
    box
        The left, top, width and height of the face in the current window's first frame. All of
        the window's patches are cut there.
    patches
        For each frame of the current window, a small patch of the green channel, with its
        brightness and contrast normalised.
    meshes
        For each such frame, the x and y of the frontal mesh.
    """

    completed: MotionCounts = MotionCounts()
    box: tuple[int, ...] = ()
    patches: tuple[Array, ...] = ()
    meshes: tuple[Array, ...] = ()

    def with_frame(self, face: FaceObservation, settings: StaticFaceSettings) -> "MotionWindow":
        """Return the state after one more frame of the face."""
        if len(self.patches) == settings.motion_window_frames:
            return MotionWindow(self.counts(settings)).with_frame(face, settings)
        completed = self.completed
        if completed.frames >= settings.min_rigid_frames and completed.is_moving(settings):
            return self  # A face that has moved for so long needs no more checks.
        box = self.box or tuple(face_box(face.points).astype(int))
        left, top, width, height = box
        green = face.frame_rgb[
            max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0), 1
        ]
        if not green.size:
            return MotionWindow(completed)  # The box is outside the frame, so drop this window.
        image = Image.fromarray(green).resize((_PATCH_SIZE, _PATCH_SIZE), Image.Resampling.BOX)
        pixels = np.asarray(image)
        patch = (pixels - pixels.mean()) / (pixels.std() + 1)
        mesh = face.mesh[:, :2]
        return MotionWindow(completed, box, (*self.patches, patch), (*self.meshes, mesh))

    def counts(self, settings: StaticFaceSettings) -> MotionCounts:
        """Return the tracklet's counts, with the current window if that is long enough to judge."""
        frames = len(self.patches)
        if frames < min(settings.min_motion_frames, settings.motion_window_frames):
            return self.completed
        pixels_change = _denoised_deviation(np.array(self.patches)) > settings.min_pixel_motion
        features_move = _features_move(np.array(self.meshes[_WARM_UP_FRAMES:]), settings)
        return self.completed + MotionCounts(
            frames,
            pixel_motion_frames=frames if pixels_change else 0,
            feature_motion_frames=frames if features_move else 0,
        )


def _features_move(meshes: Array, settings: StaticFaceSettings) -> bool:
    """Return whether (frames, landmarks, 2) meshes blink, talk or change their expression."""
    eye_opening = (meshes[:, _LOWER_LIDS, 1] - meshes[:, _UPPER_LIDS, 1]).mean(axis=1)
    if eye_opening.min() < settings.max_blink_opening_share * np.median(eye_opening):
        return True
    # At a low frame rate, speech is as uncorrelated between frames as noise is, so
    # `_denoised_deviation` misses it. Its range is larger than that of noise.
    if np.ptp(mouth_opening(meshes)) > settings.min_talking_range_heads:
        return True
    return _denoised_deviation(meshes[:, EXPRESSIVE]) > settings.min_landmark_motion_heads


def _denoised_deviation(frames: Array) -> float:
    """Return the standard deviation over time without white noise: sqrt(lag-1 autocovariance)."""
    centred = frames - frames.mean(axis=0)
    return float(np.sqrt(max((centred[1:] * centred[:-1]).mean(), 0)))
