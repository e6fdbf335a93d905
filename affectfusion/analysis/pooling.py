"""Several results files as one study, in which each recording counts once and has one name."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas
from pandas import DataFrame

from affectfusion.analysis.loading import as_measures, load_results
from affectfusion.core.errors import UsageError
from affectfusion.core.notices import listed
from affectfusion.media.paths import printable, shared_parts
from affectfusion.resolver.identity import RecordingIdentity
from affectfusion.resolver.recordings import Recordings, parts_of
from affectfusion.results.correcting import corrected
from affectfusion.results.formats import read_sidecar
from affectfusion.results.reach import ByFile
from affectfusion.results.reading import read
from affectfusion.results.timeline import Timeline

# Every session of `live` has this name, so it goes by its log's.
_LIVE = "live"


@dataclass(frozen=True)
class ResultsFile:
    """`about` is its sidecar. `names` has the study's name for each recording that it adds."""

    path: Path
    about: Mapping[str, Any]
    names: Mapping[str, str]

    @cached_property
    def timeline(self) -> Timeline:
        whole = read(self.path)
        rows = [replace(row, file=self.names[row.file]) for row in whole if row.file in self.names]
        return replace(whole, predictions=rows)


@dataclass(frozen=True)
class Pool:
    files: Sequence[ResultsFile]
    recordings: Recordings
    rows: DataFrame

    def corrected(self, corrections: ByFile) -> DataFrame:
        """The rows under corrections that have been fitted to them."""
        if not corrections.keys() - {""}:
            return self.rows
        tables = [
            as_measures(corrected(file.timeline, corrections).to_pandas(), file.about)
            if corrections.keys() & file.names.values()
            else self.rows[self.rows.file.isin(file.names.values())]
            for file in self.files
        ]
        return pandas.concat(tables, ignore_index=True)


class _Entry(NamedTuple):
    """A recording in the results file with this `number`, and the places of its rows there."""

    number: int
    results: Path
    name: str
    identity: RecordingIdentity
    places: np.ndarray

    @property
    def location(self) -> str:
        return os.path.realpath(self.identity.path or self.results.parent / self.identity.name)


def pooled(paths: Sequence[Path], notes: list[str]) -> Pool:
    """A recording that two files have with the same rows counts once. With other rows it is
    refused, since either might be meant."""
    sidecars = [read_sidecar(path) for path in paths]
    tables = [load_results(path, about) for path, about in zip(paths, sidecars, strict=True)]
    if len({frozenset(name for name in table if name.startswith("p_")) for table in tables}) > 1:
        raise UsageError("these results have different labels, and cannot be put together.")
    entries = [
        _Entry(number, path, name, _identity(name, path, sidecars[number]), places)
        for number, path in enumerate(paths)
        for name, places in tables[number].groupby("file", sort=False).indices.items()
    ]
    kept = list(_each_once(entries, tables, notes))
    names = _distinct_names(kept)
    by_file: list[dict[str, str]] = [{} for _ in paths]
    for entry, name in zip(kept, names, strict=True):
        by_file[entry.number][entry.name] = name
    for number, own in enumerate(by_file):
        table = tables[number].assign(
            file=tables[number].file.map(own).astype(tables[number].file.dtype)
        )
        tables[number] = table[table.file.notna()] if table.file.hasnans else table
    identities = [replace(e.identity, name=name) for e, name in zip(kept, names, strict=True)]
    notes += _about_copies(identities)
    files = [ResultsFile(*file) for file in zip(paths, sidecars, by_file, strict=True) if file[2]]
    return Pool(files, Recordings(identities), pandas.concat(tables, ignore_index=True))


def _identity(name: str, results: Path, about: Mapping[str, Any]) -> RecordingIdentity:
    if name == _LIVE:
        return RecordingIdentity(results.name)
    return RecordingIdentity.of(name, about, results.parent)


def _each_once(
    entries: Sequence[_Entry], tables: Sequence[DataFrame], notes: list[str]
) -> Iterator[_Entry]:
    def same_rows(first: _Entry, second: _Entry) -> bool:
        columns = ["start", "end", *(name for name in tables[0] if name.startswith("p_"))]
        ours, theirs = (
            tables[e.number].iloc[e.places][columns].to_numpy() for e in (first, second)
        )
        return ours.shape == theirs.shape and np.allclose(
            np.sort(ours, axis=0), np.sort(theirs, axis=0), atol=1e-5, equal_nan=True
        )

    earlier: dict[object, list[_Entry]] = defaultdict(list)
    repeated = []
    for entry in entries:
        keys = _keys(entry)
        rivals = (other for key in keys for other in earlier[key] if other.number != entry.number)
        first = next((other for other in rivals if _is_one_recording(other, entry)), None)
        if not first:
            for key in keys:
                earlier[key].append(entry)
            yield entry
        elif same_rows(first, entry):
            repeated.append(entry.identity.name)
        else:
            raise UsageError(
                f"{first.identity.name} of {first.results} and {entry.identity.name} of "
                f"{entry.results} are taken for one recording, and would count twice. Their rows "
                "differ, so give only the results that you mean."
            )
    if repeated:
        notes.append(f"These are in several of the results, and count once: {listed(repeated)}.")


def _keys(entry: _Entry) -> list[object]:
    """Two entries may be one recording only if they share one of these."""
    identity = entry.identity
    # Without a fingerprint or a file, it may be any recording of that name.
    by_name = [] if identity.fingerprint or identity.on_disk else [parts_of(identity.name)[:1]]
    return [entry.location, *filter(None, [identity.fingerprint]), *by_name]


def _is_one_recording(first: _Entry, second: _Entry) -> bool:
    ours, theirs = first.identity, second.identity
    same_place = first.location == second.location
    if ours.fingerprint and theirs.fingerprint:
        # Two files that are kept under different names count apart, as in one results file.
        namesakes = parts_of(ours.name)[:1] == parts_of(theirs.name)[:1]
        kept_apart = ours.on_disk and theirs.on_disk and not (same_place or namesakes)
        return ours.fingerprint == theirs.fingerprint and not kept_apart
    if same_place or _LIVE in (first.name, second.name):
        return same_place
    shorter, longer = sorted((ours.name, theirs.name), key=len)
    within = Path(longer).is_absolute() and shared_parts(map(parts_of, (shorter, longer)))
    return parts_of(shorter) == parts_of(longer) or within == len(parts_of(shorter))


def _distinct_names(entries: Sequence[_Entry]) -> list[str]:
    """Namesakes are told apart by their folders, or else by their results files."""
    counts = Counter(entry.identity.name for entry in entries)
    namesakes = [entry for entry in entries if counts[entry.identity.name] > 1]
    common = shared_parts(Path(entry.location).parent.parts for entry in namesakes)
    locations = Counter(entry.location for entry in namesakes)

    def name(entry: _Entry) -> str:
        if counts[entry.identity.name] == 1:
            return entry.identity.name
        if locations[entry.location] > 1:
            return f"{entry.results.as_posix()}/{entry.identity.name}"
        return printable(Path(*Path(entry.location).parts[common:])).replace(os.sep, "/")

    return list(map(name, entries))


def _about_copies(identities: Sequence[RecordingIdentity]) -> list[str]:
    by_content = defaultdict(list)
    for identity in identities:
        by_content[identity.fingerprint].append(identity.name)
    copies = [
        " and ".join(names[:3]) for content, names in by_content.items() if content and names[1:]
    ]
    return [f"These have the same content, and each counts: {listed(copies)}."] * bool(copies)
