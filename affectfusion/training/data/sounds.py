"""The recorded room impulse responses, noise and music that audio augmentation draws on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError, UsageError
from affectfusion.media.paths import list_recordings
from affectfusion.media.recording import read_sound

# These are both the subfolders' names and the fields of `AugmentationSounds`.
KINDS = ("rooms", "noise", "music")


@dataclass(frozen=True)
class AugmentationSounds:
    """Sound files for augmentation, by kind. `rooms` are impulse responses."""

    rooms: tuple[Path, ...] = ()
    noise: tuple[Path, ...] = ()
    music: tuple[Path, ...] = ()

    @classmethod
    def from_folder(cls, folder: Path, skip: Sequence[str] = ()) -> "AugmentationSounds":
        """List the sound files in a folder, and decode each so that a bad one fails early.

        Parameters
        ----------
        folder
            It has one or more of the subfolders "rooms", "noise" and "music".
        skip
            Glob patterns of files to leave out.

        Raises
        ------
        UsageError
            If there is no file, or one is unreadable or silent.
        """
        paths_by_kind = {}
        for kind in KINDS:
            paths = list_recordings(folder / kind)
            paths_by_kind[kind] = tuple(path for path in paths if not any(map(path.match, skip)))
            for path in paths_by_kind[kind]:
                load_samples(path)
        if not any(paths_by_kind.values()):
            raise UsageError(f"{folder} has no recordings in folders named {', '.join(KINDS)}.")
        return cls(**paths_by_kind)

    @cached_property
    def digests(self) -> list[list[str]]:
        """The files' SHA-256 hashes by kind, for cache keys."""
        return [
            [hashlib.sha256(path.read_bytes()).hexdigest() for path in getattr(self, kind)]
            for kind in KINDS
        ]


@cache
def load_samples(path: Path) -> Array:
    """Decode a sound file to mono, once per process. Raise `UsageError` if it is bad or silent."""
    try:
        samples = read_sound(path)
    except MediaError as error:
        raise UsageError(f"{path}: {error}") from error
    if not samples.any():
        raise UsageError(f"{path} is silent. Remove it, or name it under sounds.skip.")
    return samples
