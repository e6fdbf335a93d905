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
            name, whole = declared.name, declared.type is int
            value = getattr(self, name)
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
        return cls(**{name: getattr(settings, name) for name in _field_names(cls)})

    @classmethod
    def complete(cls, stored: SettingValues) -> dict[str, dict[str, float]]:
        """Give another release's stored values the keys of this one, so that they can be compared.

        A setting that they lack gets its default, and one that no longer exists is left out.
        """
        return {
            name: {key: stored.get(name, {}).get(key, default) for key, default in defaults.items()}
            for name, defaults in cls().to_dict().items()
        }

    def to_dict(self) -> dict[str, dict[str, float]]:
        """Return every value by section and key."""
        values = {}
        for name in _field_names(self):
            section = getattr(self, name)
            values[name] = {key: getattr(section, key) for key in _field_names(section)}
        return values

    def changed(self) -> dict[str, dict[str, float]]:
        """Return the values that differ from the defaults, by section and key."""
        defaults, changed = type(self)().to_dict(), {}
        for name, values in self.to_dict().items():
            differing = {
                key: value for key, value in values.items() if value != defaults[name][key]
            }
            if differing:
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
        current, sections = self.to_dict(), {}
        try:
            for name, section_values in values.items():
                _check_names(name, section_values, current)
                sections[name] = _replace_values(name, getattr(self, name), section_values)
        except UsageError as error:
            raise UsageError(f"{origin}: {error}") from None
        return replace(self, **sections)


def _field_names(record: Any) -> list[str]:
    return [declared.name for declared in fields(record)]


def _check_names(name: str, values: object, known: SettingValues) -> None:
    """Check the section `name` and the keys of its `values`. An error suggests a `known` name."""
    section_of = {}
    for section, keys in known.items():
        section_of.update(dict.fromkeys(keys, section))
    if name in section_of:
        raise UsageError(f"{name} belongs in the section [{section_of[name]}].")
    if name not in known:
        nearest = _nearest(name, [*known, *section_of])
        advice = f"[{nearest}]" if nearest in known else f"{nearest}, in [{section_of[nearest]}]"
        raise UsageError(f"there is no section [{name}]. Did you mean {advice}?")
    if not isinstance(values, Mapping):
        raise UsageError(f"[{name}] is a section of keys and values, and cannot be {values!r}.")
    for key in values:
        if key not in known[name]:
            nearest = _nearest(key, [*section_of])
            place = "" if nearest in known[name] else f", in [{section_of[nearest]}]"
            raise UsageError(f"[{name}] has no key {key}. Did you mean {nearest}{place}?")


def _replace_values(name: str, section: StageSettings, values: Mapping[str, float]) -> Any:
    """Return a copy of a section with these values. An error names the section."""
    try:
        return replace(section, **values)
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
