"""Load training pictures as aligned head crops, each with its face mesh."""

from itertools import islice

import numpy as np

from affectfusion.face import detector
from affectfusion.face.alignment import head_region
from affectfusion.face.mesh import find_mesh, region_from_mesh
from affectfusion.face.regions import Region, crop_square
from affectfusion.media.pictures import read_picture
from affectfusion.media.recording import Recording

# The side of a stored head, in pixels.
SIZE = 96
# A stored head is this many times as wide as the network's crop, so it can be turned and moved.
MARGIN = 1.25
# Caltech-101's categories that show people's faces, or likenesses of them.
WITH_FACES = {"Faces", "Faces_easy", "BACKGROUND_Google", "buddha", "dollar_bill"}
# The categories with animals' faces, which are the hardest to tell from people's.
ANIMALS = {"cougar_face", "cougar_body", "dalmatian", "panda", "wild_cat", "llama", "kangaroo"}
ANIMALS |= {"beaver", "hedgehog", "gerenuk", "garfield", "snoopy"}


def fitted_mesh(rgb, region):
    """Fit the mesh in a region, and again around the first fit. Return None if no face is there."""
    first = find_mesh(rgb, region)
    return None if first is None else find_mesh(rgb, region_from_mesh(first))


def stored_head(rgb, mesh):
    """Return an upright crop of a head, and its mesh with x and y from -1 to 1 across the crop."""
    region = head_region(mesh)
    region = region._replace(side=MARGIN * region.side)
    cos, sin = np.cos(region.angle), np.sin(region.angle)
    upright = (mesh - [region.x, region.y, 0]) @ np.array(
        [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]
    )
    return crop_square(rgb, region, SIZE), (2 * upright / region.side).astype(np.float16)


def portraits(paths, scale):
    """Yield a `stored_head` from each picture that is already cropped around a face.

    The mesh is fitted in a square of `scale` times the picture's side.
    """
    for path in paths:
        rgb = read_picture(path)
        middle = len(rgb) / 2
        if (mesh := fitted_mesh(rgb, Region(middle, middle, scale * len(rgb)))) is not None:
            yield stored_head(rgb, mesh)


def tracklet(path, step=8):
    """Yield the `stored_head` in every `step`th frame of a clip of one person."""
    for frame in islice(Recording(path, sound=False), 0, None, step):
        rgb = frame.rgb()
        for region in detector.detect_faces(rgb, detector.FaceDetectionSettings())[:1]:
            if (mesh := fitted_mesh(rgb, region)) is not None:
                yield stored_head(rgb, mesh)


def non_faces(folder, rng):
    """Yield (crop, sampling weight) for negative examples from Caltech-101's animals and things.

    Each picture gives the false positives of the detector at a low threshold, as hard negatives,
    and one square at random.
    """
    for path in sorted(folder.glob("*/*.jpg")):
        if path.parent.name in WITH_FACES:
            continue
        rgb = read_picture(path)
        height, width = rgb.shape[:2]
        weight = 8.0 if path.parent.name in ANIMALS else 1.0
        settings = detector.FaceDetectionSettings(min_detection_score=0.2)
        regions = detector.detect_faces(rgb, settings)[:3]
        for region in regions:
            mesh = fitted_mesh(rgb, region)
            yield crop_square(rgb, region._replace(side=1.1 * region.side), SIZE), 3 * weight
            if mesh is not None:
                yield stored_head(rgb, mesh)[0], 3 * weight
        side = rng.uniform(0.3, 1.1) * min(height, width)
        x, y = rng.uniform(0.3, 0.7, 2) * [width, height]
        yield crop_square(rgb, Region(x, y, side, rng.normal(0, 0.2)), SIZE), weight
