"""The one manifest type that every reader gives."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Clip:
    """One labelled example.

    `speaker` is empty where identities are unknown. `columns` holds whatever else the corpus
    says, of which `fold`, `split` and `group` steer the evaluation. `votes` are raters' shares,
    which fine-tuning learns in place of the label. `perceived` has the shares of raters who had
    only the "face", only the "voice", or "both". A `cropped` picture is known to be a face,
    even where no mesh fits it.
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
    cropped: bool = False
    digest: str = ""

    @property
    def identity(self) -> str:
        """What must stay on one side of a split: the speaker, or failing that the content."""
        return f"{self.corpus}/{self.speaker}" if self.speaker else self.digest

    @property
    def content(self) -> tuple[str, float, float]:
        """Equal for clips that are the same stretch of the same bytes."""
        return self.digest, self.start_s, self.end_s
