"""Which of the corpora's clips a run uses, and under which labels."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from affectfusion.core.errors import UsageError
from affectfusion.core.labels import canonical
from affectfusion.corpora.clip import Clip


def relabelled(
    clips: Sequence[Clip], label_map: Mapping[str, str], labels: Sequence[str]
) -> list[Clip]:
    """The clips after `label_map`, without those outside `labels` (where any are given).
    Those that have only ratings stay."""
    mapping = _spelled(label_map)
    wanted = {canonical(label) for label in labels}

    def mapped(votes: Mapping[str, float]) -> dict[str, float]:
        shares: dict[str, float] = defaultdict(float)
        for label, share in votes.items():
            shares[mapping.get(label, label)] += share
        return dict(shares)

    # Several raters' mean is on one of their rows, whose label may not be wanted.
    kept, means = [], {clip.content: clip.ratings for clip in clips if clip.ratings}
    for clip in clips:
        label = mapping.get(clip.label, clip.label)
        if label in wanted or not (wanted and label):
            perceived = {by: mapped(votes) for by, votes in clip.perceived.items()}
            own = replace(clip, label=label, votes=mapped(clip.votes), perceived=perceived)
            kept.append(replace(own, ratings=means.pop(clip.content, {})))
    if not kept:
        found = ", ".join(sorted({clip.label for clip in clips}))
        raise UsageError(f"no clip has one of the labels {', '.join(labels)}. Found: {found}.")
    return kept


def labelled(clips: Sequence[Clip]) -> list[Clip]:
    return [clip for clip in clips if clip.label]


def left_out(
    clips: Sequence[Clip], selected: Sequence[Clip], label_map: Mapping[str, str]
) -> dict[str, int]:
    """How many of each label are not among those `selected`. A file may hold many clips."""
    mapping, kept = _spelled(label_map), {(clip.content, clip.label) for clip in selected}
    labels = (c.label for c in clips if (c.content, mapping.get(c.label, c.label)) not in kept)
    return dict(Counter(labels))


def without_splits(clips: Sequence[Clip], splits: Sequence[str]) -> list[Clip]:
    """The clips outside `splits`, and without copies of what is in them."""
    skipped = {clip.content for clip in clips if clip.columns.get("split") in splits}
    return [clip for clip in clips if clip.content not in skipped]


def where(clips: Sequence[Clip], conditions: Mapping[str, str]) -> list[Clip]:
    """The clips whose columns have the given values."""
    kept = list(clips)
    for column, value in conditions.items():
        found = sorted({clip.columns[column] for clip in kept if column in clip.columns})
        if value not in found:
            raise UsageError(
                f"no clip has {column}={value}. Found: {', '.join(found) or 'no such column'}."
            )
        kept = [clip for clip in kept if clip.columns.get(column) == value]
    return kept


def _spelled(label_map: Mapping[str, str]) -> dict[str, str]:
    return {canonical(old): canonical(new) for old, new in label_map.items()}
