"""A segment's face, frame by frame, in the terms that descriptions use."""

import math
from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.action_units import AVERAGE_NEUTRAL, UNITS, intensities, measures
from affectfusion.face.gaze import eye_direction
from affectfusion.segments.records import Segment

NEEDS = ("mesh", "pose", "sides")
COLUMNS = (*(f"{unit}_r" for unit in UNITS), "yaw", "pitch", "roll", "gaze_yaw", "gaze_pitch")


@dataclass(frozen=True)
class Movements:
    """`values` has shape (frames, `COLUMNS`), and `sides` (frames, 2)."""

    times_s: Array
    values: Array
    sides: Array

    @classmethod
    def of(cls, segment: Segment, neutral: Array | None = None) -> "Movements | None":
        """None where not even one side of a face shows."""
        segment = segment.uncovered(one_side=True)
        if not segment.has("sides"):
            return None
        times_s, meshes = segment.tracks["mesh"]
        pose, sides = segment.tracks["pose"].values, segment.tracks["sides"].values
        units = intensities(
            measures(meshes, sides), AVERAGE_NEUTRAL if neutral is None else neutral
        )
        gaze = pose[:, :2] + eye_direction(meshes, sides)
        return cls(times_s, np.hstack([units, pose, gaze]), sides)

    def __getitem__(self, column: str) -> Array:
        return self.values[:, COLUMNS.index(column)]

    def means(self) -> dict[str, float]:
        means = dict(zip(COLUMNS, self.values.mean(axis=0).tolist(), strict=True))
        # An upside-down head's roll jumps between -180 and 180.
        roll = np.unwrap(self["roll"], period=360).mean()
        return {**means, "roll": math.remainder(roll, 360)}

    def after(self, earlier: "Movements", lead_s: float) -> "Movements":
        """These movements, preceded by those of `earlier` that are at most `lead_s` before."""
        kept = (earlier.times_s >= self.times_s[0] - lead_s) & (earlier.times_s < self.times_s[0])
        return Movements(
            np.concatenate([earlier.times_s[kept], self.times_s]),
            np.concatenate([earlier.values[kept], self.values]),
            np.concatenate([earlier.sides[kept], self.sides]),
        )
