"""The one manifest type that every reader gives."""

import hashlib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from affectfusion.core.labels import canonical


class Place(NamedTuple):
    """Where a person's face is, if it is seen, and whether the speech is theirs."""

    box: tuple[int, ...] | None
    heard: bool


@dataclass(frozen=True)
class Clip:
    """One example, with a label, continuous `ratings`, or both.

    `speaker` is empty where identities are unknown. `columns` holds whatever else the corpus
    says, of which `fold`, `split` and `group` steer the evaluation. `votes` are raters' shares,
    which fine-tuning learns in place of the label. `perceived` has the shares of raters who had
    only the "face", only the "voice", or "both", and `intensities` how strong they found each
    emotion, from 0 to 1. A `cropped` picture is known to be a face, even where no mesh fits it.
    `pixels` is a square grey picture that has no file of its own. `person` is the number of the
    face that is meant, or 0 for the most prominent; a row from `review` has its `place` instead.
    Corpora whose tables share speakers have the same `study`.
    """

    path: Path
    label: str
    speaker: str = ""
    corpus: str = ""
    start_s: float = 0.0
    end_s: float = math.inf
    columns: Mapping[str, str] = field(default_factory=dict)
    votes: Mapping[str, float] = field(default_factory=dict)
    perceived: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    intensities: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    ratings: Mapping[str, float] = field(default_factory=dict)
    cropped: bool = False
    person: int = 0
    place: Place | None = None
    pixels: bytes = field(default=b"", repr=False)
    digest: str = ""
    study: str = ""

    @property
    def identity(self) -> str:
        """What must stay on one side of a split: the speaker, or failing that the content."""
        return f"{self.study or self.corpus}/{self.speaker}" if self.speaker else self.digest

    @property
    def content(self) -> tuple[str, float, float, Place | int]:
        """Equal for clips that are the same face in the same stretch of the same bytes."""
        return self.digest, self.start_s, self.end_s, self.place or self.person


def identified(clips: Iterable[Clip]) -> list[Clip]:
    """With their digests, and their labels in our spelling."""
    of_file = cache(_digest)
    return [
        replace(
            clip,
            label=canonical(clip.label),
            digest=_short(hashlib.sha256(clip.pixels)) if clip.pixels else of_file(clip.path),
        )
        for clip in clips
    ]


def speaker_name(name: str) -> str:
    """One person typed as "Ann" and "ann", or 01, 1 and 1.0, must not pass for two."""
    return " ".join(normalize("NFKC", name).lower().split()).removesuffix(".0").lstrip("0") or "0"


def _digest(path: Path) -> str:
    """Names the content. An unreadable file is named by its path, and listed when it fails."""
    try:
        with path.open("rb") as file:
            return _short(hashlib.file_digest(file, "sha256"))
    except OSError:
        return _short(hashlib.sha256(bytes(path)))


def _short(summed: "hashlib._Hash") -> str:
    return summed.hexdigest()[:16]
