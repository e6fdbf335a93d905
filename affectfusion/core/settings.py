"""Settings as data: typed fields with allowed ranges, grouped into sections, and read from TOML.

Each stage declares a frozen subclass of `StageSettings` beside its code. The docstring under a
field is its description in docs/settings.md. A subclass of `Sections` gathers the stages that a
part of the pipeline needs. Pydantic could do the checks, but every `score` builds these classes,
and importing it would add a tenth to a short clip's time.
"""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from affectfusion.core.errors import UsageError
from affectfusion.core.limits import read_text

# Values by section and key, as in a TOML file, a manifest or a sidecar.
SettingValues = Mapping[str, Mapping[str, float]]
# What a user may give as `settings=`: the path of a TOML file, or its content.
SettingsSource = str | PathLike[str] | SettingValues | None
_Number = TypeVar("_Number", int, float)


def setting(default: _Number, *, low: float, high: float) -> _Number:
    """Declare a field of a stage's settings, which may lie from `low` to `high` inclusive."""
    return field(default=default, metadata={"low": low, "high": high})


@dataclass(frozen=True)
class StageSettings:
    """The base of one stage's settings. It checks each field's type and range."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            name, value, whole = declared.name, getattr(self, declared.name), declared.type is int
            if isinstance(value, bool) or not isinstance(value, Integral if whole else Real):
                kind = "a whole number" if whole else "a number"
                raise UsageError(f"{name} cannot be {value!r}. It takes {kind}.")
            low, high = declared.metadata["low"], declared.metadata["high"]
            if not low <= value <= high:
                raise UsageError(f"{name} cannot be {value}. It must be from {low:g} to {high:g}.")
            # 6 and 6.0 must give the same cache key, and a NumPy number cannot be stored as JSON.
            object.__setattr__(self, name, (int if whole else float)(cast(float, value)))


@dataclass(frozen=True)
class Sections:
    """The base of a group of settings, each of whose fields is one stage's `StageSettings`."""

    @classmethod
    def from_superset(cls, settings: "Sections") -> Self:
        """Take only this group's sections from a larger group."""
        return cls(**{declared.name: getattr(settings, declared.name) for declared in fields(cls)})

    def to_dict(self) -> dict[str, dict[str, float]]:
        """Return every value by section and key."""
        sections = {declared.name: getattr(self, declared.name) for declared in fields(self)}
        return {
            name: {declared.name: getattr(section, declared.name) for declared in fields(section)}
            for name, section in sections.items()
        }

    def changed(self) -> dict[str, dict[str, float]]:
        """Return the values that differ from the defaults, by section and key."""
        defaults, changed = type(self)().to_dict(), {}
        for name, values in self.to_dict().items():
            if differing := {key: v for key, v in values.items() if v != defaults[name][key]}:
                changed[name] = differing
        return changed

    def override(self, source: SettingsSource) -> Self:
        """Return a copy in which the given values replace these, key by key.

        Parameters
        ----------
        source
            The path of a TOML file, or a mapping of sections to mappings of keys to values.

        Raises
        ------
        UsageError
            If the file cannot be read, a section or key is unknown, or a value is not allowed.
        """
        if source is None:
            return self
        if isinstance(source, Mapping):
            origin, values = "settings", source
        elif isinstance(source, str | PathLike):
            origin, values = str(source), _read_toml(Path(source))
        else:
            raise UsageError(
                f"settings cannot be {source!r}. It takes the path of a TOML file, or a mapping."
            )
        try:
            sections = {name: self._override_section(name, values[name]) for name in values}
        except UsageError as error:
            raise UsageError(f"{origin}: {error}") from None
        return replace(self, **sections)

    def _override_section(self, name: str, values: object) -> Any:
        current = self.to_dict()
        section_of = {key: section for section, keys in current.items() for key in keys}
        if name in section_of:
            raise UsageError(f"{name} belongs in the section [{section_of[name]}].")
        if name not in current:
            nearest = _nearest(name, [*current, *section_of])
            advice = f"[{nearest}]"
            if nearest in section_of:
                advice = f"{nearest}, in [{section_of[nearest]}]"
            raise UsageError(f"there is no section [{name}]. Did you mean {advice}?")
        if not isinstance(values, Mapping):
            raise UsageError(f"[{name}] is a section of keys and values, and cannot be {values!r}.")
        for key in values:
            if key not in current[name]:
                # A key of another section is suggested only if this section has none that is near.
                near = difflib.get_close_matches(str(key), current[name], 1)
                nearest = (
                    near[0] if near and key not in section_of else _nearest(key, [*section_of])
                )
                place = "" if nearest in current[name] else f", in [{section_of[nearest]}]"
                raise UsageError(f"[{name}] has no key {key}. Did you mean {nearest}{place}?")
        try:
            return replace(getattr(self, name), **values)
        except UsageError as error:
            raise UsageError(f"[{name}] {error}") from None


def _nearest(name: object, known: list[str]) -> str:
    return difflib.get_close_matches(str(name), known, 1, cutoff=0)[0]


def _read_toml(path: Path) -> dict[str, Any]:
    import tomllib  # Most runs have no settings file, and need not pay for this import.

    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None
