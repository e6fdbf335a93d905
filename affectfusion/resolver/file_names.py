"""Match a side file to recordings by its name and folder, as `p01_events.tsv` to `p01.mp4`."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from unicodedata import normalize

from affectfusion.media.paths import common_prefix_length, is_recording
from affectfusion.resolver.identity import RecordingIdentity
from affectfusion.resolver.recordings import RecordingIndex, reversed_parts
from affectfusion.resolver.tokens import (
    GENERIC_WORDS,
    OCCASION,
    PERSON_ID_PATTERNS,
    PERSON_PREFIXES,
    TOKEN,
    collapse_separators,
    id_pattern,
    normalise_token,
    tokenize,
)

# How many of a file's nearest folders are searched for names.
_MAX_FOLDERS = 3


class FileNameMatch(NamedTuple):
    """What a side file's name and folder say about whom it is for.

    Attributes
    ----------
    recordings
        The names of the matching recordings. These are all recordings if the file is named after
        none, and none if it is named after a recording that the study lacks.
    names_someone
        Whether the file or its folder is named after a recording or a participant, present or not.
    participant
        The participant ID in the file's name, as a normalised token, or "".
    remainder
        The file's stem without the words that name recordings: `anna` for `p01-anna.csv`.
    folder
        The nearest folder that does not stand for particular recordings: `anna` for
        `anna/p01/codes.csv`.
    """

    recordings: list[str]
    names_someone: bool
    participant: str
    remainder: str
    folder: Path


class FileNameMatcher:
    """Matches file names, folder names and IDs to recordings, by the tokens that they share.

    In the private methods, *candidates* are the names of the recordings that a file may be for.
    None means that nothing has named a recording, so the file is for all of them. An empty set
    means that the named recording is not in the study, so the file is for none.

    Parameters
    ----------
    recordings
        All recordings of the study or batch.
    participants
        For each participant ID, as `normalise_token` gives it, the names of their recordings.
    """

    def __init__(
        self, recordings: RecordingIndex, participants: Mapping[str, Collection[str]] | None = None
    ) -> None:
        self._order = {identity.name: index for index, identity in enumerate(recordings)}
        self._by_participant = participants or {}
        self._participant_by_tokens = {tokenize(name): name for name in self._by_participant}
        # Inverted indexes, which give the names of the recordings that have a whole stem, that
        # have a token in their stem or nearest folders, and that lie anywhere below a folder.
        self._by_stem: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self._by_token: dict[str, set[str]] = defaultdict(set)
        self._by_folder: dict[Path, set[str]] = defaultdict(set)
        paths = {identity.name: _parts_from_root(identity) for identity in recordings}
        # Of the folders that all recordings share, only the deepest contributes tokens.
        first_part = max(common_prefix_length(parts[:-1] for parts in paths.values()) - 1, 0)
        for identity in recordings:
            *folders, file_name = paths[identity.name][first_part:]
            stem = tokenize(PurePosixPath(file_name).stem)
            self._by_stem[stem].add(identity.name)
            for token in (*stem, *tokenize("/".join(folders[-_MAX_FOLDERS:]))):
                self._by_token[token].add(identity.name)
            if identity.path:
                parent = identity.path.parent.resolve()
                for folder in (parent, *parent.parents):
                    self._by_folder[folder].add(identity.name)
        known_tokens = [*self._by_token, *self._by_participant]
        self._id_patterns = {id_pattern(token) for token in known_tokens} - {""}
        self._media_stems = cache(_list_media_stems)

    def match_file(self, path: Path) -> FileNameMatch:
        """Find the recordings that a side file is for.

        The candidates are narrowed in three steps: by a recording's whole stem within the file's
        name, by single tokens that tell recordings apart, and by the file's folders.

        Examples
        --------
        With the recordings `p01.mp4` and `p02.mp4`:

        ===================  =======  ==============================================
        File                 Matches  Why
        ===================  =======  ==============================================
        `events-P2.csv`      p02      `P2` and `p02` are the same token.
        `p02/events.csv`     p02      Its folder names the recording.
        `block_2.csv`        both     Nothing names a recording.
        `p07_events.tsv`     neither  `p07` has the pattern of the recordings' IDs.
        `carl_events.tsv`    neither  Only if an unscored `carl.mp4` lies beside it.
        ===================  =======  ==============================================
        """
        stem = normalize("NFC", path.stem)
        words = list(TOKEN.finditer(stem))
        tokens = tuple(normalise_token(word.group()) for word in words)
        candidates, used_positions = self._match_whole_stems(tokens)
        participant, id_positions = self._match_long_participant_id(stem, words)
        if participant:
            recordings = set(self._by_participant[participant])
            candidates = recordings if candidates is None else candidates & recordings
            used_positions.update(id_positions)
        for position, token in enumerate(tokens):
            if token in self._by_participant and position not in id_positions:
                participant = token
            if position in used_positions:
                continue
            token_matches = self._match_token(token)
            if token_matches is None:
                continue
            narrowed = token_matches if candidates is None else candidates & token_matches
            # A plain word that contradicts the earlier tokens is ignored. An ID is not ignored.
            if narrowed or not used_positions or id_pattern(token):
                candidates = narrowed
                used_positions.add(position)
        candidates, folder = self._narrow_by_folders(path, candidates)
        if candidates is None and self._names_unscored_file(path, tokens):
            candidates = set()
        remainder = stem
        for position in sorted(used_positions, reverse=True):
            start, end = words[position].span()
            remainder = remainder[:start] + remainder[end:]
        return FileNameMatch(
            recordings=self._in_order(self._order if candidates is None else candidates),
            names_someone=candidates is not None,
            participant=participant,
            remainder=collapse_separators(remainder),
            folder=folder,
        )

    def match_participant(self, participant: str) -> list[str]:
        """Find the recordings that have a participant's ID in their name or folder.

        The ID `7` also matches `p07.mp4` and `sub-07/video.mp4`. It matches `7.mp4`, but not
        `ann_7.mp4`, where the number may as well count sessions.
        """
        tokens = tokenize(participant)
        if len(tokens) == 1 and tokens[0] not in self._by_token:
            prefixed = (prefix + tokens[0] for prefix in PERSON_PREFIXES)
            tokens = tuple(token for token in prefixed if token in self._by_token)
        if not tokens:
            return []
        if len(tokens) == 1 and tokens[0].isdecimal():
            return self._in_order(self._by_stem.get(tokens, ()))
        matches = [self._by_token.get(token, set()) for token in tokens]
        return self._in_order(set.intersection(*matches))

    def is_recording_name(self, name: str) -> bool:
        """Tell whether a name is a recording's stem, or an ID such as `p01` in `p01_talk.mp4`."""
        tokens = tokenize(name)
        is_person_id = len(tokens) == 1 and id_pattern(tokens[0]) in PERSON_ID_PATTERNS
        return tokens in self._by_stem or (is_person_id and tokens[0] in self._by_token)

    def resembles_recording_name(self, name: str) -> bool:
        """Tell whether a name has the ID patterns of this study, as `p07.mp4` beside `p01.mp4`."""
        patterns = {id_pattern(token) for token in tokenize(PurePosixPath(name).stem)} - {""}
        return bool(patterns) and patterns <= self._id_patterns

    def unknown_words(self, name: str) -> str:
        """Keep the words of a name that may be an absent person's, as `carl` in `carl_block_2`.

        These are all but generic words, occasions, and the tokens of recordings and participants.
        """

        def if_unknown(word: re.Match[str]) -> str:
            token = normalise_token(word.group())
            known = (GENERIC_WORDS, self._by_token, self._by_participant)
            return "" if any(token in tokens for tokens in known) else word.group()

        return collapse_separators(TOKEN.sub(if_unknown, OCCASION.sub("", normalize("NFC", name))))

    def identifies_someone(self, path: Path) -> bool:
        """Tell whether a side file's name or folder settles whose it is.

        That takes a participant, a person's ID, or a single recording. It is not enough to narrow
        the recordings to those of one task, as `carl_task-a_events.tsv` does.
        """
        match = self.match_file(path)
        if not match.names_someone:
            return False
        tokens = tokenize("/".join([*path.parent.resolve().parts[-_MAX_FOLDERS:], path.stem]))
        has_person_id = any(
            id_pattern(token) in PERSON_ID_PATTERNS and token in self._by_token for token in tokens
        )
        return bool(match.participant) or has_person_id or len(match.recordings) <= 1

    def _in_order(self, names: Iterable[str]) -> list[str]:
        return sorted(names, key=self._order.__getitem__)

    def _is_every_recording(self, names: Collection[str]) -> bool:
        return len(names) == len(self._order)

    def _match_whole_stems(self, tokens: tuple[str, ...]) -> tuple[set[str] | None, set[int]]:
        """Find the recordings with the longest stem within the tokens, and the positions it takes.

        So `ann_home_events` matches `ann_home.mp4` and not `ann.mp4`, at positions 0 and 1.
        """
        for length in range(len(tokens), 0, -1):
            names: set[str] = set()
            positions: set[int] = set()
            for start in range(len(tokens) - length + 1):
                stem = tokens[start : start + length]
                if stem in self._by_stem:
                    names |= self._by_stem[stem]
                    positions.update(range(start, start + length))
            if positions:
                return names, positions
        return None, set()

    def _match_long_participant_id(
        self, stem: str, words: Sequence[re.Match[str]]
    ) -> tuple[str, range]:
        """Find the longest participant ID of several words, such as `C-01`, and its positions."""
        for length in range(len(words), 1, -1):
            for start in range(len(words) - length + 1):
                text = stem[words[start].start() : words[start + length - 1].end()]
                participant = self._participant_by_tokens.get(tokenize(normalise_token(text)))
                # Normalising joins the numbers of `1_2`, which is not the participant 12.
                if participant and not participant.isdecimal():
                    return participant, range(start, start + length)
        return "", range(0)

    def _match_token(self, token: str) -> set[str] | None:
        """Find the recordings that one token names: None if it is no name, empty if absent."""
        if token in GENERIC_WORDS:
            return None
        if token in self._by_participant:
            return set(self._by_participant[token])
        pattern = id_pattern(token)
        if token in self._by_token:
            names = self._by_token[token]
            # A plain word that every recording has, such as `video`, tells none of them apart.
            return names if pattern or not self._is_every_recording(names) else None
        is_absent_id = pattern in self._id_patterns or pattern in PERSON_ID_PATTERNS
        return set() if is_absent_id else None

    def _match_folder_name(self, name: str) -> set[str] | None:
        """Find the candidates that a folder names. Its whole name must be a stem or one token."""
        tokens = tokenize(name)
        if tokens in self._by_stem:
            return self._by_stem[tokens]
        return self._match_token(tokens[0]) if len(tokens) == 1 else None

    def _narrow_by_folders(
        self, path: Path, candidates: set[str] | None
    ) -> tuple[set[str] | None, Path]:
        """Narrow the candidates to those that lie beside the file, or that its folders name.

        The second result is `FileNameMatch.folder`: the nearest that stands for no recording.
        """
        parent = general_folder = path.parent.resolve()
        for folder in [parent, *parent.parents][:_MAX_FOLDERS]:
            contained = self._by_folder.get(folder, set())
            matches = self._match_folder_name(folder.name)
            if self._is_every_recording(contained):
                # A folder with all recordings narrows nothing, so the search ends. If its name is
                # an ID, as `p01/` in a study of one recording, it still stands for a recording.
                is_id = matches is not None and id_pattern(normalise_token(folder.name))
                if is_id and folder == general_folder:
                    general_folder = folder.parent
                break
            # Where a folder's recordings and its name both give candidates, its recordings decide.
            if contained and (folder == parent or matches is not None):
                matches = contained
            if matches is None:
                continue
            if folder == general_folder:
                general_folder = folder.parent
            narrowed = matches if candidates is None else candidates & matches
            # A folder that contradicts the file's name is ignored: it may be named after a coder.
            if narrowed or candidates is None or self._is_every_recording(candidates):
                candidates = narrowed
        return candidates, general_folder

    def _names_unscored_file(self, path: Path, tokens: Iterable[str]) -> bool:
        """Tell whether the tokens name a media file beside the side file or in the study's folder.

        This is asked only where they name no recording, so such a file was not scored.
        """
        folders = {path.parent}
        # The index lists deeper folders first, so this finds the deepest that holds all recordings.
        for folder, names in self._by_folder.items():
            if self._is_every_recording(names):
                folders.add(folder)
                break
        words = set(tokens) - GENERIC_WORDS
        for folder in folders:
            if any(stem and words.issuperset(stem) for stem in self._media_stems(folder)):
                return True
        return False


def _parts_from_root(identity: RecordingIdentity) -> tuple[str, ...]:
    """Split a recording's path, or else its name, into normalised parts, root first."""
    return reversed_parts(str(identity.path or identity.name))[::-1] or ("",)


def _list_media_stems(folder: Path) -> list[tuple[str, ...]]:
    """Tokenize the stem of each media file in a folder."""
    names = os.listdir(folder) if os.access(folder, os.R_OK) else []  # noqa: PTH208
    return [tokenize(Path(name).stem) for name in names if is_recording(Path(name))]
