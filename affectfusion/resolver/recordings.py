"""Which recording a file on disk is, and which one a sheet's cell means."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple
from unicodedata import normalize

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import listed
from affectfusion.media.fingerprint import fingerprint
from affectfusion.media.paths import printable, shared_parts
from affectfusion.resolver.identity import RecordingIdentity

# A path's parts from the last to the first, in lower case.
Parts = tuple[str, ...]


class _Fit(NamedTuple):
    """How well a file fits a recording. The earlier fields count for more."""

    same_content: bool
    same_place: bool
    shared_parts: int


class Recordings:
    """The recordings of some results, or of a batch."""

    def __init__(self, identities: Iterable[RecordingIdentity]) -> None:
        self._by_name = {identity.name: identity for identity in identities}

    @classmethod
    def of_results(cls, names: Iterable[str], about: Mapping[str, Any]) -> "Recordings":
        """From the results' `file` column and their sidecar."""
        return cls(RecordingIdentity.of(name, about) for name in names)

    @classmethod
    def of_paths(cls, paths: Iterable[Path]) -> "Recordings":
        return cls(RecordingIdentity(printable(path), path.absolute()) for path in paths)

    def __iter__(self) -> Iterator[RecordingIdentity]:
        return iter(self._by_name.values())

    def __len__(self) -> int:
        return len(self._by_name)

    def __getitem__(self, name: str) -> RecordingIdentity:
        return self._by_name[name]

    def of_file(self, path: Path) -> str:
        """The name of the recording that this file is, wherever it lies now."""
        names = list(self._best_fits(path, fingerprint(path)))
        if len(names) == 1:
            return names[0]
        namesakes = [identity.name for identity in self._ending_in(parts_of(path.name))]
        if names:
            problem = f"fits several recordings in these results, such as: {listed(names)}"
        elif namesakes and any(self[name].content for name in namesakes) and path.is_file():
            problem = (
                f"is not the {listed(namesakes)} of these results: its content differs. If it was "
                "edited or converted, score it again"
            )
        else:
            others = listed(namesakes or self._by_name)
            problem = f"is not among the recordings in these results, such as: {others}"
        raise UsageError(f"{path} {problem}.")

    def of_name(self, path: Path) -> str:
        """As `of_file`, but where there is no such file, the end of a path will do."""
        names = [identity.name for identity in self._ending_in(parts_of(printable(path)))]
        if os.path.isfile(path) or not names:  # noqa: PTH113 (never raises)
            return self.of_file(path)
        if len(names) > 1:
            raise UsageError(f"{path} fits several recordings, such as: {listed(names)}.")
        return names[0]

    def of_files(self, files: Iterable[tuple[Path, str]]) -> dict[tuple[Path, str], str]:
        """As `of_file`, for paths with their fingerprints, where those are known. A file is left
        out if it is no recording or might be several, or if another file fits its one better."""
        claims: dict[str, dict[tuple[Path, str], _Fit]] = defaultdict(dict)
        for path, content in dict.fromkeys(files):
            if len(fits := self._best_fits(path, content or fingerprint(path))) == 1:
                name, fit = fits.popitem()
                claims[name][path, content] = fit
        names = {}
        for name, claimants in claims.items():
            best = max(claimants.values())
            places = {os.path.realpath(path) for (path, _), fit in claimants.items() if fit == best}
            for file, fit in claimants.items():
                moved_away = fit.same_content and not file[0].exists()
                if moved_away or (fit == best and (fit.same_content or len(places) == 1)):
                    names[file] = name
        return names

    def named(self, cells: Iterable[str], sheet: Path) -> dict[str, str]:
        """The recordings that a sheet's cells mean. A cell that means none is left out.

        A cell may have the path from the sheet's folder, the name in the results, or the end of the
        path, each with or without the suffix and in any letter case.
        """
        names, guessed = {}, set()
        for cell in filter(parts_of, dict.fromkeys(cells)):
            if not (fitting := self._surely_named(cell, sheet)):
                fitting = self._named_elsewhere(cell, sheet)
                guessed.add(cell)
            if len(fitting) > 1:
                raise UsageError(
                    f'{sheet}: "{cell}" fits both {fitting[0]} and {fitting[1]}. Give more of its '
                    "path, or its suffix."
                )
            if fitting:
                names[cell] = fitting[0]
        folders = defaultdict(set)
        for cell, name in names.items():
            folders[name].add(parts_of(cell)[1:])
        # Of one name in two folders, at most one can be the recording.
        return {
            cell: name
            for cell, name in names.items()
            if cell not in guessed or len(folders[name] - {()}) == 1
        }

    def moved(self, path: str) -> str | None:
        """The one recording whose path ends as this one does, as far as the recordings' differ."""
        parts = parts_of(path)
        names = [
            identity.name
            for identity in self._ending_in(parts[:1])
            if shared_parts([parts, parts_of(identity.name)]) >= self._telling_parts(identity)
        ]
        return names[0] if len(names) == 1 else None

    def _telling_parts(self, identity: RecordingIdentity) -> int:
        """How many parts of its name lie below the folder that all the recordings are in."""
        return len(parts_of(identity.name)) - self._common_folders

    def _surely_named(self, cell: str, sheet: Path) -> list[str]:
        beside = _beside(sheet, cell)
        if at_that_place := self._by_place.get(_place(beside)):
            return at_that_place
        if os.path.isfile(beside):  # noqa: PTH113 (never raises)
            return list(self._best_fits(beside, fingerprint(beside)))
        if cell in self._by_name:
            return [cell]
        names = [identity.name for identity in self._ending_in(parts_of(cell))]
        typed = normalize("NFC", cell.replace("\\", "/"))
        as_typed = [name for name in names if typed in normalize("NFC", name.replace("\\", "/"))]
        return as_typed if len({name.casefold() for name in names}) == 1 and as_typed else names

    def _named_elsewhere(self, cell: str, sheet: Path) -> list[str]:
        """Those whose whole name ends a path that was written on another computer."""
        if os.path.isfile(_beside(sheet, cell)):  # noqa: PTH113
            return []
        parts, absolute = parts_of(cell), bool(PureWindowsPath(cell).root)
        for length in range(len(parts) - 1, 0, -1):
            names = [
                identity.name
                for identity in self._by_whole_name.get(parts[:length], [])
                if absolute or not identity.on_disk
            ]
            if names:
                return names
        return []

    def _best_fits(self, path: Path, content: str) -> dict[str, _Fit]:
        """Content decides. Where that is unknown, the path must end as the recording's does, as far
        as the recordings' paths differ."""
        parts, place = parts_of(printable(path.absolute())), _place(path)
        at_that_place = self._by_place.get(place, [])
        candidates = (
            self._by_fingerprint.get(content)
            or [self[name] for name in at_that_place]
            or self._ending_in(parts[:1])
        )
        fits = {}
        for identity in candidates:
            ends = parts_of(identity.name), parts_of(str(identity.path or ""))
            shared = max(shared_parts([parts, end]) for end in ends)
            if content and identity.content:
                possible = content == identity.content
            else:
                possible = identity.name in at_that_place or shared >= self._telling_parts(identity)
            if possible:
                same_content = bool(content) and content == identity.content
                fits[identity.name] = _Fit(same_content, identity.name in at_that_place, shared)
        best = max(fits.values(), default=None)
        return {name: fit for name, fit in fits.items() if fit == best}

    def _ending_in(self, parts: Parts) -> Sequence[RecordingIdentity]:
        return list(self._by_ending.get(parts, {}).values())

    @cached_property
    def _by_ending(self) -> dict[Parts, dict[str, RecordingIdentity]]:
        index: dict[Parts, dict[str, RecordingIdentity]] = defaultdict(dict)
        for identity in self:
            for spelled in (identity.name, str(identity.path or "")):
                for parts in _with_and_without_suffix(parts_of(spelled)):
                    for length in range(1, len(parts) + 1):
                        index[parts[:length]][identity.name] = identity
        return index

    @cached_property
    def _by_whole_name(self) -> dict[Parts, list[RecordingIdentity]]:
        index = defaultdict(list)
        for identity in self:
            for parts in _with_and_without_suffix(parts_of(identity.name)):
                index[parts].append(identity)
        return index

    @cached_property
    def _by_place(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for identity in self:
            if identity.path:
                for place in {
                    _place(identity.path),
                    _place(identity.path.parent / identity.path.stem),
                }:
                    index[place].append(identity.name)
        return index

    @cached_property
    def _by_fingerprint(self) -> dict[str, list[RecordingIdentity]]:
        index = defaultdict(list)
        for identity in self:
            if identity.fingerprint:
                index[identity.fingerprint].append(identity)
        return index

    @cached_property
    def _common_folders(self) -> int:
        return shared_parts(parts_of(name)[:0:-1] for name in self._by_name)


def parts_of(path: str) -> Parts:
    """Under any system's separators. macOS spells é in a file's name as e and an accent."""
    parts = re.split(r"[/\\]", normalize("NFKC", path).casefold())
    return tuple(part for part in parts[::-1] if part not in ("", ".", ".."))


def _with_and_without_suffix(parts: Parts) -> set[Parts]:
    return {parts, (PurePosixPath(parts[0]).stem, *parts[1:])} if parts else set()


def _beside(sheet: Path, cell: str) -> Path:
    return sheet.parent / cell.replace("\\", "/").replace("\0", "")


def _place(path: Path) -> str:
    return normalize("NFC", os.path.realpath(path))
