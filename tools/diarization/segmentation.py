"""The speaker segmentation network."""

import torch
from torch import nn

# The number of dimensions of the speaker embedding.
SPEAKER = 128
# The number of dimensions of the local embedding.
LOCAL = 32
# The number of dimensions of Whisper's encoding.
ENCODED = 384
# The widths of the network's four outputs, in order.
OUTPUTS = [SPEAKER, LOCAL, 1, 1]


class SegmentationNetwork(nn.Module):
    """Predict speaker embeddings, speech and overlap for every 40 ms.

    The inputs are a log-mel spectrogram, (n, 80, frames), and Whisper's encoding of it, (n, frames
    / 2, 384). The output concatenates four things: a vector whose mean over a turn is a speaker
    embedding; a local embedding, which is compared only within the same stretch of sound; the logit
    that anyone speaks, which is only an auxiliary target; and the logit of overlap.
    """

    def __init__(self, width=192):
        super().__init__()
        self.front = nn.Sequential(
            *_block(nn.Conv2d(1, 16, (5, 3), (1, 2), (2, 1)), nn.BatchNorm2d(16)),
            *_block(nn.Conv2d(16, 32, 3, 2, 1), nn.BatchNorm2d(32)),
            *_block(nn.Conv2d(32, 32, 3, (2, 1), 1), nn.BatchNorm2d(32)),
        ).to(memory_format=torch.channels_last)
        self.of_spectrum = _block(nn.Conv1d(640, width, 1), nn.BatchNorm1d(width))
        self.of_encoder = nn.Sequential(
            nn.BatchNorm1d(ENCODED),
            nn.Dropout(0.1),
            _block(nn.Conv1d(ENCODED, width, 3, 2, 1), nn.BatchNorm1d(width)),
        )
        self.context = nn.ModuleList(
            _block(nn.Conv1d(width, width, 3, padding=far, dilation=far), nn.BatchNorm1d(width))
            for far in (1, 2, 4, 6)
        )
        self.head = nn.Sequential(
            _block(nn.Conv1d(3 * width, 512, 1), nn.BatchNorm1d(512)),
            nn.Conv1d(512, sum(OUTPUTS), 1),
        )
        # This centres a turn's mean vector. Without it, all embeddings collapse to one direction.
        self.centring = nn.BatchNorm1d(SPEAKER, affine=False)

    def forward(self, mel, encoded):
        spectral = self.of_spectrum(self.front(mel[:, None]).flatten(1, 2))
        steps = [spectral + self.of_encoder(encoded.transpose(1, 2))]
        for layer in self.context:
            steps.append(steps[-1] + layer(steps[-1]))
        return self.head(torch.cat(steps[::2], 1)).transpose(1, 2)


def _block(convolution, norm):
    return nn.Sequential(convolution, norm, nn.ReLU())
