"""The `branches` stacker: face and voice each come to a view, and the two are joined as people
join them.

Someone who looks happy and sounds calm is happy: an emotion often shows in one branch only. So
part of a branch's belief in neutral counts for each emotion, and calm in both is not counted twice.
"""

from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array, softmax


class Branches(NamedTuple):
    """The first axis of each array but `is_face` and `bias` is face, then voice.

    `weights`, (2, experts * classes + 1, classes), turn evidence into a branch's own logits.
    `support`, (2, classes, classes), is how much its belief in one class speaks for another.
    """

    is_face: Array
    weights: Array
    support: Array
    exponents: Array
    bias: Array

    def __call__(self, logs: Array, present: Array) -> Array:
        """Probabilities from (examples, experts, classes) evidence, and which experts spoke."""
        views = self.views(logs)
        seen, heard = (present[:, own].any(axis=1, keepdims=True) for own in self.members)
        return np.where(seen & heard, softmax(self.joined(views)), np.where(seen, *views))

    @property
    def members(self) -> tuple[Array, Array]:
        return self.is_face, ~self.is_face

    def views(self, logs: Array) -> Array:
        """Each branch's probabilities, of shape (2, examples, classes)."""
        return softmax(logs.reshape(len(logs), -1) @ self.weights[:, :-1] + self.weights[:, -1:])

    def joined(self, views: Array) -> Array:
        """The logits of both `views` together."""
        return np.tensordot(self.exponents, np.log(views @ self.support), 1) + self.bias
