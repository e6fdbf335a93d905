"""The interface that fine-tuning and export need of a network, and its pretrained weights."""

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
    """A pretrained network. Export traces `forward`, and fine-tuning calls `embed`.

    Attributes
    ----------
    width
        The size of the embeddings that `embed` returns.
    free_axis
        The names of the exported input's dynamic axes, by position.
    """

    width: int
    free_axis: dict[int, str]

    @abstractmethod
    def embed(self, batch: Sequence[Array], progress: float, rng: np.random.Generator) -> Tensor:
        """Augment a training batch, and embed it.

        Parameters
        ----------
        batch
            For each example, its face crops or its speech.
        progress
            The share of training that is done, from 0 up to but excluding 1.
        rng
            The source of random choices, besides torch's global generator.

        Returns
        -------
        (batch, width) tensor
        """

    @abstractmethod
    def example_input(self) -> Tensor:
        """Return an input to `forward`, with which the export traces the network."""


def load_hub_weights(repository: str, prefix: str = "") -> dict[str, Tensor]:
    """Load a model's weights from the Hugging Face Hub, or from its local cache.

    Parameters
    ----------
    repository
        A repository with a `model.safetensors`, such as "openai/whisper-tiny".
    prefix
        Only the tensors whose names begin with this are returned, with it removed.

    Raises
    ------
    UsageError
        If the file cannot be fetched.
    """
    try:
        path = hf_hub_download(repository, "model.safetensors")
    except (OSError, ValueError, HfHubHTTPError) as error:
        raise UsageError(f"huggingface.co gave no model.safetensors of {repository}.") from error
    weights = load_file(path)
    return {key.removeprefix(prefix): weights[key] for key in weights if key.startswith(prefix)}
