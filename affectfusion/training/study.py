"""What training and cross-validation share: a config, checked against its corpora."""

import dataclasses
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from affectfusion.core.branches import BUILT_IN_BRANCHES
from affectfusion.core.errors import UsageError
from affectfusion.core.extras import require
from affectfusion.core.keys import key_of
from affectfusion.core.progress import Progress
from affectfusion.core.settings import SettingsSource
from affectfusion.core.shipped import WEIGHTS
from affectfusion.core.workers import Workers
from affectfusion.corpora.clip import Clip
from affectfusion.experts import Expert, expert_class, expert_names
from affectfusion.experts.base import branches_of
from affectfusion.face.tracks import FACE_TRACKS
from affectfusion.model.folder import load_model
from affectfusion.model.model import Seen
from affectfusion.model.scales import Scale
from affectfusion.results.columns import Columns
from affectfusion.results.schema import GROUPS, SCALES
from affectfusion.scoring.settings import Settings
from affectfusion.training.config import beside, explain, load_config, suggestion
from affectfusion.training.data.cache import Cache
from affectfusion.training.data.features import ClipFeatures, Copies, extract
from affectfusion.training.data.folds import check_classes, check_rated, seen_in
from affectfusion.training.data.norms import with_derived
from affectfusion.training.data.selection import labelled, relabelled, without_splits
from affectfusion.training.data.sounds import Sounds
from affectfusion.training.fitting.backbones import own_encoder, whisper
from affectfusion.training.fitting.finetuning import finetuned, network_clips
from affectfusion.training.fitting.model import Networks
from affectfusion.training.fitting.scales import fit_scale


