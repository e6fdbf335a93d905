"""The key-frame CNN: MobileNetV3-Large (Howard et al., 2019) on aligned grey crops.

The network is built from the names and shapes of its pretrained weights, which are timm's.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from affectfusion.core.arrays import Array
from affectfusion.core.graphs import Graph
from affectfusion.face.alignment import CROP_SIZE
from affectfusion.training.networks.base import Backbone, load_hub_weights
from affectfusion.training.networks.export import read_convolutions
from affectfusion.training.networks.face_augmentation import augment_crops

# These blocks have stride 2, and so halve the resolution.
_STRIDED_BLOCKS = {"blocks.1.0", "blocks.2.0", "blocks.3.0", "blocks.5.0"}
# The root mean square of a filter's direction under weight normalisation. It is about that of the
# pretrained filters, so that one learning rate suits both kinds of training.
_FILTER_RMS = 0.1


class _InvertedResidual(nn.Module):
    """An inverted residual block, with the shapes of its pretrained `weights`."""

    def __init__(self, name: str, weights: dict[str, Tensor]) -> None:
        super().__init__()
        activation = nn.Hardswish if name >= "blocks.3" else nn.ReLU
        stride = 2 if name in _STRIDED_BLOCKS else 1

        def conv_norm(conv: str, norm: str, stride: int = 1) -> list[nn.Module]:
            return _conv_norm(weights, f"{name}.{conv}", f"{name}.{norm}", stride)

        if f"{name}.conv_pwl.weight" in weights:
            expand = [*conv_norm("conv_pw", "bn1"), activation(inplace=True)]
            depthwise = conv_norm("conv_dw", "bn2", stride)
            project = conv_norm("conv_pwl", "bn3")
        else:  # The very first block has no expansion.
            expand = []
            depthwise = conv_norm("conv_dw", "bn1")
            project = conv_norm("conv_pw", "bn2")
        self.body = nn.Sequential(*expand, *depthwise, activation(inplace=True))
        # The gate is squeeze-and-excitation, which only some blocks have.
        self.gate = None
        if f"{name}.se.conv_reduce.weight" in weights:
            self.gate = nn.Sequential(
                nn.AdaptiveAvgPool2d(1),
                _conv(weights, f"{name}.se.conv_reduce"),
                nn.ReLU(),
                _conv(weights, f"{name}.se.conv_expand"),
                nn.Hardsigmoid(),
            )
        self.project = nn.Sequential(*project)
        # The first block of each stage changes the width, except in the first stage.
        self.residual = not name.endswith(".0") or name == "blocks.0.0"

    def forward(self, feature_maps: Tensor) -> Tensor:
        expanded = self.body(feature_maps)
        projected = self.project(expanded * self.gate(expanded) if self.gate else expanded)
        return feature_maps + projected if self.residual else projected


class FaceNetwork(Backbone):
    """Embed grey crops of shape (n, 96, 96), from 0 to 255, as vectors of shape (n, 960).

    Parameters
    ----------
    repository
        The Hugging Face repository with the pretrained weights.
    """

    width = 960
    free_axis = {0: "crops"}

    def __init__(self, repository: str) -> None:
        super().__init__()
        weights = load_hub_weights(repository)
        # Summing the first kernels over red, green and blue adapts them to grey input.
        weights["conv_stem.weight"] = weights["conv_stem.weight"].sum(dim=1, keepdim=True)
        block_names = sorted(
            key.removesuffix(".conv_dw.weight") for key in weights if key.endswith("conv_dw.weight")
        )
        self.layers = nn.Sequential(
            *_conv_norm(weights, "conv_stem", "bn1", stride=2),
            nn.Hardswish(),
            *(_InvertedResidual(name, weights) for name in block_names),
            *_conv_norm(weights, "blocks.6.0.conv", "blocks.6.0.bn1"),
            nn.Hardswish(),
        )
        # The stem, the first block and all depthwise kernels are frozen. Training them would take
        # a third of the time on a CPU.
        self.layers[:4].requires_grad_(False)
        for name, parameter in self.named_parameters():
            is_depthwise = parameter.dim() == 4 and parameter.shape[1] == 1 and "gate" not in name
            if is_depthwise:
                parameter.requires_grad_(False)
        self.layers.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, crops: Tensor) -> Tensor:
        return self.layers(normalise_light(crops)).mean((2, 3))

    def embed(self, batch: Sequence[Array], progress: float, rng: np.random.Generator) -> Tensor:
        crops = np.array([frames[rng.integers(len(frames))] for frames in batch])
        return self(augment_crops(crops, rng).to(next(self.parameters()).device))

    def load_graph(self, graph: Graph) -> None:
        """Take the weights of an exported face network, in order to train it further.

        Export folds each batch normalisation into its convolution, so the network loses its own.
        Training is then half as fast again on a CPU. Folded filters differ widely in scale, so they
        are trained by weight normalisation (Salimans and Kingma, 2016): a step then turns each of
        them by a similar angle.
        """
        for module in list(self.modules()):
            for name, child in module.named_children():
                if isinstance(child, nn.BatchNorm2d):
                    setattr(module, name, nn.Identity())
        # The modules are declared in the order in which they run, which is the graph's.
        convolutions = [module for module in self.modules() if isinstance(module, nn.Conv2d)]
        for conv, (kernel, bias) in zip(convolutions, read_convolutions(graph), strict=True):
            conv.weight.data.copy_(torch.tensor(kernel))
            conv.bias = nn.Parameter(torch.tensor(bias), conv.weight.requires_grad)
            if conv.weight.requires_grad:
                # A filter of zeros would have no direction.
                conv.weight.data += 1e-9
                direction = weight_norm(conv).parametrizations.weight.original1  # type: ignore
                rms = direction.data.square().mean((1, 2, 3), keepdim=True).sqrt()
                direction.data *= _FILTER_RMS / rms

    def example_input(self) -> Tensor:
        return torch.zeros(2, CROP_SIZE, CROP_SIZE)


def normalise_light(crops: Tensor) -> Tensor:
    """Standardise (n, 96, 96) crops' brightness and contrast, and add an axis for the channel."""
    pictures = crops[:, None]
    # Brightness and contrast are measured in the middle, so that the background has no effect.
    middle = pictures[..., 16:84, 24:72]
    mean = middle.mean((2, 3), keepdim=True)
    deviation = ((middle - mean) ** 2).mean((2, 3), keepdim=True).sqrt()
    # Adding 2 grey levels keeps a flat crop's noise from being amplified. The result has a
    # deviation near 0.7, and highlights and deep shadows are clipped.
    return (0.7 * (pictures - mean) / (deviation + 2)).clamp(-2.5, 2.5)


def _conv(weights: dict[str, Tensor], name: str, stride: int = 1) -> nn.Conv2d:
    """Build the convolution called `name`, and load its pretrained weights."""
    outputs, inputs, kernel, _ = weights[f"{name}.weight"].shape
    groups = outputs if name.endswith("conv_dw") else 1
    bias = f"{name}.bias" in weights
    conv = nn.Conv2d(
        inputs * groups, outputs, kernel, stride, padding=kernel // 2, groups=groups, bias=bias
    )
    conv.load_state_dict({key: weights[f"{name}.{key}"] for key in conv.state_dict()})
    return conv


def _conv_norm(
    weights: dict[str, Tensor], conv: str, norm: str, stride: int = 1
) -> list[nn.Module]:
    """Build a pretrained convolution and the batch normalisation that follows it."""
    layer = nn.BatchNorm2d(len(weights[f"{norm}.weight"]))
    layer.load_state_dict({key: weights[f"{norm}.{key}"] for key in layer.state_dict()})
    return [_conv(weights, conv, stride), layer]
