"""Select the clips that a run uses, and map their labels, as a config or an option asks."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from affectfusion.core.errors import UsageError
from affectfusion.core.labels import canonical_label
from affectfusion.corpora.clip import Clip


def relabel(
    clips: Sequence[Clip], label_map: Mapping[str, str], labels: Sequence[str]
) -> list[Clip]:
    """Rename the clips' classes, then keep only the wanted ones.

    Parameters
    ----------
    clips
        Those without a label, which have only ratings, are always kept.
    label_map
        New names by old name. It applies to the raters' votes too, and merged classes' votes add.
    labels
        The classes to keep, by their new names. If it is empty, all are kept.

    Raises
    ------
    UsageError
        If no clip is left.
    """
    mapping = _canonical_map(label_map)
    wanted = {canonical_label(label) for label in labels}

    def map_votes(votes: Mapping[str, float]) -> dict[str, float]:
        shares: dict[str, float] = defaultdict(float)
        for label, share in votes.items():
            shares[mapping.get(label, label)] += share
        return dict(shares)

    # A recording with several raters is one clip per rater, and only one of those clips has the
    # mean ratings. That clip may be dropped for its label, so they move to the first one kept.
    mean_ratings = {clip.content_key: clip.ratings for clip in clips if clip.ratings}
    selected = []
    for clip in clips:
        label = mapping.get(clip.label, clip.label)
        if wanted and label and label not in wanted:
            continue
        selected.append(
            replace(
                clip,
                label=label,
                votes=map_votes(clip.votes),
                perceived={
                    condition: map_votes(votes) for condition, votes in clip.perceived.items()
                },
                ratings=mean_ratings.pop(clip.content_key, {}),
            )
        )
    if not selected:
        present = ", ".join(sorted({clip.label for clip in clips}))
        raise UsageError(f"no clip has one of the labels {', '.join(labels)}. Found: {present}.")
    return selected


def keep_labelled(clips: Sequence[Clip]) -> list[Clip]:
    """Keep the clips that have a class label, and not only ratings."""
    return [clip for clip in clips if clip.label]


def count_dropped(
    clips: Sequence[Clip], selected: Sequence[Clip], label_map: Mapping[str, str]
) -> dict[str, int]:
    """Count, by original label, the clips that selection dropped.

    Parameters
    ----------
    clips
        All the clips, with their original labels.
    selected
        Those that were kept, with their new labels.
    label_map
        New labels by old label.
    """
    mapping = _canonical_map(label_map)
    selected_keys = {(clip.content_key, clip.label) for clip in selected}
    counts = Counter(
        clip.label
        for clip in clips
        if (clip.content_key, mapping.get(clip.label, clip.label)) not in selected_keys
    )
    return dict(counts)


def drop_splits(clips: Sequence[Clip], splits: Sequence[str]) -> list[Clip]:
    """Drop the clips whose `split` column is one of `splits`, and any duplicates of them."""
    skipped = {clip.content_key for clip in clips if clip.columns.get("split") in splits}
    return [clip for clip in clips if clip.content_key not in skipped]


def filter_by_columns(clips: Sequence[Clip], conditions: Mapping[str, str]) -> list[Clip]:
    """Keep the clips whose columns have all these values, or raise `UsageError` if none does."""
    selected = list(clips)
    for column, value in conditions.items():
        present = sorted({clip.columns[column] for clip in selected if column in clip.columns})
        if value not in present:
            raise UsageError(
                f"no clip has {column}={value}. Found: {', '.join(present) or 'no such column'}."
            )
        selected = [clip for clip in selected if clip.columns.get(column) == value]
    return selected


def _canonical_map(label_map: Mapping[str, str]) -> dict[str, str]:
    return {canonical_label(old): canonical_label(new) for old, new in label_map.items()}
