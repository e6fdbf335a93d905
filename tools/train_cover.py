"""Train weights/perception/face_cover.onnx, which detects occluded and upside-down faces.

It learns from FER2013's training pictures and the Javanese clips, with things drawn over them.
Needs the `train` extra: python -m tools.train_cover FER_FOLDER JAVANESE_FOLDER
"""

import sys
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from affectfusion.core.shipped import PERCEPTION
from affectfusion.face.alignment import CROP_SIZE, aligned_crop, crop_region
from affectfusion.face.detector import FaceDetectionSettings, detect_faces
from affectfusion.face.landmarks import LEFT_EYE, RIGHT_EYE
from affectfusion.face.mesh import find_mesh, region_from_mesh
from affectfusion.face.occlusion import OCCLUSION_PARTS
from affectfusion.face.regions import Region
from affectfusion.media.recording import Recording
from tools.covers import covered

# The number of FER2013 pictures that are used.
PICTURES = 9000
# The number of training steps.
STEPS = 5000
# The number of crops in a batch.
BATCH = 64
# A part counts as visible if less than this share of its landmarks is occluded.
SHOWS = 0.3
# A part counts as occluded above this share. In between, it has no target.
HIDDEN = 0.65


def meshes(paths, step):
    """Yield (picture, mesh) for each face in every `step`th frame of the files."""
    for path in paths:
        for frame in islice(Recording(path, sound=False), 0, None, step):
            rgb = frame.rgb()
            side = len(rgb)
            whole = [Region(side / 2, side / 2, 1.35 * side)]
            for region in whole if side < CROP_SIZE else detect_faces(rgb, FaceDetectionSettings()):
                if (mesh := fitted(rgb, region)) is not None:
                    yield rgb, mesh


def fitted(rgb, region):
    """Fit the mesh in a region, and again around the first fit. Return None if no face is there."""
    first = find_mesh(rgb, region)
    return None if first is None else find_mesh(rgb, region_from_mesh(first))


def in_crop(rgb, mesh):
    """Return the aligned crop, and the mesh in that crop's pixels."""
    into = cv2.invertAffineTransform(crop_region(mesh).matrix(CROP_SIZE))
    return aligned_crop(rgb, mesh), mesh[:, :2] @ into[:, :2].T + into[:, 2]


def faces(paths, step=1):
    """Return a (crop, landmarks) for each correctly fitted face."""
    return [in_crop(rgb, mesh) for rgb, mesh in meshes(paths, step)]


def misfits(paths, step=1):
    """Return crops under meshes that were fitted upside down, taking a forehead for a chin."""
    rng, crops = np.random.default_rng(0), []
    for rgb, mesh in meshes(paths, step):
        right = region_from_mesh(mesh)
        for turn in rng.normal([np.pi, np.pi * rng.choice([0.5, 1, 1.5])], 0.3):
            start = right._replace(
                side=right.side * rng.uniform(0.9, 1.4), angle=right.angle + turn
            )
            wrong = fitted(rgb, start)
            if wrong is not None and np.cos(region_from_mesh(wrong).angle - right.angle) < 0.7:
                crops.append(in_crop(rgb, wrong))
        # The likeliest misfit keeps the eyes where they are.
        eyes = mesh[[*LEFT_EYE, *RIGHT_EYE]].mean(axis=0)
        crops.append(in_crop(rgb, (mesh - eyes) * [-1, -1, 1] * rng.uniform(0.85, 1.25) + eyes))
    return crops


