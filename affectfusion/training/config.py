"""A recipe: which experts, which stacker, which folds. docs/training.md describes each key."""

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
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from affectfusion.core.errors import UsageError
from affectfusion.core.limits import read_text
from affectfusion.core.shipped import CONFIGS


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Folds(_Section):
    by: Literal["auto", "speaker", "leave_one_out", "given", "group", "corpus"] = "auto"
    count: int = Field(default=5, ge=2)


class Stacking(_Section):
    kind: Literal["logistic", "weighted_product", "forest", "svm", "branches", "sum", "product"] = (
        "logistic"
    )
    folds: int = Field(default=4, ge=2)
    unseen_corpora: list[str] = []
    pairs: NonNegativeInt = 0
    temperature: dict[str, PositiveFloat] = {}
    calm: float = Field(default=0.0, ge=0, lt=1)


class Finetune(_Section):
    epochs: NonNegativeInt = 8
    learning_rate: PositiveFloat = 3e-4
    batch_size: int = Field(default=32, ge=4)
    corpora: list[str] = []
    blend: float = Field(default=0.0, ge=0, lt=1)
    reserve: float = Field(default=0.2, gt=0, lt=1)


class VoiceSpec(_Section):
    """A Whisper on the hub and which of its layers to use, or an ONNX file and its input."""

    backbone: str
    layers: list[PositiveInt] = []
    input: Literal["log_mel", "waveform"] = "log_mel"

    @property
    def is_file(self) -> bool:
        return self.backbone.lower().endswith(".onnx")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.is_file and self.layers:
            raise ValueError("an ONNX file gives its own layers, so leave `layers` out")
        if not self.is_file and not (self.layers and self.input == "log_mel"):
            raise ValueError("a Whisper needs `layers`, such as [2, 3, 4], and no `input`")
        if self.layers != sorted(set(self.layers)):
            raise ValueError("`layers` must rise")
        return self


class SoundsSpec(_Section):
    folder: str
    skip: list[str] = []


class Ratings(_Section):
    derive: bool = False
    alone: bool = False


class Config(_Section):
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
    """A shipped config by name, or a TOML file. Its `base` key names a config to build on."""
    try:
        return Config.model_validate(_read(source, Path(), ()))
    except ValidationError as error:
        raise UsageError(f"{source}: {explain(error, _known_keys())}") from error


def beside(config: str | Path, path: str) -> Path:
    """A path in a config, which may hold `~` and `$VARIABLES`, and is relative to that file."""
    return Path(config).parent / Path(os.path.expandvars(path)).expanduser()


def explain(error: ValidationError, known: Iterable[str]) -> str:
    """The first fault in words, with the nearest `known` key where one is misspelt."""
    unknown = ("extra_forbidden", "unexpected_keyword_argument")
    fault = min(error.errors(), key=lambda fault: fault["type"] not in unknown)
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] in unknown:
        return f'unknown key "{key}".{suggestion(str(fault["loc"][-1]), known)}'
    return f'"{key}": {fault["msg"]}.'


def suggestion(word: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    close = difflib.get_close_matches(word, choices, n=1)
    return f' Did you mean "{close[0]}"?' if close else f" Choose from: {', '.join(choices)}."


def _known_keys() -> set[str]:
    return {key for section in _Section.__subclasses__() for key in section.model_fields}


def _read(source: str | Path, folder: Path, above: tuple[Path, ...]) -> dict[str, Any]:
    shipped = {path.stem: path for path in CONFIGS.glob("*.toml")}
    path = (shipped.get(str(source)) or folder / source).resolve()
    if not path.is_file():
        raise UsageError(f'no config "{source}".{suggestion(str(source), shipped)}')
    if path in above:
        raise UsageError(f"{path} is its own base.")
    try:
        values = tomllib.loads(read_text(path))
    except (ValueError, OSError) as error:
        raise UsageError(f"{path} is not valid TOML in UTF-8: {error}.") from error
    if "base" not in values:
        return values
    return _merged(_read(str(values.pop("base")), path.parent, (*above, path)), values)


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        # Another backbone takes none of the old one's settings.
        merged[key] = _merged(base[key], value) if nested and "backbone" not in value else value
    return merged
