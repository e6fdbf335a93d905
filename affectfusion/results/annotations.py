"""One recording's predictions as ELAN, Praat and WebVTT files."""

import html
import mimetypes
import re
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from unicodedata import category

from affectfusion.core.branches import BUILT_IN_BRANCHES
from affectfusion.core.errors import MediaError
from affectfusion.face.action_units import active_units
from affectfusion.face.states import STATES
from affectfusion.media.paths import relative_url
from affectfusion.resolver.identity import RecordingIdentity
from affectfusion.resolver.sounds import scored_sound
from affectfusion.results.prediction import Prediction
from affectfusion.results.tiers import Interval

_UNFIT = ("Cc", "Cs", "Cn", "Zl", "Zp")
_DESCRIBED = (*STATES, "compound", "cue", "reason")
_BUILT_IN_KINDS = tuple(branch.name for branch in BUILT_IN_BRANCHES)
# The kind of a branch's tier. An added branch's ends in "branch", so that it can be told from a
# tier of the user's when the file is read again.
BRANCH_KIND = re.compile("|".join([*_BUILT_IN_KINDS, r"\w+ branch"]))
_KINDS = ("emotion", BRANCH_KIND.pattern, "action units", *_DESCRIBED, "error", "events")
OUR_TIER = re.compile(rf"(?P<person>.+?) (?P<kind>{'|'.join(_KINDS)})( \d+)?")


def tiers(predictions: Sequence[Prediction]) -> dict[tuple[str, str], list[Interval]]:
    """Intervals by person and kind. Within a tier none overlap; those that would, spill over
    into a numbered tier, since neither ELAN nor Praat allows it."""
    found: dict[tuple[str, str], list[Interval]] = defaultdict(list)
    for one in predictions:
        words = {
            "emotion": one.label,
            **{_branch_kind(name): label for name, label in one.branch_labels.items()},
            "action units": " ".join(active_units(one.details)),
            **{name: one.details.get(name) for name in _DESCRIBED},
            "error": one.error,
        }
        intervals = [(kind, *one.span, text) for kind, text in words.items() if text]
        intervals += [("events", event.start, event.end, event.kind) for event in one.events]
        for kind, start, end, text in intervals:
            times = round(start, 3), round(end, 3)
            found[_one_line(one.person or "file"), kind].append((*times, _one_line(text)))
    spread: dict[tuple[str, str], list[Interval]] = defaultdict(list)
    for (person, kind), own in found.items():
        for start, end, text in sorted(set(own)):
            name, number = kind, 1
            while spread[person, name] and spread[person, name][-1][1] > start:
                number += 1
                name = f"{kind} {number}"
            spread[person, name].append((start, max(end, round(start + 0.001, 3)), text))
    return spread


def write_elan(path: Path, predictions: Sequence[Prediction], about: Mapping[str, Any]) -> None:
    """It links the recording and any separate sound, which the sidecar's `about` leads to."""
    from pympi import Eaf

    document = Eaf(author="affectfusion")
    document.remove_tier("default")
    name = predictions[0].file
    linked = [RecordingIdentity.of(name, about).path or Path(name)]
    with suppress(MediaError):  # The rows say so, if there is none.
        linked += filter(None, [scored_sound(linked[0], name, about)])
    for media in map(Path.resolve, linked):
        kind = mimetypes.guess_type(media.name)[0] or "video/*"
        document.add_linked_file(media.as_uri(), _one_line(relative_url(media, path)), kind)
    for (person, name), intervals in tiers(predictions).items():
        document.add_tier(f"{person} {name}", part=person)
        for start, end, text in intervals:
            document.add_annotation(
                f"{person} {name}", round(start * 1000), round(end * 1000), text
            )
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        document.to_file(own := str(Path(folder, "new.eaf")))  # It would move `path` aside.
        path.write_bytes(Path(own).read_bytes())


def write_textgrid(path: Path, predictions: Sequence[Prediction]) -> None:
    from praatio import textgrid

    found = tiers(predictions) or {("file", "emotion"): []}
    ends = [*(one.span[1] for one in predictions), *(own[-1][1] for own in found.values() if own)]
    end_s = max([0.001, *ends])
    grid = textgrid.Textgrid(0, end_s)
    for (person, name), intervals in found.items():
        grid.addTier(textgrid.IntervalTier(f"{person} {name}", intervals, 0, end_s))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def write_webvtt(path: Path, predictions: Sequence[Prediction]) -> None:
    cues = ["WEBVTT"]
    for one in predictions:
        if one.label:
            start, end = one.span
            person, label = (html.escape(_one_line(str(text))) for text in (one.person, one.label))
            times = f"{_clock(start)} --> {_clock(max(end, start + 0.001))}"
            cues.append(f"{times}\n<v {person}>{person}: {label} ({one.confidence:.0%})")
    path.write_text("\n\n".join(cues) + "\n", "utf-8")


def _branch_kind(name: str) -> str:
    return name if name in _BUILT_IN_KINDS else f"{name} branch"


def _one_line(text: str) -> str:
    """Without line breaks and control characters, which these formats cannot hold in a name."""
    return "".join(c if category(c) not in _UNFIT else " " for c in text).strip() or "?"


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
