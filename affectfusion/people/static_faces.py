"""The static-face filter, which tells a picture of a face from a face."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from affectfusion.core.arrays import Array
from affectfusion.face.alignment import face_box
from affectfusion.face.landmarks import EXPRESSIVE, LOWER_LIP_INNER, UPPER_LIP_INNER
from affectfusion.face.observation import FaceObservation

_FEWEST_FRAMES, _FRAMES = 5, 20
_CELLS = 12
# Noise and compression change a photo's pixels by less, as a share of its contrast. So may someone
# who holds their head still for a moment, but their features mostly move.
_STIRRING, _MOSTLY_FROZEN, _MOSTLY_LIVELY = 0.055, 0.15, 0.5
# A camera that moves stirs a photo too. It takes longer to see that its features never move.
_LIVELY, _MOSTLY_RIGID, _PROOF_FRAMES = 0.009, 0.05, 200
_LIDS, _BLINK = ([145, 374], [159, 386]), 0.55
# The mesh of a photo never parts its lips by this many head sizes.
_TALKING = 0.06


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

    @property
    def static(self) -> bool:
        rigid = self.frames >= _PROOF_FRAMES and self.lively < _MOSTLY_RIGID * self.frames
        frozen = self.stirred < _MOSTLY_FROZEN * self.frames
        return rigid or (frozen and self.lively < _MOSTLY_LIVELY * self.frames)

    @property
    def moves(self) -> bool:
        """Too short a sight is neither this nor `static`."""
        return self.frames > 0 and not self.static


@dataclass(frozen=True, eq=False)
class MotionWindow:
    """One tracklet so far, judged a few seconds at a time. `box` stays put for those seconds."""

    earlier: MotionCounts = MotionCounts()
    box: tuple[int, ...] = ()
    patches: tuple[Array, ...] = ()
    meshes: tuple[Array, ...] = ()

    def after(self, face: FaceObservation) -> "MotionWindow":
        if len(self.patches) == _FRAMES:
            return MotionWindow(self.counts).after(face)
        if self.earlier.frames >= _PROOF_FRAMES and self.earlier.moves:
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

    @property
    def counts(self) -> MotionCounts:
        if (count := len(self.patches)) < _FEWEST_FRAMES:
            return self.earlier
        meshes = np.array(self.meshes[2:])  # A new mesh takes two frames to settle.
        opening = (meshes[:, _LIDS[0], 1] - meshes[:, _LIDS[1], 1]).mean(axis=1)
        blinked = opening.min() < _BLINK * np.median(opening)
        # With few frames a second, speech is as unlike from frame to frame as noise is, but larger.
        talked = np.ptp(meshes[:, LOWER_LIP_INNER, 1] - meshes[:, UPPER_LIP_INNER, 1]) > _TALKING
        lively = blinked or talked or _drift(meshes[:, EXPRESSIVE]) > _LIVELY
        stirred = _drift(np.array(self.patches)) > _STIRRING
        return self.earlier + MotionCounts(count, count * stirred, count * bool(lively))


def _drift(frames: Array) -> float:
    """The deviation over time, without the part that is new in every frame, which is noise."""
    centred = frames - frames.mean(axis=0)
    return float(np.sqrt(max((centred[1:] * centred[:-1]).mean(), 0)))
