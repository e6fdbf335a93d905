"""An experiment: a config with its clips, and the steps shared by training and evaluation."""

import dataclasses
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from affectfusion.core.branches import BUILT_IN_BRANCHES
from affectfusion.core.errors import UsageError
from affectfusion.core.extras import require_extra
from affectfusion.core.keys import hash_key
from affectfusion.core.networks import Network
from affectfusion.core.progress import Progress
from affectfusion.core.settings import SettingsSource
from affectfusion.core.workers import Workers
from affectfusion.corpora.clip import Clip
from affectfusion.experts import Expert, expert_class, expert_names
from affectfusion.experts.base import branches_of
from affectfusion.experts.keyframe_vit import KeyframeVit
from affectfusion.face.extractors import FACE_EXTRACTORS
from affectfusion.model.folder import load_model
from affectfusion.model.lookup import LARGE, model_folder
from affectfusion.model.model import Provenance
from affectfusion.model.scales import Scale
from affectfusion.results.columns import Columns
from affectfusion.results.schema import COLUMN_GROUPS, SCALES
from affectfusion.scoring.settings import Settings
from affectfusion.training.config import (
    VoiceSpec,
    describe_error,
    load_config,
    resolve_path,
    spelling_hint,
)
from affectfusion.training.data.cache import Cache
from affectfusion.training.data.features import Augmentation, ClipFeatures, extract_features
from affectfusion.training.data.folds import check_classes, check_rated, training_provenance
from affectfusion.training.data.norms import add_derived_ratings
from affectfusion.training.data.selection import drop_splits, keep_labelled, relabel
from affectfusion.training.data.sounds import AugmentationSounds
from affectfusion.training.fitting.backbones import load_onnx_encoder, load_whisper
from affectfusion.training.fitting.finetuning import finetune_network, finetuning_clips
from affectfusion.training.fitting.model import Networks
from affectfusion.training.fitting.scales import fit_scale


