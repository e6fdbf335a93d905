"""Whom a side file is for, by its own name and folder, as `p01_events.tsv` is for `p01.mp4`."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from unicodedata import normalize

from affectfusion.core.headers import CODER_WORDS
from affectfusion.media.paths import is_recording, shared_parts
from affectfusion.resolver.identity import RecordingIdentity
from affectfusion.resolver.recordings import Recordings, parts_of

# Words that say what kind of file it is, and not whose.
_GENERIC = set(
    "event events trial trials stimulus stimuli onsets timing timings markers design list all "
    "code codes coding coded annotation annotations label labels rating ratings emotion emotions "
    "segments intervals results corrections csv mp4 wav task study experiment session block phase "
    "phases condition conditions shared common main bids my new".split()
)
# A number after one of these words belongs to it: `block_1` does not name the recording `1.mp4`.
_PERSON_WORDS = "sub subj subject participant pp p s id".split()
_PERSON_SHAPES = [f"{word}#" for word in _PERSON_WORDS]
_COUNTED = [*_PERSON_WORDS, *CODER_WORDS, *"ses session run block day wave part take dyad".split()]
_TOKEN = re.compile(
    rf"(?i)(?<![^\W_])(?:(?:sub|ses|task|acq|run)-[^\W_]+|(?:{'|'.join(_COUNTED)})[-_ ]\d+"
    r"|[^\W_]+)(?![^\W_])"
)
# So many of the folders that a file lies in may tell whose it is.
_FOLDERS = 3


class Scope(NamedTuple):
    """The `recordings` that a file is for: all of them, unless it is `named` after some, or after
    one that is not there. It may be named after a `participant`. `rest` is what else its name says,
    and `folder` the nearest one that names no recording."""

    recordings: list[str]
    named: bool
    participant: str
    rest: str
    folder: Path


class FileNames:
    """`participants` has the recordings of each, by the `token_of` their ID."""

    def __init__(
        self, recordings: Recordings, participants: Mapping[str, Collection[str]] | None = None
    ) -> None:
        self._order = {identity.name: place for place, identity in enumerate(recordings)}
        self._participants = participants or {}
        self._by_stem: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self._by_token: dict[str, set[str]] = defaultdict(set)
        self._by_folder: dict[Path, set[str]] = defaultdict(set)
        places = {identity.name: _parts_to_the_end(identity) for identity in recordings}
        common = shared_parts(parts[:-1] for parts in places.values())
        for identity in recordings:
            *folders, last = places[identity.name][max(common - 1, 0) :][-_FOLDERS - 1 :]
            stem = tokens_of(PurePosixPath(last).stem)
            self._by_stem[stem].add(identity.name)
            for token in (*stem, *tokens_of("/".join(folders))):
                self._by_token[token].add(identity.name)
            if identity.path:
                nearest = identity.path.parent.resolve()
                for folder in (nearest, *nearest.parents):
                    self._by_folder[folder].add(identity.name)
        self._shapes = {_shape(token) for token in (*self._by_token, *self._participants)} - {""}
        self._stems_in = cache(_stems_in)

    def scope(self, path: Path) -> Scope:
        """A recording's whole name counts first, then words that tell recordings apart, and then
        the file's folders."""
        stem = normalize("NFC", path.stem)
        matches = list(_TOKEN.finditer(stem))
        tokens = tuple(token_of(match[0]) for match in matches)
        chosen, naming = self._whole_stems(tokens)
        participant = ""
        for place, token in enumerate(tokens):
            participant = token if token in self._participants else participant
            if place not in naming and (owners := self._owners(token)) is not None:
                narrowed = owners if chosen is None else chosen & owners
                if narrowed or not naming or _shape(token):
                    chosen, naming = narrowed, naming | {place}
        chosen, folder = self._in_folders(path, chosen)
        if chosen is None and self._names_an_unscored_file(path, tokens):
            chosen = set()
        rest = stem
        for place in sorted(naming, reverse=True):
            rest = rest[: matches[place].start()] + rest[matches[place].end() :]
        names = sorted(self._order if chosen is None else chosen, key=self._order.__getitem__)
        return Scope(names, chosen is not None, participant, _tidied(rest), folder)

    def of_participant(self, participant: str) -> list[str]:
        """The recordings that have this ID in their name or folder. 7 stands for `p07`, too."""
        tokens = tokens_of(participant)
        if len(tokens) == 1 and tokens[0] not in self._by_token:
            prefixed = (word + tokens[0] for word in _PERSON_WORDS)
            tokens = tuple(token for token in prefixed if token in self._by_token)
        if len(tokens) == 1 and tokens[0].isdecimal():  # It might as well count sittings.
            return sorted(self._by_stem.get(tokens, ()), key=self._order.__getitem__)
        owners = [self._by_token.get(token, set()) for token in tokens] or [set()]
        return sorted(set.intersection(*owners), key=self._order.__getitem__)

    def is_a_recording(self, name: str) -> bool:
        """Whether it is one's name, or an ID that stands in one's name."""
        tokens = tokens_of(name)
        an_id = len(tokens) == 1 and _shape(tokens[0]) in _PERSON_SHAPES
        return tokens in self._by_stem or (an_id and tokens[0] in self._by_token)

    def resembles_a_recording(self, name: str) -> bool:
        """Whether it is formed as the recordings' names are, as `p07.mp4` beside `p01.mp4`."""
        shapes = [_shape(token) for token in tokens_of(PurePosixPath(name).stem)]
        return any(shapes) and all(shape in self._shapes for shape in shapes if shape)

    def could_name_someone(self, word: str) -> bool:
        """Tell whether a word is formed as this study's names are, as `carl` beside `ann.mp4`.

        Where recordings and participants are all numbered, a plain word names none of them.
        """
        names = [*self._by_stem, *map(tokens_of, self._participants)]
        plain_names = any(not any(map(_shape, tokens)) for tokens in names)
        tokens = tokens_of(word)
        is_plain = bool(tokens) and not any(map(_shape, tokens))
        return plain_names and is_plain and not all(token in self._by_token for token in tokens)

    def _whole_stems(self, tokens: tuple[str, ...]) -> tuple[set[str] | None, set[int]]:
        """The recordings with the longest name that stands in these tokens, and where it does."""
        for length in range(len(tokens), 0, -1):
            places = range(len(tokens) - length + 1)
            if starts := [at for at in places if tokens[at : at + length] in self._by_stem]:
                names = set().union(*(self._by_stem[tokens[at : at + length]] for at in starts))
                return names, {at + step for at in starts for step in range(length)}
        return None, set()

    def _owners(self, token: str) -> set[str] | None:
        """None if the token names nobody, and no recordings if it names someone who is absent."""
        if token in _GENERIC:
            return None
        if token in self._participants:
            return set(self._participants[token])
        if token in self._by_token:
            owners = self._by_token[token]
            return owners if _shape(token) or len(owners) < len(self._order) else None
        return set() if _shape(token) in self._shapes or _shape(token) in _PERSON_SHAPES else None

    def _in_folders(self, path: Path, chosen: set[str] | None) -> tuple[set[str] | None, Path]:
        """Narrow the choice to the recordings that lie beside the file, or that its folders name.

        Also gives the nearest folder that stands for no recording.
        """
        own = plain = path.parent.resolve()
        for folder in [own, *own.parents][:_FOLDERS]:
            inside, owners = self._by_folder.get(folder, set()), self._folder_owners(folder.name)
            if len(inside) == len(self._order):  # The study's folder, or its only recording's.
                numbered = owners is not None and _shape(token_of(folder.name))
                return chosen, folder.parent if numbered and folder == plain else plain
            if inside and (folder == own or owners is not None):
                owners = inside
            if owners is not None:
                plain = folder.parent if folder == plain else plain
                narrowed = owners if chosen is None else chosen & owners
                # Where the file's name has chosen, a folder that disagrees may be a coder's.
                if narrowed or chosen is None or len(chosen) == len(self._order):
                    chosen = narrowed
        return chosen, plain

    def _folder_owners(self, name: str) -> set[str] | None:
        """As `_owners`. Only a folder's whole name counts."""
        tokens = tokens_of(name)
        if tokens in self._by_stem:
            return self._by_stem[tokens]
        return self._owners(tokens[0]) if len(tokens) == 1 else None

    def _names_an_unscored_file(self, path: Path, tokens: Iterable[str]) -> bool:
        """As `carl_events.tsv` does, where a `carl.mp4` lies beside it or among the recordings."""
        everyone = [
            folder for folder, names in self._by_folder.items() if len(names) == len(self._order)
        ]
        folders = {path.parent, *everyone[:1]}
        words = set(tokens) - _GENERIC
        return any(
            stem and words.issuperset(stem) for folder in folders for stem in self._stems_in(folder)
        )


