"""The training loop and losses of the speaker segmentation network."""

import torch
from torch import nn
from torch.nn import functional

from affectfusion.training.data.sounds import AugmentationSounds
from affectfusion.training.networks.voice import VoiceNetwork
from tools.diarization.segmentation import OUTPUTS, SPEAKER

# The number of meetings in a batch.
BATCH = 24
# The number of meetings that the replay buffer keeps.
BUFFER_SIZE = 6000


class Meetings:
    """A source of training batches, with a replay buffer.

    Simulating and encoding a meeting costs more than learning from it, so each batch has half new
    meetings and half earlier ones.
    """

    def __init__(self, simulator):
        self.simulator, self.earlier = simulator, []
        self.encoder = VoiceNetwork("openai/whisper-tiny", [2], AugmentationSounds()).eval()

    def new(self, count):
        """Simulate meetings: spectrograms, Whisper's encodings, turns' activity, and speakers."""
        mel, activity, speakers = self.simulator.meetings(count)
        mel = mel + 0.12 * torch.randn(count, 1, 1)  # Rumble and loud neighbours shift the level.
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            return mel, self.encoder(mel).bfloat16(), activity, speakers

    def draw(self):
        """Return the next batch, in the form that `new` gives."""
        new = list(zip(*self.new(BATCH // 2), strict=True))
        self.earlier = [*self.earlier, *new][-BUFFER_SIZE:]
        again = [self.earlier[index] for index in torch.randint(len(self.earlier), (BATCH // 2,))]
        return map(torch.stack, zip(*new, *again, strict=True))


def fit(network, meetings, steps, report):
    """Train the network for `steps` batches, and call `report(step, losses)` after each."""
    centres = nn.Parameter(0.05 * torch.randn(len(meetings.simulator.numbers), SPEAKER))
    optimiser = torch.optim.AdamW([*network.parameters(), centres], weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, steps, pct_start=0.08)
    torch.set_flush_denormal(True)
    for step in range(steps):
        margin = 0.15 * min(2 * step / steps, 1)
        losses = _losses(network.train(), *meetings.draw(), centres, margin)
        optimiser.zero_grad()
        sum(losses).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 3)
        optimiser.step()
        schedule.step()
        report(step, [loss.item() for loss in losses])


def turn_means(vectors, activity):
    """Average the vectors over each turn's steps without overlap.

    Returns the means and step counts of the turns that have enough such steps, and a mask of those
    turns.
    """
    alone = (activity & (activity.sum(1) == 1)[:, None]).float()
    lengths = alone.sum(2)
    long = lengths >= 6
    return (alone @ vectors)[long] / lengths[long, None], lengths[long], long


def _losses(network, mel, encoded, activity, speakers, centres, margin):
    """Return the four weighted losses.

    They are for classifying each turn's speaker, by additive margin softmax (Wang et al., 2018);
    for telling whether two steps have one speaker; for overlap; and for voice activity.
    """
    with torch.autocast("cpu", torch.bfloat16):
        outputs = network(_masked(mel), encoded)
    voice, local, speech, overlap = outputs.float().split(OUTPUTS, dim=2)
    means, lengths, long = turn_means(voice, activity)
    cosines = functional.normalize(network.centring(means)) @ functional.normalize(centres).T
    logits = 24 * (cosines - margin * functional.one_hot(speakers[long], len(centres)))
    weights = (lengths / 30).clamp(max=1)
    named = functional.cross_entropy(logits, speakers[long], reduction="none") @ weights

    voices = activity.sum(1)
    who, counted = (activity * speakers[..., None]).sum(1), (voices == 1).float()
    local = functional.normalize(local, dim=2)
    same, pairs = who[:, :, None] == who[:, None], counted[:, :, None] * counted[:, None]
    nearness = 10 * (local @ local.transpose(1, 2) - 0.5)
    entropy = functional.binary_cross_entropy_with_logits
    return (
        named / weights.sum(),
        6 * entropy(nearness, same.float(), pairs),
        8 * entropy(overlap[..., 0], (voices > 1).float()),
        3 * entropy(speech[..., 0], (voices > 0).float()),
    )


def _masked(mel):
    """Mask a few adjacent mel bands of each example, as SpecAugment does."""
    low = torch.randint(80, (len(mel), 1, 1))
    bands = torch.arange(80)[:, None] - low
    hidden = (bands >= 0) & (bands < torch.randint_like(low, 8))
    return torch.where(hidden, mel.mean(2, keepdim=True), mel)
