"""Speaker-independent cross-validation folds, and checks against leakage between them."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sklearn.model_selection import StratifiedGroupKFold

from affectfusion.core.errors import UsageError
from affectfusion.corpora.clip import Clip
from affectfusion.model.model import Provenance
from affectfusion.training.config import Config


class Fold(NamedTuple):
    """One split, as indices into the clips: those to `train` on, and those to `test`."""

    name: str
    train: list[int]
    test: list[int]


def fold_scheme(clips: Sequence[Clip], config: Config) -> str:
    """Return `folds.by`. "auto" is "given" if every corpus has folds, and otherwise "speaker"."""
    if config.folds.by != "auto":
        return config.folds.by
    with_folds = {clip.corpus for clip in clips if clip.columns.get("fold")}
    if with_folds == {clip.corpus for clip in clips}:
        return "given"
    return "speaker"


def outer_folds(clips: Sequence[Clip], config: Config) -> list[Fold]:
    """Split clips into the outer folds of a nested cross-validation, on which it is scored.

    `config.folds` chooses the scheme and the count. The scheme "given" takes each clip's `fold`
    column, and "leave_one_out" makes a fold of each speaker.

    Raises
    ------
    UsageError
        If there are too few speakers or groups, a speaker is in two folds, a fold has all the
        clips of a class, or the scheme needs a column that the clips lack.
    """
    by = fold_scheme(clips, config)
    if by == "given":
        names = [clip.columns.get("fold", "") for clip in clips]
    elif by == "corpus":
        names = [clip.corpus for clip in clips]
    elif by == "leave_one_out":
        names = [clip.identity for clip in clips]
    else:
        groups = _group_keys(clips, config)
        if len(set(groups)) < config.folds.count:
            raise UsageError(
                f"{config.folds.count} folds need as many {by}s, and there are {len(set(groups))}. "
                "Lower folds.count in the config."
            )
        names = _stratified_fold_names(clips, groups, config.folds.count, config.seed)
    _check_speakers_not_split(clips, names, "fold")
    folds = _folds_from_names(clips, names)
    if not folds:
        raise UsageError('folds.by is "given", but no clip has a value in a `fold` column.')
    for fold in folds:
        training = [clips[index] for index in fold.train]
        training_labels = {"", *(clip.label for clip in training)}
        if lacking := {clips[index].label for index in fold.test} - training_labels:
            raise UsageError(
                f'fold {fold.name} has all the clips of "{min(lacking)}", so none is left to learn '
                "from. List the classes that all folds share under `labels`, or use other folds."
            )
        if len(set(_group_keys(training, config))) < 2:
            raise UsageError(
                f"fold {fold.name} leaves fewer than two speakers or groups to train on, and the "
                "stacker needs two. Add speakers, or use other folds."
            )
    return folds


def inner_folds(clips: Sequence[Clip], config: Config) -> list[Fold]:
    """Split training clips into the folds that give the stacker out-of-fold confidences.

    Each corpus in `config.stacker.unseen_corpora` is a fold of its own. The other clips are split
    by speaker or group into at most `config.stacker.folds`.
    """
    names = [clip.corpus for clip in clips]
    other_indices = [
        index for index, name in enumerate(names) if name not in config.stacker.unseen_corpora
    ]
    others = [clips[index] for index in other_indices]
    groups = _group_keys(others, config)
    count = min(config.stacker.folds, len(set(groups)))
    fold_names = _stratified_fold_names(others, groups, count, config.seed)
    for index, name in zip(other_indices, fold_names, strict=True):
        names[index] = name
    return _folds_from_names(clips, names)


def check_classes(clips: Sequence[Clip]) -> None:
    """Raise `UsageError` unless there are two classes or more, each with two speakers or files."""
    people = defaultdict(set)
    for clip in clips:
        people[clip.label].add(clip.identity)
    if len(people) < 2:
        raise UsageError(f"training needs two classes or more, and there is only {list(people)}.")
    for label, identities in people.items():
        if len(identities) < 2 and re.fullmatch(r"[-+]?[\d.,]+", label):
            raise UsageError(
                f'the class "{label}" has only one speaker or file. If these numbers are ratings, '
                'call their column "valence" or the like, and name it with --ratings.'
            )
        if len(identities) < 2:
            raise UsageError(
                f'the class "{label}" has only one speaker or file, so it cannot be told from '
                "that person. Add clips, merge it with `label_map`, or leave it out with `labels`."
            )


def check_rated(clips: Sequence[Clip], name: str) -> None:
    """Raise `UsageError` unless the rating `name` varies, and covers two speakers or files."""
    rated = [clip for clip in clips if name in clip.ratings]
    if len({clip.identity for clip in rated}) < 2:
        raise UsageError(
            f'"{name}" is rated for fewer than two speakers or files, so nothing can show that it '
            "holds for someone new. Add clips, or use other folds."
        )
    if len({clip.ratings[name] for clip in rated}) < 2:
        raise UsageError(f'every rating of "{name}" is the same, so there is nothing to learn.')


def training_provenance(clips: Sequence[Clip]) -> Provenance:
    """Record the corpora, speakers and files that a part of a model is trained on."""
    speakers: set[str] = set()
    for clip in clips:
        if clip.speaker:
            speakers |= _speaker_aliases(clip)
    return Provenance(
        frozenset(clip.corpus for clip in clips),
        frozenset(speakers),
        frozenset(clip.digest for clip in clips),
    )


def identities_trained_on(clips: Sequence[Clip], parts: Iterable[Provenance]) -> set[str]:
    """Find the clips' identities on which some part of a model was trained.

    Parameters
    ----------
    clips
        The clips to check for leakage.
    parts
        What each network or head was trained on.

    Returns
    -------
    set of str
        Values of `Clip.identity`. A match is by speaker, or by the same file under any name.
    """
    identities = set()
    for part in parts:
        for clip in clips:
            if _speaker_aliases(clip) & part.speakers or clip.digest in part.clips:
                identities.add(clip.identity)
    return identities


def speaker_names_trained_on(clips: Sequence[Clip], parts: Iterable[Provenance]) -> set[str]:
    """Find the clips' speaker names that any of the `parts` was trained on, in whatever corpus."""
    trained_names: set[str] = set()
    for part in parts:
        trained_names.update(identity.partition("/")[2] for identity in part.speakers)
    return {clip.speaker for clip in clips} & trained_names


