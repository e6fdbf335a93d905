"""Fine-tuning a network on a corpus, keeping some speakers back for the stacker."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.cache import cache_folder
from affectfusion.core.errors import AffectFusionError, UsageError
from affectfusion.core.graphs import Graph
from affectfusion.core.keys import hash_key
from affectfusion.core.networks import Network
from affectfusion.core.progress import Progress
from affectfusion.corpora.clip import Clip
from affectfusion.segments.segment import Segment
from affectfusion.training.config import Finetune
from affectfusion.training.data.cache import Cache, Measure, engine_key
from affectfusion.training.data.code_hash import hash_code
from affectfusion.training.data.sounds import AugmentationSounds


def finetuning_clips(clips: Sequence[Clip], settings: Finetune, seed: int) -> list[Clip]:
    """Choose the clips on which a network is fine-tuned.

    The stacker needs confidences for speakers whom the network never saw. So each corpus holds out
    the speakers of its "valid" split, or else a share of its speakers.

    Parameters
    ----------
    clips
        The labelled training clips.
    settings
        Gives the corpora to use, and the share to `reserve`.
    seed
        Shuffles the speakers.
    """
    chosen: list[Clip] = []
    for corpus in settings.corpora or sorted({clip.corpus for clip in clips}):
        corpus_clips = [clip for clip in clips if clip.corpus == corpus]
        reserved = {clip.identity for clip in corpus_clips if clip.columns.get("split") == "valid"}
        if not reserved:
            speakers = {clip.identity for clip in corpus_clips}
            shuffled = sorted(speakers, key=lambda speaker: hash_key(seed, speaker))
            reserved = set(shuffled[: math.ceil(settings.reserve * len(shuffled))])
        chosen += [clip for clip in corpus_clips if clip.identity not in reserved]
    return chosen


def finetune_network(
    template: Network,
    clips: Sequence[Clip],
    settings: Finetune,
    *,
    seed: int,
    sounds: AugmentationSounds,
    cache: Cache,
    progress: Progress,
) -> Network | None:
    """Fine-tune a backbone from the hub's weights, and export it to ONNX. This needs torch.

    A checkpoint stays in the cache folder, so an interrupted run resumes and a finished one is not
    repeated. Unreadable clips are skipped.

    Parameters
    ----------
    template
        Gives the backbone, the layers and the kind of input. Its weights are not used.
    clips
        The clips to train on, as from `finetuning_clips`.
    settings
        The epochs, learning rate and so on.
    seed
        Seeds the training.
    sounds
        The room impulse responses, noise and music with which speech is augmented.
    cache
        Decodes the clips.
    progress
        Is called as the steps are done.

    Returns
    -------
    Network or None
        None if the clips have no input for it: audio files have no face, and pictures no voice.

    Raises
    ------
    UsageError
        If there are fewer examples than one batch, or the pretrained weights cannot be loaded.
    """
    from affectfusion.training.networks.export import export
    from affectfusion.training.networks.face import FaceNetwork
    from affectfusion.training.networks.loop import finetune
    from affectfusion.training.networks.voice import VoiceNetwork

    name, need = ("face", "crop") if template.input == "crops" else ("voice", "speech")
    inputs, targets = _inputs_and_targets(clips, need, cache)
    if not inputs:
        return None
    if len(inputs) < settings.batch_size:
        raise UsageError(
            f"finetune.{name}: only {len(inputs)} examples have a {name}, fewer than one batch."
        )
    if name == "face":
        network: FaceNetwork | VoiceNetwork = FaceNetwork(template.backbone)
    else:
        network = VoiceNetwork(template.backbone, template.layers, sounds)
    # The checkpoint's name is a hash of all that it depends on. That excludes `blend`, which is
    # applied after the last checkpoint is saved.
    code = hash_code(type(network).__module__, finetune.__module__), engine_key([need])
    recipe = template.backbone, template.layers, settings.model_dump(exclude={"blend"}), seed
    data = sorted(clip.content_key for clip in clips), targets.tobytes(), sounds.digests
    finetune(
        network,
        inputs,
        targets,
        settings,
        seed=seed,
        checkpoint=cache_folder() / f"{name}-{hash_key(code, recipe, data)}.pt",
        report=partial(progress, f"Training the {name} network"),
    )
    return replace(template, graph=Graph(export(network)))


def _inputs_and_targets(
    clips: Sequence[Clip], need: str, cache: Cache
) -> tuple[list[Array], Array]:
    """Load each segment's crops or speech, and soft labels shaped (segments, corpora, classes)."""
    corpora = sorted({clip.corpus for clip in clips})
    labels = sorted(set().union(*(clip.votes or [clip.label] for clip in clips)))
    # One recording that is in several corpora is one example with several targets.
    by_content: dict[object, list[Clip]] = defaultdict(list)
    for clip in sorted(clips, key=lambda clip: clip.content_key):
        by_content[clip.content_key].append(clip)
    measures = {need: Measure(partial(_network_inputs, need), [need], "inputs", persistent=False)}
    results = cache.measure([duplicates[0] for duplicates in by_content.values()], measures)
    inputs, targets = [], []
    for duplicates, result in zip(by_content.values(), results, strict=True):
        if isinstance(result, AffectFusionError):
            continue
        target = np.zeros((len(corpora), len(labels)), np.float32)
        for clip in duplicates:
            votes = clip.votes or {clip.label: 1.0}
            target[corpora.index(clip.corpus)] = [votes.get(label, 0.0) for label in labels]
        inputs += result[need]
        targets += [target] * len(result[need])
    return inputs, np.array(targets)


def _network_inputs(need: str, segments: list[Segment]) -> list[Array | None]:
    """Take each segment's speech or face crops, leaving out frames where the face is occluded."""
    uncovered = [segment.uncovered() for segment in segments]
    return [
        segment.speech if need == "speech" else segment.tracks[need].values
        for segment in uncovered
        if segment.has(need)
    ]
