"""`eigenfaces`: what `fisherfaces` is without Fisher's discriminant."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from affectfusion.core.arrays import Array, softmax
from affectfusion.core.networks import Network
from affectfusion.experts.base import Expert, Head, TrainingSet, pooled
from affectfusion.experts.keyframe_cnn import key_crops
from affectfusion.face.texture import thumbnails
from affectfusion.segments.records import Segment


@dataclass(frozen=True)
class Eigenfaces(Expert):
    """Nearest neighbour among the key frames' principal components."""

    components: int = 80
    modality = "face"
    needs = ("crop",)
    pictorial = True

    def extract(self, segment: Segment, network: Network | None) -> Array:
        return thumbnails(key_crops(segment, 4), 32).reshape(-1, 32 * 32)

    def axes(self, faces: Array, classes: Array, seed: int) -> Array:
        """The (pixels, n) projection of centred faces."""
        count = min(self.components, len(faces) // 2, faces.shape[1])
        # Whitened, or lighting and identity would fill the distances.
        pca = PCA(count, random_state=seed).fit(faces)
        return pca.components_.T / np.sqrt(pca.explained_variance_ + 1e-6)

    def fit(self, examples: TrainingSet) -> Head:
        faces, classes = examples.steps()
        neutral = faces[np.array(examples.labels)[classes] == "neutral"]
        origin = (neutral if len(neutral) else faces).mean(axis=0)
        axes = self.axes(faces - origin, classes, examples.seed)
        gallery = _placed(faces, origin, axes)
        return Head(arrays={"origin": origin, "axes": axes, "gallery": gallery, "classes": classes})

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        own = head.arrays
        distances = cdist(_placed(features, own["origin"], own["axes"]), own["gallery"])
        classes = range(own["classes"].max() + 1)
        nearest = np.column_stack([distances[:, own["classes"] == k].min(axis=1) for k in classes])
        return pooled(softmax(-nearest))


def _placed(faces: Array, origin: Array, axes: Array) -> Array:
    """The projections, and one more coordinate: the distance from the neutral face."""
    points = (faces - origin) @ axes
    return np.column_stack([points, np.linalg.norm(points, axis=1)]).astype(np.float32)
