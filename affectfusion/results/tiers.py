"""Reading ELAN and Praat files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from affectfusion.core.errors import UsageError
from affectfusion.core.limits import require_size
from affectfusion.resolver.recordings import Recordings

TIERED = (".eaf", ".textgrid")
Interval = tuple[float, float, str]
# ELAN's stereotypes of a dependent tier. The others have no times but their parent's.
INCLUDED_IN, TIME_SUBDIVISION = "Included_In", "Time_Subdivision"
SYMBOLIC = "Symbolic"


class Tier(NamedTuple):
    """Its intervals are in the recording's seconds, and a point is one without length.

    Praat has only names. In ELAN, a dependent tier has a `stereotype`, its topmost parent's name as
    its `root`, and its parent's `participant` unless it has its own.
    """

    name: str
    participant: str
    intervals: list[Interval]
    annotator: str = ""
    stereotype: str = ""
    root: str = ""


def read_tiers(path: Path, recording: str = "") -> list[Tier]:
    """`recording` names the linked file whose clock is meant."""
    with _reading(path):
        return _elan(path, recording) if path.suffix.lower() == ".eaf" else _praat(path)


def linked_recordings(path: Path, recordings: Recordings) -> dict[str, str]:
    """Those that an ELAN file links, each with the name of the linked file.

    A link has a path from the ELAN file, and a whole path on the coder's computer. Where neither
    leads to a recording, the end of the path may.
    """
    from pympi import Eaf

    if path.suffix.lower() != ".eaf":
        return {}
    with _reading(path):
        linked = Eaf(str(path), suppress_version_warning=True).media_descriptors
    names = {}
    for media in linked:
        urls = (media.get(key) for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL"))
        paths = [unquote(url.removeprefix("file://")) for url in urls if url]
        for cell in paths:
            if name := recordings.named([cell], path).get(cell) or recordings.moved(cell):
                names[name] = paths[-1].rpartition("/")[2]
                break
    return names


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        require_size(path, path.stat().st_size)
        yield
    except UsageError:
        raise
    except Exception as error:  # Both libraries raise anything at all on a damaged file.
        cause = " ".join(str(error).split())
        raise UsageError(f"{path} cannot be read as a {path.suffix} file: {cause}") from error


def _elan(path: Path, recording: str) -> list[Tier]:
    from pympi import Eaf

    document = Eaf(str(path), suppress_version_warning=True)
    if (unit := document.header.get("TIME_UNITS") or "milliseconds") != "milliseconds":
        raise UsageError(f"{path} counts time in {unit}. Save it with ELAN, in milliseconds.")
    linked = document.media_descriptors
    own = [one for one in linked if unquote(one.get("MEDIA_URL", "")).endswith(f"/{recording}")]
    origin_ms = int(next((media.get("TIME_ORIGIN") for media in [*own, *linked]), None) or 0)
    aligned: dict[str, tuple[str, str]] = {}
    parents: dict[str, str] = {}
    for alignable, referring, *_ in document.tiers.values():
        aligned |= {key: annotation[:2] for key, annotation in alignable.items()}
        parents |= {key: annotation[0] for key, annotation in referring.items()}
    slots_ms = _slot_times(document)

    def interval(key: str, text: str | None) -> Interval:
        for _ in parents:
            if key not in parents:
                break
            key = parents[key]
        start_s, end_s = ((slots_ms[slot] + origin_ms) / 1000 for slot in aligned[key])
        return start_s, end_s, text or ""

    tiers = []
    for name, (alignable, referring, about, _) in document.tiers.items():
        intervals = [interval(key, annotation[2]) for key, annotation in alignable.items()]
        intervals += [interval(key, annotation[1]) for key, annotation in referring.items()]
        lineage = _lineage(document.tiers, name)
        named = (document.tiers[tier][2].get("PARTICIPANT") for tier in lineage)
        tier = Tier(name, next(filter(None, named), ""), intervals, about.get("ANNOTATOR") or "")
        if len(lineage) > 1:
            kind = document.linguistic_types.get(about.get("LINGUISTIC_TYPE_REF"), {})
            stereotype = (kind.get("CONSTRAINTS") or TIME_SUBDIVISION) if alignable else SYMBOLIC
            tier = tier._replace(stereotype=stereotype, root=lineage[-1])
        tiers.append(tier)
    return tiers


def _lineage(tiers: Mapping[str, Any], name: str) -> list[str]:
    """The tier, its parent, and so on."""
    lineage = [name]
    while (parent := tiers[lineage[-1]][2].get("PARENT_REF")) in tiers and parent not in lineage:
        lineage.append(parent)
    return lineage


def _slot_times(document: Any) -> dict[str, float]:
    """In milliseconds. ELAN spreads a tier's unaligned slots evenly between its aligned ones."""
    times_ms = {slot: value for slot, value in document.timeslots.items() if value is not None}
    by_depth = sorted(document.tiers, key=lambda name: len(_lineage(document.tiers, name)))
    for name in by_depth:
        following = {start: end for start, end, *_ in document.tiers[name][0].values()}
        for first in [slot for slot in following if slot in times_ms]:
            chain = [first, following.pop(first)]
            while chain[-1] not in times_ms and chain[-1] in following:
                chain.append(following.pop(chain[-1]))
            if chain[-1] in times_ms:
                spread = np.linspace(times_ms[first], times_ms[chain[-1]], len(chain))
                times_ms.update(zip(chain, spread.tolist(), strict=True))
    # Any that are left lie between their neighbours in the list, which is in the order of time.
    slots = list(document.timeslots)
    known = [place for place, slot in enumerate(slots) if slot in times_ms]
    values = [times_ms[slots[place]] for place in known]
    spread = np.interp(range(len(slots)), known, values) if known else np.zeros(len(slots))
    return dict(zip(slots, spread.tolist(), strict=True))


def _praat(path: Path) -> list[Tier]:
    import parselmouth
    from parselmouth.praat import call

    grid: Any = parselmouth.read(str(path))
    tiers = []
    for tier in range(1, call(grid, "Get number of tiers") + 1):
        kind = "interval" if call(grid, "Is interval tier", tier) else "point"
        times = ("start time", "end time") if kind == "interval" else ("time", "time")
        intervals = []
        for number in range(1, call(grid, f"Get number of {kind}s", tier) + 1):
            if text := call(grid, f"Get label of {kind}", tier, number).strip():
                start_s, end_s = (
                    call(grid, f"Get {time} of {kind}", tier, number) for time in times
                )
                intervals.append((start_s, end_s, text))
        tiers.append(Tier(call(grid, "Get tier name", tier), "", intervals))
    return tiers
