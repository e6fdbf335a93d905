"""FACS action units, head pose and gaze in each frame: the input to the face's descriptions."""

import math
from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.action_units import (
    ACTION_UNITS,
    AVERAGE_NEUTRAL,
    landmark_offsets,
)
from affectfusion.face.gaze import estimate_gaze
from affectfusion.face.skin import au_intensities_with_skin
from affectfusion.personal.profile import Profile
from affectfusion.segments.segment import Segment

# The feature series that the engine must extract for `FaceMovements`.
NEEDS = ("mesh", "pose", "sides", "skin")
# The columns of `FaceMovements.values`. As in OpenFace, "AU12_r" is action unit 12's intensity.
COLUMNS = (
    *(f"{unit}_r" for unit in ACTION_UNITS),
    "yaw",
    "pitch",
    "roll",
    "gaze_yaw",
    "gaze_pitch",
)


@dataclass(frozen=True)
class FaceMovements:
    """One face's movements, frame by frame. Indexing by a column's name gives its (frames,) array.

    Attributes
    ----------
    times_s : (frames,) array
        Seconds from the start of the recording.
    values : (frames, columns) array
        In the order of `COLUMNS`: action unit intensities from 0 to 5, then head pose and gaze in
        degrees. The gaze includes the head's rotation.
    sides : (frames, 2) array
        Whether the left and the right side of the face are visible.
    """

    times_s: Array
    values: Array
    sides: Array

    @classmethod
    def from_segment(
        cls, segment: Segment, profile: Profile | None = None
    ) -> "FaceMovements | None":
        """Measure the frames of a segment in which at least one side of the face is visible.

        Parameters
        ----------
        segment
            With the feature series in `NEEDS`, if it has a face.
        profile
            Its neutral face is the zero of the action units. Where it has none, or there is no
            profile, that is the average neutral face.

        Returns
        -------
        FaceMovements or None
            None if the segment has no face, or too few such frames.
        """
        segment = segment.uncovered()
        if not segment.has("sides"):
            return None
        neutral, skin = AVERAGE_NEUTRAL, segment.tracks["skin"].values
        if profile and profile.neutral_face is not None:
            neutral = profile.neutral_face
        if profile and profile.neutral_skin is not None:
            skin = skin - profile.neutral_skin
        times_s, meshes = segment.tracks["mesh"]
        pose = segment.tracks["pose"].values
        sides = segment.tracks["sides"].values
        action_units = au_intensities_with_skin(landmark_offsets(meshes, sides), skin, neutral)
        head_yaw_and_pitch = pose[:, :2]
        gaze = head_yaw_and_pitch + estimate_gaze(meshes, sides)
        return cls(times_s, np.hstack([action_units, pose, gaze]), sides)

    def __getitem__(self, column: str) -> Array:
        return self.values[:, COLUMNS.index(column)]

    def means(self) -> dict[str, float]:
        """Average each column over the frames."""
        means = dict(zip(COLUMNS, self.values.mean(axis=0).tolist(), strict=True))
        # An upside-down head's roll jumps between -180 and 180 degrees, so it is unwrapped first.
        roll = np.unwrap(self["roll"], period=360).mean()
        return {**means, "roll": math.remainder(roll, 360)}

    def with_lookback(self, earlier: "FaceMovements", lookback_s: float) -> "FaceMovements":
        """Return a copy that begins with the frames of `earlier` in the preceding `lookback_s`."""
        start_s = self.times_s[0]
        in_lookback = (earlier.times_s >= start_s - lookback_s) & (earlier.times_s < start_s)
        return FaceMovements(
            np.concatenate([earlier.times_s[in_lookback], self.times_s]),
            np.concatenate([earlier.values[in_lookback], self.values]),
            np.concatenate([earlier.sides[in_lookback], self.sides]),
        )
