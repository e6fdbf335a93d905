"""The fine-tuning loop. It saves checkpoints, so a killed run loses a few minutes at most."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from affectfusion.core.arrays import Array
from affectfusion.training.config import Finetune
from affectfusion.training.networks.base import Backbone

# A checkpoint is saved after this many steps.
_CHECKPOINT_EVERY = 300
# Label smoothing spreads this share of each target evenly over the classes.
_LABEL_SMOOTHING = 0.05


def finetune(
    network: Backbone,
    examples: list[Array],
    targets: Array,
    settings: Finetune,
    *,
    seed: int,
    checkpoint: Path,
    report: Callable[[int, int], None],
    scores: Array | None = None,
) -> None:
    """Train a network in place, by cross-entropy on soft labels, on a GPU if there is one.

    Each corpus gets a separate output layer, so that the network need learn neither a corpus's
    acoustics nor its raters' bias. These layers are discarded afterwards.

    Parameters
    ----------
    network
        The pretrained network. It ends up on the CPU, in evaluation mode.
    examples
        Each example's face crops or speech.
    targets : (examples, corpora, classes) array
        Shares of votes, with zeros where a corpus does not have the example.
    settings
        The learning rate, epochs, batch size and final `blend`.
    seed
        Seeds the initialisation, the batches and the augmentation.
    checkpoint
        The file to save progress to, and to resume from if it exists.
    report
        Called after each step with the number of steps done, and their total.
    scores : (examples, scores) array, optional
        Standardised values that the network also learns to predict, by least squares, such as a
        teacher's in distillation. They are NaN for the examples that have none.
    """
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(seed)
    pretrained = [parameter.detach().clone() for parameter in network.parameters()]
    scores = np.empty((len(examples), 0), np.float32) if scores is None else scores
    output_sizes = [targets[0].size, scores.shape[1]]
    output = nn.Sequential(nn.Dropout(0.2), nn.Linear(network.width, sum(output_sizes)))
    model = nn.ModuleList([network, output]).to(device).train()
    groups: list[dict[str, Any]] = [
        {"params": network.parameters()},
        {"params": output.parameters(), "lr": 1e-3},
    ]
    optimizer = torch.optim.AdamW(groups, settings.learning_rate, weight_decay=0.05, fused=True)
    batches = _plan_batches(examples, targets, settings, np.random.default_rng(seed))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: _learning_rate_factor(step / max(len(batches), 1))
    )
    stateful: tuple[Any, ...] = (model, optimizer, schedule)
    if checkpoint.exists():
        for part, state in zip(stateful, torch.load(checkpoint, device), strict=True):
            part.load_state_dict(state)

    for step in range(schedule.last_epoch, len(batches)):
        # Each step is seeded by its number, so that a resumed run equals an unbroken one.
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        batch = batches[step]
        target = torch.from_numpy(targets[batch]).to(device)
        uniform = target.mean(dim=2, keepdim=True)
        target = (1 - _LABEL_SMOOTHING) * target + _LABEL_SMOOTHING * uniform
        embeddings = network.embed([examples[i] for i in batch], step / len(batches), rng)
        logits, predicted_scores = output(embeddings).split(output_sizes, dim=1)
        loss = -(target * logits.reshape_as(target).log_softmax(dim=2)).sum() / target.sum()
        loss += _mean_squared_error(predicted_scores, torch.from_numpy(scores[batch]).to(device))
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2.0)
        optimizer.step()
        schedule.step()
        if (step + 1) % _CHECKPOINT_EVERY == 0 or step + 1 == len(batches):
            torch.save([part.state_dict() for part in stateful], checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
        report(step + 1, len(batches))
    # Interpolating back towards the pretrained weights makes the network more robust to other
    # recording conditions, as in WiSE-FT (Wortsman et al., 2022).
    for parameter, before in zip(network.cpu().eval().parameters(), pretrained, strict=True):
        parameter.data.lerp_(before, settings.blend)


def _mean_squared_error(predicted: torch.Tensor, true: torch.Tensor) -> torch.Tensor:
    """Average the squared errors where `true` is not NaN. It is zero if there are none."""
    known = true.isfinite()
    return (predicted[known] - true[known]).square().sum() / known.sum().clamp(min=1)


def _learning_rate_factor(progress: float) -> float:
    """Schedule a short linear warm-up, then a cosine decay to zero."""
    return min(0.02 + progress / 0.04, (1 + math.cos(math.pi * progress)) / 2)


def _plan_batches(
    examples: list[Array], targets: Array, settings: Finetune, rng: np.random.Generator
) -> list[Array]:
    """List each step's example indices, bucketed by length and oversampling rare classes."""
    true_classes = targets.sum(axis=1).argmax(axis=1)
    # The exponent balances the classes partly: 0 would not at all, and -1 would fully.
    expected_draws = np.bincount(true_classes)[true_classes] ** -0.35
    expected_draws /= expected_draws.mean()
    lengths = np.array([len(example) for example in examples])
    batches: list[Array] = []
    for _ in range(settings.epochs):
        # Stochastic rounding turns the expected numbers of draws into whole ones.
        repeats = (expected_draws + rng.random(len(examples))).astype(int)
        drawn = np.repeat(np.arange(len(examples)), repeats)
        # The lengths are jittered, so that each epoch has other batches.
        drawn = drawn[np.argsort(lengths[drawn] * rng.uniform(0.85, 1.15, len(drawn)))]
        epoch = np.array_split(drawn, math.ceil(len(drawn) / settings.batch_size))
        batches += [epoch[index] for index in rng.permutation(len(epoch))]
    return batches