def example(pools, rng):
    """Draw an augmented crop and its targets.

    There is a target for each of `OCCLUSION_PARTS` being occluded, and one for the face not being
    upright. Each is 1, 0, or NaN where the loss should ignore it.
    """

    def any_of(kind):
        pool = pools[kind][int(rng.random() < (0.15 if kind == "faces" else 0.4))]
        return pool[rng.integers(len(pool))]

    misfit = rng.random() < 0.12
    crop, points = any_of("misfits" if misfit else "faces")
    picture, shares = crop.astype(np.float32), np.zeros(len(OCCLUSION_PARTS))
    if rng.random() < (0.15 if misfit else 0.6):
        picture, opacity = covered(picture, points, any_of("faces")[0], rng)
        x, y = points.round().astype(int).clip(0, CROP_SIZE - 1).T
        shares = np.array(
            [(opacity[y[part], x[part]] > 0.5).mean() for part in OCCLUSION_PARTS.values()]
        )
    hidden = np.where(shares > HIDDEN, 1, np.where(shares < SHOWS, 0, np.nan))
    turns = rng.choice(4, p=[0.91, 0.03, 0.03, 0.03]) * (not misfit)
    # A mesh sits less well on a covered face, and anywhere on one that is not upright.
    slip = 3 if turns else 1.5 if np.nansum(hidden) else 1
    middle = (CROP_SIZE / 2, CROP_SIZE / 2)
    move = cv2.getRotationMatrix2D(
        middle, 90 * turns + rng.normal(0, 4 * slip), np.exp(rng.normal(0, 0.05 * slip))
    )
    move[:, 2] += rng.normal(0, 2 * slip, 2)
    picture = cv2.warpAffine(picture, move, crop.shape, borderMode=cv2.BORDER_REPLICATE)
    if rng.random() < 0.5:
        picture, hidden = picture[:, ::-1], hidden[[1, 0, 3, 2]]
    wrong = misfit or turns > 0
    return another_camera(picture, rng), np.append(hidden + (np.nan if wrong else 0), wrong)


def another_camera(picture, rng):
    """Augment a crop with random blur, uneven light, gamma, gain and noise."""
    if rng.random() < 0.3:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 2.5))
    light = cv2.resize(np.exp(rng.normal(0, 0.25, (2, 3))), picture.shape)
    picture = 255 * (picture.clip(0, 255) / 255) ** np.exp(rng.normal(0.1, 0.3)) * light
    grain = rng.standard_normal(picture.shape, np.float32) * rng.uniform(0, 4)
    return (picture * rng.uniform(0.4, 1.1) + grain).clip(0, 255)


class Cover(nn.Module):
    """A small CNN from grey crops, (n, side, side), to the logits of `example`'s targets."""

    def __init__(self):
        super().__init__()
        layers = []
        for inputs, outputs, stride in ((1, 16, 2), (16, 32, 2), (32, 32, 1), (32, 48, 2)):
            layers += [nn.Conv2d(inputs, outputs, 3, stride, 1), nn.BatchNorm2d(outputs), nn.ReLU()]
        self.layers = nn.Sequential(
            *layers,
            nn.Flatten(),
            nn.Linear(48 * 36, 48),
            nn.ReLU(),
            nn.Linear(48, len(OCCLUSION_PARTS) + 1),
        )

    def forward(self, crops):
        # The logarithm makes dark skin in dim light look like any other.
        small = (nn.functional.avg_pool2d(crops[:, None], 2) + 8).log()
        centred = small - small.mean((2, 3), keepdim=True)
        return self.layers(centred / ((centred**2).mean((2, 3), keepdim=True).sqrt() + 0.05))


def train(pools):
    """Train the network on the pools of `faces` and `misfits`, and export it."""
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    network = Cover()
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=STEPS)
    for step in range(STEPS):
        batch = zip(*(example(pools, rng) for _ in range(BATCH)), strict=True)
        crops, wanted = (torch.from_numpy(np.array(part, np.float32)) for part in batch)
        # Some of FER2013's faces are behind real hands, so the loss allows for label noise.
        hidden = 0.01 + 0.985 * network(crops).sigmoid()
        known = wanted.isfinite()
        loss = nn.functional.binary_cross_entropy(hidden[known], wanted[known])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    torch.onnx.export(
        nn.Sequential(network, nn.Sigmoid()).eval(),
        (torch.zeros(1, CROP_SIZE, CROP_SIZE),),
        PERCEPTION / "face_cover.onnx",
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    fer, javanese = map(Path, sys.argv[1:])
    pictures = sorted(fer.glob("FER2013Train/*"))[:PICTURES]
    clips = sorted(javanese.glob("*.mp4"))
    train(
        {
            "faces": [faces(pictures), faces(clips, 20)],
            "misfits": [misfits(pictures[::4]), misfits(clips, 40)],
        }
    )
