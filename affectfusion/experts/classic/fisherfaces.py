"""The `fisherfaces` expert: PCA followed by linear discriminant analysis (LDA).

Fisherfaces are due to Belhumeur, Hespanha and Kriegman (1997). Their use for expression follows
Singla and Bansal.
"""

from dataclasses import dataclass

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from affectfusion.core.arrays import Array
from affectfusion.experts.classic.eigenfaces import Eigenfaces


@dataclass(frozen=True)
class Fisherfaces(Eigenfaces):
    """Eigenfaces, then Fisher's discriminant, then the nearest neighbour."""

    def fit_projection(self, faces: Array, classes: Array, seed: int) -> Array:
        eigenfaces = super().fit_projection(faces, classes, seed)
        return eigenfaces @ LinearDiscriminantAnalysis().fit(faces @ eigenfaces, classes).scalings_
