"""What is known of a recording, and how a sidecar keeps that."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from affectfusion.media.fingerprint import fingerprint
from affectfusion.media.paths import way_to

# A sidecar has these from its own folder, so that they hold when a study is moved or copied.
_PATHS = ("path", "sound")


@dataclass(frozen=True)
class RecordingIdentity:
    """A recording under its `name` in the results' `file` column.

    `path` is where it lay, and `fingerprint` its content, when it was scored. `duration_s` is its
    length, and `sound` its separately recorded sound. Any of these may be unknown.
    """

    name: str
    path: Path | None = None
    fingerprint: str = ""
    duration_s: float = 0.0
    sound: Path | None = None

    @classmethod
    def of(cls, name: str, about: Mapping[str, Any], *folders: Path) -> "RecordingIdentity":
        """From the results' sidecar. Where that does not lead to a file, the name is tried from
        these `folders`, and then from the working directory."""
        stored = about.get("recordings", {}).get(name, {})
        path, sound = (Path(stored[key]) if stored.get(key) else None for key in _PATHS)
        content = stored.get("fingerprint", "")
        if not (path and os.path.isfile(path)):  # noqa: PTH113 (never raises)
            by_name = filter(
                os.path.isfile, ((folder / name).absolute() for folder in (*folders, Path()))
            )
            path = next(
                (own for own in by_name if not content or fingerprint(own) == content), path
            )
        return cls(name, path, content, stored.get("duration_s", 0.0), sound)

    @cached_property
    def on_disk(self) -> bool:
        return bool(self.path and os.path.isfile(self.path))  # noqa: PTH113 (never raises)

    @cached_property
    def content(self) -> str:
        """Its fingerprint, or without one, that of the file that is there now."""
        return self.fingerprint or (fingerprint(self.path) if self.path else "")


def with_relative_paths(about: Mapping[str, Any], sidecar: Path) -> dict[str, Any]:
    """What is to be stored in this sidecar."""
    return _with_paths(about, lambda path: way_to(Path(path), sidecar))


def with_absolute_paths(about: Mapping[str, Any], sidecar: Path) -> dict[str, Any]:
    """The reverse of `with_relative_paths`."""
    folder = sidecar.parent.resolve()
    return _with_paths(about, lambda way: os.path.normpath(folder / way))


def _with_paths(about: Mapping[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    if "recordings" not in about:
        return dict(about)
    recordings = {
        name: {**stored, **{key: change(stored[key]) for key in _PATHS if stored.get(key)}}
        for name, stored in about["recordings"].items()
    }
    return {**about, "recordings": recordings}
