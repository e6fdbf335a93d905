"""Splitting clips so that no speaker is on both sides."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sklearn.model_selection import StratifiedGroupKFold

from affectfusion.core.errors import UsageError
from affectfusion.corpora.clip import Clip
from affectfusion.model.model import Seen
from affectfusion.training.config import Config


class Fold(NamedTuple):
    """Indices into the clips that were split."""

    name: str
    train: list[int]
    test: list[int]


def scheme(clips: Sequence[Clip], config: Config) -> str:
    """`folds.by`, with "auto" resolved: the corpus's own folds where it has them."""
    if config.folds.by != "auto":
        return config.folds.by
    with_folds = {clip.corpus for clip in clips if clip.columns.get("fold")}
    if with_folds == {clip.corpus for clip in clips}:
        return "given"
    return "speaker"


def outer_folds(clips: Sequence[Clip], config: Config) -> list[Fold]:
    """The folds of an evaluation, or an explanation of why there can be none."""
    by = scheme(clips, config)
    if by == "given":
        names = [clip.columns.get("fold", "") for clip in clips]
    elif by == "corpus":
        names = [clip.corpus for clip in clips]
    elif by == "leave_one_out":
        names = [clip.identity for clip in clips]
    else:
        units = _units(clips, config)
        if len(set(units)) < config.folds.count:
            raise UsageError(
                f"{config.folds.count} folds need as many {by}s, and there are {len(set(units))}. "
                "Lower folds.count in the config."
            )
        names = _deal(clips, units, config.folds.count, config.seed)
    _require_one_side(clips, names, "fold")
    folds = _folds(clips, names)
    if not folds:
        raise UsageError('folds.by is "given", but no clip has a value in a `fold` column.')
    for fold in folds:
        training = [clips[index] for index in fold.train]
        taught = {"", *(clip.label for clip in training)}
        if lacking := {clips[index].label for index in fold.test} - taught:
            raise UsageError(
                f'fold {fold.name} has all the clips of "{min(lacking)}", so none is left to learn '
                "from. List the classes that all folds share under `labels`, or use other folds."
            )
        if len(set(_units(training, config))) < 2:
            raise UsageError(
                f"fold {fold.name} leaves fewer than two speakers or groups to train on, and the "
                "stacker needs two. Add speakers, or use other folds."
            )
    return folds


def inner_folds(clips: Sequence[Clip], config: Config) -> list[Fold]:
    """The folds that give the stacker its confidences. Each of `unseen_corpora` is one."""
    names = [clip.corpus for clip in clips]
    rest = [index for index, name in enumerate(names) if name not in config.stacker.unseen_corpora]
    others = [clips[index] for index in rest]
    units = _units(others, config)
    dealt = _deal(others, units, min(config.stacker.folds, len(set(units))), config.seed)
    for index, name in zip(rest, dealt, strict=True):
        names[index] = name
    return _folds(clips, names)


def check_classes(clips: Sequence[Clip]) -> None:
    """Refuse a corpus on which no head could be tested with a speaker it has not seen."""
    people = defaultdict(set)
    for clip in clips:
        people[clip.label].add(clip.identity)
    if len(people) < 2:
        raise UsageError(f"training needs two classes or more, and there is only {list(people)}.")
    for label, own in people.items():
        if len(own) < 2 and re.fullmatch(r"[-+]?[\d.,]+", label):
            raise UsageError(
                f'the class "{label}" has only one speaker or file. If these numbers are ratings, '
                'call their column "valence" or the like, and name it with --ratings.'
            )
        if len(own) < 2:
            raise UsageError(
                f'the class "{label}" has only one speaker or file, so it cannot be told from '
                "that person. Add clips, merge it with `label_map`, or leave it out with `labels`."
            )


