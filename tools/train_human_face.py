"""Train weights/perception/human_face.onnx, which tells human faces from animals and things.

It takes twenty minutes on one core, and needs the `train` extra:
python -m tools.train_human_face CORPORA_FOLDER FAIRFACE_TRAIN_FOLDER CALTECH_101_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from affectfusion.core.shipped import PERCEPTION
from affectfusion.training.networks.base import load_hub_weights
from affectfusion.training.networks.export import export
from tools.appearance import heads

# The pretrained weights, on the Hugging Face Hub.
BACKBONE = "timm/resnet18.a1_in1k"
# The side of the network's input, in pixels.
SIZE = 64
# The number of training steps.
STEPS = 2500
# The number of faces in a batch, and also of non-faces.
HALF_BATCH = 48


class _Block(nn.Module):
    """A basic residual block, named as the pretrained weights are."""

    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        self.downsample = nn.Identity()
        if stride > 1:
            shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False)
            self.downsample = nn.Sequential(shortcut, nn.BatchNorm2d(outputs))

    def forward(self, maps):
        residual = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu()))
        return (self.downsample(maps) + residual).relu()


class HumanFace(nn.Module):
    """Map head crops, (n, 3, side, side) from 0 to 1, to the logit that each is a human face.

    It has the first five blocks of ResNet-18 (He et al., 2016).
    """

    free_axis = {0: "crops", 2: "height", 3: "width"}

    def __init__(self):
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(_Block(64, 64), _Block(64, 64))
        self.layer2 = nn.Sequential(_Block(64, 128), _Block(128, 128))
        self.layer3 = nn.Sequential(_Block(128, 256))
        weights = load_hub_weights(BACKBONE)
        self.load_state_dict({name: weights[name] for name in self.state_dict()})
        self.head = nn.Sequential(nn.Flatten(), nn.Dropout(0.3), nn.Linear(256 * 16, 1))
        self.to(memory_format=torch.channels_last)

    def forward(self, crops):
        crops = functional.interpolate(crops, (SIZE, SIZE), mode="bilinear")
        # Dividing by the face's own brightness makes dark skin in dim light look like any other.
        brightness = crops[..., 20:48, 18:46].mean((1, 2, 3), keepdim=True) + 0.02
        even = (1.6 * crops / brightness - 1.6).clamp(max=3)
        maps = self.bn1(self.conv1(even.contiguous(memory_format=torch.channels_last))).relu()
        return self.head(
            self.layer3(self.layer2(self.layer1(functional.max_pool2d(maps, 3, 2, 1))))
        )[:, 0]

    def example_input(self):
        return torch.zeros(1, 3, 80, 80)


def augment(pictures, clutter):
    """Augment stored heads: move, partly occlude and relight them, and shrink half of them.

    `clutter` has as many other pictures, which serve as backgrounds and occluders.
    """
    count = len(pictures)

    def normal(deviation, *shape):
        return deviation * torch.randn(count, *(shape or (1, 1, 1)))

    def chance(probability):
        return (torch.rand(count, 1, 1, 1) < probability).float()

    def enlarged(small):
        return functional.interpolate(small, SIZE, mode="bilinear")

    warp = torch.eye(2, 3) * normal(0.1, 1, 1).exp() + normal(0.07, 2, 3)
    warp[:, :, 0] *= normal(1, 1).sign()
    grid = functional.affine_grid(warp / heads.MARGIN, [count, 3, SIZE, SIZE], align_corners=False)
    crops = functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)
    clutter = enlarged(clutter)
    # What lies around a face must be no clue, since FairFace's pictures end at the hairline.
    beyond = (grid / torch.tensor([0.62, 0.72])).norm(dim=3)[:, None] - 0.3 * torch.rand(
        count, 1, 1, 1
    )
    backdrop = torch.lerp(clutter, clutter[..., 8:9, 8:9], chance(0.4)).flip(0)
    crops = torch.lerp(crops, backdrop, (10 * (beyond - 0.9)).sigmoid() * chance(0.6))
    # This occluder stands for a mask, a hand or a microphone, so it is mostly low on the face.
    centres = normal(0.3, 1, 1, 2) + torch.tensor([0, 0.55])
    reach = ((grid - centres) / (0.25 + 0.35 * torch.rand(count, 1, 1, 2))).norm(dim=3)[:, None]
    skin = crops[..., 28:40, 24:40].mean((2, 3), True) * (0.6 + clutter.mean(1, True))
    cover = torch.lerp(
        torch.lerp(clutter, clutter[..., 32:33, 32:33], chance(0.6)), skin, chance(0.4)
    )
    crops = torch.lerp(crops, cover, (15 * (1 - reach)).sigmoid() * chance(0.3))
    light = enlarged(normal(0.3, 1, 2, 2)) + normal(0.1, 3, 1, 1) + normal(0.4) - 0.2
    crops = crops.clamp(1e-3) ** normal(0.25).exp() * light.exp()
    crops = torch.lerp(crops.mean(1, True), crops, normal(0.35).exp() * chance(0.85)).clamp(0, 1)
    sharpened = crops + 2 * torch.rand(count, 1, 1, 1) * (
        crops - functional.avg_pool2d(crops, 3, 1, 1)
    )
    crops = torch.lerp(crops, sharpened.clamp(0, 1), chance(0.4))
    for part in torch.randperm(count)[: count // 2].chunk(6):
        side = round(np.exp(np.random.uniform(np.log(20), np.log(60))))
        crops[part] = enlarged(functional.adaptive_avg_pool2d(crops[part], side))
    return crops + normal(0.008) * normal(1, 1, SIZE, SIZE)


def train(portraits, filmed, non_faces, weights):
    """Train the network, and export it.

    A sixth of the faces are `filmed` ones, so that FairFace's look is no shortcut. Each of the
    `non_faces` is drawn in proportion to its `weights`.
    """
    torch.manual_seed(0)
    np.random.seed(0)
    network, chances = HumanFace(), torch.tensor(weights)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-4, STEPS, pct_start=0.1)
    for step in range(STEPS):
        things = non_faces[torch.multinomial(chances, 3 * HALF_BATCH).numpy()]
        counts = HALF_BATCH - HALF_BATCH // 6, HALF_BATCH // 6
        faces = [
            pool[np.random.randint(len(pool), size=n)]
            for pool, n in zip((portraits, filmed), counts, strict=True)
        ]
        batch = np.concatenate([*faces, things])
        crops = augment(*(torch.from_numpy(batch).permute(0, 3, 1, 2) / 255).chunk(2))
        with torch.autocast("cpu", torch.bfloat16):
            of_faces, of_things = network(crops).float().chunk(2)
        # A few of the non-faces are bystanders' faces, so the loss allows for label noise.
        likelihoods = 0.03 + 0.97 * (-of_things).sigmoid()
        loss = -3 * functional.logsigmoid(of_faces).mean() - likelihoods.log().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 250 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    (PERCEPTION / "human_face.onnx").write_bytes(export(network))


def filmed_faces(corpora, caltech):
    """Return head crops from the Javanese clips, and of the people in Caltech-101 itself."""
    stored_heads = [
        head for path in sorted(corpora.glob("javanese/*.mp4")) for head in heads.tracklet(path, 40)
    ]
    stored_heads += [
        head for path in sorted(caltech.glob("Faces/*.jpg")) for head in heads.tracklet(path)
    ]
    return np.array([picture for picture, _ in stored_heads])


if __name__ == "__main__":
    corpora, fairface, caltech = map(Path, sys.argv[1:])
    portraits = [picture for picture, _ in heads.portraits(sorted(fairface.glob("*.jpg")), 1.15)]
    things = heads.non_faces(caltech, np.random.default_rng(0))
    train(
        np.array(portraits),
        filmed_faces(corpora, caltech),
        *map(np.array, zip(*things, strict=True)),
    )
