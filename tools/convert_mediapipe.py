"""Make weights/perception's face detector, face mesh and body pose from MediaPipe's own wheel.

pip install ai-edge-litert onnx
pip download --no-deps mediapipe==0.10.21
python -m tools.convert_mediapipe mediapipe-0.10.21-*.whl
"""

import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from onnx.utils import Extractor

from tools.close_ups import MOST_POINTS, SideBySide
from tools.tflite_onnx import Builder, Converter

FOLDER = Path(__file__).parents[1] / "weights" / "perception"
PICTURE = [1, 192, 192, 3]
# The number of mesh points without the irises.
COARSE = 468
# The number of mesh points with the irises.
POINTS = 478
# How many of the first points of each of `EYES` form the eye's outline.
EYE_OUTLINE = 16


def _numbers(text):
    return [int(word) for word in text.split()]


# The mesh's points that each close-up refines, from MediaPipe's `LandmarksRefinementCalculator`.
LIPS = _numbers(
    "61 146 91 181 84 17 314 405 321 375 291 185 40 39 37 0 267 269 270 409 78 95 88 178 87 14 "
    "317 402 318 324 308 191 80 81 82 13 312 311 310 415 76 77 90 180 85 16 315 404 320 307 306 "
    "184 74 73 72 11 302 303 304 408 62 96 89 179 86 15 316 403 319 325 292 183 42 41 38 12 268 "
    "271 272 407"
)
EYES = [
    _numbers(
        "33 7 163 144 145 153 154 155 133 246 161 160 159 158 157 173 130 25 110 24 23 22 26 112 "
        "243 247 30 29 27 28 56 190 226 31 228 229 230 231 232 233 244 113 225 224 223 222 221 189 "
        "35 124 46 53 52 65 143 111 117 118 119 120 121 128 245 156 70 63 105 66 107 55 193"
    ),
    _numbers(
        "263 249 390 373 374 380 381 382 362 466 388 387 386 385 384 398 359 255 339 254 253 252 "
        "256 341 463 467 260 259 257 258 286 414 446 261 448 449 450 451 452 453 464 342 445 444 "
        "443 442 441 413 265 353 276 283 282 295 372 340 346 347 348 349 350 357 465 383 300 293 "
        "334 296 336 285 417"
    ),
]


def detector(content):
    """Convert the detector: a box, six key points and a face logit for each of 48x48 cells."""
    add = Builder()
    boxes, logits = Converter(content, add).outputs()
    shapes = {"boxes": (boxes, [48 * 48, 16]), "logits": (logits, [48 * 48])}
    outputs = {
        name: (add("Reshape", value, shape), shape) for name, (value, shape) in shapes.items()
    }
    return add.model(PICTURE, outputs)


def mesh(content):
    """Convert the face mesh: 478 refined points in pixels, and the logit of there being a face."""
    add = Builder()
    coarse, close_ups, logit = SideBySide(content, add).outputs()
    xy, depth = (add("Gather", coarse, columns, axis=1) for columns in ([0, 1], [2]))
    # The coarse and close-up points are concatenated, and each point takes its last version.
    last = {point: point for point in range(COARSE)}
    for index, refined in enumerate([LIPS, *EYES, *np.arange(COARSE, POINTS).reshape(2, -1)]):
        last |= {point: row for row, point in enumerate(refined, COARSE + index * MOST_POINTS)}
    all_points = add("Concat", xy, add("Reshape", close_ups, [-1, 2]), axis=0)
    xy = add("Gather", all_points, [last[point] for point in range(POINTS)])
    # An iris lies as deep as its eye's outline, on average.
    outlines = np.repeat([eye[:EYE_OUTLINE] for eye in EYES], (POINTS - COARSE) // 2, axis=0)
    irises = add("ReduceMean", add("Gather", depth, outlines), axes=[1], keepdims=0)
    points = add("Concat", xy, add("Concat", depth, irises, axis=0), axis=1)
    outputs = {"points": (points, [POINTS, 3]), "logit": (add("Reshape", logit, [1]), [1])}
    return add.model([1, 3, 192, 192], outputs)


def pose(content):
    """Convert the body pose network, without its mask and heat maps.

    It gives, for 39 points, x, y and z in pixels and the logits of being visible and in the
    picture; and the probability of there being a body.
    """
    add = Builder()
    points, chance, *_ = Converter(content, add).outputs()
    shapes = {"points": (points, [39, 5]), "chance": (chance, [1])}
    outputs = {
        name: (add("Reshape", value, shape), shape) for name, (value, shape) in shapes.items()
    }
    return Extractor(add.model([1, 256, 256, 3], outputs)).extract_model(["picture"], [*outputs])


if __name__ == "__main__":
    with ZipFile(sys.argv[1]) as wheel:
        for name, convert, source in (
            ("face_detector", detector, "face_detection/face_detection_full_range_sparse"),
            ("face_mesh", mesh, "face_landmark/face_landmark_with_attention"),
            ("body_pose", pose, "pose_landmark/pose_landmark_full"),
        ):
            model = convert(wheel.read(f"mediapipe/modules/{source}.tflite"))
            (FOLDER / f"{name}.onnx").write_bytes(model.SerializeToString())
        (FOLDER / "LICENSE.mediapipe").write_bytes(
            wheel.read("mediapipe-0.10.21.dist-info/LICENSE")
        )
