"""Train weights/perception/face_cover.onnx, which detects occluded and upside-down faces.

It learns from FairFace's and FER2013's training pictures and the Javanese clips, with things drawn
over them, and from those pictures' real dark glasses, hands and full profiles. cover_labels.csv
names the pictures whose eyes or mouth are covered, or may be. It is model-labelled, from contact
sheets of the likeliest, so it misses some.

It takes a quarter of an hour on one core, and needs the `train` extra:
python -m tools.train_cover FAIRFACE_TRAIN_FOLDER FER_FOLDER JAVANESE_FOLDER
"""

import csv
import math
import sys
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import nn

from affectfusion.core.shipped import PERCEPTION
from affectfusion.face.alignment import CROP_SIZE, aligned_crop, crop_region, head_pose
from affectfusion.face.detector import FaceDetectionSettings
from affectfusion.face.fitting import FaceMeshSettings
from affectfusion.face.landmarks import LEFT_EYE, RIGHT_EYE
from affectfusion.face.mesh import find_mesh, region_from_mesh
from affectfusion.face.occlusion import OCCLUSION_PARTS, OcclusionSettings
from affectfusion.face.regions import Region
from affectfusion.media.pictures import read_picture
from affectfusion.media.recording import Recording
from affectfusion.people.face_search import FaceSearch, FaceSearchSettings
from tools.covers import covered

# The numbers of the last pictures that are used. The labels go no further.
LAST_FAIRFACE = 12000
LAST_FER = 9000
# One in this many of the pictures with real covers is held out.
HOLD_OUT_EVERY = 5
# The number of training steps.
STEPS = 5000
# The number of crops in a batch.
BATCH = 64
# A part counts as visible if less than this share of its landmarks is occluded.
SHOWS = 0.3
# A part counts as occluded above this share. In between, it has no target.
HIDDEN = 0.65
# Beyond this yaw a face may be a full profile, so it is no example of visible eyes.
MAX_PLAIN_YAW_DEG = 47


class Kind(NamedTuple):
    """A kind of example.

    Attributes
    ----------
    share
        Its share of the examples.
    hidden
        Its targets for `OCCLUSION_PARTS`, before anything is drawn. NaN is none.
    drawn_share
        How often something is drawn over it.
    """

    share: float
    hidden: tuple[float, ...]
    drawn_share: float


KINDS = {
    "portrait": Kind(0.66, (0, 0, 0, 0), 0.45),
    "filmed": Kind(0.08, (0, 0, 0, 0), 0.6),
    "eyes": Kind(0.06, (1, 1, 0, 0), 0.1),
    "mouth": Kind(0.05, (0, 0, 1, 1), 0),
    # The mesh of a full profile has its eyes where the picture has none.
    "profile": Kind(0.04, (1, 1, np.nan, np.nan), 0),
    "misfit": Kind(0.11, (np.nan,) * 4, 0.15),
}


def central_mesh(rgb):
    """Return the mesh of the face nearest to the picture's centre, or None if none is found."""
    search = FaceSearch(FaceSearchSettings(), FaceDetectionSettings(), FaceMeshSettings())
    whole = Region(rgb.shape[1] / 2, rgb.shape[0] / 2, len(rgb))
    faces = search(0.0, rgb, [], []).new_faces
    return min(faces, key=lambda face: face.region.distance(whole)).points if faces else None


def fitted(rgb, region, min_logit=0.0):
    """Fit the mesh in a region, and again around the first fit. Return None if no face is there."""
    first = find_mesh(rgb, region, min_logit)
    return None if first is None else find_mesh(rgb, region_from_mesh(first), min_logit)


def in_crop(rgb, mesh):
    """Return the aligned crop, and the mesh in that crop's pixels."""
    into = cv2.invertAffineTransform(crop_region(mesh).matrix(CROP_SIZE))
    return aligned_crop(rgb, mesh), mesh[:, :2] @ into[:, :2].T + into[:, 2]


