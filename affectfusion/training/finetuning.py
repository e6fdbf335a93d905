"""Fine-tuning a network on a corpus, keeping some speakers back for the stacker."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from affectfusion.corpora.clip import Clip
from affectfusion.errors import UsageError
from affectfusion.keys import key_of
from affectfusion.progress import Progress
from affectfusion.training.cache import Cache
from affectfusion.training.config import Finetune
from affectfusion.training.perception import ENGINE_VERSION
from affectfusion.training.store import cache_folder


def network_clips(clips: Sequence[Clip], settings: Finetune, seed: int) -> list[Clip]:
    """What the network may learn from: not a corpus's `valid` split, or else not a share of
    its speakers. The stacker needs confidences for people whom the network never saw."""
    chosen: list[Clip] = []
    for corpus in settings.corpora or sorted({clip.corpus for clip in clips}):
        own = [clip for clip in clips if clip.corpus == corpus]
        reserved = {clip.identity for clip in own if clip.columns.get("split") == "valid"}
        if not reserved:
            people = sorted({clip.identity for clip in own}, key=lambda name: key_of(seed, name))
            reserved = set(people[: math.ceil(settings.reserve * len(people))])
        chosen += [clip for clip in own if clip.identity not in reserved]
    return chosen


def finetuned(
    name: str,
    clips: Sequence[Clip],
    settings: Finetune,
    seed: int,
    cache: Cache,
    progress: Progress,
) -> bytes:
    """The "face" or "voice" network, trained on `clips` from the hub's weights, as ONNX."""
    from affectfusion.training.networks.export import export
    from affectfusion.training.networks.face import FaceNetwork
    from affectfusion.training.networks.loop import finetune
    from affectfusion.training.networks.voice import VoiceNetwork

    corpora = sorted({clip.corpus for clip in clips})
    classes = sorted({label for clip in clips for label in clip.votes or [clip.label]})
    # One recording that is in several corpora is one example with several targets.
    examples: dict[tuple[str, float, float], list[Clip]] = defaultdict(list)
    for clip in clips:
        examples[clip.content].append(clip)

    network = FaceNetwork() if name == "face" else VoiceNetwork()
    material, targets = [], []
    for content in sorted(examples):
        target = np.zeros((len(corpora), len(classes)), np.float32)
        for clip in examples[content]:
            votes = clip.votes or {clip.label: 1.0}
            target[corpora.index(clip.corpus)] = [votes.get(label, 0.0) for label in classes]
        for segment in cache.segments(examples[content][0]):
            if (found := network.material(segment)) is not None:
                material.append(found)
                targets.append(target)
    if len(material) < settings.batch_size:
        raise UsageError(
            f"finetune.{name}: only {len(material)} examples have a {name}, fewer than one batch."
        )

    recipe = (name, settings.epochs, settings.learning_rate, settings.batch_size, seed)
    data = (ENGINE_VERSION, sorted(examples), np.array(targets).tobytes())
    checkpoint = cache_folder() / f"{name}-{key_of(recipe, data)}.pt"
    report = partial(progress, f"Training the {name} network")
    finetune(
        network,
        material,
        np.array(targets),
        settings,
        seed=seed,
        checkpoint=checkpoint,
        report=report,
    )
    return export(network)
