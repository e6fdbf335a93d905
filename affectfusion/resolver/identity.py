"""What identifies a recording (name, path and fingerprint), and how a sidecar stores it."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from affectfusion.media.fingerprint import fingerprint
from affectfusion.media.paths import relative_path

# The keys of a sidecar's entry for a recording that hold paths: its file, and its separate audio
# file. They are stored relative to the sidecar, so that they stay valid when a study is moved.
_PATH_KEYS = ("path", "sound")


@dataclass(frozen=True)
class RecordingIdentity:
    """What is known of one recording. Any attribute but the name may be unknown, and so empty.

    Attributes
    ----------
    name
        Its value in the results' `file` column.
    path
        Where it was when it was scored.
    fingerprint
        The hash of its content when it was scored.
    duration_s
        Its length in seconds.
    audio_path
        The separately recorded audio file that it was scored with.
    """

    name: str
    path: Path | None = None
    fingerprint: str = ""
    duration_s: float = 0.0
    audio_path: Path | None = None

    @classmethod
    def from_sidecar(
        cls, name: str, sidecar: Mapping[str, Any], *folders: Path
    ) -> "RecordingIdentity":
        """Read a recording's identity from the sidecar of its results.

        Parameters
        ----------
        name
            Its value in the results' `file` column.
        sidecar
            The sidecar's content, with absolute paths.
        *folders
            If the stored path leads to no file, the name is tried relative to these, and then to
            the working directory. A file there must have the stored fingerprint, if there is one.
        """
        entry = sidecar.get("recordings", {}).get(name, {})
        path, audio_path = (Path(entry[key]) if entry.get(key) else None for key in _PATH_KEYS)
        content_hash = entry.get("fingerprint", "")
        if not (path and is_file(path)):
            for folder in (*folders, Path()):
                candidate = (folder / name).absolute()
                if is_file(candidate) and (
                    not content_hash or fingerprint(candidate) == content_hash
                ):
                    path = candidate
                    break
        return cls(name, path, content_hash, entry.get("duration_s", 0.0), audio_path)

    @cached_property
    def on_disk(self) -> bool:
        """Whether there is a file at its path."""
        return bool(self.path and is_file(self.path))

    @cached_property
    def known_fingerprint(self) -> str:
        """The stored fingerprint, or else that of the file now at its path. It may be empty."""
        return self.fingerprint or (fingerprint(self.path) if self.path else "")


def is_file(path: Path) -> bool:
    """Tell whether a file exists. Unlike `Path.is_file`, never raise for an overlong name."""
    return os.path.isfile(path)  # noqa: PTH113


def with_relative_paths(sidecar: Mapping[str, Any], sidecar_path: Path) -> dict[str, Any]:
    """Make the recordings' paths relative to the sidecar's folder, as they are stored."""
    return _convert_paths(sidecar, lambda path: relative_path(Path(path), sidecar_path))


def with_absolute_paths(sidecar: Mapping[str, Any], sidecar_path: Path) -> dict[str, Any]:
    """Make the recordings' stored paths absolute, which reverses `with_relative_paths`."""
    folder = sidecar_path.parent.resolve()
    return _convert_paths(sidecar, lambda path: os.path.normpath(folder / path))


def _convert_paths(sidecar: Mapping[str, Any], convert: Callable[[str], str]) -> dict[str, Any]:
    if "recordings" not in sidecar:
        return dict(sidecar)
    recordings = {}
    for name, entry in sidecar["recordings"].items():
        paths = {key: convert(entry[key]) for key in _PATH_KEYS if entry.get(key)}
        recordings[name] = {**entry, **paths}
    return {**sidecar, "recordings": recordings}