class Study:
    """Creating one does the quick checks; the long work starts with `readable`.

    With `alone`, only the `ratings` are learned, and no classes. `start` has the networks as they
    are before any fine-tuning.
    """

    def __init__(
        self,
        clips: Sequence[Clip],
        config: str | Path,
        workers: Workers,
        progress: Progress,
        ratings: Sequence[str] = (),
        settings: SettingsSource = None,
    ) -> None:
        self.settings = Settings().override(settings)
        self.config = load_config(config)
        experts = {
            name: _expert(name, values, config) for name, values in self.config.experts.items()
        }
        for name, expert in experts.items():
            _check_needs(name, expert)
            expert.check_trainable()
        kept = without_splits(clips, self.config.skip_splits)
        self.clips = relabelled(kept, self.config.label_map, self.config.labels)
        derive = self.config.ratings.derive
        self.clips = with_derived(self.clips) if derive else self.clips
        self.ratings = list(dict.fromkeys([*(SCALES if derive else ()), *ratings]))
        self.branches = branches_of(experts.values())
        self._check_branches(config)
        self.alone = self.config.ratings.alone or not labelled(self.clips)
        if self.alone:
            self.clips = [clip for clip in self.clips if clip.ratings]
        self.check(self.clips)
        self._check(config)
        if self.config.finetune:
            require("torch", extra="train", purpose=f"training the networks of {config}")
        spec = self.config.sounds
        self._sounds = Sounds.within(beside(config, spec.folder), spec.skip) if spec else Sounds()
        self.start = self._starting_networks(config, {one.network for one in experts.values()})
        self.experts = {
            name: one.given(self.start.by_name[one.network]) if one.network else one
            for name, one in experts.items()
        }
        self.cache = Cache(workers, self.settings, progress)
        self._progress = progress

    @property
    def key(self) -> str:
        """Names all that a model would be made from."""
        clips = [
            (*c.content, c.label, c.identity, c.columns, c.votes, c.ratings) for c in self.clips
        ]
        networks = {name: own.signature for name, own in self.start.by_name.items()}
        key = key_of(sorted(map(repr, clips)), self.config.model_dump(), networks)
        changed = self.settings.changed()
        return key_of(key, changed) if changed else key

    def check(self, clips: Sequence[Clip]) -> None:
        """Refuse clips from which the classes or the ratings cannot be learned."""
        if not self.alone:
            check_classes(labelled(clips))
        elif not self.ratings or self.config.finetune:
            raise UsageError("to learn ratings alone, name some, and leave `finetune` out.")
        for name in self.ratings:
            check_rated(clips, name)

    def scales(
        self, examples: Sequence[ClipFeatures], networks: Networks, experts: Collection[str]
    ) -> dict[str, Scale]:
        """A scale for each of the ratings, from these experts."""
        chosen, found = {name: self.experts[name] for name in self.experts if name in experts}, {}
        for done, name in enumerate(self.ratings):
            self._progress("Fitting the scales", done, len(self.ratings))
            check_rated([example.clip for example in examples], name)
            found[name] = fit_scale(name, examples, chosen, networks, self.config)
        return found

    def readable(self) -> tuple[list[Clip], list[dict[str, str]]]:
        """The clips that can be read, and the others' files and errors.

        This extracts all the features that need not wait for a network to be trained.
        """
        ready = {n: e for n, e in self.experts.items() if e.network not in self.config.finetune}
        examples, failures = self._extract(self.clips, ready, self.start)
        return [example.clip for example in examples], failures

    def networks(self, training: Sequence[Clip]) -> Networks:
        """The networks, fine-tuned on `training` where the config asks."""
        networks = Networks(dict(self.start.by_name), dict(self.start.seen))
        for name, settings in self.config.finetune.items():
            clips = network_clips(labelled(training), settings, self.config.seed)
            if name in networks.by_name and (
                trained := finetuned(
                    networks.by_name[name],
                    clips,
                    settings,
                    seed=self.config.seed,
                    sounds=self._sounds,
                    cache=self.cache,
                    progress=self._progress,
                )
            ):
                networks.by_name[name], networks.seen[name] = trained, seen_in(clips)
        return networks

    def examples(self, clips: Sequence[Clip], networks: Networks) -> list[ClipFeatures]:
        """The features of clips that are `readable`."""
        examples, failures = self._extract(clips, self.experts, networks)
        if failures:
            raise UsageError("{file} could be read before, but now: {error}".format(**failures[0]))
        return examples

    def _extract(
        self, clips: Sequence[Clip], experts: dict[str, Expert], networks: Networks
    ) -> tuple[list[ClipFeatures], list[dict[str, str]]]:
        counts = self.config.augment
        copies = Copies(
            lambda clip: counts.get(clip.corpus, 0) if isinstance(counts, dict) else counts,
            self._sounds,
            self.config.seed,
        )
        return extract(clips, experts, networks.by_name, self.cache, copies)

    def _check_branches(self, source: str | Path) -> None:
        """Refuse a branch whose columns would collide, and settings for one that is not there."""
        config, names = self.config, [branch.name for branch in self.branches]
        settings: dict[str, Collection[str]] = {
            "stand_ins": config.stand_ins,
            "stacker.temperature": config.stacker.temperature,
        }
        for section, by_branch in settings.items():
            for name in by_branch:
                if name not in names:
                    raise UsageError(
                        f'{source}: {section}: no branch "{name}".{suggestion(name, names)}'
                    )
        ratings = tuple(dict.fromkeys([*SCALES, *self.ratings]))
        taken = set(Columns((), extras=("branches", *GROUPS), ratings=ratings).declared)
        for branch in self.branches[len(BUILT_IN_BRANCHES) :]:
            if branch.name in config.experts:
                raise UsageError(
                    f'{source}: "{branch.name}" names both an expert and a branch, which would '
                    f"share the columns {branch.prefix}p_<label>. Rename one of them."
                )
            columns = {branch.label_column, *(branch.prefix + rating for rating in ratings)}
            if collisions := columns & taken:
                raise UsageError(
                    f'{source}: the branch "{branch.name}" needs the column "{min(collisions)}", '
                    "which the results have already. Rename the branch or the rating."
                )
            taken |= columns

    def _check(self, source: str | Path) -> None:
        config, corpora = self.config, {clip.corpus for clip in self.clips}
        named = [name for part in config.finetune.values() for name in part.corpora]
        named += config.augment if isinstance(config.augment, dict) else []
        for name in [*named, *config.stacker.unseen_corpora]:
            if name not in corpora:
                raise UsageError(
                    f'{source} names the corpus "{name}", but got {", ".join(sorted(corpora))}.'
                )

        if self.alone:
            return
        labels = {clip.label for clip in labelled(self.clips)}
        stacker = config.stacker
        if (config.stand_ins or stacker.calm or stacker.temperature) and stacker.kind != "branches":
            raise UsageError(
                f'{source}: stand_ins, calm and temperature need stacker.kind = "branches".'
            )
        for modality, stand_ins in config.stand_ins.items():
            for label, others in stand_ins.items():
                if label not in labels or not others or set(others) - (labels - set(stand_ins)):
                    raise UsageError(
                        f"{source}: stand_ins.{modality}.{label} must be a label, and list others "
                        f"that have no stand-ins. The labels are: {', '.join(sorted(labels))}."
                    )

    def _starting_networks(self, source: str | Path, used: set[str | None]) -> Networks:
        """The shipped networks, unless the config names another voice network."""
        shipped = load_model(WEIGHTS, with_seen=True)
        by_name = {name: own for name, own in shipped.networks.items() if name in used}
        seen = {name: shipped.seen[f"networks.{name}"] for name in by_name}
        spec, voice = self.config.networks.get("voice"), by_name.get("voice")
        if spec and voice and (spec.backbone, tuple(spec.layers)) != (voice.backbone, voice.layers):
            if not spec.is_file:
                require("torch", extra="train", purpose=f"converting {spec.backbone}")
            elif "voice" in self.config.finetune:
                raise UsageError(f"{source}: an ONNX file cannot be fine-tuned. Name a Whisper.")
            path = beside(source, spec.backbone)
            by_name["voice"] = own_encoder(path, spec) if spec.is_file else whisper(spec)
            seen["voice"] = Seen()
        return Networks(by_name, seen)


def _check_needs(name: str, expert: Expert) -> None:
    parts = [*FACE_TRACKS, "speech"]
    for need in expert.needs:
        if need not in parts:
            hint = suggestion(need, parts)
            raise UsageError(f'the expert "{name}" needs "{need}", which no segment has.{hint}')


def _expert(name: str, settings: dict[str, Any], config: str | Path) -> Expert:
    if name not in expert_names():
        hint = suggestion(name, expert_names())
        raise UsageError(f'{config}: no expert "{name}".{hint} For your own, use --expert FILE.')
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
