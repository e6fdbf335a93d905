"""Augmentation of face crops: other poses and light, and the faults of real cameras and codecs."""

import io

import numpy as np
import torch
from PIL import Image, ImageFilter
from torch import Tensor
from torch.nn import functional

from affectfusion.core.arrays import Array
from affectfusion.face.alignment import CROP_SIZE

# The smallest side, in pixels, to which a crop is reduced. The smallest face that is read gives
# about this many.
_MIN_SIDE = 28


def augment_crops(crops: Array, rng: np.random.Generator) -> Tensor:
    """Move, relight, partly cover and degrade each crop at random.

    Parameters
    ----------
    crops : (n, 96, 96) array
        Grey bytes.
    rng
        The source of random choices, besides torch's global generator.

    Returns
    -------
    (n, 96, 96) float tensor
        Grey levels from 0 to 255.
    """
    pictures = _cover(_relight(_move(torch.tensor(crops[:, None], dtype=torch.float32))))
    filmed = [_degrade(picture, rng) for picture in pictures[:, 0].clamp(0, 255).numpy()]
    return torch.tensor(np.array(filmed), dtype=torch.float32)


def _uniform(*shape: int) -> Tensor:
    """Draw values between -1 and 1."""
    return torch.rand(shape) * 2 - 1


def _move(pictures: Tensor) -> Tensor:
    """Mirror, shift, stretch and turn (n, 1, side, side) pictures."""
    count = len(pictures)
    warp = torch.eye(2, 3) * (1 + 0.07 * _uniform(count, 1, 1)) + 0.06 * _uniform(count, 2, 3)
    warp[:, :, 0] *= _uniform(count, 1).sign()
    grid = functional.affine_grid(warp, list(pictures.shape), align_corners=False)
    # When a head turns or nods, the middle of the face moves further than its edges, as on a ball.
    depth = (1 - grid.square().sum(dim=-1, keepdim=True) / 2).clamp(min=0) ** 2 - 0.5
    grid = grid + depth * _uniform(count, 1, 1, 2) * torch.tensor([0.2, 0.08])
    return functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)


def _relight(pictures: Tensor) -> Tensor:
    """Apply a random gamma, and light that varies smoothly across each picture."""
    count = len(pictures)
    light = functional.interpolate(0.35 * _uniform(count, 1, 3, 3), CROP_SIZE, mode="bilinear")
    gamma = (0.45 * _uniform(count, 1, 1, 1)).exp()
    return 230 * (pictures / 255) ** gamma * light.exp()


def _cover(pictures: Tensor) -> Tensor:
    """Draw a plain patch on each picture. One whose centre is outside covers little or nothing."""
    count = len(pictures)
    axis = torch.linspace(-1, 1, CROP_SIZE)
    grid = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), dim=-1)
    centres, half_sides = 1.7 * _uniform(count, 1, 1, 2), 0.3 + 0.15 * _uniform(count, 1, 1, 2)
    covered = ((grid - centres).abs() < half_sides).all(dim=-1)
    return torch.where(covered[:, None], 128 + 127 * _uniform(count, 1, 1, 1), pictures)


def _degrade(picture: Array, rng: np.random.Generator) -> Array:
    """Film a (96, 96) picture again: perhaps out of focus, small, in poor light, or compressed."""
    image = Image.fromarray(picture.astype(np.uint8))
    if rng.random() < 0.15:
        # The radii differ, as they do when a head moves.
        image = image.filter(ImageFilter.GaussianBlur(tuple(rng.uniform(0.2, 1.8, 2))))
    if rng.random() < 0.35:
        side = int(rng.integers(_MIN_SIDE, 73))
        image = image.resize((side, side), Image.Resampling.BOX)
    if rng.random() < 0.2:
        dim = np.asarray(image) * rng.uniform(0.2, 0.7)
        image = Image.fromarray(rng.normal(dim, rng.uniform(0, 3)).clip(0, 255).astype(np.uint8))
    if rng.random() < 0.3:
        compressed = io.BytesIO()
        image.save(compressed, "JPEG", quality=int(rng.integers(25, 80)))
        image = Image.open(compressed)
    return np.asarray(image.resize((CROP_SIZE, CROP_SIZE), Image.Resampling.BILINEAR))
