"""The training config: its schema, and loading it from TOML. docs/training.md has an example."""

import difflib
import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from affectfusion.core.errors import UsageError
from affectfusion.core.limits import read_text
from affectfusion.core.shipped import CONFIGS

# The types of pydantic's errors for an unknown key, of a model and of a dataclass.
_UNKNOWN_KEY_ERRORS = ("extra_forbidden", "unexpected_keyword_argument")


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Folds(_Section):
    """`[folds]`: how `evaluate` splits the clips, and the `count` of folds by speaker or group."""

    by: Literal["auto", "speaker", "leave_one_out", "given", "group", "corpus"] = "auto"
    count: int = Field(default=5, ge=2)


class Stacking(_Section):
    """`[stacker]`: the late fusion of the experts.

    Attributes
    ----------
    kind
        The meta-classifier or fixed rule. `affectfusion.model.stacker` gives their equations.
    folds
        The number of inner folds, which give the out-of-fold confidences.
    unseen_corpora
        Corpora that are each held out whole, as one more inner fold.
    pairs
        If above 0, the stacker learns from about this many synthetic pairs of a face and a voice,
        in place of the segments. "branches" always makes its own.
    temperature
        For "branches": what each named branch's logits are divided by.
    calm
        For "branches": the share of held-out calm speech that the voice is to classify as neutral.
        Calm speech comes from corpora whose only label is neutral. This sets the class prior of
        neutral, which stays uniform with 0 or without such a corpus.
    bias, speaking_bias
        For "branches": by branch and then by label, what is added to the fitted logits; always,
        and while the person speaks.
    """

    kind: Literal["logistic", "weighted_product", "forest", "svm", "branches", "sum", "product"] = (
        "logistic"
    )
    folds: int = Field(default=4, ge=2)
    unseen_corpora: list[str] = []
    pairs: NonNegativeInt = 0
    temperature: dict[str, PositiveFloat] = {}
    calm: float = Field(default=0.0, ge=0, lt=1)
    bias: dict[str, dict[str, FiniteFloat]] = {}
    speaking_bias: dict[str, dict[str, FiniteFloat]] = {}


class Finetune(_Section):
    """`[finetune.face]` or `[finetune.voice]`: how that network is trained.

    Attributes
    ----------
    epochs, learning_rate, batch_size
        The optimiser's settings.
    corpora
        The corpora to train on; by default, all.
    blend
        The share of the pretrained weights that is mixed back in at the end.
    reserve
        The share of a corpus's speakers that is held out for the stacker, if it has no "valid"
        split.
    """

    epochs: NonNegativeInt = 8
    learning_rate: PositiveFloat = 3e-4
    batch_size: int = Field(default=32, ge=4)
    corpora: list[str] = []
    blend: float = Field(default=0.0, ge=0, lt=1)
    reserve: float = Field(default=0.2, gt=0, lt=1)


class VoiceSpec(_Section):
    """`[networks.voice]`: a Whisper on the hub with its `layers`, or an ONNX file with `input`."""

    backbone: str
    layers: list[PositiveInt] = []
    input: Literal["log_mel", "waveform"] = "log_mel"

    @property
    def is_file(self) -> bool:
        """Whether `backbone` is the path of an ONNX file, and not a name on the hub."""
        return self.backbone.lower().endswith(".onnx")

    @model_validator(mode="after")
    def _check_layers(self) -> Self:
        if self.is_file and self.layers:
            raise ValueError("an ONNX file gives its own layers, so leave `layers` out")
        if not self.is_file and not (self.layers and self.input == "log_mel"):
            raise ValueError("a Whisper needs `layers`, such as [2, 3, 4], and no `input`")
        if self.layers != sorted(set(self.layers)):
            raise ValueError("`layers` must rise")
        return self


class SoundsSpec(_Section):
    """`[sounds]`: the `folder` of impulse responses, noise and music, and globs to `skip`."""

    folder: str
    skip: list[str] = []


class Ratings(_Section):
    """`[ratings]`: the continuous scales.

    Attributes
    ----------
    derive
        Whether to learn valence and arousal from the clips' votes and labels.
    alone
        Whether to learn only ratings, even though the clips have labels.
    """

    derive: bool = False
    alone: bool = False


