"""Face textures unwrapped through the mesh, and identity-preserving augmentations of them."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist
from torch.nn import functional

from affectfusion.face.action_units import au_activations, landmark_offsets
from affectfusion.face.alignment import frontal_mesh, head_pose
from affectfusion.face.average import AVERAGE_MESH
from affectfusion.face.unwrapping import Layout, blend_halves, load_layout, unwrap_halves

# A half-face texture's height and width, in pixels.
SHAPE = (48, 24)
# The landmarks of the face's outline from temple to chin. The background shows beside them.
OUTLINE = [67, 103, 54, 21, 162, 127, 234, 93, 132, 58, 172, 136, 150, 149, 176, 148]
GRID = functional.affine_grid(torch.eye(2, 3)[None], [1, 1, *SHAPE], align_corners=True)[0]


def half_face_layout():
    """Locate each texture pixel in a triangle of the average mesh, by barycentric coordinates."""
    flat = AVERAGE_MESH[:468, :2]
    triangles = Delaunay(flat)
    grid = np.stack(
        np.meshgrid(np.linspace(-1.02, 0, SHAPE[1]), np.linspace(-0.76, 1.5, SHAPE[0])), -1
    )
    clear = cdist(grid.reshape(-1, 2), flat[OUTLINE]).min(axis=1).reshape(SHAPE) > 0.1
    inside = (triangles.find_simplex(grid) >= 0) & clear
    containing = triangles.find_simplex(grid[inside])
    maps = triangles.transform[containing]
    barycentric = np.einsum("nij,nj->ni", maps[:, :2], grid[inside] - maps[:, 2])
    barycentric = np.column_stack([barycentric, 1 - barycentric.sum(axis=1)]).astype(np.float32)
    return Layout(inside, triangles.simplices[containing].astype(np.int16), barycentric)


class Faces(NamedTuple):
    """`unwrap_halves`, yaw and pitch in degrees, and action units, with a row for each face."""

    halves: torch.Tensor
    poses: torch.Tensor
    units: torch.Tensor

    @classmethod
    def of(cls, heads):
        """Unwrap and measure (picture, mesh) pairs from `heads.stored_head`."""
        rows = []
        for picture, mesh in heads:
            mesh = mesh.astype(np.float32)
            halves = unwrap_halves(picture, (mesh[:, :2] + 1) / 2 * len(picture))
            units = au_activations(landmark_offsets(frontal_mesh(mesh)[None]))[0].clip(0, 6)
            rows.append((halves, head_pose(mesh)[:2], units))
        return cls(
            *(torch.from_numpy(np.array(part, np.float32)) for part in zip(*rows, strict=True))
        )

    def visible(self):
        """Return the texture of each face's visible half."""
        return torch.from_numpy(blend_halves(self.halves.numpy(), self.poses[:, 0].numpy()))

    def clearest(self):
        """Select the third or so of the faces that are frontal, sharp, evenly lit and unoccluded.

        Among the others, the easiest differences to learn are those of the photographs.
        """
        textures = self.visible().clamp(-4, 4)
        light, mean_texture = textures[:, :1], textures.mean(0)
        interior = functional.avg_pool2d(
            torch.tensor(load_layout().inside)[None].float(), 3, 1, 1
        ).floor()
        detail = (light - functional.avg_pool2d(light, 3, 1, 1)) * interior
        sharpness = detail.flatten(1).std(1) / light.flatten(1).std(1)
        evenness = -functional.avg_pool2d(textures - mean_texture, 6).flatten(1).std(1)
        likeness = functional.cosine_similarity(light.flatten(1), mean_texture[:1].flatten(1))
        selected = self.poses[:, 0].abs() < 28
        for quality, worst in ((sharpness, 0.35), (evenness, 0.35), (likeness, 0.25)):
            selected &= quality > quality.nanquantile(worst)
        return Faces(*(part[selected] for part in self))