class Experiment:
    """A config that has been checked against its clips.

    Creating one validates the config, and loads the augmentation sounds and the networks, which may
    download a Whisper. No clip is decoded yet. The steps are then, in this order: `find_readable`,
    `fit_networks`, `extract_examples`, `fitting.model.fit_model` and `fit_scales`.

    Parameters
    ----------
    clips
        All clips of the corpora.
    config
        A shipped config's name, or a TOML file.
    workers
        Where features are extracted.
    progress
        Is called with a stage's name, the work done and the total.
    ratings
        The continuous ratings to learn.
    settings
        Overrides of the stages' default settings.

    Attributes
    ----------
    config, settings
        The loaded config, and the complete settings.
    clips
        The clips that the config selects, with their labels mapped.
    ratings
        The ratings to learn, including valence and arousal if the config derives them.
    ratings_only
        Whether no classes are learned, because the config says so or no clip has a label.
    experts, branches
        The config's experts by name, and their branches.
    initial_networks
        The networks that the experts use, before any fine-tuning.

    Raises
    ------
    UsageError
        If the config is invalid, does not suit the clips, or needs what is not installed.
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
        self._config_source = config
        self._progress = progress
        experts = {
            name: _make_expert(name, values, config) for name, values in self.config.experts.items()
        }
        for name, expert in experts.items():
            _check_needs(name, expert)
            expert.check_trainable()

        clips = drop_splits(clips, self.config.skip_splits)
        self.clips = relabel(clips, self.config.label_map, self.config.labels)
        if self.config.ratings.derive:
            self.clips = add_derived_ratings(self.clips)
            ratings = [*SCALES, *ratings]
        self.ratings = list(dict.fromkeys(ratings))
        self.branches = branches_of(experts.values())
        self._check_branches()
        self.ratings_only = self.config.ratings.alone or not keep_labelled(self.clips)
        if self.ratings_only:
            self.clips = [clip for clip in self.clips if clip.ratings]
        self.check_learnable(self.clips)
        self._check_corpus_names()
        if not self.ratings_only:
            self._check_stacker()

        if self.config.finetune:
            require_extra("torch", extra="train", purpose=f"training the networks of {config}")
        self._sounds = AugmentationSounds()
        if spec := self.config.sounds:
            self._sounds = AugmentationSounds.from_folder(
                resolve_path(config, spec.folder), spec.skip
            )
        self.initial_networks = self._load_networks({expert.network for expert in experts.values()})
        networks = self.initial_networks.by_name
        self.experts = {
            name: expert.for_network(networks[expert.network]) if expert.network else expert
            for name, expert in experts.items()
        }
        self._cache = Cache(workers, self.settings, progress)

    @property
    def inputs_hash(self) -> str:
        """A hash of all that a model would be made from: clips, config, networks and settings."""
        clips = [
            (*clip.content_key, clip.label, clip.identity, clip.columns, clip.votes, clip.ratings)
            for clip in self.clips
        ]
        networks = {
            name: network.signature for name, network in self.initial_networks.by_name.items()
        }
        key = hash_key(sorted(map(repr, clips)), self.config.model_dump(), networks)
        changed = self.settings.changed()
        return hash_key(key, changed) if changed else key

    def check_learnable(self, clips: Sequence[Clip]) -> None:
        """Raise `UsageError` if the classes or the ratings cannot be learned from these clips."""
        if not self.ratings_only:
            check_classes(keep_labelled(clips))
        elif not self.ratings or self.config.finetune:
            raise UsageError("to learn ratings alone, name some, and leave `finetune` out.")
        for name in self.ratings:
            check_rated(clips, name)

    def find_readable(self) -> tuple[list[Clip], list[dict[str, str]]]:
        """Find the readable clips, by caching all features that need no fine-tuned network.

        Returns
        -------
        clips
            Those of `clips` that can be read.
        failures
            The `file` and `error` of each unreadable clip.

        Raises
        ------
        UsageError
            If no clip is readable.
        """
        frozen_experts = {
            name: expert
            for name, expert in self.experts.items()
            if expert.network not in self.config.finetune
        }
        examples, failures = self._extract(self.clips, frozen_experts, self.initial_networks)
        return [example.clip for example in examples], failures

    def fit_networks(self, training: Sequence[Clip]) -> Networks:
        """Fine-tune the networks that the config's `finetune` names, and return all networks.

        A network stays as it was if these clips have no input for it, as audio files have no face.
        """
        by_name = dict(self.initial_networks.by_name)
        provenance = dict(self.initial_networks.provenance)
        for name, settings in self.config.finetune.items():
            if name not in by_name:
                continue
            clips = finetuning_clips(keep_labelled(training), settings, self.config.seed)
            network = finetune_network(
                by_name[name],
                clips,
                settings,
                seed=self.config.seed,
                sounds=self._sounds,
                cache=self._cache,
                progress=self._progress,
            )
            if network:
                by_name[name], provenance[name] = network, training_provenance(clips)
        return Networks(by_name, provenance)

    def extract_examples(self, clips: Sequence[Clip], networks: Networks) -> list[ClipFeatures]:
        """Extract all experts' features from clips that `find_readable` returned.

        The result has one entry for each clip. `UsageError` is raised if one has become unreadable.
        """
        examples, failures = self._extract(clips, self.experts, networks)
        if failures:
            raise UsageError("{file} could be read before, but now: {error}".format(**failures[0]))
        return examples

    def fit_scales(
        self, examples: Sequence[ClipFeatures], networks: Networks, usable: Collection[str]
    ) -> dict[str, Scale]:
        """Fit a scale for each of `ratings`, and return them by name.

        Parameters
        ----------
        examples
            The training clips' features.
        networks
            The networks that gave the features.
        usable
            The names of the experts that may get a head.
        """
        experts = {name: expert for name, expert in self.experts.items() if name in usable}
        scales = {}
        for done, name in enumerate(self.ratings):
            self._progress("Fitting the scales", done, len(self.ratings))
            check_rated([example.clip for example in examples], name)
            scales[name] = fit_scale(
                name, examples, experts, networks, self.config, self.settings.scale_fitting
            )
        return scales

    def _extract(
        self, clips: Sequence[Clip], experts: dict[str, Expert], networks: Networks
    ) -> tuple[list[ClipFeatures], list[dict[str, str]]]:
        augmentation = Augmentation(self._copy_count, self._sounds, self.config.seed)
        return extract_features(clips, experts, networks.by_name, self._cache, augmentation)

    def _copy_count(self, clip: Clip) -> int:
        """Return the number of augmented copies that the config asks for of this clip."""
        augment = self.config.augment
        return augment.get(clip.corpus, 0) if isinstance(augment, dict) else augment

    def _check_branches(self) -> None:
        """Refuse a branch whose output columns collide, and config keys for an unknown branch."""
        config, source = self.config, self._config_source
        names = [branch.name for branch in self.branches]
        sections: dict[str, Collection[str]] = {
            "stand_ins": config.stand_ins,
            "stacker.temperature": config.stacker.temperature,
            "stacker.bias": config.stacker.bias,
            "stacker.speaking_bias": config.stacker.speaking_bias,
        }
        for section, by_branch in sections.items():
            for name in by_branch:
                if name not in names:
                    raise UsageError(
                        f'{source}: {section}: no branch "{name}".{spelling_hint(name, names)}'
                    )
        ratings = tuple(dict.fromkeys([*SCALES, *self.ratings]))
        taken = set(Columns((), groups=("branches", *COLUMN_GROUPS), ratings=ratings).declared)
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

    def _check_corpus_names(self) -> None:
        """Refuse a config that names a corpus to which no clip belongs."""
        corpora = {clip.corpus for clip in self.clips}
        names = []
        for settings in self.config.finetune.values():
            names += settings.corpora
        if isinstance(self.config.augment, dict):
            names += self.config.augment.keys()
        for name in [*names, *self.config.stacker.unseen_corpora]:
            if name not in corpora:
                raise UsageError(
                    f'{self._config_source} names the corpus "{name}", but got '
                    f"{', '.join(sorted(corpora))}."
                )

    def _check_stacker(self) -> None:
        """Refuse settings that this kind of stacker ignores, and invalid `Config.stand_ins`."""
        config, source = self.config, self._config_source
        stacker = config.stacker
        biases = [*stacker.bias.values(), *stacker.speaking_bias.values()]
        branch_keys = config.stand_ins, stacker.calm, stacker.temperature, *biases
        if any(branch_keys) and stacker.kind != "branches":
            raise UsageError(
                f"{source}: stand_ins, calm, temperature and the biases need "
                'stacker.kind = "branches".'
            )
        labels = {clip.label for clip in keep_labelled(self.clips)}
        if unknown := set().union(*biases) - labels:
            raise UsageError(
                f'{source}: the stacker has a bias for "{min(unknown)}", which is no label. The '
                f"labels are: {', '.join(sorted(labels))}."
            )
        for modality, stand_ins in config.stand_ins.items():
            learned_labels = labels - set(stand_ins)
            for label, others in stand_ins.items():
                if label not in labels or not others or not set(others) <= learned_labels:
                    raise UsageError(
                        f"{source}: stand_ins.{modality}.{label} must be a label, and list others "
                        f"that have no stand-ins. The labels are: {', '.join(sorted(labels))}."
                    )

    def _load_networks(self, names: set[str | None]) -> Networks:
        """Load the named networks: the shipped ones, or the config's `networks.voice`."""
        folder = model_folder(LARGE if KeyframeVit.network in names else None)
        shipped = load_model(folder, with_provenance=True)
        by_name = {name: network for name, network in shipped.networks.items() if name in names}
        provenance = {name: shipped.provenance[f"networks.{name}"] for name in by_name}
        spec, voice = self.config.networks.get("voice"), by_name.get("voice")
        if spec and voice and (spec.backbone, tuple(spec.layers)) != (voice.backbone, voice.layers):
            by_name["voice"], provenance["voice"] = self._load_voice_network(spec), Provenance()
        return Networks(by_name, provenance)

    def _load_voice_network(self, spec: VoiceSpec) -> Network:
        source = self._config_source
        if not spec.is_file:
            require_extra("torch", extra="train", purpose=f"converting {spec.backbone}")
            return load_whisper(spec)
        if "voice" in self.config.finetune:
            raise UsageError(f"{source}: an ONNX file cannot be fine-tuned. Name a Whisper.")
        return load_onnx_encoder(resolve_path(source, spec.backbone), spec)