def misfits(rgb, mesh, rng):
    """Yield crops under meshes that were fitted upside down, taking a forehead for a chin."""
    right = region_from_mesh(mesh)
    for turn in rng.normal([np.pi, np.pi * rng.choice([0.5, 1, 1.5])], 0.3):
        start = right._replace(side=right.side * rng.uniform(0.9, 1.4), angle=right.angle + turn)
        wrong = fitted(rgb, start)
        if wrong is not None and np.cos(region_from_mesh(wrong).angle - right.angle) < 0.7:
            yield in_crop(rgb, wrong)
    # The likeliest misfit keeps the eyes where they are.
    eyes = mesh[[*LEFT_EYE, *RIGHT_EYE]].mean(axis=0)
    yield in_crop(rgb, (mesh - eyes) * [-1, -1, 1] * rng.uniform(0.85, 1.25) + eyes)


def forced_profile(rgb):
    """Force a mesh on one of FairFace's faces that has none. Most of those are full profiles."""
    side = len(rgb)
    return in_crop(rgb, fitted(rgb, Region(side / 2, side / 2, 1.35 * side), -math.inf))


def gather(portraits, clips):
    """Sort faces into `KINDS`.

    Parameters
    ----------
    portraits
        The (path, mesh) of each picture. The mesh is None where no face was found.
    clips
        The paths of videos of uncovered faces.

    Returns
    -------
    pools, held_out : dict
        The (crop, landmarks) of each kind's faces; and of some with real covers, for the test.
    """
    with Path(__file__).with_name("cover_labels.csv").open() as file:
        labels = {row["file"]: row["covered"] for row in csv.DictReader(file)}
    rng = np.random.default_rng(0)
    pools, held_out = {kind: [] for kind in KINDS}, {"eyes": [], "mouth": []}
    for path, mesh in portraits:
        rgb, kind = read_picture(path), labels.get(path.name, "portrait")
        number = int(path.stem.removeprefix("fer"))
        if mesh is None:
            if not path.stem.startswith("fer"):
                pools["profile"].append(forced_profile(rgb))
            continue
        region = crop_region(mesh)
        is_main_face = region.side > len(rgb) / 2 and abs(region.angle) < np.pi / 4
        if kind == "unsure" or not is_main_face or abs(head_pose(mesh)[0]) > MAX_PLAIN_YAW_DEG:
            continue
        is_held_out = kind in held_out and number % HOLD_OUT_EVERY == 0
        (held_out if is_held_out else pools)[kind].append(in_crop(rgb, mesh))
        if number % 10 == 1:
            pools["misfit"] += misfits(rgb, mesh, rng)
    for path in clips:
        for frame in islice(Recording(path, sound=False), 0, None, 30):
            if (mesh := central_mesh(rgb := frame.rgb())) is not None:
                pools["filmed"].append(in_crop(rgb, mesh))
                pools["misfit"] += misfits(rgb, mesh, rng)
    return pools, held_out


def example(pools, rng):
    """Draw an augmented crop and its targets.

    There is a target for each of `OCCLUSION_PARTS` being occluded, and one for the face not being
    upright. Each is 1, 0, or NaN where the loss should ignore it.
    """

    def any_of(name):
        return pools[name][rng.integers(len(pools[name]))]

    name = rng.choice(list(KINDS), p=[kind.share for kind in KINDS.values()])
    crop, points = any_of(name)
    picture, hidden = crop.astype(np.float32), np.array(KINDS[name].hidden, float)
    if rng.random() < KINDS[name].drawn_share:
        picture, opacity = covered(picture, points, any_of("portrait")[0], rng)
        x, y = points.round().astype(int).clip(0, CROP_SIZE - 1).T
        shares = np.array(
            [(opacity[y[part], x[part]] > 0.5).mean() for part in OCCLUSION_PARTS.values()]
        )
        drawn = np.where(shares > HIDDEN, 1, np.where(shares < SHOWS, 0, np.nan))
        hidden = np.where(hidden == 0, drawn, hidden)
    if rng.random() < 0.3:
        picture = cut_tightly(picture, points, rng)
    turns = rng.choice(4, p=[0.91, 0.03, 0.03, 0.03]) * (name != "misfit")
    # A mesh sits less well on a covered face, and anywhere on one that is not upright.
    slip = 3 if turns else 1.5 if np.nansum(hidden) else 1.2
    middle = (CROP_SIZE / 2, CROP_SIZE / 2)
    move = cv2.getRotationMatrix2D(
        middle, 90 * turns + rng.normal(0, 4 * slip), np.exp(rng.normal(0, 0.05 * slip))
    )
    stretch = rng.normal(0, 0.04, (2, 2))
    move += np.column_stack([stretch, rng.normal(0, 2 * slip, 2) - stretch @ middle])
    picture = cv2.warpAffine(picture, move, crop.shape, borderMode=cv2.BORDER_REPLICATE)
    if rng.random() < 0.5:
        picture, hidden = picture[:, ::-1], hidden[[1, 0, 3, 2]]
    if name == "misfit" or turns:
        return another_camera(picture, rng), [np.nan] * len(hidden) + [1]
    return another_camera(picture, rng), [*hidden, 0]


