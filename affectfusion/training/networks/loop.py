"""The fine-tuning loop, which a kill interrupts for a few minutes' work at most."""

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

_CHECKPOINT_EVERY = 300
_SMOOTHING = 0.05


def finetune(
    network: Backbone,
    material: list[Array],
    targets: Array,
    settings: Finetune,
    *,
    seed: int,
    checkpoint: Path,
    report: Callable[[int, int], None],
) -> None:
    """Train `network` in place, on a GPU where there is one.

    `targets` has shape (examples, corpora, classes), with zeros where a corpus does not have
    the example. Each corpus gets an output layer of its own, so that neither its room nor its
    raters' habits need be learned by the network.
    """
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(seed)
    pretrained = [parameter.detach().clone() for parameter in network.parameters()]
    output = nn.Sequential(nn.Dropout(0.2), nn.Linear(network.width, targets[0].size))
    model = nn.ModuleList([network, output]).to(device).train()
    groups: list[dict[str, Any]] = [
        {"params": network.parameters()},
        {"params": output.parameters(), "lr": 1e-3},
    ]
    optimizer = torch.optim.AdamW(groups, settings.learning_rate, weight_decay=0.05, fused=True)
    batches = _batches(material, targets, settings, np.random.default_rng(seed))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: _rate(step / max(len(batches), 1))
    )
    parts: tuple[Any, ...] = (model, optimizer, schedule)
    if checkpoint.exists():
        for part, state in zip(parts, torch.load(checkpoint, device), strict=True):
            part.load_state_dict(state)

    for step in range(schedule.last_epoch, len(batches)):
        # Seeded by step, so that a resumed run equals an unbroken one.
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        wanted = torch.from_numpy(targets[batches[step]]).to(device)
        wanted = (1 - _SMOOTHING) * wanted + _SMOOTHING * wanted.mean(dim=2, keepdim=True)
        embedded = network.embed([material[i] for i in batches[step]], step / len(batches), rng)
        loss = -(wanted * output(embedded).view_as(wanted).log_softmax(dim=2)).sum() / wanted.sum()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2.0)
        optimizer.step()
        schedule.step()
        if (step + 1) % _CHECKPOINT_EVERY == 0 or step + 1 == len(batches):
            torch.save([part.state_dict() for part in parts], checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
        report(step + 1, len(batches))
    # Part of the way back to where it began, a network holds up better in other rooms.
    for parameter, before in zip(network.cpu().eval().parameters(), pretrained, strict=True):
        parameter.data.lerp_(before, settings.blend)


def _rate(progress: float) -> float:
    """A short warm-up, then a cosine down to nothing."""
    return min(0.02 + progress / 0.04, (1 + math.cos(math.pi * progress)) / 2)


def _batches(
    material: list[Array], targets: Array, settings: Finetune, rng: np.random.Generator
) -> list[Array]:
    """Every step's examples: of similar length, and with rare classes drawn more often."""
    classes = targets.sum(axis=1).argmax(axis=1)
    draws = np.bincount(classes)[classes] ** -0.35
    draws /= draws.mean()
    lengths = np.array([len(example) for example in material])
    batches: list[Array] = []
    for _ in range(settings.epochs):
        drawn = np.repeat(np.arange(len(draws)), (draws + rng.random(len(draws))).astype(int))
        drawn = drawn[np.argsort(lengths[drawn] * rng.uniform(0.85, 1.15, len(drawn)))]
        epoch = np.array_split(drawn, math.ceil(len(drawn) / settings.batch_size))
        batches += [epoch[index] for index in rng.permutation(len(epoch))]
    return batches
