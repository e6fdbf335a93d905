"""Continuous ratings, such as valence: their names, their columns, and the mean over raters."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from affectfusion.core.branches import BUILT_IN_BRANCHES
from affectfusion.core.errors import UsageError
from affectfusion.core.headers import Heading, normalise_heading
from affectfusion.corpora.clip import Clip
from affectfusion.results.columns import Columns
from affectfusion.results.schema import COLUMN_GROUPS, SCALES

# What follows a rating's name in the heading of one rater's column: "_1", " (r2)", "_coder_ann".
_RATER_SUFFIX = r"[_.\- ]*\(?(r|rater|coder|judge|annotator)?[_ ]?\d+\)?|_(rater|coder|judge)_\w+"


def parse_rating_names(typed: str | Iterable[str]) -> list[str]:
    """Parse the names of the ratings to learn, each of which becomes a column of the results.

    Parameters
    ----------
    typed
        The names, or one string of them with commas.

    Returns
    -------
    list of str
        Without duplicates, and spelled as typed unless they are among the built-in `SCALES`.

    Raises
    ------
    UsageError
        If a name would clash with another column of the results.
    """
    names_by_key = {}
    for name in typed.split(",") if isinstance(typed, str) else typed:
        name = name.strip()
        if name:
            key = normalise_heading(name)
            names_by_key[key] = key if key in SCALES else name
    names = list(names_by_key.values())

    # A rating X adds the columns X, face_X and voice_X. None of these may be a built-in column, and
    # X may not be another rating's branch column, or resemble a probability or embedding column.
    built_in = {name.lower() for name in Columns((), groups=tuple(COLUMN_GROUPS)).declared}
    branch_columns: set[str] = set()
    for branch in BUILT_IN_BRANCHES:
        branch_columns.update(branch.prefix + normalise_heading(name) for name in (*names, *SCALES))
    for name in names:
        key = normalise_heading(name)
        columns = {key, *(branch.prefix + key for branch in BUILT_IN_BRANCHES)}
        clashes = columns & built_in or key in branch_columns
        if clashes or re.search(r"(^|_)p_|_embedding$", key):
            raise UsageError(
                f'the results have a column like "{name}" already. Give the rating another name, '
                f'such as "rated_{key}".'
            )
    return names


def find_rating_columns(name: str, headings: Mapping[str, Heading]) -> list[str]:
    """Find the column with a rating's name, or else the per-rater ones, such as `valence_1`."""
    spellings = {
        column: normalise_heading(heading.original) for column, heading in headings.items()
    }
    exact = [
        column for column, spelling in spellings.items() if spelling == normalise_heading(name)
    ]
    if exact:
        return exact
    pattern = rf"{re.escape(normalise_heading(name))}({_RATER_SUFFIX})"
    return [column for column, spelling in spellings.items() if re.fullmatch(pattern, spelling)]


def select_ratings(clips: Sequence[Clip], names: Sequence[str]) -> list[Clip]:
    """Keep only the ratings with these `names`. Raise `UsageError` for one that no clip has."""
    for name in names:
        if not any({name, normalise_heading(name)} & clip.ratings.keys() for clip in clips):
            available: set[str] = set()
            for clip in clips:
                available.update(clip.ratings, clip.columns)
            others = ", ".join(sorted(available)) or "nothing else"
            raise UsageError(f'no clip is rated for "{name}". There is: {others}.')
    selected = []
    for clip in clips:
        ratings = {}
        for name in names:
            for spelling in (name, normalise_heading(name)):
                if spelling in clip.ratings:
                    ratings[name] = clip.ratings[spelling]
        selected.append(replace(clip, ratings=ratings))
    return selected


def mean_over_raters(clips: Sequence[Clip]) -> list[Clip]:
    """Average the ratings of clips with the same `content_key`, as from a row for each rater.

    The first such clip gets the means, and the others lose their ratings. Any clip that is left
    with neither a label nor a rating is dropped.
    """
    values: dict[object, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for clip in clips:
        for name, value in clip.ratings.items():
            values[clip.content_key][name].append(value)
    merged = []
    for clip in clips:
        values_by_name = values.pop(clip.content_key, {})
        means = {name: fmean(ratings) for name, ratings in values_by_name.items()}
        if clip.label or means:
            merged.append(replace(clip, ratings=means))
    return merged
