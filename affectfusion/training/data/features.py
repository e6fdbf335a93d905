"""Feature extraction for a corpus: every expert's features for every segment, via the cache."""

import inspect
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import AffectFusionError, UsageError
from affectfusion.core.networks import Network
from affectfusion.corpora.clip import Clip
from affectfusion.experts import Expert
from affectfusion.results.merging import duration_weight
from affectfusion.segments.segment import Segment
from affectfusion.training.data.augment import augment_speech
from affectfusion.training.data.cache import Cache, Measure
from affectfusion.training.data.code_hash import NoSource, hash_code
from affectfusion.training.data.sounds import AugmentationSounds

# The cache's name for what is known of the segments besides their features. The slash keeps it
# apart from any expert's name.
_SEGMENTS = "/segments"
# These modules only fit heads, so a change in them must not invalidate cached features.
_FITTING_MODULES = tuple(
    f"affectfusion.estimators.{name}" for name in ("export", "classifiers", "dense")
)


@dataclass(frozen=True)
class SegmentFeatures:
    """The features of one segment of a clip.

    Attributes
    ----------
    share
        The segment's weight within its clip, by duration. The shares sum to 1 within the clip as
        recorded, and within each augmented copy.
    features
        By expert, an array of shape (steps, features), or None if the expert abstained.
    speaking
        Whether the person speaks in it.
    """

    share: float
    features: Mapping[str, Array | None]
    speaking: bool = False


@dataclass(frozen=True)
class ClipFeatures:
    """The features of one clip.

    Attributes
    ----------
    clip
        The clip, with its label.
    segments
        Its segments as recorded.
    copies
        The segments of all its augmented copies, with only the experts that read what was changed.
    """

    clip: Clip
    segments: list[SegmentFeatures]
    copies: list[SegmentFeatures]


@dataclass(frozen=True)
class Augmentation:
    """How to augment the clips' speech.

    Attributes
    ----------
    count
        Gives the number of augmented copies to make of a clip.
    sounds
        The recorded room impulse responses, noise and music to use.
    seed
        Seeds the augmentation, together with the copy's number and the speech itself.
    """

    count: Callable[[Clip], int] = lambda clip: 0
    sounds: AugmentationSounds = field(default_factory=AugmentationSounds)
    seed: int = 0


def extract_features(
    clips: Sequence[Clip],
    experts: Mapping[str, Expert],
    networks: Mapping[str, Network],
    cache: Cache,
    augmentation: Augmentation | None = None,
) -> tuple[list[ClipFeatures], list[dict[str, str]]]:
    """Extract each expert's features from each clip, computing only what the cache lacks.

    Parameters
    ----------
    clips
        The clips to read.
    experts, networks
        The experts, and the networks that they use, by name.
    cache
        Stores earlier results, and runs the workers.
    augmentation
        The augmented copies to make; by default, none.

    Returns
    -------
    examples
        The features of the readable clips, in order.
    failures
        The `file` and `error` of each unreadable clip.

    Raises
    ------
    UsageError
        If no clip is readable.
    """
    augmentation = augmentation or Augmentation()
    summary_key = _code_key(_summarise_segments, duration_weight)
    measures = {_SEGMENTS: Measure(_summarise_segments, (), summary_key)}
    # There is one measure for each expert and copy, where copy 0 is the clip as recorded.
    expert_of, copy_of = {}, {}
    for copy in range(max(map(augmentation.count, clips)) + 1):
        for name, expert in experts.items():
            if not copy or "speech" in expert.needs:
                measure = f"{name}/{copy}"
                measures[measure] = _expert_measure(expert, networks, augmentation, copy)
                expert_of[measure], copy_of[measure] = name, copy

    def is_wanted(clip: Clip, measure: str) -> bool:
        return measure == _SEGMENTS or copy_of[measure] <= augmentation.count(clip)

    examples, failures = [], []
    for clip, results in zip(clips, cache.measure(clips, measures, is_wanted), strict=True):
        if isinstance(results, AffectFusionError):
            failures.append({"file": str(clip.path), "error": str(results)})
            continue
        example = ClipFeatures(clip, [], [])
        for copy in range(augmentation.count(clip) + 1):
            copy_measures = [measure for measure in copy_of if copy_of[measure] == copy]
            segments = example.copies if copy else example.segments
            for index, (share, speaking) in enumerate(results[_SEGMENTS]):
                features = {expert_of[name]: results[name][index] for name in copy_measures}
                segments.append(SegmentFeatures(share, features, speaking))
        examples.append(example)
    if not examples:
        raise UsageError("no clip could be read. {file}: {error}".format(**failures[0]))
    return examples, failures


def _expert_measure(
    expert: Expert, networks: Mapping[str, Network], augmentation: Augmentation, copy: int
) -> Measure:
    """Make the `Measure` for one expert and one augmented copy. Copy 0 is not augmented."""
    used_networks = {name: network for name, network in networks.items() if name == expert.network}
    augmentation_seed = (augmentation.seed, copy) if copy else None
    work = partial(_extract_segments, expert, used_networks, augmentation_seed, augmentation.sounds)
    expert_classes = [base for base in type(expert).__mro__ if issubclass(base, Expert)]
    key: list[object] = [
        [(base.__module__, base.__qualname__) for base in expert_classes],
        [getattr(expert, setting) for setting in expert.extract_settings],
        [network.signature for network in used_networks.values()],
        (augmentation_seed, augmentation.sounds.digests) if copy else None,
    ]
    augmenters = [augment_speech] if copy else []
    try:
        key.append(_code_key(_extract_segments, *expert_classes, *augmenters))
    except NoSource:
        # A change in code without a source file would go unnoticed, so nothing goes to disk.
        return Measure(work, expert.needs, key, persistent=False)
    return Measure(work, expert.needs, key, persistent=not expert.pictorial)


def _code_key(work: Callable[..., object], *dependencies: Callable[..., object]) -> tuple[str, str]:
    """Identify a function of this module by its source and by its dependencies' modules."""
    modules = {dependency.__module__ for dependency in dependencies}
    return inspect.getsource(work), hash_code(*modules, without=_FITTING_MODULES)


def _summarise_segments(segments: list[Segment]) -> list[tuple[float, bool]]:
    """Give each segment's share of the clip, and whether the person speaks in it."""
    total = sum(duration_weight(segment.duration_s) for segment in segments)
    return [(duration_weight(segment.duration_s) / total, segment.speaking) for segment in segments]


def _extract_segments(
    expert: Expert,
    networks: Mapping[str, Network],
    augmentation_seed: tuple[int, int] | None,
    sounds: AugmentationSounds,
    segments: list[Segment],
) -> list[Array | None]:
    features = []
    for segment in segments:
        if augmentation_seed and segment.speech is not None:
            # Seeding by the speech gives all experts the same copy, on any worker and in any order.
            rng = np.random.default_rng([*augmentation_seed, zlib.crc32(segment.speech.tobytes())])
            segment = replace(segment, speech=augment_speech(segment.speech, rng, sounds))
        features.append(expert.features(segment, networks))
    return features