def _speaker_aliases(clip: Clip) -> set[str]:
    """Return both names under which a speaker may be recorded: STUDY/name and CORPUS/name."""
    return {clip.identity, f"{clip.corpus}/{clip.speaker}"}


def _group_keys(clips: Sequence[Clip], config: Config) -> list[str]:
    """Return a key for each clip, such that clips with equal keys must share a fold."""
    if config.folds.by != "group":
        return [clip.identity for clip in clips]
    for clip in clips:
        if not clip.columns.get("group"):
            raise UsageError(f'folds.by is "group", but {clip.path} has no `group`.')
    groups = [f"{clip.speaker_namespace}/{clip.columns['group']}" for clip in clips]
    _check_speakers_not_split(clips, groups, "group")
    return groups


def _stratified_fold_names(
    clips: Sequence[Clip], groups: list[str], count: int, seed: int
) -> list[str]:
    """Name each clip's fold, spreading the classes as evenly as whole groups allow."""
    names = ["1"] * len(clips)
    if count > 1:
        labels = [clip.label for clip in clips]
        if max(map(labels.count, set(labels))) < count:
            labels = [""] * len(clips)  # Every class is too small to stratify by.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            splits = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
            for number, (_, test) in enumerate(splits.split(labels, labels, groups), 1):
                for index in test:
                    names[index] = str(number)
    return names


def _folds_from_names(clips: Sequence[Clip], names: list[str]) -> list[Fold]:
    """Make one fold for each distinct value in `names`, which gives each clip's test fold.

    A clip whose name is "" is never tested. A clip with the same content as one of a fold's test
    clips is left out of that fold's training set.
    """
    folds = []
    for name in sorted(set(names) - {""}, key=lambda name: (len(name), name)):
        test = [index for index, fold_name in enumerate(names) if fold_name == name]
        test_content = {clips[index].content_key for index in test}
        train = [index for index, clip in enumerate(clips) if clip.content_key not in test_content]
        folds.append(Fold(name, train, test))
    return folds


def _check_speakers_not_split(clips: Sequence[Clip], names: list[str], kind: str) -> None:
    """Refuse a speaker who is in two folds or groups. `names` gives each clip's fold or group."""
    first: dict[str, str] = {}
    for clip, name in zip(clips, names, strict=True):
        if clip.speaker and first.setdefault(clip.identity, name) != name:
            raise UsageError(
                f'speaker {clip.identity} is in {kind} "{first[clip.identity]}" and {kind} '
                f'"{name}", so would be on both sides of a split. Give each speaker one {kind}.'
            )


def missing_speakers_warning(clips: Sequence[Clip]) -> str | None:
    """Return a warning if some clips name no speaker, and otherwise None."""
    unnamed = [clip for clip in clips if not clip.speaker]
    if not unnamed:
        return None
    others = ", ".join(sorted(set().union(*(clip.columns for clip in unnamed))))
    return (
        "Optimistic: clips without a speaker were split by file, so one person may be on both "
        "sides of a fold. Add a `speaker` column for results that hold on new people."
        + (f" None of these was taken for one: {others}." if others else "")
    )
