"""The voice network: the first layers of a Whisper encoder (Radford et al., 2022).

Its early and middle layers encode mostly paralinguistic information, and the last ones the words.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.training.data.augment import augment_speech
from affectfusion.training.data.sounds import AugmentationSounds
from affectfusion.training.networks.base import Backbone, load_hub_weights
from affectfusion.voice.spectrum import MEL_BANDS, whisper_input

# The width of an attention head, which is the same in every size of Whisper.
_HEAD_WIDTH = 64
# The number of positional embeddings kept: 10 s of Whisper's 30 s, since no segment is longer.
_POSITIONS = 500
# Training sees this share of the time steps, drawn at random, which regularises and saves work.
_STEP_KEEP_RATE = 0.6
# The probability that a training example is augmented.
_AUGMENT_RATE = 0.8


class _EncoderLayer(nn.Module):
    """A pre-norm transformer encoder layer, with its parts named as in the pretrained weights."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.self_attn = nn.ModuleDict(
            {
                f"{name}_proj": nn.Linear(width, width, bias=name != "k")
                for name in ("q", "k", "v", "out")
            }
        )
        self.self_attn_layer_norm = nn.LayerNorm(width)
        self.final_layer_norm = nn.LayerNorm(width)
        self.fc1, self.fc2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, steps: Tensor) -> Tensor:
        normed = self.self_attn_layer_norm(steps)
        shape = (len(steps), -1, self.fc1.in_features // _HEAD_WIDTH, _HEAD_WIDTH)
        query, key, value = (
            self.self_attn[f"{name}_proj"](normed).reshape(shape).transpose(1, 2) for name in "qkv"
        )
        attended = functional.scaled_dot_product_attention(query, key, value)
        steps = steps + self.self_attn["out_proj"](attended.transpose(1, 2).flatten(2))
        return steps + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(steps))))


class VoiceNetwork(Backbone):
    """A truncated Whisper encoder.

    It maps a log-mel spectrogram of shape (1, 80, frames) to the layer-normalised hidden states of
    the chosen layers, of shape (layers, frames / 2, hidden size). For training, `embed` pools the
    last chosen layer's mean and standard deviation over time.

    Parameters
    ----------
    repository
        The Hugging Face repository with the pretrained weights.
    layers
        The layers to output, counted from 1. Those after the last are cut off.
    sounds
        The room impulse responses, noise and music with which `embed` augments speech.

    Raises
    ------
    UsageError
        If the repository is no Whisper with 80 mel bands, or lacks one of the layers.
    """

    free_axis = {2: "frames"}

    def __init__(self, repository: str, layers: Sequence[int], sounds: AugmentationSounds) -> None:
        super().__init__()
        weights = load_hub_weights(repository, "model.encoder.")
        if "conv1.weight" not in weights or weights["conv1.weight"].shape[1] != MEL_BANDS:
            raise UsageError(f"{repository} is not a Whisper with {MEL_BANDS} mel bands.")
        if f"layers.{max(layers) - 1}.fc1.weight" not in weights:
            raise UsageError(f"{repository} has no layer {max(layers)}.")
        size = len(weights["conv1.weight"])
        self.width = 2 * size
        self._output_layers = layers
        self._sounds = sounds
        self.conv1 = nn.Conv1d(MEL_BANDS, size, 3, padding=1)
        self.conv2 = nn.Conv1d(size, size, 3, stride=2, padding=1)
        self.embed_positions = nn.Embedding(_POSITIONS, size)
        self.layers = nn.ModuleList(_EncoderLayer(size) for _ in range(max(layers)))
        weights["embed_positions.weight"] = weights["embed_positions.weight"][:_POSITIONS]
        self.load_state_dict({key: weights[key] for key in self.state_dict()})
        for part in (self.conv1, self.conv2, self.embed_positions):
            part.requires_grad_(False)

    def forward(self, mel: Tensor) -> Tensor:
        return torch.cat(self._hidden_states(self._embed_frames(mel)))

    def embed(self, batch: Sequence[Array], progress: float, rng: np.random.Generator) -> Tensor:
        device = self.conv1.weight.device
        augmented = [
            augment_speech(speech, rng, self._sounds) if rng.random() < _AUGMENT_RATE else speech
            for speech in batch
        ]
        sequences = []
        for speech in augmented:
            mel = torch.from_numpy(whisper_input(speech))[None].to(device)
            sequences.append(self._embed_frames(mel)[0])
        # Drawing equally many steps from each sequence makes a batch that needs no padding.
        lengths = [len(steps) for steps in sequences]
        count = min(*lengths, round(_STEP_KEEP_RATE * float(np.mean(lengths))))
        sampled = torch.stack([steps[torch.randperm(len(steps))[:count]] for steps in sequences])
        last_layer = self._hidden_states(sampled)[-1]
        variance, mean = torch.var_mean(last_layer, dim=1, correction=0)
        return torch.cat([mean, (variance + 1e-5).sqrt()], dim=1)

    def example_input(self) -> Tensor:
        return torch.zeros(1, MEL_BANDS, 200)

    def _embed_frames(self, mel: Tensor) -> Tensor:
        """Apply the convolutional front end, and add the positional embeddings."""
        steps = functional.gelu(self.conv2(functional.gelu(self.conv1(mel)))).transpose(1, 2)
        return steps + self.embed_positions.weight[: steps.shape[1]]

    def _hidden_states(self, steps: Tensor) -> list[Tensor]:
        """Run the transformer layers, and return the chosen ones' normalised outputs."""
        outputs = []
        for number, layer in enumerate(self.layers, 1):
            steps = layer(steps)
            if number in self._output_layers:
                outputs.append(functional.layer_norm(steps, (self.width // 2,)))
        return outputs
