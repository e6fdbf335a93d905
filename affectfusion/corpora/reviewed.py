"""The rows to which someone gave a label in `review`, as examples."""

import math
from collections.abc import Iterator, Sequence

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import counted, notify
from affectfusion.corpora.clip import Clip, Place, speaker_name
from affectfusion.media.fingerprint import fingerprint
from affectfusion.results.corrections import Correction


def read(corrections: Sequence[Correction]) -> Iterator[Clip]:
    """Only a name that the user gave is a speaker's: person 1 is someone else in each recording."""
    # Corrections of two versions may number the same people differently.
    people = {(one.path, one.version, one.person): one for one in corrections if not one.scored}
    labelled = [one for one in corrections if one.label and not one.unusable]
    if blank := sum(not (one.box or one.heard) for one in labelled):
        notify(f"Left out {counted(blank, 'correction')} with neither a face nor a voice to read.")
    for path, content in {(one.path, one.fingerprint) for one in labelled if one.fingerprint}:
        if fingerprint(path) not in ("", content):
            raise UsageError(
                f"{path} is not the recording that was corrected: its content differs. If it was "
                "only converted, empty its cells in the corrections' `fingerprint` column."
            )
    for one in (one for one in labelled if one.box or one.heard):
        start_s, end_s = one.span or (0.0, 0.0)
        who = one if one.called else people.get((one.path, one.version, one.person), one)
        yield Clip(
            one.path,
            one.label,
            speaker=speaker_name(who.name) if who.name else "",
            start_s=start_s,
            end_s=end_s if end_s > start_s else math.inf,
            columns={"person": who.same_as or one.person},
            place=Place(one.box, one.heard),
        )
