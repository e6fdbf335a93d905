"""The branches of the late fusion: face, voice, and any other that an expert declares.

A branch is a group of experts that read the same kind of evidence. It gets a result of its own,
beside the fused one. Wherever branches are listed, face and voice come first, whether or not the
model has experts for them, and the others follow in alphabetical order.
"""

import re
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError

# The name of the fused result, wherever it is listed among the branches' results.
FUSED = "fused"
# Names that no branch may have. A branch's name becomes a key of metrics.json and a column prefix
# in predictions.csv, and those files already use these words.
_RESERVED_NAMES = frozenset(
    f"{FUSED} affectfusion branches by clips config contaminated corpora experts folds format "
    "fusion_gain labels left_out model rated ratings speakers unreadable version warnings "
    "where".split()
)
# The default colours of added branches. They differ from the colours of face and voice.
_SPARE_COLOURS = ("#009e73", "#7b61c9", "#8c6d31", "#cc79a7", "#17becf")


def reads_picture(needs: Collection[str]) -> bool:
    """Tell whether these `Branch.needs` may require video. Empty needs are unknown, so they may."""
    return set(needs) != {"speech"}


def reads_sound(needs: Collection[str]) -> bool:
    """Tell whether these `Branch.needs` may require audio. Empty needs are unknown, so they may."""
    return "speech" in needs or not needs


@dataclass(frozen=True)
class Branch:
    """A kind of evidence, whose experts give a result of their own beside the fused one.

    Attributes
    ----------
    name
        Lower-case letters, digits and underscores. The names of its columns begin with it.
    needs
        The inputs of its experts: "speech", or names of face features such as "mesh". They are the
        default for `Expert.needs`.
    colour
        Its colour in an evaluation's plots, as "#rrggbb". By default, the name's hash picks one.

    Raises
    ------
    UsageError
        If the name or the colour is malformed, or the name is reserved.
    """

    name: str
    needs: tuple[str, ...] = ()
    colour: str = ""

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and re.fullmatch(r"[a-z][a-z0-9_]*", self.name)):
            raise UsageError(
                f'a branch cannot be called "{self.name}". Use lower-case letters, digits and '
                "underscores, and begin with a letter."
            )
        # "p" marks the probability columns, such as "face_p_anger".
        if self.name in _RESERVED_NAMES or "p" in self.name.split("_"):
            raise UsageError(
                f'a branch cannot be called "{self.name}", since its results would be mistaken '
                "for others. Give it another name."
            )
        needs = (self.needs,) if isinstance(self.needs, str) else tuple(self.needs)
        spare = _SPARE_COLOURS[zlib.crc32(self.name.encode()) % len(_SPARE_COLOURS)]
        object.__setattr__(self, "needs", needs)
        object.__setattr__(self, "colour", self.colour or spare)
        if not re.fullmatch(r"#[0-9a-fA-F]{6}", self.colour):
            raise UsageError(f'the colour of the branch "{self.name}" must be like "{spare}".')

    @property
    def prefix(self) -> str:
        """What the names of its columns begin with, as in `face_p_anger` and `face_valence`."""
        return f"{self.name}_"

    @property
    def label_column(self) -> str:
        """The column with the label that this branch gives alone."""
        return f"{self.prefix}label"


FACE = Branch("face", needs=("mesh",), colour="#0072b2")
VOICE = Branch("voice", needs=("speech",), colour="#d55e00")
# Every table of results has these branches' columns.
BUILT_IN_BRANCHES = (FACE, VOICE)
_BUILT_IN_BY_NAME = {branch.name: branch for branch in BUILT_IN_BRANCHES}


def branch_named(name: str) -> Branch:
    """Return the built-in branch of this name, or else a new one with the defaults."""
    return _BUILT_IN_BY_NAME.get(name) or Branch(name)


def branch_names(names: Iterable[str]) -> list[str]:
    """List the built-in branches' names, and then the others among `names`, each once."""
    return [*_BUILT_IN_BY_NAME, *sorted(set(names) - _BUILT_IN_BY_NAME.keys())]


def with_built_in(branches: Iterable[Branch]) -> tuple[Branch, ...]:
    """List the built-in branches, and then the others among `branches`, each once."""
    by_name = {branch.name: branch for branch in branches} | _BUILT_IN_BY_NAME
    return tuple(by_name[name] for name in branch_names(by_name))


def branch_masks(modalities: Sequence[str]) -> Array:
    """Mark which experts belong to each branch.

    Parameters
    ----------
    modalities
        The name of each expert's branch.

    Returns
    -------
    (branches, experts) bool array
        The rows are in the order of `branch_names`.
    """
    return np.array(branch_names(modalities))[:, None] == np.array(modalities, str)


def stored_branches(branches: Iterable[Branch]) -> dict[str, Any]:
    """Serialise the added branches for a sidecar or metrics.json. Return {} if there are none."""
    added = [branch for branch in branches if branch not in BUILT_IN_BRANCHES]
    entries = [{**asdict(branch), "needs": list(branch.needs)} for branch in added]
    return {"branches": entries} if entries else {}


def load_branches(document: Mapping[str, Any]) -> tuple[Branch, ...]:
    """List the built-in branches, and those from `stored_branches` unless any entry is invalid."""
    try:
        return with_built_in(Branch(**entry) for entry in document.get("branches", ()))
    except (UsageError, TypeError):
        return BUILT_IN_BRANCHES
