"""The `eigenfaces` expert: PCA of face thumbnails, and a nearest-neighbour classifier.

Eigenfaces are due to Turk and Pentland (1991). Their use for expression, with the distance from
the neutral face as a further feature, follows Singla and Bansal.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from affectfusion.core.arrays import Array, softmax
from affectfusion.core.networks import Network
from affectfusion.experts.base import Expert, Head, TrainingSet, geometric_mean
from affectfusion.experts.keyframe_cnn import key_crops
from affectfusion.face.texture import equalised_thumbnails
from affectfusion.segments.segment import Segment

# A thumbnail's side, in pixels.
_SIDE = 32


@dataclass(frozen=True)
class Eigenfaces(Expert):
    """Nearest neighbour among the key frames' principal components.

    Attributes
    ----------
    components
        The greatest number of principal components that are kept.
    """

    components: int = 80
    modality = "face"
    needs = ("crop",)
    pictorial = True

    def extract(self, segment: Segment, network: Network | None) -> Array:
        return equalised_thumbnails(key_crops(segment, 4), _SIDE).reshape(-1, _SIDE * _SIDE)

    def fit_projection(self, faces: Array, classes: Array, seed: int) -> Array:
        """Learn the linear projection under which faces are compared.

        Parameters
        ----------
        faces : (n, pixels) array
            Thumbnails minus the mean neutral face, or minus the mean face if none is neutral.
        classes : (n,) array
            Each one's class, which only `Fisherfaces` uses.
        seed
            Seeds the randomised PCA.

        Returns
        -------
        (pixels, dimensions) array
        """
        count = min(self.components, len(faces) // 2, faces.shape[1])
        # The components are whitened, or else lighting and identity would dominate the distances.
        pca = PCA(count, random_state=seed).fit(faces)
        return pca.components_.T / np.sqrt(pca.explained_variance_ + 1e-6)

    def fit(self, examples: TrainingSet) -> Head:
        faces, classes = examples.steps()
        neutral = faces[np.array(examples.labels)[classes] == "neutral"]
        origin = (neutral if len(neutral) else faces).mean(axis=0)
        axes = self.fit_projection(faces - origin, classes, examples.seed)
        gallery = _project(faces, origin, axes)
        return Head(arrays={"origin": origin, "axes": axes, "gallery": gallery, "classes": classes})

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        arrays = head.arrays
        distances = cdist(_project(features, arrays["origin"], arrays["axes"]), arrays["gallery"])
        gallery_classes = arrays["classes"]
        nearest_by_class = [
            distances[:, gallery_classes == k].min(axis=1) for k in range(gallery_classes.max() + 1)
        ]
        return geometric_mean(softmax(-np.column_stack(nearest_by_class)))


def _project(faces: Array, origin: Array, axes: Array) -> Array:
    """Project faces, and append each one's distance from the neutral face as a coordinate."""
    points = (faces - origin) @ axes
    return np.column_stack([points, np.linalg.norm(points, axis=1)]).astype(np.float32)
