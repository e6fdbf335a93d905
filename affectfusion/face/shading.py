"""How bright the picture is under the mesh."""

import cv2
import numpy as np

from affectfusion.arrays import Array
from affectfusion.face.alignment import CROP_SIZE, aligned_crop, crop_region


def shading(frame_rgb: Array, points: Array) -> Array:
    """The grey level at each of the mesh's points, of shape (478,)."""
    into_crop = cv2.invertAffineTransform(crop_region(points).matrix(CROP_SIZE))
    places = (points[:, :2] @ into_crop[:, :2].T + into_crop[:, 2] - 0.5).astype(np.float32)
    smooth = cv2.GaussianBlur(aligned_crop(frame_rgb, points), (0, 0), 1.0).astype(np.float32)
    x, y = places.T[:, None]
    return cv2.remap(smooth, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
