"""Fine-tuning a network on a corpus, keeping some speakers back for the stacker."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.core.graphs import Graph
from affectfusion.core.keys import key_of
from affectfusion.core.networks import Network
from affectfusion.core.progress import Progress
from affectfusion.corpora.clip import Clip
from affectfusion.segments.records import Segment
from affectfusion.training.config import Finetune
from affectfusion.training.data.cache import Cache, Measure, engine_key
from affectfusion.training.data.fingerprints import fingerprint
from affectfusion.training.data.sounds import Sounds
from affectfusion.training.data.store import cache_folder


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
    start: Network,
    clips: Sequence[Clip],
    settings: Finetune,
    *,
    seed: int,
    sounds: Sounds,
    cache: Cache,
    progress: Progress,
) -> Network | None:
    """A network like `start`, trained on `clips` from the hub's weights of its backbone.

    None where they hold nothing for it: sound files have no face, and pictures no voice.
    """
    from affectfusion.training.networks.export import export
    from affectfusion.training.networks.face import FaceNetwork
    from affectfusion.training.networks.loop import finetune
    from affectfusion.training.networks.voice import VoiceNetwork

    name, need = ("face", "crop") if start.input == "crops" else ("voice", "speech")
    material, targets = _examples(clips, need, cache)
    if not material:
        return None
    if len(material) < settings.batch_size:
        raise UsageError(
            f"finetune.{name}: only {len(material)} examples have a {name}, fewer than one batch."
        )
    if name == "face":
        network: FaceNetwork | VoiceNetwork = FaceNetwork(start.backbone)
    else:
        network = VoiceNetwork(start.backbone, start.layers, sounds)
    code = fingerprint(type(network).__module__, finetune.__module__), engine_key([need])
    recipe = start.backbone, start.layers, settings.model_dump(exclude={"blend"}), seed
    data = sorted(clip.content for clip in clips), targets.tobytes(), sounds.digests
    finetune(
        network,
        material,
        targets,
        settings,
        seed=seed,
        checkpoint=cache_folder() / f"{name}-{key_of(code, recipe, data)}.pt",
        report=partial(progress, f"Training the {name} network"),
    )
    return replace(start, graph=Graph(export(network)))


def _examples(clips: Sequence[Clip], need: str, cache: Cache) -> tuple[list[Array], Array]:
    """Each segment's crops or speech, and targets of shape (segments, corpora, classes)."""
    corpora = sorted({clip.corpus for clip in clips})
    classes = sorted({label for clip in clips for label in clip.votes or [clip.label]})
    # One recording that is in several corpora is one example with several targets.
    alike: dict[object, list[Clip]] = defaultdict(list)
    for clip in sorted(clips, key=lambda clip: clip.content):
        alike[clip.content].append(clip)
    measures = {need: Measure(partial(_material, need), [need], "material", kept=False)}
    material, targets = [], []
    results = cache.measure([own[0] for own in alike.values()], measures)
    for own, found in zip(alike.values(), results, strict=True):
        target = np.zeros((len(corpora), len(classes)), np.float32)
        for clip in own:
            votes = clip.votes or {clip.label: 1.0}
            target[corpora.index(clip.corpus)] = [votes.get(label, 0.0) for label in classes]
        if isinstance(found, dict):
            material += found[need]
            targets += [target] * len(found[need])
    return material, np.array(targets)


def _material(need: str, segments: list[Segment]) -> list[Array | None]:
    shown = [segment.uncovered() for segment in segments]
    return [s.speech if need == "speech" else s.tracks[need].values for s in shown if s.has(need)]
