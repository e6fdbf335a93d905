"""Measure how action units move when a frame of RAVDESS is tilted, mirrored, halved or covered."""

import cv2
import numpy as np

from affectfusion.corpora import read_corpora
from affectfusion.face.action_units import (
    ACTION_UNITS,
    landmark_offsets,
)
from affectfusion.face.alignment import face_box
from affectfusion.face.landmarks import NOSE_TIP
from affectfusion.face.occlusion import OcclusionSettings, visible_sides
from affectfusion.face.skin import au_intensities_with_skin, skin_activations
from affectfusion.media.recording import Recording
from affectfusion.people.tracker import FaceTracker
from benchmarks.common import CORPORA, print_table

clips = read_corpora(f"ravdess={CORPORA}/ravdess")


def units_of(frame, *, fill_in=True):
    """Return the action units' intensities in a frame, or NaN if no face is readable."""
    for face in FaceTracker().update(0.0, frame).values():
        sides = visible_sides(face, OcclusionSettings()) if fill_in else np.ones(2)
        if not sides.any():
            break
        offsets = landmark_offsets(face.mesh[None], sides[None])
        return au_intensities_with_skin(offsets, skin_activations(face.crop)[None])[0]
    return np.full(len(ACTION_UNITS), np.nan)


changes = {name: [] for name in ("tilted 30°", "mirrored", "half size")}
occlusion_errors = []
for index, clip in enumerate(clips[::11]):
    frame = np.pad(
        list(Recording(clip.path, sound=False))[5].rgb(), [(60, 60), (60, 60), (0, 0)], "edge"
    )
    clean, side = units_of(frame), len(frame)
    tilt = cv2.getRotationMatrix2D((side / 2, side / 2), 30 * (-1) ** index, 1)
    changed = [
        cv2.warpAffine(frame, tilt, (side, side), borderMode=cv2.BORDER_REPLICATE),
        frame[:, ::-1].copy(),
        cv2.resize(frame, (side // 2, side // 2), interpolation=cv2.INTER_AREA),
    ]
    for differences, picture in zip(changes.values(), changed, strict=True):
        differences.append(np.where(clean >= 1, np.abs(units_of(picture) - clean), np.nan))
    (face,) = FaceTracker().update(0.0, frame).values()
    points = face.points
    _, top, width, height = face_box(points).astype(int)
    left = int(points[NOSE_TIP, 0] + (0.08 * width if index % 2 else -0.58 * width))
    frame[top : top + height, left : left + width // 2] = [
        (200, 150, 130),
        (90, 90, 90),
        (20, 20, 20),
    ][index % 3]
    occlusion_errors.append(
        [np.abs(units_of(frame, fill_in=f) - clean).mean() for f in (True, False)]
    )
rows = []
for name, differences in changes.items():
    mean_by_unit = np.ma.masked_invalid(differences).mean(axis=0)
    rows.append(
        (
            name,
            float(np.nanmean(differences)),
            f"{mean_by_unit.max():.2f} ({list(ACTION_UNITS)[mean_by_unit.argmax()]})",
        )
    )
print_table([f"{len(occlusion_errors)} frames", "mean move of active units", "worst unit"], rows)
with_fill, without = np.nanmean(occlusion_errors, axis=0)
detected_count = np.isfinite(occlusion_errors)[:, 0].sum()
print(
    f"One side covered ({detected_count} faces still found): "
    f"off by {with_fill:.2f} with fill-in, {without:.2f} without."
)