def check_rated(clips: Sequence[Clip], name: str) -> None:
    rated = [clip for clip in clips if name in clip.ratings]
    if len({clip.identity for clip in rated}) < 2:
        raise UsageError(
            f'"{name}" is rated for fewer than two speakers or files, so nothing can show that it '
            "holds for someone new. Add clips, or use other folds."
        )
    if len({clip.ratings[name] for clip in rated}) < 2:
        raise UsageError(f'every rating of "{name}" is the same, so there is nothing to learn.')


def seen_in(clips: Sequence[Clip]) -> Seen:
    return Seen(
        frozenset(clip.corpus for clip in clips),
        frozenset(name for clip in clips if clip.speaker for name in _names(clip)),
        frozenset(clip.digest for clip in clips),
    )


def familiar(clips: Sequence[Clip], parts: Iterable[Seen]) -> set[str]:
    """The identities that any of the parts has met, by name or in a clip under another name."""
    return {
        clip.identity
        for seen in parts
        for clip in clips
        if _names(clip) & seen.speakers or clip.digest in seen.clips
    }


def namesakes(clips: Sequence[Clip], parts: Iterable[Seen]) -> set[str]:
    """The speakers' names that any of the parts has met in some corpus."""
    met = {identity.partition("/")[2] for seen in parts for identity in seen.speakers}
    return {clip.speaker for clip in clips} & met


def _names(clip: Clip) -> set[str]:
    """A speaker's, whether their table is given alone or with the rest of its study."""
    return {clip.identity, f"{clip.corpus}/{clip.speaker}"}


def _units(clips: Sequence[Clip], config: Config) -> list[str]:
    """What each clip must stay together with."""
    if config.folds.by != "group":
        return [clip.identity for clip in clips]
    for clip in clips:
        if not clip.columns.get("group"):
            raise UsageError(f'folds.by is "group", but {clip.path} has no `group`.')
    groups = [f"{clip.study or clip.corpus}/{clip.columns['group']}" for clip in clips]
    _require_one_side(clips, groups, "group")
    return groups


def _deal(clips: Sequence[Clip], units: list[str], count: int, seed: int) -> list[str]:
    """A fold's name for each clip, with the classes spread as evenly as the units allow."""
    names = ["1"] * len(clips)
    if count > 1:
        labels = [clip.label for clip in clips]
        if max(map(labels.count, set(labels))) < count:
            labels = [""] * len(clips)  # Too few clips to spread.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            splits = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
            for number, (_, test) in enumerate(splits.split(labels, labels, units), 1):
                for index in test:
                    names[index] = str(number)
    return names


def _folds(clips: Sequence[Clip], names: list[str]) -> list[Fold]:
    """One fold for each name. Clips without one only train; a copy of a test clip never does."""
    folds = []
    for name in sorted(set(names) - {""}, key=lambda name: (len(name), name)):
        test = [index for index, own in enumerate(names) if own == name]
        tested = {clips[index].content for index in test}
        folds.append(Fold(name, [i for i, c in enumerate(clips) if c.content not in tested], test))
    return folds


def _require_one_side(clips: Sequence[Clip], names: list[str], kind: str) -> None:
    first: dict[str, str] = {}
    for clip, name in zip(clips, names, strict=True):
        if clip.speaker and first.setdefault(clip.identity, name) != name:
            raise UsageError(
                f'speaker {clip.identity} is in {kind} "{first[clip.identity]}" and {kind} '
                f'"{name}", so would be on both sides of a split. Give each speaker one {kind}.'
            )


def without_speakers(clips: Sequence[Clip]) -> str | None:
    """A warning for clips that name no speaker."""
    unnamed = [clip for clip in clips if not clip.speaker]
    if not unnamed:
        return None
    others = ", ".join(sorted({name for clip in unnamed for name in clip.columns}))
    return (
        "Optimistic: clips without a speaker were split by file, so one person may be on both "
        "sides of a fold. Add a `speaker` column for results that hold on new people."
        + (f" None of these was taken for one: {others}." if others else "")
    )
