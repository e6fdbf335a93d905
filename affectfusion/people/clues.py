"""What a frame tells of whose a face is. It holds no picture."""

import math
from typing import NamedTuple

from affectfusion.core.arrays import Array
from affectfusion.face.cover import hidden_parts
from affectfusion.face.sighting import Sighting
from affectfusion.people.likeness import Looks
from affectfusion.people.stillness import Stillness

FIRST_LOOKS = 4
_CLEAR_DEGREES, _COVERED_WEIGHT = 40, 0.1


class Clues(NamedTuple):
    """`looks` are there in the frames where one was taken. The face's track `follows` one that
    ended in about the same place, with no cut in between."""

    looks: Looks | None
    follows: int | None = None
    stillness: Stillness = Stillness()


def weighed(look: Array, face: Sighting) -> Looks:
    """A look counts for less where the face is turned away or covered."""
    yaw, pitch, _ = face.pose
    weight = max(math.exp(-(yaw**2 + pitch**2) / _CLEAR_DEGREES**2), _COVERED_WEIGHT)
    weight *= _COVERED_WEIGHT if hidden_parts(face).any() else 1
    return Looks(weight * look, weight)
