"""The appearance embedding network for re-identification, and its two stages of training."""

import torch
from scipy import linalg
from torch import nn
from torch.nn import functional

from affectfusion.face.unwrapping import load_layout
from tools.appearance.textures import SHAPE

# The number of dimensions of each path's embedding.
WIDTH = 256
# The number of positive pairs in a batch.
PAIRS = 192
# The contrastive loss's softmax temperature.
TEMPERATURE = 0.15
# The weight of the penalty on correlated outputs.
DECORRELATION = 0.3


class AppearanceNetwork(nn.Module):
    """Map half-face textures, (n, 3, 48, 24), to embeddings, (n, 2 * WIDTH).

    It concatenates two paths. Convolutional features are the more robust to pose, and the raw
    texture keeps the fine detail that separates lookalikes. Each ends in a whitening projection.
    """

    free_axis = {0: "faces"}

    def __init__(self):
        super().__init__()
        self.register_buffer("inside", torch.tensor(load_layout().inside).float())
        self.convolutions = nn.Sequential(_block(3, 48, 5, 2), _block(48, 48, 3, 1))
        self.convolutions.to(memory_format=torch.channels_last)
        widths = [features.shape[1] for features in self.features(self.example_input())]
        self.projections = nn.ModuleList(nn.Linear(width, WIDTH) for width in widths)

    def forward(self, textures):
        paths = zip(self.projections, self.features(textures), strict=True)
        return torch.cat([functional.normalize(project(path)) for project, path in paths], 1)

    def features(self, textures):
        """Return the two paths' features before projection: convolutional, and raw texture."""
        bounded = self.bounded(textures)
        maps = functional.avg_pool2d(self.convolutions(bounded), 2)
        tints = 1.5 * functional.avg_pool2d(bounded[:, 1:], 2)
        return maps.flatten(1), torch.cat([bounded[:, 0].flatten(1), tints.flatten(1)], 1)

    def bounded(self, textures):
        """Squash the textures into -1 to 1, and zero what lies outside the face."""
        return ((textures / 1.5).tanh() * self.inside).contiguous(memory_format=torch.channels_last)

    def example_input(self):
        return torch.zeros(2, 3, *SHAPE)


def fit_convolutions(network, faces, nuisances, steps):
    """Train the convolutions with a contrastive loss, InfoNCE, as in SimCLR (Chen et al., 2020).

    Without the penalty on correlated outputs, the network learns only a dozen coarse features. The
    projection head is dropped afterwards, because it learns what the two halves of one photograph
    share besides the person, such as the expression.
    """
    head = nn.Sequential(
        *(_block(48, 96, 3, 2), _block(96, 64, 3, 1), nn.Flatten(), nn.Dropout(0.1)),
        *(nn.Linear(64 * 12 * 6, WIDTH), nn.BatchNorm1d(WIDTH, affine=False)),
    ).to(memory_format=torch.channels_last)
    parameters = [*network.convolutions.parameters(), *head.parameters()]
    optimiser = torch.optim.AdamW(parameters, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, steps, pct_start=0.1)
    for step in range(steps):
        textures = torch.cat(nuisances.pairs(faces, PAIRS))
        with torch.autocast("cpu", torch.bfloat16):
            outputs = head(network.train().convolutions(network.bounded(textures))).float()
        cosines = functional.normalize(outputs) @ functional.normalize(outputs).T
        logits = cosines / TEMPERATURE - 1e4 * torch.eye(2 * PAIRS)
        contrast = functional.cross_entropy(logits, torch.arange(2 * PAIRS).roll(PAIRS))
        correlation = (outputs.T.cov() - torch.eye(WIDTH)).square().sum() / WIDTH
        optimiser.zero_grad()
        (contrast + DECORRELATION * correlation).backward()
        optimiser.step()
        schedule.step()
        if step % 250 == 0:
            print(f"step {step}: loss {contrast.item():.2f}", flush=True)


@torch.no_grad()
def fit_projections(network, faces, nuisances):
    """Fit each path's projection by linear discriminant analysis.

    It keeps the directions in which people differ most, relative to how one person varies, each
    scaled to a variance of one.
    """
    features = network.eval().features
    between = zip(*map(features, faces.visible().split(500)), strict=True)
    pairs = [list(map(features, nuisances.pairs(faces, 500))) for _ in range(40)]
    for path, (projection, people) in enumerate(
        zip(network.projections, map(torch.cat, between), strict=True)
    ):
        within = torch.cat([first[path] - second[path] for first, second in pairs]).T.cov()
        within += within.diagonal().mean() * torch.eye(len(within))
        largest = [len(within) - WIDTH, len(within) - 1]
        variances, axes = linalg.eigh(people.T.cov(), within, subset_by_index=largest)
        projection.weight[:] = torch.tensor(axes / variances**0.5).T
        projection.bias[:] = -projection.weight @ people.mean(0)


def _block(inputs, outputs, kernel, stride):
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())