class Nuisances:
    """Augment a face into another shot of it, by adding variation measured within real people.

    `portraits` show what pose and light do; `expressive` faces with their emotions' `votes`, what
    expression does; and `tracklets`, one `Faces` for each filmed person, what talking does.
    """

    def __init__(self, portraits, expressive, votes, tracklets):
        yaw, pitch = portraits.poses[:, 0].abs() / 20, portraits.poses[:, 1] / 15
        poses = [yaw, yaw.clamp(max=1), yaw.clamp(2), pitch * yaw]
        poses += [pitch, pitch.abs(), pitch.clamp(1), pitch.clamp(max=-1)]
        textures = [faces.visible() for faces in tracklets]
        sides = functional.avg_pool2d(portraits.halves[:, 0] - portraits.halves[:, 1], 2)
        # Each kind of change, with how strongly it is added.
        self.changes = [
            (_explained_variation(portraits, torch.column_stack([*poses, portraits.units])), 0.8),
            (_explained_variation(expressive, torch.column_stack([votes, expressive.units])), 3.0),
            (torch.cat([frames - frames.mean(0) for frames in textures]), 1.5),
            (_full_size(sides.clamp(-4, 4)), 0.3),
        ]
        self.strangers = portraits.halves[:, 0]

    def pairs(self, faces, count):
        """Make two augmented views of each of `count` random faces, as positive pairs.

        One view comes mostly from the left half and one from the right, because the halves were
        really seen from two angles, in two lights.
        """
        chosen = torch.randint(len(faces.halves), (count,))
        left, right = faces.halves[chosen].unbind(1)
        yaw = faces.poses[chosen, 0].view(-1, 1, 1, 1)
        least, most = ((yaw - 15) / 25).clamp(0, 1), ((yaw + 40) / 25).clamp(0, 1)
        shared = 0.5 * _chance(0.4, count) * (most - least)
        shares = most - shared * _uniform(count), least + shared * _uniform(count)
        return [self._another_shot(torch.lerp(right, left, share)) for share in shares]

    def _another_shot(self, textures):
        count = len(textures)
        textures = textures * (0.15 * _normal(count)).exp()
        textures[:, 1:] *= (0.25 * _normal(count)).exp() * _chance(0.96, count)
        for changes, strength in self.changes:
            textures += strength * _normal(count) * _sample_rows(changes, count)
        textures[:, :1] += _uniform(count) * _full_size(torch.randn(count, 1, 4, 2))
        mouth = _ellipse(torch.tensor([1, 0.68]), torch.tensor([0.9, 0.17])) * _chance(0.5, count)
        textures = torch.lerp(textures, _sample_rows(self.strangers, count), mouth)
        centres, radii = torch.rand(2, count, 1, 1, 2)
        cover = _ellipse(2.6 * centres - 1.3, radii * torch.tensor([1.2, 0.6]) + 0.2)
        thing = 0.7 * _full_size(torch.randn(count, 3, 5, 3)) + 1.3 * torch.randn(count, 3, 1, 1)
        return _degrade(torch.lerp(textures, thing, cover[:, None] * _chance(0.2, count)))


def _explained_variation(faces, causes):
    """The part of each face's texture that a ridge regression on `causes` explains."""
    causes = (causes - causes.mean(0)) / causes.std(0).clamp(1e-3)
    textures = faces.visible().clamp(-4, 4).flatten(1)
    ridge = 0.02 * len(causes) * torch.eye(causes.shape[1])
    effects = torch.linalg.solve(
        causes.T @ causes + ridge, causes.T @ (textures - textures.mean(0))
    )
    return (causes @ effects).view(-1, 3, *SHAPE)


def _degrade(textures):
    """Simulate a camera and mesh: misalignment, low resolution for a third, chroma blur, noise."""
    count = len(textures)
    slip = _full_size(torch.randn(count, 2, 5, 3)).permute(0, 2, 3, 1) * torch.tensor([0.07, 0.035])
    places = GRID + slip * _uniform(count)
    textures = functional.grid_sample(textures, places, padding_mode="border", align_corners=True)
    for height, part in zip(
        (12, 16, 24, 32), torch.randperm(count)[: count // 3].chunk(4), strict=True
    ):
        textures[part] = _full_size(
            functional.adaptive_avg_pool2d(textures[part], (height, height // 2))
        )
    coarse = _full_size(functional.avg_pool2d(textures[:, 1:], 4))
    textures[:, 1:] = torch.lerp(textures[:, 1:], coarse, _uniform(count))
    return textures + 0.12 * _uniform(count) * torch.randn(count, 1, *SHAPE)


def _ellipse(centres, radii):
    return (10 * (1 - ((GRID - centres) / radii).norm(dim=-1))).sigmoid()


def _full_size(pictures):
    return functional.interpolate(pictures, SHAPE, mode="bilinear")


def _sample_rows(rows, count):
    return rows[torch.randint(len(rows), (count,))]


def _uniform(count):
    return torch.rand(count, 1, 1, 1)


def _normal(count):
    return torch.randn(count, 1, 1, 1)


def _chance(probability, count):
    return (_uniform(count) < probability).float()
