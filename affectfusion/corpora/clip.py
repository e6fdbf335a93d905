"""The manifest entry that every corpus reader returns: one labelled clip."""

import hashlib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from affectfusion.core.labels import canonical_label

# A digest is this many hexadecimal digits of a SHA-256.
_DIGEST_LENGTH = 16


class PersonLocation(NamedTuple):
    """How to find the person of a row that was labelled in `review`.

    Attributes
    ----------
    box
        Their face as (x, y, width, height) in pixels, or None if it is not visible.
    speaks
        Whether the speech in the row's interval is theirs.
    """

    box: tuple[int, ...] | None
    speaks: bool


@dataclass(frozen=True)
class Clip:
    """One training example, with a class label, continuous ratings, or both.

    Attributes
    ----------
    path
        The recording or picture.
    label
        The class, or "" for a clip that has only ratings.
    speaker
        The speaker's name within `speaker_namespace`, or "" if it is unknown.
    corpus
        The name of the corpus, which `read_corpora` fills in.
    start_s, end_s
        The interval of the recording that the label describes, in seconds.
    columns
        The corpus's other metadata, by column name. Evaluation uses `fold`, `split` and `group`.
    votes
        Each class's share of the raters' votes. Fine-tuning learns these soft labels in place of
        `label`.
    perceived
        Vote shares for each way in which the clip was presented to raters: "face" (video only),
        "voice" (audio only) or "both". For example, `perceived["voice"]["anger"]` may be 0.6.
    intensities
        The mean rated intensity of each emotion, from 0 to 1, keyed like `perceived`.
    ratings
        Continuous ratings by name, such as valence.
    cropped
        Whether the image is a pre-cropped face, as in FER2013. It is used even if no face is
        detected in it.
    person
        The number of the labelled face, counted from the left, or 0 for the most prominent.
    location
        Used instead of `person` for a row from `review`.
    pixels
        A square greyscale image, one byte for each pixel, for a clip that has no file.
    digest
        A hash of the file's bytes or of `pixels`, which `identify_clips` fills in.
    shared_namespace
        The common `speaker_namespace` of corpora whose tables share speakers, and otherwise "".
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
    location: PersonLocation | None = None
    pixels: bytes = field(default=b"", repr=False)
    digest: str = ""
    shared_namespace: str = ""

    @property
    def speaker_namespace(self) -> str:
        """The scope within which speakers' and groups' names are unique: usually the corpus."""
        return self.shared_namespace or self.corpus

    @property
    def identity(self) -> str:
        """The grouping key for speaker-independent splits: the speaker, or else the `digest`."""
        return f"{self.speaker_namespace}/{self.speaker}" if self.speaker else self.digest

    @property
    def content_key(self) -> tuple[str, float, float, PersonLocation | int]:
        """A key that is equal for clips of the same face, interval and file content."""
        return self.digest, self.start_s, self.end_s, self.location or self.person


def identify_clips(clips: Iterable[Clip]) -> list[Clip]:
    """Fill in each clip's `digest`, and put its label in the canonical spelling."""
    file_digest = cache(_file_digest)
    return [
        replace(
            clip,
            label=canonical_label(clip.label),
            digest=_bytes_digest(clip.pixels) if clip.pixels else file_digest(clip.path),
        )
        for clip in clips
    ]


def normalise_speaker_name(name: str) -> str:
    """Normalise a typed speaker's name, so that "Ann" equals "ann", and 01 equals 1 and 1.0."""
    return " ".join(normalize("NFKC", name).lower().split()).removesuffix(".0").lstrip("0") or "0"


def _file_digest(path: Path) -> str:
    """Hash a file's content. If it is unreadable, hash its path: loading will report the error."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_LENGTH]
    except OSError:
        return _bytes_digest(bytes(path))


def _bytes_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]
