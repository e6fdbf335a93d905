"""Split file names and IDs into normalised tokens, so that different spellings compare equal."""

import re
from unicodedata import normalize

from affectfusion.core.headers import CODER_WORDS

# Tokens that say what kind of file it is, and not whose.
GENERIC_WORDS = set(
    "event events trial trials stimulus stimuli onsets timing timings markers design list all "
    "code codes coding coded annotation annotations label labels rating ratings emotion emotions "
    "segments intervals results corrections csv mp4 wav task study experiment session block phase "
    "phases condition conditions shared common main bids my new".split()
)
# Words that precede a participant's number, as in `sub-01` and `p7`.
PERSON_PREFIXES = "sub subj subject participant pp p s id".split()
# The `id_pattern` of each such ID.
PERSON_ID_PATTERNS = [f"{prefix}#" for prefix in PERSON_PREFIXES]
# Words that count a study's occasions, and not its people.
_OCCASION_WORDS = "ses session run block day wave part take".split()
# A number after one of these words is part of the same token. Otherwise `block_1` would match the
# recording `1.mp4`.
_NUMBERED_WORDS = [*PERSON_PREFIXES, *CODER_WORDS, *_OCCASION_WORDS, "dyad"]
# A part of a name that says when or in which task, such as `block_2` or BIDS's `task-rest`.
OCCASION = re.compile(
    r"(?i)(?<![^\W_])(?:(?:ses|task|acq|run)-[^\W_]+"
    rf"|(?:{'|'.join(_OCCASION_WORDS)}|task|phase|condition|study|experiment)[-_ ]?\d*"
    r")(?![^\W_])"
)
# One token, as it is spelled. `[^\W_]` is a letter or a digit.
TOKEN = re.compile(
    r"(?i)(?<![^\W_])(?:"
    r"(?:sub|ses|task|acq|run)-[^\W_]+"  # A BIDS entity, such as `task-rest`.
    rf"|(?:{'|'.join(_NUMBERED_WORDS)})[-_ ]\d+"  # A word with its number, such as `block_1`.
    r"|[^\W_]+"  # Any other run of letters and digits.
    r")(?![^\W_])"
)


def tokenize(name: str) -> tuple[str, ...]:
    """Split a name into normalised tokens.

    Examples
    --------
    >>> tokenize("Sub-01_task-rest_Block 2_events")
    ('sub1', 'task-rest', 'block2', 'events')
    """
    return tuple(map(normalise_token, TOKEN.findall(normalize("NFC", name))))


def normalise_token(word: str) -> str:
    """Fold a word's case, and drop leading zeros and a separator before a number.

    A final `.0`, which spreadsheets add to numbers, is dropped too.

    Examples
    --------
    >>> [normalise_token(word) for word in ("Sub-01", "sub_1", "007.0", "task-Rest")]
    ['sub1', 'sub1', '7', 'task-rest']
    """
    word = re.sub(r"[-_ ](?=\d)", "", normalize("NFKC", word).casefold().strip())
    return re.sub(r"(?<!\d)0+(?=\d)", "", word.removesuffix(".0"))


def id_pattern(token: str) -> str:
    """Mask the part of a token that varies within a series of IDs. A plain word gives "".

    All numbers of up to three digits share a pattern. Longer ones have one for each length, so
    that a year is not taken for a participant's number.

    Examples
    --------
    >>> [id_pattern(token) for token in ("p1", "p27", "task-a", "7", "123", "2024", "anna")]
    ['p#', 'p#', 'task#', '##', '##', '####', '']
    """
    if token.isdecimal():
        return "##" if len(token) < 4 else "#" * len(token)
    pattern = re.sub(r"-.*|\d+", "#", token)
    return pattern if "#" in pattern else ""


def strip_generic_words(name: str) -> str:
    """Remove the words that only say what kind of file it is. The rest keeps its spelling.

    Examples
    --------
    >>> strip_generic_words("codes_Anna"), strip_generic_words("all-events")
    ('Anna', '')
    """

    def unless_generic(match: re.Match[str]) -> str:
        return "" if normalise_token(match.group()) in GENERIC_WORDS else match.group()

    return collapse_separators(TOKEN.sub(unless_generic, name))


def collapse_separators(name: str) -> str:
    """Remove the repeated, leading and trailing separators that deleting words leaves behind."""
    return re.sub(r"([-_. ])[-_. ]+", r"\1", name).strip("-_. ")
