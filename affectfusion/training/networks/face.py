"""The key-frame CNN: MobileNetV3-Large (Howard et al., 2019) on aligned grey crops."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from affectfusion.core.arrays import Array
from affectfusion.face.alignment import CROP_SIZE
from affectfusion.training.networks.base import Backbone, hub_weights

_FIRST_OF_HALF_SIZE = {"blocks.1.0", "blocks.2.0", "blocks.3.0", "blocks.5.0"}
# Small pictures first: they teach most of it at half the cost.
_SIZES = (64, 64, 80, 96, 96)


class _Block(nn.Module):
    """An inverted residual block, with the shapes of its pretrained `weights`."""

    def __init__(self, name: str, weights: dict[str, Tensor]) -> None:
        super().__init__()
        activation = nn.Hardswish if name >= "blocks.3" else nn.ReLU
        stride = 2 if name in _FIRST_OF_HALF_SIZE else 1

        def unit(conv: str, norm: str, stride: int = 1) -> list[nn.Module]:
            return _conv_norm(weights, f"{name}.{conv}", f"{name}.{norm}", stride)

        if f"{name}.conv_pwl.weight" in weights:
            widen = [*unit("conv_pw", "bn1"), activation(inplace=True)]
            mix, narrow = unit("conv_dw", "bn2", stride), unit("conv_pwl", "bn3")
        else:
            widen, mix, narrow = [], unit("conv_dw", "bn1"), unit("conv_pw", "bn2")
        self.body = nn.Sequential(*widen, *mix, activation(inplace=True))
        self.narrow = nn.Sequential(*narrow)
        self.gate = None
        if f"{name}.se.conv_reduce.weight" in weights:
            self.gate = nn.Sequential(
                nn.AdaptiveAvgPool2d(1),
                _conv(weights, f"{name}.se.conv_reduce"),
                nn.ReLU(),
                _conv(weights, f"{name}.se.conv_expand"),
                nn.Hardsigmoid(),
            )
        # The first block of each stage changes the width, except in the first stage.
        self.residual = not name.endswith(".0") or name == "blocks.0.0"

    def forward(self, pictures: Tensor) -> Tensor:
        wide = self.body(pictures)
        narrow = self.narrow(wide * self.gate(wide) if self.gate else wide)
        return pictures + narrow if self.residual else narrow


class FaceNetwork(Backbone):
    """Crops of shape (n, 96, 96), 0 to 255, to embeddings of shape (n, 960)."""

    width = 960
    free_axis = {0: "crops"}

    def __init__(self, repository: str) -> None:
        super().__init__()
        weights = hub_weights(repository)
        weights["conv_stem.weight"] = weights["conv_stem.weight"].sum(dim=1, keepdim=True)
        names = sorted(key[:10] for key in weights if key.endswith("conv_dw.weight"))
        self.layers = nn.Sequential(
            *_conv_norm(weights, "conv_stem", "bn1", stride=2),
            nn.Hardswish(),
            *(_Block(name, weights) for name in names),
            *_conv_norm(weights, "blocks.6.0.conv", "blocks.6.0.bn1"),
            nn.Hardswish(),
        )
        # Training the stem and the depthwise kernels would take a third of a CPU's time.
        self.layers[:4].requires_grad_(False)
        for name, parameter in self.named_parameters():
            if parameter.dim() == 4 and parameter.shape[1] == 1 and "gate" not in name:
                parameter.requires_grad_(False)
        self.layers.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, crops: Tensor) -> Tensor:
        return self._at_size(crops, _SIZES[-1])

    def _at_size(self, crops: Tensor, size: int) -> Tensor:
        # FER2013 has 48 pixels a side, so finer detail would only tell cameras apart.
        small = functional.avg_pool2d(crops[:, None], 2)
        # The middle sets the contrast, which keeps the background out of it.
        middle = small[..., 8:42, 12:36]
        mean = middle.mean((2, 3), keepdim=True)
        spread = ((middle - mean) ** 2).mean((2, 3), keepdim=True).sqrt()
        even = (0.7 * (small - mean) / (spread + 2)).clamp(-2.5, 2.5)
        pictures = functional.interpolate(even, (size, size), mode="bilinear")
        return self.layers(pictures).mean((2, 3))

    def embed(self, batch: Sequence[Array], progress: float, rng: np.random.Generator) -> Tensor:
        crops = np.array([frames[rng.integers(len(frames))] for frames in batch], np.float32)
        tensor = _disturbed(torch.from_numpy(crops).to(next(self.parameters()).device))
        return self._at_size(tensor, _SIZES[int(progress * len(_SIZES))])

    def example_input(self) -> Tensor:
        return torch.zeros(2, CROP_SIZE, CROP_SIZE)


def _disturbed(crops: Tensor) -> Tensor:
    """Mirrored, shifted, stretched, relit and partly covered at random."""
    count = len(crops)

    def about(*shape: int) -> Tensor:
        return torch.rand(count, *shape, device=crops.device) * 2 - 1

    warp = torch.eye(2, 3, device=crops.device) * (1 + 0.07 * about(1, 1)) + 0.07 * about(2, 3)
    warp[:, :, 0] *= about(1).sign()
    grid = functional.affine_grid(warp, [count, 1, CROP_SIZE, CROP_SIZE], align_corners=False)
    moved = functional.grid_sample(crops[:, None], grid, padding_mode="border", align_corners=False)
    light = functional.interpolate(0.25 * about(1, 3, 3), CROP_SIZE, mode="bilinear").exp()
    lit = 255 * (moved / 255) ** (0.4 * about(1, 1, 1)).exp() * light
    # A patch whose centre falls outside the crop covers little or nothing.
    covered = ((grid - 1.7 * about(1, 1, 2)).abs() < 0.3 + 0.15 * about(1, 1, 2)).all(dim=-1)
    return torch.where(covered, 128 + 127 * about(1, 1), lit[:, 0])


def _conv(weights: dict[str, Tensor], name: str, stride: int = 1) -> nn.Conv2d:
    outputs, inputs, kernel, _ = weights[f"{name}.weight"].shape
    groups = outputs if name.endswith("conv_dw") else 1
    bias = f"{name}.bias" in weights
    conv = nn.Conv2d(inputs * groups, outputs, kernel, stride, kernel // 2, 1, groups, bias)
    conv.load_state_dict({key: weights[f"{name}.{key}"] for key in conv.state_dict()})
    return conv


def _conv_norm(
    weights: dict[str, Tensor], conv: str, norm: str, stride: int = 1
) -> list[nn.Module]:
    layer = nn.BatchNorm2d(len(weights[f"{norm}.weight"]))
    layer.load_state_dict({key: weights[f"{norm}.{key}"] for key in layer.state_dict()})
    return [_conv(weights, conv, stride), layer]