def tokens_of(name: str) -> tuple[str, ...]:
    return tuple(map(token_of, _TOKEN.findall(normalize("NFC", name))))


def token_of(word: str) -> str:
    """The same for `Sub-01`, `sub01` and `sub_1`. A BIDS label in letters keeps its hyphen."""
    word = re.sub(r"[-_ ](?=\d)", "", normalize("NFKC", word).casefold().strip())
    return re.sub(r"(?<!\d)0+(?=\d)", "", word.removesuffix(".0"))


def without_generic_words(name: str) -> str:
    """`anna` for `codes_anna`, and nothing for a name that says only what kind of file it is."""
    return _tidied(_TOKEN.sub(lambda word: "" if token_of(word[0]) in _GENERIC else word[0], name))


def _tidied(name: str) -> str:
    """Without the separators that words which were taken out have left."""
    return re.sub(r"([-_. ])[-_. ]+", r"\1", name).strip("-_. ")


def _shape(token: str) -> str:
    """What `p1` and `p27` share, or `task-a` and `task-b`. It is empty for a plain word."""
    if token.isdecimal():
        return "##" if len(token) < 4 else "#" * len(token)
    shape = re.sub(r"-.*|\d+", "#", token)
    return shape if "#" in shape else ""


def _parts_to_the_end(identity: RecordingIdentity) -> tuple[str, ...]:
    return parts_of(str(identity.path or identity.name))[::-1] or ("",)


def _stems_in(folder: Path) -> list[tuple[str, ...]]:
    names = os.listdir(folder) if os.access(folder, os.R_OK) else []  # noqa: PTH208
    return [tokens_of(Path(name).stem) for name in names if is_recording(Path(name))]
