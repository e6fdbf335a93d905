"""The two networks whose outputs form a speaker embedding, in the form that is exported.

Both are whitened, so that the directions in which one speaker varies count for less.
"""

import librosa
import torch
from torch import nn
from torch.nn import functional

from tools.diarization.segmentation import OUTPUTS, SPEAKER
from tools.diarization.simulation import BANK
from tools.diarization.training import turn_means


class SpeakerEncoder(nn.Module):
    """Resemblyzer's encoder (Wan et al., 2018), with its output averaged over time."""

    free_axis = {0: "pieces", 2: "frames"}

    def __init__(self, pretrained):
        super().__init__()
        self.lstm, self.linear = nn.LSTM(40, 256, 3, batch_first=True), nn.Linear(256, 256)
        self.load_state_dict({name: pretrained[name] for name in self.state_dict()})
        # The encoder expects the power in 40 mel bands, at a slightly lower level than ours.
        its_bank = torch.from_numpy(librosa.filters.mel(sr=16_000, n_fft=400, n_mels=40))
        self.bands = 0.8 * torch.linalg.lstsq(BANK.T, its_bank.T).solution.T[..., None]
        self.whitening = nn.Identity()

    def forward(self, mel):
        power = functional.conv1d(10 ** (4 * mel - 4), self.bands).relu()
        steps = self.lstm(power.transpose(1, 2))[0][:, 20:]
        mean = functional.normalize(self.linear(steps).relu(), dim=2).mean(1)
        return functional.normalize(self.whitening(functional.normalize(mean)))

    def example_input(self):
        return torch.zeros(1, 80, 150)

    @torch.no_grad()
    def whiten(self, simulator):
        """Fit the whitening layer on simulated turns."""
        batches = [simulator.turns(100, 40) for _ in range(60)]
        embeddings = torch.cat([self(mel) for mel, _ in batches])
        self.whitening = _whitening(embeddings, torch.cat([speakers for _, speakers in batches]), 0)


class ExportedSegmentation(nn.Module):
    """Give the fields of `affectfusion.voice.segmentation.Segmentation` for one excerpt."""

    inputs = {
        "mel": (torch.zeros(1, 80, 200), {2: "frames"}),
        "encoded": (torch.zeros(1, 100, 384), {1: "steps"}),
    }

    @torch.no_grad()
    def __init__(self, network, meetings):
        super().__init__()
        self.network = network.eval()
        embeddings, speakers = [], []
        for mel, encoded, activity, people in (meetings.new(24) for _ in range(120)):
            means, _, long = turn_means(network(mel, encoded.float())[..., :SPEAKER], activity)
            embeddings.append(network.centring(means))
            speakers.append(people[long])
        # A few directions of high total variance would dominate, so those are shrunk too.
        self.whitening = _whitening(torch.cat(embeddings), torch.cat(speakers), 0.5)

    def forward(self, mel, encoded):
        speaker, local, _, overlap = self.network(mel, encoded)[0].split(OUTPUTS, dim=1)
        return self.whitening(self.network.centring(speaker)), local, overlap[:, 0]


def _whitening(embeddings, speakers, overall_share):
    """Within-class covariance normalisation, with a share of the total covariance mixed in."""
    who = functional.one_hot(speakers).float()
    within = (embeddings - who @ (who.T @ embeddings / who.sum(0).clamp(1)[:, None])).T.cov()
    total = embeddings.T.cov()
    variances, axes = torch.linalg.eigh(
        within / within.trace() + overall_share * total / total.trace()
    )
    layer = nn.Linear(len(axes), len(axes))
    layer.weight[:] = (axes / (variances / variances.mean() + 0.5).sqrt()).T
    layer.bias[:] = -layer.weight @ embeddings.mean(0)
    return layer