def _check_needs(name: str, expert: Expert) -> None:
    """Refuse an expert that needs something that no segment can have."""
    available = [*FACE_EXTRACTORS, "speech"]
    for need in expert.needs:
        if need not in available:
            hint = spelling_hint(need, available)
            raise UsageError(f'the expert "{name}" needs "{need}", which no segment has.{hint}')


def _make_expert(name: str, settings: dict[str, Any], source: str | Path) -> Expert:
    """Create an expert from its table in the config `source`, and validate its settings."""
    if name not in expert_names():
        hint = spelling_hint(name, expert_names())
        raise UsageError(f'{source}: no expert "{name}".{hint} For your own, use --expert FILE.')
    cls = expert_class(name)
    field_names = [field.name for field in dataclasses.fields(cls)]
    if unknown_keys := settings.keys() - field_names:
        key = min(unknown_keys)
        hint = spelling_hint(key, field_names) if field_names else " This expert has no settings."
        raise UsageError(f'{source}: unknown key "experts.{name}.{key}".{hint}')
    for key, value in settings.items():
        if type(value) in (int, float) and value <= 0:
            raise UsageError(f"{source}: experts.{name}.{key} must be above 0.")
    try:
        return TypeAdapter(cls).validate_python(settings)
    except ValidationError as error:
        message = describe_error(error, field_names)
        raise UsageError(f"{source}: experts.{name}: {message}") from error