class Config(_Section):
    """A recipe for training a model.

    Attributes
    ----------
    seed
        Seeds the folds, the augmentation, the fitting and the bootstrap.
    labels
        The labels to keep; by default, all.
    label_map
        New names for labels, by which classes can be merged.
    skip_splits
        Clips with one of these values in their `split` column are left out.
    balance
        Whether to weight examples so that the class prior is uniform. Otherwise it is learned from
        the clips. The "branches" stacker itself is always fitted with balanced weights.
    augment
        The number of augmented copies of each clip's speech, for all corpora or by corpus.
    networks
        A voice network to use in place of the shipped one.
    experts
        The settings of each expert to train, by its name.
    stand_ins
        Substitutes for the classes that a branch cannot recognise, by branch and then by label.
        With ``{"voice": {"surprise": ["happiness", "fear"]}}``, the voice is not trained on
        surprise, and its logit for surprise is the mean of those for happiness and fear.
    sounds, stacker, ratings, folds, finetune
        See each section's class.
    """

    seed: NonNegativeInt = 0
    labels: list[str] = []
    label_map: dict[str, str] = {}
    skip_splits: list[str] = []
    balance: bool = True
    augment: NonNegativeInt | dict[str, NonNegativeInt] = 0
    sounds: SoundsSpec | None = None
    networks: dict[Literal["voice"], VoiceSpec] = {}
    experts: dict[str, dict[str, Any]] = Field(min_length=1)
    stand_ins: dict[str, dict[str, list[str]]] = {}
    stacker: Stacking = Stacking()
    ratings: Ratings = Ratings()
    folds: Folds = Folds()
    finetune: dict[Literal["face", "voice"], Finetune] = {}


def load_config(source: str | Path) -> Config:
    """Load a shipped config by name, or a TOML file. Its `base` key names a config to build on.

    Raises
    ------
    UsageError
        If it is missing or invalid.
    """
    try:
        return Config.model_validate(_read_with_bases(source, Path(), ()))
    except ValidationError as error:
        raise UsageError(f"{source}: {describe_error(error, _known_keys())}") from error


def resolve_path(config: str | Path, path: str) -> Path:
    """Expand `~` and `$VARIABLES` in a path from a config, and take it relative to that file."""
    return Path(config).parent / Path(os.path.expandvars(path)).expanduser()


def describe_error(error: ValidationError, known_keys: Iterable[str]) -> str:
    """Put one of pydantic's errors into words: the first unknown key, or else the first error."""
    faults = error.errors()
    unknown_keys = [fault for fault in faults if fault["type"] in _UNKNOWN_KEY_ERRORS]
    fault = (unknown_keys or faults)[0]
    key = ".".join(map(str, fault["loc"]))
    if unknown_keys:
        return f'unknown key "{key}".{spelling_hint(str(fault["loc"][-1]), known_keys)}'
    return f'"{key}": {fault["msg"]}.'


def spelling_hint(word: str, known: Iterable[str]) -> str:
    """Suggest the nearest known word, or else list all, in a sentence that starts with a space."""
    choices = sorted(known)
    close = difflib.get_close_matches(word, choices, n=1)
    return f' Did you mean "{close[0]}"?' if close else f" Choose from: {', '.join(choices)}."


def _known_keys() -> set[str]:
    return set().union(*(section.model_fields for section in _Section.__subclasses__()))


def _read_with_bases(source: str | Path, folder: Path, visited: tuple[Path, ...]) -> dict[str, Any]:
    """Read a config, merged over its bases. `visited` lists the files so far, to find a cycle."""
    shipped = {path.stem: path for path in CONFIGS.glob("*.toml")}
    path = (shipped.get(str(source)) or folder / source).resolve()
    if not path.is_file():
        raise UsageError(f'no config "{source}".{spelling_hint(str(source), shipped)}')
    if path in visited:
        raise UsageError(f"{path} is its own base.")
    try:
        values = tomllib.loads(read_text(path))
    except (ValueError, OSError) as error:
        raise UsageError(f"{path} is not valid TOML in UTF-8: {error}.") from error
    if "base" not in values:
        return values
    base = _read_with_bases(str(values.pop("base")), path.parent, (*visited, path))
    return _merge_tables(base, values)


def _merge_tables(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        # A table that names a backbone is not merged, since the base's `layers` were chosen for
        # the base's backbone.
        if both_tables and "backbone" not in value:
            merged[key] = _merge_tables(base[key], value)
        else:
            merged[key] = value
    return merged
