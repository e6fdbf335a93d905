"""Training pictures as aligned heads, each with its mesh."""

from itertools import islice
from unittest import mock

import numpy as np

from affectfusion.face import detector
from affectfusion.face.alignment import head_region
from affectfusion.face.mesh import find_mesh, region_around
from affectfusion.face.regions import Region, cut_out
from affectfusion.media.pictures import read_picture
from affectfusion.media.recording import Recording

# A stored head shows this much more than the network's crop, so that it can be turned and moved.
SIZE, MARGIN = 96, 1.25
# Caltech-101's categories that show people's faces, or likenesses of them.
WITH_FACES = {"Faces", "Faces_easy", "BACKGROUND_Google", "buddha", "dollar_bill"}
# Those with animals' faces, which are the hardest to tell from people's.
ANIMALS = {"cougar_face", "cougar_body", "dalmatian", "panda", "wild_cat", "llama", "kangaroo"}
ANIMALS |= {"beaver", "hedgehog", "gerenuk", "garfield", "snoopy"}


def fitted_mesh(rgb, region):
    first = find_mesh(rgb, region)
    return None if first is None else find_mesh(rgb, region_around(first))


def stored_head(rgb, mesh):
    """The picture of a head, and its mesh with x and y from -1 to 1 across that picture."""
    region = head_region(mesh)
    region = region._replace(side=MARGIN * region.side)
    cos, sin = np.cos(region.angle), np.sin(region.angle)
    level = (mesh - [region.x, region.y, 0]) @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    return cut_out(rgb, region, SIZE), (2 * level / region.side).astype(np.float16)


def portraits(paths, reach):
    """One head from each picture that is cropped around a face. The mesh looks at `reach` times
    the picture's side."""
    for path in paths:
        rgb = read_picture(path)
        middle = len(rgb) / 2
        if (mesh := fitted_mesh(rgb, Region(middle, middle, reach * len(rgb)))) is not None:
            yield stored_head(rgb, mesh)


def tracklet(path, step=8):
    """The head in every `step`th frame of a clip of one person."""
    for frame in islice(Recording(path, sound=False), 0, None, step):
        rgb = frame.rgb()
        for region in detector.detect_faces(rgb, detector.FaceDetectionSettings())[:1]:
            if (mesh := fitted_mesh(rgb, region)) is not None:
                yield stored_head(rgb, mesh)


def non_faces(folder, rng):
    """From each of Caltech-101's animals and things: whatever a credulous detector takes for a
    face, and one square at random. Yields the picture, and how much it should count."""
    for path in sorted(folder.glob("*/*.jpg")):
        if path.parent.name in WITH_FACES:
            continue
        rgb = read_picture(path)
        height, width = rgb.shape[:2]
        weight = 8.0 if path.parent.name in ANIMALS else 1.0
        with mock.patch.object(detector, "_LEAST_SCORE", 0.2):
            regions = detector.detect_faces(rgb, detector.FaceDetectionSettings())[:3]
        for region in regions:
            mesh = fitted_mesh(rgb, region)
            yield cut_out(rgb, region._replace(side=1.1 * region.side), SIZE), 3 * weight
            if mesh is not None:
                yield stored_head(rgb, mesh)[0], 3 * weight
        side = rng.uniform(0.3, 1.1) * min(height, width)
        x, y = rng.uniform(0.3, 0.7, 2) * [width, height]
        yield cut_out(rgb, Region(x, y, side, rng.normal(0, 0.2)), SIZE), weight
