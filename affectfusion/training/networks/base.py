"""What the fine-tuning loop asks of a network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError
from safetensors.torch import load_file
from torch import Tensor, nn

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError


class Backbone(nn.Module, ABC):
    """A pretrained backbone. `forward` is what gets exported; `embed` is what is trained."""

    width: int
    # The name of the exported input's free axis, by position.
    free_axis: dict[int, str]

    @abstractmethod
    def embed(self, batch: Sequence[Array], progress: float, rng: np.random.Generator) -> Tensor:
        """Augmented embeddings of shape (batch, width), `progress` (0 to 1) into training."""

    @abstractmethod
    def example_input(self) -> Tensor: ...


def hub_weights(repository: str, prefix: str = "") -> dict[str, Tensor]:
    """The weights whose names begin with `prefix`, without it."""
    try:
        path = hf_hub_download(repository, "model.safetensors")
    except (OSError, ValueError, HfHubHTTPError) as error:
        raise UsageError(f"huggingface.co gave no model.safetensors of {repository}.") from error
    weights = load_file(path)
    return {key.removeprefix(prefix): weights[key] for key in weights if key.startswith(prefix)}
