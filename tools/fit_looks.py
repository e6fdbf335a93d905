"""Make weights/perception/looks.npz: which differences between two faces tell people apart.

What varies within a person comes from the Javanese clips, and from what expression and pose
predict in FER+. What varies between people comes from FER+'s training pictures.

python -m tools.fit_looks CORPORA_FOLDER FERPLUS_FOLDER
"""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

from affectfusion.core.shipped import PERCEPTION
from affectfusion.corpora import read_corpora
from affectfusion.face.action_units import intensities, measures
from affectfusion.face.alignment import frontal_mesh, head_pose
from affectfusion.face.average import AVERAGE_MESH
from affectfusion.face.looks import texture
from affectfusion.face.mesh import find_mesh, region_around
from affectfusion.face.regions import Region
from affectfusion.face.sighting import Sighting
from affectfusion.media.pictures import read_picture
from affectfusion.media.pixels import resized
from affectfusion.media.recording import Recording
from affectfusion.people.tracker import Tracker

OUTLINE = [10, 109, 67, 103, 54, 21, 162, 127, 234, 93, 132, 58, 172, 136, 150, 149, 176, 148, 152]
PICTURES, AXES = 3500, 120


def places():
    """A grid from the forehead to the upper lip, clear of the outline, where background shows."""
    flat = AVERAGE_MESH[:468, :2]
    triangles = Delaunay(flat)
    grid = np.stack(np.mgrid[-0.99:0:0.06, -0.7:1.1:0.06], axis=-1).reshape(-1, 2)
    grid = grid[(triangles.find_simplex(grid) >= 0) & (cdist(grid, flat[OUTLINE]).min(1) > 0.13)]
    inside = triangles.find_simplex(grid)
    maps = triangles.transform[inside]
    shares = np.einsum("nij,nj->ni", maps[:, :2], grid - maps[:, 2])
    return triangles.simplices[inside], np.column_stack([shares, 1 - shares.sum(axis=1)])


def filmed_again(rgb, rng):
    """At another size and exposure, and compressed."""
    height, width = (rng.uniform(0.55, 1.4) * np.array(rgb.shape[:2])).astype(int)
    light = np.exp(rng.normal(0, 0.04) + rng.normal(0, 0.01, 3))
    changed = (resized(rgb, width, height) * light).clip(0, 255).astype(np.uint8)
    Image.fromarray(changed).save(file := io.BytesIO(), "JPEG", quality=70)
    return np.asarray(Image.open(file))


def actors(corpora):
    rng = np.random.default_rng(0)
    for clip in read_corpora(corpora / "javanese/labels.csv"):
        frames = list(Recording(clip.path, sound=False))
        for index in np.linspace(len(frames) / 6, len(frames) - 1, 5).astype(int):
            for face in Tracker().update(0.0, filmed_again(frames[index].rgb(), rng)).values():
                yield clip.speaker, face


def strangers(ferplus):
    for path in sorted((ferplus / "FER2013Train").iterdir())[:PICTURES]:
        rgb = read_picture(path)
        first = find_mesh(rgb, Region(24, 24, 65))
        if first is not None and (points := find_mesh(rgb, region_around(first))) is not None:
            yield Sighting(rgb, points)


def dampening(changes):
    """A square map that shrinks each feature by its spread, and the 60 main changes further."""
    spread = np.linalg.norm(changes, axis=0)
    _, sizes, axes = np.linalg.svd(changes / spread, full_matrices=False)
    lost = 1 - np.sqrt(0.3 / (0.7 * sizes[:60] ** 2 + 0.3))
    return (np.eye(len(spread)) - axes[:60].T * lost @ axes[:60]) / spread[:, None]


def main(corpora, ferplus):
    corners, shares = places()
    who, filmed = zip(*((a, texture(b, corners, shares)) for a, b in actors(corpora)), strict=True)
    who, filmed = np.array(who), np.array(filmed)
    within = (filmed - np.array([filmed[who == one].mean(axis=0) for one in who])) / len(who) ** 0.5
    faces = list(strangers(ferplus))
    light = np.array([texture(face, corners, shares)[:, 0] for face in faces])
    centred = light - light.mean(axis=0)

    yaw, pitch, _ = np.array([head_pose(face.points) for face in faces]).T / 10
    units = intensities(measures(np.array([frontal_mesh(face.points) for face in faces])))
    doing = np.column_stack([units, np.abs(yaw), pitch])
    doing -= doing.mean(axis=0)
    effects = doing @ np.linalg.solve(
        doing.T @ doing + 10 * np.eye(doing.shape[1]), doing.T @ centred
    )
    steady = dampening(np.vstack([within[..., 0], 2 * effects / len(effects) ** 0.5]))
    _, sizes, axes = np.linalg.svd(centred @ steady, full_matrices=False)
    light_axes = steady @ axes[:AXES].T / (sizes[:AXES] / sizes.mean() + 0.5) ** 0.6

    # FER+ is grey, so the tints borrow its commonest patterns of light.
    patterns = np.kron(np.linalg.svd(centred, full_matrices=False)[2][: AXES // 2].T, np.eye(2))
    colour_axes = dampening(within[..., 1:].reshape(len(within), -1)) @ patterns
    arrays = {
        "shares": shares,
        "light_mean": light.mean(axis=0),
        "light_axes": light_axes,
        # Against these seven people's whole mean, all others would look alike.
        "colour_mean": filmed[..., 1:].mean(axis=0).ravel() / 2,
        "colour_axes": colour_axes,
    }
    halved = {name: values.astype(np.float16) for name, values in arrays.items()}
    np.savez(
        PERCEPTION / "looks.npz", corners=corners.astype(np.int16), **{**halved, "shares": shares}
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