def cut_tightly(picture, points, rng):
    """End the picture just beyond the eyes and the mouth, with a repeated edge or a plain bar."""
    parts = points[np.concatenate(list(OCCLUSION_PARTS.values()))]
    left, top = (parts.min(axis=0) - rng.uniform((1, 10), (25, 40))).clip(0, 30).astype(int)
    right, bottom = (CROP_SIZE - parts.max(axis=0) - rng.uniform(2, 25, 2)).clip(0, 30).astype(int)
    inside = picture[top : CROP_SIZE - bottom, left : CROP_SIZE - right]
    border = cv2.BORDER_REPLICATE if rng.random() < 0.75 else cv2.BORDER_CONSTANT
    return cv2.copyMakeBorder(
        inside, top, bottom, left, right, border, value=255.0 * rng.integers(2)
    )


def another_camera(picture, rng):
    """Augment a crop with random blur, uneven light, gamma, gain and noise."""
    if rng.random() < 0.3:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 2.5))
    light = cv2.resize(np.exp(rng.normal(0, 0.25, (2, 3))), picture.shape)
    picture = 255 * (picture.clip(0, 255) / 255) ** np.exp(rng.normal(0.1, 0.3)) * light
    grain = rng.standard_normal(picture.shape, np.float32) * rng.uniform(0, 4)
    return (picture * rng.uniform(0.4, 1.4) + grain).clip(0, 255)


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


def train(pools, held_out):
    """Train the network on what `gather` returns, export it, and test it on the real covers."""
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    network = Cover()
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=STEPS)
    for step in range(STEPS):
        batch = zip(*(example(pools, rng) for _ in range(BATCH)), strict=True)
        crops, wanted = (torch.from_numpy(np.array(part, np.float32)) for part in batch)
        # The labels miss some real covers, so the loss allows for label noise.
        hidden = 0.01 + 0.985 * network(crops).sigmoid()
        known = wanted.isfinite()
        loss = nn.functional.binary_cross_entropy(hidden[known], wanted[known])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    network = nn.Sequential(network, nn.Sigmoid()).eval()
    torch.onnx.export(
        network,
        (torch.zeros(1, CROP_SIZE, CROP_SIZE),),
        PERCEPTION / "face_cover.onnx",
        opset_version=17,
        dynamo=False,
    )
    for name, faces in held_out.items():
        outputs = network(torch.from_numpy(np.array([crop for crop, _ in faces], np.float32)))
        occluded = outputs > OcclusionSettings().occlusion_probability
        found = occluded[:, np.flatnonzero(KINDS[name].hidden)].all(dim=1)
        print(f"Real covers of the {name}: {found.sum()} of {len(faces)} found on both sides.")


if __name__ == "__main__":
    fairface, fer, javanese = map(Path, sys.argv[1:])
    paths = [fairface / f"{number}.jpg" for number in range(1, LAST_FAIRFACE + 1)]
    paths += [path for path in sorted(fer.glob("FER2013Train/*")) if int(path.stem[3:]) <= LAST_FER]
    portraits = ((path, central_mesh(read_picture(path))) for path in paths)
    train(*gather(portraits, sorted(javanese.glob("*.mp4"))))
