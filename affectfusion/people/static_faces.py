"""The static-face filter, which tells a picture of a face from a face."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.alignment import face_box
from affectfusion.face.landmarks import EXPRESSIVE, LOWER_LIP_INNER, UPPER_LIP_INNER
from affectfusion.face.observation import FaceObservation

_CELLS = 12
# The landmarks of both lower lids, and of both upper lids.
_LIDS = [145, 374], [159, 386]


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
    """Of so many `frames`, those in which a face `stirred`, and in which it was `lively`."""

    frames: int = 0
    stirred: int = 0
    lively: int = 0

    def __add__(self, other: "MotionCounts") -> "MotionCounts":
        return MotionCounts(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def __sub__(self, other: "MotionCounts") -> "MotionCounts":
        return self + MotionCounts(-other.frames, -other.stirred, -other.lively)

    def is_static(self, settings: StaticFaceSettings) -> bool:
        rigid = (
            self.frames >= settings.min_rigid_frames
            and self.lively < settings.min_feature_motion_share * self.frames
        )
        frozen = self.stirred < settings.min_pixel_motion_share * self.frames
        return rigid or (frozen and self.lively < settings.min_frozen_feature_share * self.frames)

    def moves(self, settings: StaticFaceSettings) -> bool:
        """Too short a sight is neither this nor static."""
        return self.frames > 0 and not self.is_static(settings)


@dataclass(frozen=True, eq=False)
class MotionWindow:
    """One tracklet so far, judged a few seconds at a time. `box` stays put for those seconds."""

    earlier: MotionCounts = MotionCounts()
    box: tuple[int, ...] = ()
    patches: tuple[Array, ...] = ()
    meshes: tuple[Array, ...] = ()

    def after(self, face: FaceObservation, settings: StaticFaceSettings) -> "MotionWindow":
        if len(self.patches) == settings.motion_window_frames:
            return MotionWindow(self.counts(settings)).after(face, settings)
        if self.earlier.frames >= settings.min_rigid_frames and self.earlier.moves(settings):
            return self
        left, top, width, height = box = self.box or tuple(face_box(face.points).astype(int))
        green = face.frame_rgb[
            max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0), 1
        ]
        if not green.size:
            return MotionWindow(self.earlier)
        patch = np.asarray(Image.fromarray(green).resize((_CELLS, _CELLS), Image.Resampling.BOX))
        patches = *self.patches, (patch - patch.mean()) / (patch.std() + 1)
        return MotionWindow(self.earlier, box, patches, (*self.meshes, face.mesh[:, :2]))

    def counts(self, settings: StaticFaceSettings) -> MotionCounts:
        count = len(self.patches)
        if count < min(settings.min_motion_frames, settings.motion_window_frames):
            return self.earlier
        meshes = np.array(self.meshes[2:])  # A new mesh takes two frames to settle.
        opening = (meshes[:, _LIDS[0], 1] - meshes[:, _LIDS[1], 1]).mean(axis=1)
        blinked = opening.min() < settings.max_blink_opening_share * np.median(opening)
        # With few frames a second, speech is as unlike from frame to frame as noise is, but larger.
        lip_gap = meshes[:, LOWER_LIP_INNER, 1] - meshes[:, UPPER_LIP_INNER, 1]
        talked = np.ptp(lip_gap) > settings.min_talking_range_heads
        lively = (
            blinked or talked or _drift(meshes[:, EXPRESSIVE]) > settings.min_landmark_motion_heads
        )
        stirred = _drift(np.array(self.patches)) > settings.min_pixel_motion
        return self.earlier + MotionCounts(count, count * stirred, count * bool(lively))


def _drift(frames: Array) -> float:
    """The deviation over time, without the part that is new in every frame, which is noise."""
    centred = frames - frames.mean(axis=0)
    return float(np.sqrt(max((centred[1:] * centred[:-1]).mean(), 0)))
