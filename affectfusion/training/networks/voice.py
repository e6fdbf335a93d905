"""The voice encoder: Whisper-tiny's encoder (Radford et al., 2022), on sound of any length."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from affectfusion.arrays import Array
from affectfusion.segments.records import Segment
from affectfusion.training.augment import another_recording
from affectfusion.training.networks.base import Network, hub_weights
from affectfusion.voice.spectrum import whisper_input

_REPOSITORY = "openai/whisper-tiny"
_WIDTH, _HEADS, _LAYERS = 384, 6, 4
_POSITIONS = 500  # Ten seconds, of Whisper's thirty: no segment is longer.
# Training sees a random part of the time steps, which regularises it and saves that much work.
_KEPT = 0.6


class _Layer(nn.Module):
    """A transformer layer, named as the pretrained weights are."""

    def __init__(self) -> None:
        super().__init__()
        self.self_attn = nn.ModuleDict(
            {
                f"{name}_proj": nn.Linear(_WIDTH, _WIDTH, name != "k")
                for name in ("q", "k", "v", "out")
            }
        )
        self.self_attn_layer_norm = nn.LayerNorm(_WIDTH)
        self.final_layer_norm = nn.LayerNorm(_WIDTH)
        self.fc1, self.fc2 = nn.Linear(_WIDTH, 4 * _WIDTH), nn.Linear(4 * _WIDTH, _WIDTH)

    def forward(self, steps: Tensor) -> Tensor:
        normed = self.self_attn_layer_norm(steps)
        shape = (len(steps), -1, _HEADS, _WIDTH // _HEADS)
        query, key, value = (
            self.self_attn[f"{name}_proj"](normed).reshape(shape).transpose(1, 2) for name in "qkv"
        )
        mixed = functional.scaled_dot_product_attention(query, key, value)
        steps = steps + self.self_attn["out_proj"](mixed.transpose(1, 2).flatten(2))
        return steps + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(steps))))


class VoiceNetwork(Network):
    """Log-mel input of shape (1, 80, frames) to each layer's mean and deviation, (4, 768)."""

    width = 2 * _WIDTH
    free_axis = {2: "frames"}

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv1d(80, _WIDTH, 3, padding=1)
        self.conv2 = nn.Conv1d(_WIDTH, _WIDTH, 3, stride=2, padding=1)
        self.embed_positions = nn.Embedding(_POSITIONS, _WIDTH)
        self.layers = nn.ModuleList(_Layer() for _ in range(_LAYERS))
        weights = hub_weights(_REPOSITORY)
        own = {key: weights[f"model.encoder.{key}"] for key in self.state_dict()}
        own["embed_positions.weight"] = own["embed_positions.weight"][:_POSITIONS]
        self.load_state_dict(own)
        for part in (self.conv1, self.conv2, self.embed_positions):
            part.requires_grad_(False)

    def forward(self, mel: Tensor) -> Tensor:
        return torch.cat(self._summaries(self._steps(mel)))

    def material(self, segment: Segment) -> Array | None:
        return segment.speech

    def embed(self, batch: Sequence[Array], progress: float, rng: np.random.Generator) -> Tensor:
        device = self.conv1.weight.device
        sounds = [another_recording(one, rng) if rng.random() < 0.8 else one for one in batch]
        steps = [
            self._steps(torch.from_numpy(whisper_input(one))[None].to(device))[0] for one in sounds
        ]
        lengths = [len(one) for one in steps]
        count = min(*lengths, round(_KEPT * float(np.mean(lengths))))
        kept = torch.stack([one[torch.randperm(len(one))[:count]] for one in steps])
        return self._summaries(kept)[-1]

    def example_input(self) -> Tensor:
        return torch.zeros(1, 80, 200)

    def _steps(self, mel: Tensor) -> Tensor:
        steps = functional.gelu(self.conv2(functional.gelu(self.conv1(mel)))).transpose(1, 2)
        return steps + self.embed_positions.weight[: steps.shape[1]]

    def _summaries(self, steps: Tensor) -> list[Tensor]:
        summaries = []
        for layer in self.layers:
            steps = layer(steps)
            normed = functional.layer_norm(steps, (_WIDTH,))
            mean = normed.mean(dim=1)
            deviation = (((normed - mean[:, None]) ** 2).mean(dim=1) + 1e-5).sqrt()
            summaries.append(torch.cat([mean, deviation], dim=1))
        return summaries
