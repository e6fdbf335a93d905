"""Recorded rooms, noises and music, for speech to be heard through."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError, UsageError
from affectfusion.media.paths import recordings_in
from affectfusion.media.recording import read_sound

KINDS = ("rooms", "noise", "music")


@dataclass(frozen=True)
class Sounds:
    """Files of each kind. `rooms` are impulse responses."""

    rooms: tuple[Path, ...] = ()
    noise: tuple[Path, ...] = ()
    music: tuple[Path, ...] = ()

    @classmethod
    def within(cls, folder: Path, skip: Sequence[str] = ()) -> "Sounds":
        """What the subfolders named after the `KINDS` hold, without names that match `skip`."""
        found = [
            tuple(path for path in recordings_in(folder / kind) if not any(map(path.match, skip)))
            for kind in KINDS
        ]
        if not any(found):
            raise UsageError(f"{folder} has no recordings in folders named {', '.join(KINDS)}.")
        for path in (path for paths in found for path in paths):
            samples_of(path)
        return cls(*found)

    @cached_property
    def digests(self) -> list[list[str]]:
        return [
            [hashlib.sha256(path.read_bytes()).hexdigest() for path in getattr(self, kind)]
            for kind in KINDS
        ]


@cache
def samples_of(path: Path) -> Array:
    try:
        samples = read_sound(path)
    except MediaError as error:
        raise UsageError(f"{path}: {error}") from error
    if not samples.any():
        raise UsageError(f"{path} is silent. Remove it, or name it under sounds.skip.")
    return samples
