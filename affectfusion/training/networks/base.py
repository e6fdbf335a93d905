"""What the fine-tuning loop asks of a network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from affectfusion.arrays import Array
from affectfusion.segments.records import Segment


class Network(nn.Module, ABC):
    """A pretrained backbone. `forward` is what gets exported; `embed` is what is trained."""

    width: int
    # The name of the exported input's free axis, by position.
    free_axis: dict[int, str]

    @abstractmethod
    def material(self, segment: Segment) -> Array | None:
        """What a segment offers to learn from; its length groups similar examples in a batch."""

    @abstractmethod
    def embed(self, batch: Sequence[Array], progress: float, rng: np.random.Generator) -> Tensor:
        """Augmented embeddings of shape (batch, width), `progress` (0 to 1) into training."""

    @abstractmethod
    def example_input(self) -> Tensor: ...


def hub_weights(repository: str) -> dict[str, Tensor]:
    return load_file(hf_hub_download(repository, "model.safetensors"))
