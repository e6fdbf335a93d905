"""Rebuild affectfusion/face/average_face.npz from FER+'s neutral training faces.

python tools/average_face.py FERPLUS_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from affectfusion.corpora import ferplus
from affectfusion.face.alignment import frontal_mesh, head_pose
from affectfusion.media.pictures import read_picture
from affectfusion.people.tracker import FaceTracker

meshes = []
for clip in ferplus.read(Path(sys.argv[1])):
    if clip.columns["split"] == "train" and clip.votes["neutral"] >= 0.8 and len(meshes) < 1000:
        picture = read_picture(clip.path)
        for face in FaceTracker().update(0.0, picture).values():
            if np.abs(head_pose(face.points)[:2]).max() < 15:
                meshes.append(frontal_mesh(face.points))

mesh = np.median(meshes, axis=0)
flip = np.array([-1, 1, 1])
_, mirror = linear_sum_assignment(cdist(mesh, mesh * flip, "sqeuclidean"))
assert (mirror[mirror] == np.arange(len(mesh))).all()
np.savez(
    Path(__file__).parents[1] / "affectfusion/face/average_face.npz",
    mesh=((mesh + mesh[mirror] * flip) / 2).astype(np.float32),
    mirror=mirror.astype(np.int16),
)
