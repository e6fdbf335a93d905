"""A corpus as features, ready for fitting."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from affectfusion.arrays import Array
from affectfusion.corpora.clip import Clip
from affectfusion.experts import Expert
from affectfusion.graphs import Graph
from affectfusion.scoring.merging import weight_of
from affectfusion.segments.records import Segment
from affectfusion.training.augment import another_recording
from affectfusion.training.cache import Cache


@dataclass(frozen=True)
class Piece:
    """One segment of a clip: its share of the clip, and each expert's features or None."""

    share: float
    features: Mapping[str, Array | None]


@dataclass(frozen=True)
class Example:
    """A clip's segments, and `copies` of its speech as other microphones might have heard it."""

    clip: Clip
    pieces: list[Piece]
    copies: list[Piece]


def extract(
    clips: Sequence[Clip],
    experts: Mapping[str, Expert],
    networks: Mapping[str, Graph],
    cache: Cache,
    *,
    copies: int = 0,
    seed: int = 0,
) -> list[Example]:
    """The features of clips that the cache has perceived."""
    shares = cache.derive("Measuring segments", clips, _shares, "shares")
    examples = [Example(clip, [], []) for clip in clips]
    for copy in range(copies + 1):
        variant = (seed, copy) if copy else None
        found = {}
        for name, expert in experts.items():
            if not copy or "speech" in expert.needs:
                own = {key: graph for key, graph in networks.items() if key == expert.network}
                extractor = (
                    name,
                    expert.version,
                    [graph.digest for graph in own.values()],
                    variant,
                )
                work = partial(_features, expert, own, variant)
                found[name] = cache.derive(f"Extracting {name}", clips, work, extractor)
        for index, example in enumerate(examples):
            (example.copies if copy else example.pieces).extend(
                Piece(share, {name: features[index][step] for name, features in found.items()})
                for step, share in enumerate(shares[index])
            )
    return examples


def _shares(segments: list[Segment]) -> list[float]:
    weights = [weight_of(segment.duration_s) for segment in segments]
    return [weight / sum(weights) for weight in weights]


def _features(
    expert: Expert,
    networks: Mapping[str, Graph],
    variant: tuple[int, int] | None,
    segments: list[Segment],
) -> list[Array | None]:
    found = []
    for segment in segments:
        if variant and segment.speech is not None:
            rng = np.random.default_rng([*variant, zlib.crc32(segment.speech.tobytes())])
            segment = replace(segment, speech=another_recording(segment.speech, rng))
        found.append(expert.features(segment, networks))
    return found
