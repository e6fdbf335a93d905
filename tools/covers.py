"""Synthetic occlusions for training: masks, glasses, hands and objects over an aligned face."""

import cv2
import numpy as np

from affectfusion.face import landmarks as at
from affectfusion.face.alignment import CROP_SIZE

SHAPE = (CROP_SIZE, CROP_SIZE)
EYES = (at.LEFT_EYE, at.RIGHT_EYE)


def covered(picture, points, other, rng):
    """Draw a random occluder over a grey crop, and return the result and the occluder's opacity.

    `points` are the landmarks in the crop's pixels, and `other` is a crop that may lend a texture.
    """
    draw = rng.choice([_mask, _glasses, _hand, _thing, _frames], p=[0.22, 0.16, 0.2, 0.34, 0.08])
    opacity = np.zeros(SHAPE, np.float32)
    skin = float(np.median(picture[35:60, 25:70]))
    fill = draw(opacity, points, _cloth(skin, other, rng), skin, rng)
    opacity = cv2.GaussianBlur(opacity, (0, 0), rng.uniform(0.3, 1.3))
    return (picture * (1 - opacity) + fill * opacity).astype(np.float32), opacity


def _cloth(skin, other, rng):
    """Plain, shaded, pleated or patterned, and often as bright as the skin."""
    level = skin * rng.uniform(0.8, 1.2) if rng.random() < 0.3 else rng.uniform(0, 255)
    kind = rng.random()
    if kind < 0.2:
        return np.full(SHAPE, level)
    if kind < 0.4:  # A corner of another picture: hair, clothes or a wall.
        top, left = rng.choice([0, 70], 2)
        return cv2.resize(np.rot90(other[top:, left:][:26, :26], rng.integers(4)), SHAPE) * 1.0
    pattern = rng.normal(0, rng.uniform(2, 35), np.exp(rng.uniform(0.7, 3.4, 2)).astype(int))
    return level + cv2.resize(pattern, SHAPE, interpolation=cv2.INTER_CUBIC)


def _mask(opacity, points, cloth, skin, rng):
    top = rng.uniform(points[at.NOSE_BRIDGE, 1] + 5, points[at.NOSE_BASE, 1] + 2)
    left, right = rng.uniform(-8, 16), rng.uniform(80, 104)
    ear = top + rng.uniform(0, 14) * (rng.random() < 0.7)
    jaw, chin = rng.uniform(0, 22), rng.uniform(90, 115)
    outline = [(left, ear), (48, top), (right, ear), (right - jaw, chin), (left + jaw, chin)]
    cv2.fillPoly(opacity, [np.array(outline, np.int32)], 1)
    return cloth


def _glasses(opacity, points, cloth, skin, rng):
    centres = [points[eye].mean(axis=0).astype(int) + np.array([0, 1]) for eye in EYES]
    axes = rng.integers(14, 21), rng.integers(9, 16)
    if rng.random() < 0.3:  # A blindfold, or an editor's bar.
        reach = np.array([rng.integers(12, 35), axes[1]])
        cv2.rectangle(opacity, centres[0] - reach, centres[1] + reach, 1, -1)
        return cloth if rng.random() < 0.7 else rng.uniform(0, 30)
    for centre in centres:
        cv2.ellipse(opacity, centre, axes, 0, 0, 360, 1, -1)
    cv2.line(opacity, *centres, 1, int(rng.integers(1, 5)))
    return cloth * rng.uniform(0.05, 0.35 if rng.random() < 0.8 else 1)


def _frames(opacity, points, cloth, skin, rng):
    """Clear glasses, which hide nothing."""
    axes, width = (rng.integers(15, 20), rng.integers(10, 15)), int(rng.integers(1, 4))
    for eye in EYES:
        cv2.ellipse(opacity, points[eye].mean(axis=0).astype(int), axes, 0, 0, 360, 1, width)
    return rng.uniform(0, 90)


def _hand(opacity, points, cloth, skin, rng):
    """A palm and four rounded fingers, with shadows between them."""
    over = rng.choice([at.LOWER_LIP_INNER, at.LOWER_LIP_INNER, *at.IRISES, *at.CHEEKS, at.CHIN])
    centre, angle = points[over] + rng.normal(0, 7, 2), rng.normal(np.pi / 2, 1.1)
    along = np.array([np.cos(angle), np.sin(angle)])
    across, width = along[::-1] * [1, -1], int(rng.integers(9, 15))
    shade, shadow = np.ones(SHAPE, np.float32), rng.uniform(0.4, 0.9)
    for finger in np.arange(4) - 1.5:
        knuckle = centre + finger * width * across + rng.uniform(15, 25) * along
        tip = knuckle - rng.uniform(38, 56) * along + finger * rng.uniform(0, 2) * across
        ends = knuckle.astype(int), tip.astype(int)
        cv2.line(opacity, *ends, 1, width + 1)
        cv2.line(shade, *ends, shadow, width + 1)
        cv2.line(shade, *ends, rng.uniform(0.92, 1.05), width - 4)
    for layer in (opacity, shade):
        cv2.line(layer, *((centre + far * along).astype(int) for far in (42, 120)), 1, 4 * width)
    light = cv2.resize(rng.normal(1, 0.1, (4, 4)), SHAPE, interpolation=cv2.INTER_CUBIC)
    return cv2.GaussianBlur(shade, (0, 0), 1.3) * light * skin * rng.uniform(0.8, 1.25)


def _thing(opacity, points, cloth, skin, rng):
    """A cup, a microphone, a hat or a sheet of paper."""
    centre, size = rng.uniform(0, CROP_SIZE, 2), rng.uniform(18, 100, 2)
    box = (tuple(centre), tuple(size), rng.uniform(0, 180) * (rng.random() < 0.6))
    if rng.random() < 0.4:
        cv2.ellipse(opacity, box, 1, -1)
    else:
        cv2.fillPoly(opacity, [cv2.boxPoints(box).astype(np.int32)], 1)
    return cloth
