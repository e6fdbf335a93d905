"""A corpus as features, ready for fitting."""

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
from affectfusion.results.merging import weight_of
from affectfusion.segments.records import Segment
from affectfusion.training.data.augment import another_recording
from affectfusion.training.data.cache import Cache, Measure
from affectfusion.training.data.fingerprints import NoSource, fingerprint
from affectfusion.training.data.sounds import Sounds

_SHARES = "/shares"
# These only fit heads, so no feature depends on them.
_FITTING = tuple(f"affectfusion.estimators.{name}" for name in ("storing", "classifiers", "dense"))


@dataclass(frozen=True)
class SegmentFeatures:
    """One segment of a clip: its share of the clip, and each expert's features or None."""

    share: float
    features: Mapping[str, Array | None]


@dataclass(frozen=True)
class ClipFeatures:
    """A clip's segments, and `copies` of its speech as other microphones might have heard it."""

    clip: Clip
    segments: list[SegmentFeatures]
    copies: list[SegmentFeatures]


@dataclass(frozen=True)
class Copies:
    """How many other recordings to make of a clip's speech, and with what."""

    count: Callable[[Clip], int] = lambda clip: 0
    sounds: Sounds = field(default_factory=Sounds)
    seed: int = 0


def extract(
    clips: Sequence[Clip],
    experts: Mapping[str, Expert],
    networks: Mapping[str, Network],
    cache: Cache,
    copies: Copies | None = None,
) -> tuple[list[ClipFeatures], list[dict[str, str]]]:
    """The clips that could be read, and the `file` and `error` of each other one."""
    copies = copies or Copies()
    measures = {_SHARES: Measure(_shares, (), _code(_shares, weight_of))}
    origins = {}
    for copy in range(max(map(copies.count, clips)) + 1):
        for name, expert in experts.items():
            if not copy or "speech" in expert.needs:
                origins[f"{name}/{copy}"] = name, copy
                measures[f"{name}/{copy}"] = _measure(expert, networks, copies, copy)

    def wanted(clip: Clip, measure: str) -> bool:
        return measure == _SHARES or origins[measure][1] <= copies.count(clip)

    examples, failures = [], []
    for clip, found in zip(clips, cache.measure(clips, measures, wanted), strict=True):
        if isinstance(found, AffectFusionError):
            failures.append({"file": str(clip.path), "error": str(found)})
            continue
        example = ClipFeatures(clip, [], [])
        for copy in range(copies.count(clip) + 1):
            own = {name: found[key] for key, (name, number) in origins.items() if number == copy}
            (example.copies if copy else example.segments).extend(
                SegmentFeatures(share, {name: steps[step] for name, steps in own.items()})
                for step, share in enumerate(found[_SHARES])
            )
        examples.append(example)
    if not examples:
        raise UsageError("no clip could be read. {file}: {error}".format(**failures[0]))
    return examples, failures


def _measure(expert: Expert, networks: Mapping[str, Network], copies: Copies, copy: int) -> Measure:
    own = {name: network for name, network in networks.items() if name == expert.network}
    variant = (copies.seed, copy) if copy else None
    work = partial(_features, expert, own, variant, copies.sounds)
    kinds = [kind for kind in type(expert).__mro__ if issubclass(kind, Expert)]
    key: list[object] = [
        [(kind.__module__, kind.__qualname__) for kind in kinds],
        [getattr(expert, setting) for setting in expert.extract_settings],
        [network.signature for network in own.values()],
        variant and (variant, copies.sounds.digests),
    ]
    try:
        key.append(_code(_features, *kinds, *([another_recording] if copy else [])))
    except NoSource:
        return Measure(work, expert.needs, key, kept=False)
    return Measure(work, expert.needs, key, kept=not expert.pictorial)


def _code(work: Callable[..., object], *used: Callable[..., object]) -> tuple[str, str]:
    """Names a function of this module, and the functions and classes that it calls on."""
    modules = {one.__module__ for one in used}
    return inspect.getsource(work), fingerprint(*modules, without=_FITTING)


def _shares(segments: list[Segment]) -> list[float]:
    weights = [weight_of(segment.duration_s) for segment in segments]
    return [weight / sum(weights) for weight in weights]


def _features(
    expert: Expert,
    networks: Mapping[str, Network],
    variant: tuple[int, int] | None,
    sounds: Sounds,
    segments: list[Segment],
) -> list[Array | None]:
    found = []
    for segment in segments:
        if variant and segment.speech is not None:
            rng = np.random.default_rng([*variant, zlib.crc32(segment.speech.tobytes())])
            segment = replace(segment, speech=another_recording(segment.speech, rng, sounds))
        found.append(expert.features(segment, networks))
    return found
