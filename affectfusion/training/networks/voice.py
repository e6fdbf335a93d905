"""The voice network: the first layers of a Whisper encoder (Radford et al., 2022).

Its early and middle layers carry how something is said, and the last ones what is said.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.training.data.augment import another_recording
from affectfusion.training.data.sounds import Sounds
from affectfusion.training.networks.base import Backbone, hub_weights
from affectfusion.voice.spectrum import BANDS, whisper_input

_HEAD_WIDTH = 64  # In every size of Whisper.
_POSITIONS = 500  # Ten seconds, of Whisper's thirty: no segment is longer.
# Training sees a random part of the time steps, which regularises it and saves that much work.
_KEPT = 0.6


class _Layer(nn.Module):
    """A transformer layer, named as the pretrained weights are."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.self_attn = nn.ModuleDict(
            {
                f"{name}_proj": nn.Linear(width, width, name != "k")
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
        mixed = functional.scaled_dot_product_attention(query, key, value)
        steps = steps + self.self_attn["out_proj"](mixed.transpose(1, 2).flatten(2))
        return steps + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(steps))))


class VoiceNetwork(Backbone):
    """Log-mel input of shape (1, 80, frames) to the normalised steps of each of `layers`, which
    count from 1: (layers, frames / 2, width). Later layers are cut off."""

    free_axis = {2: "frames"}

    def __init__(self, repository: str, layers: Sequence[int], sounds: Sounds) -> None:
        super().__init__()
        weights = hub_weights(repository, "model.encoder.")
        if "conv1.weight" not in weights or weights["conv1.weight"].shape[1] != BANDS:
            raise UsageError(f"{repository} is not a Whisper with {BANDS} mel bands.")
        if f"layers.{max(layers) - 1}.fc1.weight" not in weights:
            raise UsageError(f"{repository} has no layer {max(layers)}.")
        size = len(weights["conv1.weight"])
        self.width, self._kept, self._sounds = 2 * size, layers, sounds
        self.conv1 = nn.Conv1d(BANDS, size, 3, padding=1)
        self.conv2 = nn.Conv1d(size, size, 3, stride=2, padding=1)
        self.embed_positions = nn.Embedding(_POSITIONS, size)
        self.layers = nn.ModuleList(_Layer(size) for _ in range(max(layers)))
        weights["embed_positions.weight"] = weights["embed_positions.weight"][:_POSITIONS]
        self.load_state_dict({key: weights[key] for key in self.state_dict()})
        for part in (self.conv1, self.conv2, self.embed_positions):
            part.requires_grad_(False)

    def forward(self, mel: Tensor) -> Tensor:
        return torch.cat(self._outputs(self._steps(mel)))

    def embed(self, batch: Sequence[Array], progress: float, rng: np.random.Generator) -> Tensor:
        device = self.conv1.weight.device
        heard = [
            another_recording(one, rng, self._sounds) if rng.random() < 0.8 else one
            for one in batch
        ]
        steps = [
            self._steps(torch.from_numpy(whisper_input(one))[None].to(device))[0] for one in heard
        ]
        lengths = [len(one) for one in steps]
        count = min(*lengths, round(_KEPT * float(np.mean(lengths))))
        last = self._outputs(torch.stack([one[torch.randperm(len(one))[:count]] for one in steps]))
        variance, mean = torch.var_mean(last[-1], dim=1, correction=0)
        return torch.cat([mean, (variance + 1e-5).sqrt()], dim=1)

    def example_input(self) -> Tensor:
        return torch.zeros(1, BANDS, 200)

    def _steps(self, mel: Tensor) -> Tensor:
        steps = functional.gelu(self.conv2(functional.gelu(self.conv1(mel)))).transpose(1, 2)
        return steps + self.embed_positions.weight[: steps.shape[1]]

    def _outputs(self, steps: Tensor) -> list[Tensor]:
        outputs = []
        for number, layer in enumerate(self.layers, 1):
            steps = layer(steps)
            if number in self._kept:
                outputs.append(functional.layer_norm(steps, (self.width // 2,)))
        return outputs
