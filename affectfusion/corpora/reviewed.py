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
    """Yield a clip for each correction that has a label, and a face box or speech.

    Those marked unusable are skipped, and the user is told of those with neither face nor speech.
    A clip gets a `speaker` only if the user named the person, because a number such as person 1
    means someone else in each recording.

    Raises
    ------
    UsageError
        If a recording's content is no longer what was corrected.
    """
    # A correction without `scored` times names or merges a person in all their rows. The key has
    # the table's format version, because two versions may number the same people differently.
    person_corrections = {
        (row.path, row.version, row.person): row for row in corrections if not row.scored
    }
    labelled = [row for row in corrections if row.label and not row.unusable]
    usable = [row for row in labelled if row.box or row.heard]
    if empty_count := len(labelled) - len(usable):
        count = format_count(empty_count, "correction")
        notify(f"Left out {count} with neither a face nor a voice to read.")
    _check_fingerprints(labelled)
    for row in usable:
        start_s, end_s = row.span or (0.0, 0.0)
        # A name given on this row overrides one given to its person in all rows.
        person_key = (row.path, row.version, row.person)
        name_source = row if row.new_name else person_corrections.get(person_key, row)
        yield Clip(
            match_unicode_form(row.path),
            row.label,
            speaker=normalise_speaker_name(name_source.name) if name_source.name else "",
            start_s=start_s,
            end_s=end_s if end_s > start_s else math.inf,
            columns={"person": name_source.same_as or row.person},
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
