"""Keep a side file from reaching everyone when its name may be one person's.

Beside `p01.mp4`, nothing tells whether `carl_events.tsv` is the events of p01, of someone who was
not scored, or of a task called Carl.
"""

import re
from pathlib import Path

from affectfusion.resolver.file_names import FileNameMatcher
from affectfusion.resolver.rows import NoMatchError
from affectfusion.resolver.tokens import tokenize

# The words that usually follow or precede a recording's name, in the name of its own sheet.
_PER_RECORDING_WORDS = set(
    "event events trial trials onsets timing timings markers stimuli segments intervals".split()
)
# The stem of a BIDS events file, which always has a task. It can name a person only by `sub-`.
_BIDS_STEM = re.compile(r"(?:[a-z]+-[^\W_]+_)*task-[^\W_]+_(?:[a-z]+-[^\W_]+_)*events")


def find_stranger(path: Path, matcher: FileNameMatcher) -> str:
    """Return the part of a side file's name that may be an unknown person's, or ""."""
    if _BIDS_STEM.fullmatch(path.stem) or matcher.identifies_someone(path):
        return ""
    return matcher.unknown_words(path.stem)


def check_shared_file(path: Path, matcher: FileNameMatcher) -> list[str]:
    """Check the name of a side file whose rows do not say whom they are for.

    Returns
    -------
    list of str
        A note for the user if the name has an unknown word, as `carl.csv` and `jokes.csv` do.

    Raises
    ------
    NoMatchError
        If such a word stands where a recording's name would, as in `carl_events.tsv`.
    """
    name = find_stranger(path, matcher)
    if not name:
        return []
    if _PER_RECORDING_WORDS.isdisjoint(tokenize(path.stem)):
        return [
            f'{path.name} is taken to be for everyone, since nobody is called "{name}". If it is '
            "one person's, name it after their recording."
        ]
    raise NoMatchError(
        f'{path} is for nobody: no recording or participant is called "{name}". If it is one '
        "person's, name it after their recording, or say which in a `file` column. If it is for "
        f'everyone, take "{name}" out of its name, as in events{path.suffix}.'
    )
