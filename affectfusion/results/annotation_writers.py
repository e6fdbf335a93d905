"""Writing one recording's predictions as an ELAN file, a Praat TextGrid or WebVTT subtitles.

In the first two, each person has a tier for each kind of result, such as "1 emotion" or "1 face".
Rows without a person go under the name "file".
"""

import html
import mimetypes
import re
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any
from unicodedata import category

from affectfusion.core.branches import BUILT_IN_BRANCHES
from affectfusion.core.errors import MediaError
from affectfusion.face.action_units import active_units
from affectfusion.face.states import FACE_STATES
from affectfusion.media.paths import relative_url
from affectfusion.resolver.identity import RecordingIdentity
from affectfusion.resolver.sounds import find_scored_audio
from affectfusion.results.prediction import Prediction
from affectfusion.results.tiers import Annotation

# The Unicode categories that these formats cannot hold: control characters, surrogates, unassigned
# code points, and line and paragraph separators.
_FORBIDDEN_CATEGORIES = ("Cc", "Cs", "Cn", "Zl", "Zp")
# The columns of text that get a tier each.
_TEXT_DETAILS = (*FACE_STATES, "compound", "cue", "reason")
# A tier's kind is its name after the person's, such as "face" in "1 face". These are the kinds of
# the built-in branches' tiers.
_BUILT_IN_KINDS = tuple(branch.name for branch in BUILT_IN_BRANCHES)
# The kind of a branch's tier. An added branch's ends in "branch", so that it can be told from a
# tier of the user's when the file is read again.
BRANCH_KIND = re.compile("|".join([*_BUILT_IN_KINDS, r"\w+ branch"]))
# A pattern for each kind of tier.
_KINDS = ("emotion", BRANCH_KIND.pattern, "action units", *_TEXT_DETAILS, "error", "events")
# The name of a tier that this module wrote: the person, the kind, and perhaps a number.
RESULT_TIER_NAME = re.compile(rf"(?P<person>.+?) (?P<kind>{'|'.join(_KINDS)})( \d+)?")
# The length in seconds of an annotation for something that lasts no time, such as a picture.
_MIN_DURATION_S = 0.001

# Annotations by their person and their kind of tier.
_Tiers = dict[tuple[str, str], list[Annotation]]


def write_elan(path: Path, predictions: Sequence[Prediction], sidecar: Mapping[str, Any]) -> None:
    """Write an ELAN file that links the recording, and any separate audio file.

    Parameters
    ----------
    path
        The ``.eaf`` file.
    predictions
        One recording's rows, at least one.
    sidecar
        Their sidecar, which says where those files are.
    """
    from pympi import Eaf

    document = Eaf(author="affectfusion")
    document.remove_tier("default")
    for media in _media_files(predictions[0].file, sidecar):
        mime_type, _ = mimetypes.guess_type(media.name)
        url = _single_line(relative_url(media, path))
        document.add_linked_file(media.as_uri(), url, mime_type or "video/*")
    for (person, kind), annotations in _build_tiers(predictions).items():
        tier_name = f"{person} {kind}"
        document.add_tier(tier_name, part=person)
        for start_s, end_s, text in annotations:
            document.add_annotation(tier_name, round(start_s * 1000), round(end_s * 1000), text)
    # pympi renames any file that is in its way, so it writes into an empty folder.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, "new.eaf")
        document.to_file(str(draft))
        path.write_bytes(draft.read_bytes())


def write_textgrid(path: Path, predictions: Sequence[Prediction]) -> None:
    """Write one recording's rows as a Praat TextGrid, which always has at least one tier."""
    from praatio import textgrid

    tiers = _build_tiers(predictions) or {("file", "emotion"): []}
    row_ends_s = [row.end or 0.0 for row in predictions]
    annotation_ends_s = [end_s for _, end_s, _ in chain.from_iterable(tiers.values())]
    grid_end_s = max([_MIN_DURATION_S, *row_ends_s, *annotation_ends_s])
    grid = textgrid.Textgrid(0, grid_end_s)
    for (person, kind), annotations in tiers.items():
        grid.addTier(textgrid.IntervalTier(f"{person} {kind}", annotations, 0, grid_end_s))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def write_webvtt(path: Path, predictions: Sequence[Prediction]) -> None:
    """Write a subtitle, such as "1: happiness (83%)", for each row that has a label."""
    blocks = ["WEBVTT"]
    for row in predictions:
        if row.label:
            start_s, end_s = row.span
            person = html.escape(_single_line(str(row.person)))
            label = html.escape(_single_line(row.label))
            times = f"{_timestamp(start_s)} --> {_timestamp(max(end_s, start_s + _MIN_DURATION_S))}"
            confidence = "" if row.confidence is None else f" ({row.confidence:.0%})"
            blocks.append(f"{times}\n<v {person}>{person}: {label}{confidence}")
    path.write_text("\n\n".join(blocks) + "\n", "utf-8")


def _media_files(name: str, sidecar: Mapping[str, Any]) -> list[Path]:
    """List the absolute paths of a recording, and of the separate audio that it was scored with."""
    recording = RecordingIdentity.from_sidecar(name, sidecar).path or Path(name)
    files = [recording]
    with suppress(MediaError):  # If the audio file is missing, the rows report that.
        if audio := find_scored_audio(recording, name, sidecar):
            files.append(audio)
    return [file.resolve() for file in files]


def _build_tiers(predictions: Sequence[Prediction]) -> _Tiers:
    """Sort the rows' annotations into tiers, each in the order of time.

    Neither ELAN nor Praat allows overlaps within a tier. An annotation that would overlap goes into
    a numbered tier of its kind, such as "events 2".
    """
    tiers: _Tiers = defaultdict(list)
    for (person, kind), annotations in _collect_annotations(predictions).items():
        for start_s, end_s, text in sorted(set(annotations)):
            tier, number = tiers[person, kind], 1
            while tier and tier[-1].end_s > start_s:
                number += 1
                tier = tiers[person, f"{kind} {number}"]
            tier.append(Annotation(start_s, max(end_s, round(start_s + _MIN_DURATION_S, 3)), text))
    return tiers


def _collect_annotations(predictions: Sequence[Prediction]) -> _Tiers:
    """Make an annotation of each label, description and event. They may overlap."""
    annotations: _Tiers = defaultdict(list)
    for row in predictions:
        text_by_kind = {
            "emotion": row.label,
            **{_branch_kind(name): label for name, label in row.branch_labels.items()},
            "action units": " ".join(active_units(row.details)),
            **{name: row.details.get(name) for name in _TEXT_DETAILS},
            "error": row.error,
        }
        entries = [(kind, *row.span, text) for kind, text in text_by_kind.items() if text]
        entries += [("events", event.start, event.end, event.kind) for event in row.events]
        person = _single_line(row.person or "file")
        for kind, start_s, end_s, text in entries:
            annotation = Annotation(round(start_s, 3), round(end_s, 3), _single_line(text))
            annotations[person, kind].append(annotation)
    return annotations


def _branch_kind(name: str) -> str:
    return name if name in _BUILT_IN_KINDS else f"{name} branch"


def _single_line(text: str) -> str:
    """Replace line breaks and control characters with spaces. Empty text becomes "?"."""
    characters = (" " if category(char) in _FORBIDDEN_CATEGORIES else char for char in text)
    return "".join(characters).strip() or "?"


def _timestamp(seconds: float) -> str:
    """Format a time as WebVTT's hh:mm:ss.ttt."""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
