"""Match a file on disk, or a path in a sheet's cell, to one of a study's recordings.

The evidence, from the strongest down, is the fingerprint (a hash of the content), the real path,
and the *path suffix*, which is a path's last few parts: `p01/talk.mp4` is a suffix of
`/data/p01/talk.mp4`. Here `.mp4` is called the extension.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple
from unicodedata import normalize

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import format_list
from affectfusion.media.fingerprint import fingerprint
from affectfusion.media.paths import common_prefix_length, printable_path
from affectfusion.resolver.identity import RecordingIdentity, is_file

# A path's normalised parts, from the file's name up to the root. So `parts[:n]` is a path suffix.
ReversedParts = tuple[str, ...]


class _MatchScore(NamedTuple):
    """How well a file matches a recording. Scores compare as tuples, so earlier fields decide."""

    same_fingerprint: bool
    same_real_path: bool
    common_suffix_length: int


class RecordingIndex:
    """An index of the recordings in some results or in a batch.

    Iterating gives their identities. A recording's name, which is what the matching methods return,
    is its value in the results' `file` column.
    """

    def __init__(self, identities: Iterable[RecordingIdentity]) -> None:
        self._by_name = {identity.name: identity for identity in identities}

    @classmethod
    def from_results(cls, names: Iterable[str], sidecar: Mapping[str, Any]) -> "RecordingIndex":
        """Index the recordings in the results' `file` column, with what their sidecar stores."""
        return cls(RecordingIdentity.from_sidecar(name, sidecar) for name in names)

    @classmethod
    def from_paths(cls, paths: Iterable[Path]) -> "RecordingIndex":
        """Index files on disk, each under the name that results would give it."""
        return cls(RecordingIdentity(printable_path(path), path.absolute()) for path in paths)

    def __iter__(self) -> Iterator[RecordingIdentity]:
        return iter(self._by_name.values())

    def __len__(self) -> int:
        return len(self._by_name)

    def __getitem__(self, name: str) -> RecordingIdentity:
        return self._by_name[name]

    def match_file(self, path: Path) -> str:
        """Find the recording that a file is, even if it was moved or renamed after scoring.

        Raises
        ------
        UsageError
            If it matches none, or several equally well. A file that has a recording's name but
            other content does not match it.
        """
        names = list(self._best_matches(path, fingerprint(path)))
        if len(names) == 1:
            return names[0]
        same_name = [identity.name for identity in self._ending_in(reversed_parts(path.name))]
        if names:
            problem = f"fits several recordings in these results, such as: {format_list(names)}"
        elif any(self[name].known_fingerprint for name in same_name) and path.is_file():
            problem = (
                f"is not the {format_list(same_name)} of these results: its content differs. If "
                "it was edited or converted, score it again"
            )
        else:
            others = format_list(same_name or self._by_name)
            problem = f"is not among the recordings in these results, such as: {others}"
        raise UsageError(f"{path} {problem}.")

    def match_file_or_suffix(self, path: Path) -> str:
        """Find the recording that a file is or, where no such file exists, that ends in this path.

        So `p01/talk` matches `videos/p01/talk.mp4`.

        Raises
        ------
        UsageError
            If it matches none, or several.
        """
        names = [
            identity.name for identity in self._ending_in(reversed_parts(printable_path(path)))
        ]
        if is_file(path) or not names:
            return self.match_file(path)
        if len(names) > 1:
            raise UsageError(f"{path} fits several recordings, such as: {format_list(names)}.")
        return names[0]

    def match_files(self, files: Iterable[tuple[Path, str]]) -> dict[tuple[Path, str], str]:
        """Match many files at once, where each recording goes to the files that match it best.

        Parameters
        ----------
        files
            Pairs of a path and its fingerprint. An empty fingerprint is computed from the file.

        Returns
        -------
        dict
            The recording's name for each pair. A pair is left out if it matches none or several.
            It is also left out if another file matches its recording better, unless its path no
            longer exists and its fingerprint matches, as after a move. Different files that tie
            are all kept if their fingerprints match, and otherwise all left out.
        """
        scores_by_name: dict[str, dict[tuple[Path, str], _MatchScore]] = defaultdict(dict)
        for path, content_hash in dict.fromkeys(files):
            matches = self._best_matches(path, content_hash or fingerprint(path))
            if len(matches) == 1:
                name, score = matches.popitem()
                scores_by_name[name][path, content_hash] = score
        names = {}
        for name, scores in scores_by_name.items():
            best = max(scores.values())
            best_paths = {
                os.path.realpath(path) for (path, _), score in scores.items() if score == best
            }
            for (path, content_hash), score in scores.items():
                was_moved = score.same_fingerprint and not path.exists()
                wins = score == best and (score.same_fingerprint or len(best_paths) == 1)
                if was_moved or wins:
                    names[path, content_hash] = name
        return names

    def match_cells(self, cells: Iterable[str], sheet: Path) -> dict[str, str]:
        """Match the cells of a sheet's `file` column to recordings.

        Parameters
        ----------
        cells
            Each is a path from the sheet's folder, a name in the results, or a path suffix. The
            extension may be left out, and letter case does not matter.
        sheet
            The file that the cells are from.

        Returns
        -------
        dict
            The recording's name for each cell. A cell that matches none is left out.

        Raises
        ------
        UsageError
            If a cell matches several recordings.

        Examples
        --------
        With the recordings `p01/talk.mp4` and `p02/talk.mp4`:

        ==========================  =====================================================
        Cell                        Matches
        ==========================  =====================================================
        `P02/Talk`                  p02/talk.mp4
        `/Users/me/p01/talk.mp4`    p01/talk.mp4, as a path from another computer
        `talk.mp4`                  Both, which is an error unless the sheet is beside one
        `p03/talk.mp4`              Neither
        ==========================  =====================================================
        """
        names, foreign_cells = {}, set()
        for cell in dict.fromkeys(cells):
            if not reversed_parts(cell):
                continue
            matches = self._match_local_path(cell, sheet)
            if not matches:
                matches = self._match_foreign_path(cell, sheet)
                foreign_cells.add(cell)
            if len(matches) > 1:
                raise UsageError(
                    f'{sheet}: "{cell}" fits both {matches[0]} and {matches[1]}. Give more of its '
                    "path, or its suffix."
                )
            if matches:
                names[cell] = matches[0]
        # If both `/a/talk.mp4` and `/b/talk.mp4` match `talk.mp4`, at most one of them is that
        # recording. So a foreign path counts only if no cell puts the recording in another folder.
        folders_by_name = defaultdict(set)
        for cell, name in names.items():
            if folder := reversed_parts(cell)[1:]:
                folders_by_name[name].add(folder)
        return {
            cell: name
            for cell, name in names.items()
            if cell not in foreign_cells or len(folders_by_name[name]) == 1
        }

    def match_moved_path(self, path: str) -> str | None:
        """Match a path from before the study was moved. None unless exactly one recording matches.

        The path must end in all that follows the recordings' common folder. With `new/p01/talk.mp4`
        and `new/p02/talk.mp4`, `old/p01/talk.mp4` matches the first, and `old/talk.mp4` neither.
        """
        parts = reversed_parts(path)
        names = [
            identity.name
            for identity in self._ending_in(parts[:1])
            if common_prefix_length([parts, reversed_parts(identity.name)])
            >= self._min_suffix_length(identity)
        ]
        return names[0] if len(names) == 1 else None

    def _min_suffix_length(self, identity: RecordingIdentity) -> int:
        """Count the parts of a recording's name below the folder that holds all recordings."""
        return len(reversed_parts(identity.name)) - self._common_folder_depth

    def _match_local_path(self, cell: str, sheet: Path) -> list[str]:
        """Match a cell as a path from the sheet's folder, as a name, or else as a path suffix."""
        path = _path_from_sheet(sheet, cell)
        if names := self._by_real_path.get(_real_path(path)):
            return names
        if is_file(path):
            return list(self._best_matches(path, fingerprint(path)))
        if cell in self._by_name:
            return [cell]
        names = [identity.name for identity in self._ending_in(reversed_parts(cell))]
        # Letter case decides only between recordings whose names differ in nothing else.
        differ_only_in_case = len({name.casefold() for name in names}) == 1
        same_case = [name for name in names if _normalise_slashes(cell) in _normalise_slashes(name)]
        return same_case if differ_only_in_case and same_case else names

    def _match_foreign_path(self, cell: str, sheet: Path) -> list[str]:
        """Match a path from another computer, by the longest recording name that is its suffix.

        A relative path matches only a recording that is not on disk. If the recording is there and
        the path does not lead to it, the path means another file.
        """
        if is_file(_path_from_sheet(sheet, cell)):
            return []
        parts = reversed_parts(cell)
        is_absolute = bool(PureWindowsPath(cell).root)
        for length in range(len(parts) - 1, 0, -1):
            names = [
                identity.name
                for identity in self._by_whole_name.get(parts[:length], [])
                if is_absolute or not identity.on_disk
            ]
            if names:
                return names
        return []

    def _best_matches(self, path: Path, content_hash: str) -> dict[str, _MatchScore]:
        """Score a file against the candidate recordings, and keep those that tie for the best.

        Where both fingerprints are known, they must be equal. Otherwise the file must be at the
        recording's path, or share a path suffix of `_min_suffix_length` with it.
        """
        parts = reversed_parts(printable_path(path.absolute()))
        at_same_path = self._by_real_path.get(_real_path(path), [])
        candidates = (
            self._by_fingerprint.get(content_hash)
            or [self[name] for name in at_same_path]
            or self._ending_in(parts[:1])
        )
        scores = {}
        for identity in candidates:
            suffix_length = max(
                common_prefix_length([parts, known]) for known in _known_paths(identity)
            )
            same_path = identity.name in at_same_path
            if content_hash and identity.known_fingerprint:
                is_match = same_fingerprint = content_hash == identity.known_fingerprint
            else:
                same_fingerprint = False
                is_match = same_path or suffix_length >= self._min_suffix_length(identity)
            if is_match:
                scores[identity.name] = _MatchScore(same_fingerprint, same_path, suffix_length)
        best = max(scores.values(), default=None)
        return {name: score for name, score in scores.items() if score == best}

    def _ending_in(self, suffix: ReversedParts) -> Sequence[RecordingIdentity]:
        """Find the recordings whose name or path has this path suffix."""
        return list(self._by_suffix.get(suffix, {}).values())

    @cached_property
    def _by_suffix(self) -> dict[ReversedParts, dict[str, RecordingIdentity]]:
        """The recordings by every suffix of their name and path, with and without extension."""
        index: dict[ReversedParts, dict[str, RecordingIdentity]] = defaultdict(dict)
        for identity in self:
            for known in _known_paths(identity):
                for parts in _with_and_without_extension(known):
                    for length in range(1, len(parts) + 1):
                        index[parts[:length]][identity.name] = identity
        return index

    @cached_property
    def _by_whole_name(self) -> dict[ReversedParts, list[RecordingIdentity]]:
        index = defaultdict(list)
        for identity in self:
            for parts in _with_and_without_extension(reversed_parts(identity.name)):
                index[parts].append(identity)
        return index

    @cached_property
    def _by_real_path(self) -> dict[str, list[str]]:
        """The recordings' names by their real path, with and without extension."""
        index = defaultdict(list)
        for identity in self:
            if identity.path:
                without_extension = identity.path.parent / identity.path.stem
                for real_path in {_real_path(identity.path), _real_path(without_extension)}:
                    index[real_path].append(identity.name)
        return index

    @cached_property
    def _by_fingerprint(self) -> dict[str, list[RecordingIdentity]]:
        index = defaultdict(list)
        for identity in self:
            if identity.fingerprint:
                index[identity.fingerprint].append(identity)
        return index

    @cached_property
    def _common_folder_depth(self) -> int:
        """The number of folders that all recordings' names begin with."""
        folders = (reversed_parts(name)[1:] for name in self._by_name)
        return common_prefix_length(parts[::-1] for parts in folders)


def reversed_parts(path: str) -> ReversedParts:
    """Split a path from any operating system into normalised parts, with the file's name first.

    `./Videos/P01.mp4` gives `("p01.mp4", "videos")`, and so does the same with backslashes. Unicode
    is normalised too, since macOS spells é in a file's name as e and an accent.
    """
    parts = re.split(r"[/\\]", normalize("NFKC", path).casefold())
    return tuple(part for part in reversed(parts) if part not in ("", ".", ".."))


def _known_paths(identity: RecordingIdentity) -> tuple[ReversedParts, ReversedParts]:
    """Split a recording's name, and its path on disk, which may be empty."""
    return reversed_parts(identity.name), reversed_parts(str(identity.path or ""))


def _with_and_without_extension(parts: ReversedParts) -> set[ReversedParts]:
    if not parts:
        return set()
    file_name, *folders = parts
    return {parts, (PurePosixPath(file_name).stem, *folders)}


def _normalise_slashes(path: str) -> str:
    return normalize("NFC", path.replace("\\", "/"))


def _path_from_sheet(sheet: Path, cell: str) -> Path:
    return sheet.parent / cell.replace("\\", "/").replace("\0", "")


def _real_path(path: Path) -> str:
    return normalize("NFC", os.path.realpath(path))
