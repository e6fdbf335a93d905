"""Head pose estimation and face alignment: removing position, scale and rotation from a face.

The similarity transform is built directly from the landmarks that expression barely moves. It does
the job of Procrustes alignment without a reference shape; least-squares Procrustes analysis itself
is in experts/classic/procrustes_mlp.py.

Every public function takes `points`, a (478, 3) face mesh in the frame's pixels.
"""

import math

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.landmarks import (
    EYE_CORNERS,
    FOREHEAD,
    NOSE_BASE,
    RIGID,
    RIGID_LEFT,
    RIGID_RIGHT,
    UPPER_LIP_TOP,
)
from affectfusion.face.regions import Region, crop_square
from affectfusion.media.pixels import to_grey

# The side of the grey aligned face crop, in pixels.
CROP_SIZE = 96
# The side of the same crop in colour, for large networks, in pixels.
COLOUR_CROP_SIZE = 224
# The side of the colour head crop, in pixels.
HEAD_CROP_SIZE = 80
# Cyclic shifts of the three axes, for the cross product.
_NEXT_AXIS = np.array([1, 2, 0])
_PREVIOUS_AXIS = np.array([2, 0, 1])
# These indices are arrays because NumPy would convert a list again for every face and frame.
_RIGID = np.array(RIGID)
_RIGID_LEFT = np.array(RIGID_LEFT)
_RIGID_RIGHT = np.array(RIGID_RIGHT)


def head_axes(points: Array) -> Array:
    """Estimate the head's rotation matrix, by Gram-Schmidt on two directions across the face.

    Returns
    -------
    (3, 3) array
        The rows are the head's axes, as unit vectors in the picture's coordinates. For a frontal
        face they point to the picture's right (the person's left), down, and away from the camera.
    """
    right = (points.take(_RIGID_RIGHT, 0) - points.take(_RIGID_LEFT, 0)).sum(axis=0)
    right /= np.sqrt(right @ right)
    down = points[NOSE_BASE] - points[FOREHEAD]
    down -= down @ right * right
    down /= np.sqrt(down @ down)
    # This equals np.cross(right, down), and takes a tenth of the time.
    back = right[_NEXT_AXIS] * down[_PREVIOUS_AXIS] - right[_PREVIOUS_AXIS] * down[_NEXT_AXIS]
    return np.array([right, down, back])


def head_size(points: Array) -> float:
    """Measure the RMS distance of the rigid landmarks from their centroid, in pixels.

    This "head size" is the unit of frontal meshes. It is close to the distance between the pupils.
    """
    rigid = points.take(_RIGID, 0)
    centred = rigid - rigid.sum(axis=0) / len(rigid)
    return math.sqrt(np.vdot(centred, centred) / len(rigid))


def frontal_mesh(points: Array) -> Array:
    """Frontalise a mesh: rotate it to face the camera, centre it and scale it.

    Returns
    -------
    (478, 3) array
        In head sizes, from the point between the eyes: x to the right, y down, and z to the back.
    """
    centred = points - points[EYE_CORNERS].mean(axis=0)
    return (centred @ head_axes(points).T / head_size(points)).astype(np.float32)


def head_pose(points: Array) -> Array:
    """Estimate the head pose as Euler angles.

    Returns
    -------
    (3,) array
        Yaw (positive to the picture's right), pitch (up) and roll (clockwise), in degrees.
    """
    right, down, back = head_axes(points)
    yaw = math.asin(min(max(right[2], -1), 1))
    pitch = math.atan2(-down[2], back[2])
    return np.degrees([yaw, pitch, _roll(right)])


def face_box(points: Array) -> Array:
    """Return the mesh's bounding box, as a (4,) array of left, top, width and height in pixels."""
    xy = points[:, :2].T.copy()  # NumPy is slow to reduce along the first axis.
    top_left, bottom_right = xy.min(axis=1), xy.max(axis=1)
    return np.concatenate([top_left, bottom_right - top_left])


def crop_region(points: Array) -> Region:
    """Return the square that `aligned_crop` cuts out, from the brow to the chin."""
    right, _, _ = head_axes(points)
    x, y, _ = 0.6 * points[EYE_CORNERS].mean(axis=0) + 0.4 * points[UPPER_LIP_TOP]
    return Region(float(x), float(y), 2.3 * head_size(points), _roll(right))


def head_region(points: Array) -> Region:
    """Return the square around the whole head, from the hairline to below the chin."""
    right, _, _ = head_axes(points)
    size, roll = head_size(points), _roll(right)
    x, y, _ = points[RIGID].mean(axis=0).tolist()
    # The rigid landmarks lie in the upper face, so the centre is moved towards the chin.
    shift = 0.3 * size
    return Region(x - shift * math.sin(roll), y + shift * math.cos(roll), 3.3 * size, roll)


def aligned_crop(frame_rgb: Array, points: Array) -> Array:
    """Crop the face from a (height, width, 3) frame, as (96, 96) grey bytes with the eyes level."""
    return to_grey(crop_square(frame_rgb, crop_region(points), CROP_SIZE))


def aligned_colour_crop(frame_rgb: Array, points: Array) -> Array:
    """Crop the same square as `aligned_crop`, as (224, 224, 3) RGB bytes."""
    return crop_square(frame_rgb, crop_region(points), COLOUR_CROP_SIZE)


def _roll(right: Array) -> float:
    """Return the clockwise angle of the head's `right` axis in the picture, in radians."""
    return math.atan2(right[1], right[0])
