"""Reading the annotation tiers of ELAN (.eaf) and Praat (.TextGrid) files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from affectfusion.core.errors import UsageError
from affectfusion.core.limits import require_size
from affectfusion.resolver.recordings import RecordingIndex

# The suffixes of the files that have tiers, in lower case.
TIER_FILE_SUFFIXES = (".eaf", ".textgrid")
# ELAN's stereotype of a dependent tier whose annotations lie within its parent's, with gaps.
INCLUDED_IN = "Included_In"
# ELAN's stereotype of a dependent tier that divides its parent's annotations, without gaps.
TIME_SUBDIVISION = "Time_Subdivision"
# Stands for both of ELAN's symbolic stereotypes, whose annotations have only their parent's times.
SYMBOLIC = "Symbolic"


class Annotation(NamedTuple):
    """A text on a tier, with its times in seconds of the recording. A point has no length."""

    start_s: float
    end_s: float
    text: str


class Tier(NamedTuple):
    """One tier of annotations. Praat's have only a name and intervals.

    Attributes
    ----------
    name
        The tier's name.
    participant
        Whom it describes. A dependent tier that names nobody inherits its parent's participant.
    intervals
        Its annotations.
    annotator
        Who coded it.
    stereotype
        How it depends on its parent: `INCLUDED_IN`, `TIME_SUBDIVISION` or `SYMBOLIC`. It is "" for
        a tier without a parent.
    root
        The name of its topmost ancestor, or "" for a tier without a parent.
    """

    name: str
    participant: str
    intervals: list[Annotation]
    annotator: str = ""
    stereotype: str = ""
    root: str = ""


class _ElanTier(NamedTuple):
    """Names the parts of the tuple that pympi keeps for a tier.

    Attributes
    ----------
    aligned
        The annotations that have time slots: (start slot, end slot, text, ...) by id.
    referring
        The annotations that have only a parent annotation: (parent's id, text, ...) by id.
    attributes
        The tier's XML attributes.
    ordinal
        Its position in the file.
    """

    aligned: dict[str, tuple[Any, ...]]
    referring: dict[str, tuple[Any, ...]]
    attributes: dict[str, Any]
    ordinal: int


def read_tiers(path: Path, media_name: str = "") -> list[Tier]:
    """Read every tier of an ELAN or Praat file.

    Parameters
    ----------
    path
        An ``.eaf`` or ``.TextGrid`` file.
    media_name
        The name of the linked media file in whose time the annotations are wanted, since ELAN gives
        each its own origin. By default it is the first.

    Raises
    ------
    UsageError
        If the file is too large or cannot be read.
    """
    with _report_read_errors(path):
        return _read_elan(path, media_name) if path.suffix.lower() == ".eaf" else _read_praat(path)


def linked_recordings(path: Path, recordings: RecordingIndex) -> dict[str, str]:
    """Find the recordings that an ELAN file links. Any other kind of file links none.

    A link has a path relative to the ELAN file, and an absolute path on the coder's computer. Each
    is matched whole, or else by its last parts, in case the files have been moved.

    Returns
    -------
    dict
        The linked media file's name, by the recording's name in `recordings`.
    """
    media_names = {}
    for media_paths in linked_media(path):
        for media_path in media_paths:
            matched = recordings.match_cells([media_path], path)
            if name := matched.get(media_path) or recordings.match_moved_path(media_path):
                media_names[name] = media_paths[-1].split("/")[-1]
                break
    return media_names


def linked_media(path: Path) -> list[list[str]]:
    """List the media that an ELAN file links, each by its relative and its absolute path."""
    from pympi import Eaf

    if path.suffix.lower() != ".eaf":
        return []
    with _report_read_errors(path):
        links = Eaf(str(path), suppress_version_warning=True).media_descriptors
    media = []
    for link in links:
        urls = (link.get(key) for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL"))
        if paths := [unquote(url.removeprefix("file://")) for url in urls if url]:
            media.append(paths)
    return media


@contextmanager
def _report_read_errors(path: Path) -> Iterator[None]:
    """Refuse a file that is too large, and turn any failure to read it into a `UsageError`."""
    try:
        require_size(path, path.stat().st_size)
        yield
    except UsageError:
        raise
    except Exception as error:  # pympi and Praat raise anything at all on a damaged file.
        cause = " ".join(str(error).split())
        raise UsageError(f"{path} cannot be read as a {path.suffix} file: {cause}") from error


def _read_elan(path: Path, media_name: str) -> list[Tier]:
    from pympi import Eaf

    document = Eaf(str(path), suppress_version_warning=True)
    unit = document.header.get("TIME_UNITS") or "milliseconds"
    if unit != "milliseconds":
        raise UsageError(f"{path} counts time in {unit}. Save it with ELAN, in milliseconds.")
    origin_ms = _time_origin_ms(document.media_descriptors, media_name)
    elan_tiers = {name: _ElanTier(*parts) for name, parts in document.tiers.items()}
    slots_by_id: dict[str, tuple[str, str]] = {}
    parent_by_id: dict[str, str] = {}
    for elan_tier in elan_tiers.values():
        slots_by_id |= {key: (start, end) for key, (start, end, *_) in elan_tier.aligned.items()}
        parent_by_id |= {key: parent for key, (parent, *_) in elan_tier.referring.items()}
    slot_times_ms = _slot_times_ms(elan_tiers, document.timeslots)

    def annotate(key: str, text: str | None) -> Annotation:
        """Give an annotation its own times, or those of its nearest ancestor that has any."""
        for _ in range(len(parent_by_id)):  # The bound ends a cycle of references.
            if key not in parent_by_id:
                break
            key = parent_by_id[key]
        start_s, end_s = ((slot_times_ms[slot] + origin_ms) / 1000 for slot in slots_by_id[key])
        return Annotation(start_s, end_s, text or "")

    tiers = []
    for name, (aligned, referring, attributes, _) in elan_tiers.items():
        annotations = [annotate(key, text) for key, (_, _, text, *_) in aligned.items()]
        annotations += [annotate(key, text) for key, (_, text, *_) in referring.items()]
        lineage = _lineage(elan_tiers, name)
        participants = (elan_tiers[ancestor].attributes.get("PARTICIPANT") for ancestor in lineage)
        participant = next((person for person in participants if person), "")
        tier = Tier(name, participant, annotations, attributes.get("ANNOTATOR") or "")
        if len(lineage) > 1:
            tier_type = document.linguistic_types.get(attributes.get("LINGUISTIC_TYPE_REF"), {})
            stereotype = (tier_type.get("CONSTRAINTS") or TIME_SUBDIVISION) if aligned else SYMBOLIC
            tier = tier._replace(stereotype=stereotype, root=lineage[-1])
        tiers.append(tier)
    return tiers


def _time_origin_ms(links: Sequence[Mapping[str, Any]], media_name: str) -> int:
    """Return where ELAN's time 0 lies in the linked file of this name, or else in the first."""
    for link in links:
        if unquote(link.get("MEDIA_URL", "")).endswith(f"/{media_name}"):
            return int(link.get("TIME_ORIGIN") or 0)
    return int(links[0].get("TIME_ORIGIN") or 0) if links else 0


def _lineage(tiers: Mapping[str, _ElanTier], name: str) -> list[str]:
    """List the names of a tier, its parent, and so on upwards."""
    lineage = [name]
    while True:
        parent = tiers[lineage[-1]].attributes.get("PARENT_REF")
        if parent is None or parent not in tiers or parent in lineage:
            return lineage
        lineage.append(parent)


def _slot_times_ms(
    tiers: Mapping[str, _ElanTier], slots: Mapping[str, int | None]
) -> dict[str, float]:
    """Give every time slot a time, interpolating those that the file leaves unaligned.

    As in ELAN, a tier's unaligned slots are spread evenly between its aligned ones.
    """
    times_ms: dict[str, float] = {slot: time for slot, time in slots.items() if time is not None}
    parents_first = sorted(tiers, key=lambda name: len(_lineage(tiers, name)))
    for name in parents_first:
        next_slots = {start: end for start, end, *_ in tiers[name].aligned.values()}
        for first in [slot for slot in next_slots if slot in times_ms]:
            run = [first, next_slots.pop(first)]
            while run[-1] not in times_ms and run[-1] in next_slots:
                run.append(next_slots.pop(run[-1]))
            if run[-1] in times_ms:
                run_ms = np.linspace(times_ms[first], times_ms[run[-1]], len(run))
                times_ms.update(zip(run, run_ms.tolist(), strict=True))
    # Any that are left lie between their neighbours in the file, which lists slots in time order.
    if not times_ms:
        return dict.fromkeys(slots, 0.0)
    known_ms = {index: times_ms[slot] for index, slot in enumerate(slots) if slot in times_ms}
    all_ms = np.interp(range(len(slots)), list(known_ms), list(known_ms.values()))
    return dict(zip(slots, all_ms.tolist(), strict=True))


def _read_praat(path: Path) -> list[Tier]:
    """Read a TextGrid with Praat itself, leaving out intervals and points without text."""
    import parselmouth
    from parselmouth.praat import call

    grid: Any = parselmouth.read(str(path))
    tiers = []
    for tier in range(1, call(grid, "Get number of tiers") + 1):
        kind = "interval" if call(grid, "Is interval tier", tier) else "point"
        start, end = ("start time", "end time") if kind == "interval" else ("time", "time")
        annotations = []
        for number in range(1, call(grid, f"Get number of {kind}s", tier) + 1):
            if text := call(grid, f"Get label of {kind}", tier, number).strip():
                start_s = call(grid, f"Get {start} of {kind}", tier, number)
                end_s = call(grid, f"Get {end} of {kind}", tier, number)
                annotations.append(Annotation(start_s, end_s, text))
        tiers.append(Tier(call(grid, "Get tier name", tier), "", annotations))
    return tiers
