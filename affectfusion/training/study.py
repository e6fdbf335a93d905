"""What training and cross-validation share: a config, checked against its corpora."""

import dataclasses
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from affectfusion.corpora.clip import Clip
from affectfusion.errors import UsageError
from affectfusion.experts import Expert, expert_class, expert_names
from affectfusion.graphs import Graph
from affectfusion.model_folder import load_model
from affectfusion.parallel import Workers
from affectfusion.progress import Progress
from affectfusion.shipped import WEIGHTS
from affectfusion.training.cache import Cache
from affectfusion.training.config import explain, load_config, suggestion
from affectfusion.training.dataset import Example, extract
from affectfusion.training.finetuning import finetuned, network_clips
from affectfusion.training.fitting import Networks
from affectfusion.training.folds import check_classes, seen_in
from affectfusion.training.selection import relabelled, without_splits


class Study:
    """Creating one does the quick checks; the long work starts with `readable`."""

    def __init__(
        self, clips: Sequence[Clip], config: str | Path, workers: Workers, progress: Progress
    ) -> None:
        self.config = load_config(config)
        self.experts = {
            name: _expert(name, settings, config) for name, settings in self.config.experts.items()
        }
        kept = without_splits(clips, self.config.skip_splits)
        self.clips = relabelled(kept, self.config.label_map, self.config.labels)
        check_classes(self.clips)
        corpora = {clip.corpus for clip in self.clips}
        named = [name for part in self.config.finetune.values() for name in part.corpora]
        for name in [*named, *self.config.stacker.unseen_corpora]:
            if name not in corpora:
                raise UsageError(
                    f'{config} names the corpus "{name}", but got {", ".join(sorted(corpora))}.'
                )
        if self.config.finetune and not find_spec("torch"):
            raise UsageError(f"{config} trains networks. Install affectfusion's `train` extra.")
        needs = {need for expert in self.experts.values() for need in expert.needs}
        self.cache = Cache(needs, workers, progress)
        self._progress = progress

    def networks(self, training: Sequence[Clip]) -> Networks:
        """The shipped networks, or where the config asks, ones fine-tuned on `training`."""
        networks = Networks()
        for name in sorted({expert.network for expert in self.experts.values() if expert.network}):
            settings = self.config.finetune.get(name)  # type: ignore[call-overload]
            # Sound files have no use for a face network, nor pictures for a voice network.
            if settings and self._has_material(name, training):
                seed = self.config.seed
                clips = network_clips(training, settings, seed)
                graph = Graph(finetuned(name, clips, settings, seed, self.cache, self._progress))
                networks.graphs[name], networks.seen[name] = graph, seen_in(clips)
            else:
                shipped = load_model(WEIGHTS, with_seen=True)
                networks.graphs[name] = shipped.networks[name]
                networks.seen[name] = shipped.seen[f"networks.{name}"]
        return networks

    def examples(self, clips: Sequence[Clip], networks: Networks) -> list[Example]:
        copies, seed = self.config.augment, self.config.seed
        return extract(clips, self.experts, networks.graphs, self.cache, copies=copies, seed=seed)

    def _has_material(self, network: str, clips: Sequence[Clip]) -> bool:
        need = "crop" if network == "face" else "speech"
        return any(segment.has(need) for clip in clips for segment in self.cache.segments(clip))


def readable(clips: Sequence[Clip], cache: Cache) -> tuple[list[Clip], list[dict[str, str]]]:
    """Perceive the clips. Gives those that could be read, and the others' files and errors."""
    errors = cache.perceive(clips)
    failures = [{"file": str(clips[index].path), "error": error} for index, error in errors.items()]
    if len(errors) == len(clips):
        raise UsageError("no clip could be read. {file}: {error}".format(**failures[0]))
    return [clip for index, clip in enumerate(clips) if index not in errors], failures


def _expert(name: str, settings: dict[str, Any], config: str | Path) -> Expert:
    if name not in expert_names():
        raise UsageError(f'{config}: no expert "{name}".{suggestion(name, expert_names())}')
    kind = expert_class(name)
    known = [field.name for field in dataclasses.fields(kind)]
    for key in settings.keys() - known:
        hint = suggestion(key, known) if known else " This expert has no settings."
        raise UsageError(f'{config}: unknown key "experts.{name}.{key}".{hint}')
    for key, value in settings.items():
        if type(value) in (int, float) and value <= 0:
            raise UsageError(f"{config}: experts.{name}.{key} must be above 0.")
    try:
        return TypeAdapter(kind).validate_python(settings)
    except ValidationError as error:
        raise UsageError(f"{config}: experts.{name}: {explain(error, known)}") from error
