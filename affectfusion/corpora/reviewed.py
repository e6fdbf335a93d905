"""Turn the rows that someone labelled in `review` into training clips."""

import math
from collections.abc import Iterator, Sequence

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import format_count, notify
from affectfusion.corpora.clip import Clip, PersonLocation, normalise_speaker_name
from affectfusion.corpora.layout import match_unicode_form
from affectfusion.media.fingerprint import fingerprint
from affectfusion.results.correction_table import Correction


def read(corrections: Sequence[Correction]) -> Iterator[Clip]:
    """Yield a clip for each correction that has a label, and a face or a voice to read.

    A clip gets a `speaker` only if the user named the person, because a number such as person 1
    means someone else in each recording.

    Raises
    ------
    UsageError
        If a recording's content is no longer what was corrected.
    """
    # A correction without times is about a whole person. The key includes the version, because
    # corrections of two versions may number the same people differently.
    whole_people = {
        (row.path, row.version, row.person): row for row in corrections if not row.scored
    }
    labelled = [row for row in corrections if row.label and not row.unusable]
    readable = [row for row in labelled if row.box or row.heard]
    if blank := len(labelled) - len(readable):
        notify(
            f"Left out {format_count(blank, 'correction')} with neither a face nor a voice to read."
        )
    _check_fingerprints(labelled)
    for row in readable:
        start_s, end_s = row.span or (0.0, 0.0)
        # A name on the row itself overrides the name of its whole person.
        naming = row if row.new_name else whole_people.get((row.path, row.version, row.person), row)
        yield Clip(
            match_unicode_form(row.path),
            row.label,
            speaker=normalise_speaker_name(naming.name) if naming.name else "",
            start_s=start_s,
            end_s=end_s if end_s > start_s else math.inf,
            columns={"person": naming.same_as or row.person},
            location=PersonLocation(row.box, row.heard),
        )


def _check_fingerprints(corrections: Sequence[Correction]) -> None:
    """Refuse a recording whose content differs from that which was corrected."""
    for path, expected in {(row.path, row.fingerprint) for row in corrections if row.fingerprint}:
        if fingerprint(match_unicode_form(path)) not in ("", expected):
            raise UsageError(
                f"{path} is not the recording that was corrected: its content differs. If it was "
                "only converted, empty its cells in the corrections' `fingerprint` column."
            )
