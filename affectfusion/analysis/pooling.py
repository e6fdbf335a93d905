"""Pool several files of results into one table, with each recording once and under a unique name.

A recording that is in several files is deduplicated, by its fingerprint or else by its path and
name. Different recordings that share a name are given different names.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from pandas import DataFrame

from affectfusion.analysis.loading import load_results, select_analysis_columns
from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.core.notices import format_list
from affectfusion.media.paths import common_prefix_length, printable_path
from affectfusion.resolver.identity import RecordingIdentity
from affectfusion.resolver.recordings import RecordingIndex, reversed_parts
from affectfusion.results.correction_applying import apply_corrections
from affectfusion.results.correction_matching import CorrectionsByFile
from affectfusion.results.outputs import read_sidecar
from affectfusion.results.reading import read
from affectfusion.results.timeline import Timeline

# The `file` in the rows of every session of `live`. A study names such a session after its log.
_LIVE = "live"


@dataclass(frozen=True)
class ResultsFile:
    """One file of results within a study.

    Attributes
    ----------
    path
        The file.
    sidecar
        Its sidecar's content, which is empty if it has none.
    study_names
        Maps a recording's name in this file to its unique name in the study. Recordings that were
        dropped as duplicates are absent.
    """

    path: Path
    sidecar: Mapping[str, Any]
    study_names: Mapping[str, str]

    @cached_property
    def timeline(self) -> Timeline:
        """Its recordings as predictions, under the study's names. This reads the file again."""
        timeline = read(self.path)
        predictions = [
            replace(prediction, file=self.study_names[prediction.file])
            for prediction in timeline
            if prediction.file in self.study_names
        ]
        return replace(timeline, predictions=predictions)


@dataclass(frozen=True)
class Pool:
    """All of a study's results, as they were scored.

    Attributes
    ----------
    files
        The files that contribute a recording.
    recordings
        The recordings' identities, under the study's names.
    rows
        The rows of all recordings, with the study's names in `file`.
    """

    files: Sequence[ResultsFile]
    recordings: RecordingIndex
    rows: DataFrame

    @cached_property
    def sidecars(self) -> list[Mapping[str, Any]]:
        """One sidecar for each recording, so a file's sidecar is repeated for each one in it."""
        sidecars = []
        for file in self.files:
            sidecars += [file.sidecar] * len(file.study_names)
        return sidecars

    def correct_rows(self, corrections: CorrectionsByFile) -> DataFrame:
        """Return the rows with corrections applied, which must already be matched to them."""
        if not corrections.keys() - {""}:  # Those under "" are for recordings that the pool lacks.
            return self.rows
        tables = []
        for file in self.files:
            names = file.study_names.values()
            if corrections.keys() & names:
                timeline = apply_corrections(file.timeline, corrections)
                tables.append(select_analysis_columns(timeline.to_pandas(), file.sidecar))
            else:
                tables.append(self.rows[self.rows.file.isin(names)])
        return pandas.concat(tables, ignore_index=True)


@dataclass(frozen=True)
class _Entry:
    """One recording in one file of results.

    Attributes
    ----------
    file_index, results_path
        Which of the files it is in.
    stored_name
        Its value in that file's `file` column.
    identity
        What the sidecar and the disk tell of it.
    row_positions
        The positions of its rows in that file.
    """

    file_index: int
    results_path: Path
    stored_name: str
    identity: RecordingIdentity
    row_positions: Array

    @property
    def location(self) -> str:
        """The recording's real path. If that is unknown, it is taken to be beside the results."""
        return os.path.realpath(self.identity.path or self.results_path.parent / self.identity.name)


def load_and_pool(paths: Sequence[Path], notes: list[str]) -> Pool:
    """Load files of results as one study. A recording that several have counts once.

    Parameters
    ----------
    paths
        The files of results.
    notes
        Receives notes on repeated recordings, and on different ones with the same content.

    Raises
    ------
    UsageError
        If the files have different labels, or if two have one recording with different rows, since
        either might be meant.
    """
    sidecars = [read_sidecar(path) for path in paths]
    tables = [load_results(path, sidecar) for path, sidecar in zip(paths, sidecars, strict=True)]
    if len({frozenset(_probability_columns(table)) for table in tables}) > 1:
        raise UsageError("these results have different labels, and cannot be put together.")
    entries = []
    for index, path in enumerate(paths):
        for name, positions in tables[index].groupby("file", sort=False).indices.items():
            identity = _identify(name, path, sidecars[index])
            entries.append(_Entry(index, path, name, identity, positions))
    entries = _deduplicate(entries, tables, notes)

    identities = []
    study_names: list[dict[str, str]] = [{} for _ in paths]
    for entry, name in zip(entries, _make_unique_names(entries), strict=True):
        study_names[entry.file_index][entry.stored_name] = name
        identities.append(replace(entry.identity, name=name))
    notes += _note_copies(identities)

    files = []
    for index, names in enumerate(study_names):
        tables[index] = _rename_recordings(tables[index], names)
        if names:
            files.append(ResultsFile(paths[index], sidecars[index], names))
    return Pool(files, RecordingIndex(identities), pandas.concat(tables, ignore_index=True))


def _probability_columns(table: DataFrame) -> list[str]:
    return [name for name in table if name.startswith("p_")]


def _identify(name: str, results_path: Path, sidecar: Mapping[str, Any]) -> RecordingIdentity:
    if name == _LIVE:
        return RecordingIdentity(results_path.name)
    return RecordingIdentity.from_sidecar(name, sidecar, results_path.parent)


def _rename_recordings(table: DataFrame, new_names: Mapping[str, str]) -> DataFrame:
    """Replace the names in `file`, and drop the rows of recordings that have no new name."""
    table = table.assign(file=table.file.map(new_names).astype(table.file.dtype))
    return table[table.file.notna()] if table.file.hasnans else table


def _deduplicate(
    entries: Sequence[_Entry], tables: Sequence[DataFrame], notes: list[str]
) -> list[_Entry]:
    """Keep each recording's first entry, and note the repeats.

    Two entries in one results file always count as two recordings. A repeat whose rows differ from
    the first entry's raises `UsageError`.
    """
    unique, repeated_names = [], []
    unique_by_key: dict[object, list[_Entry]] = defaultdict(list)
    for entry in entries:
        keys = _blocking_keys(entry)
        matches = (
            candidate
            for candidate in chain.from_iterable(unique_by_key[key] for key in keys)
            if candidate.file_index != entry.file_index and _is_same_recording(candidate, entry)
        )
        original = next(matches, None)
        if original is None:
            unique.append(entry)
            for key in keys:
                unique_by_key[key].append(entry)
        elif _have_same_rows(original, entry, tables):
            repeated_names.append(entry.identity.name)
        else:
            raise UsageError(
                f"{original.identity.name} of {original.results_path} and {entry.identity.name} of "
                f"{entry.results_path} are taken for one recording, and would count twice. Their "
                "rows differ, so give only the results that you mean."
            )
    if repeated_names:
        notes.append(
            f"These are in several of the results, and count once: {format_list(repeated_names)}."
        )
    return unique


def _blocking_keys(entry: _Entry) -> list[object]:
    """List an entry's blocking keys: two entries are compared only if they share one."""
    identity = entry.identity
    if identity.fingerprint:
        return [entry.location, identity.fingerprint]
    if identity.on_disk:
        return [entry.location]
    # Without a fingerprint or a file, it may be any recording with that base name.
    return [entry.location, _base_name(identity)]


def _base_name(identity: RecordingIdentity) -> tuple[str, ...]:
    """Return the last part of a recording's name, normalised. An empty name has no parts."""
    return reversed_parts(identity.name)[:1]


def _is_same_recording(first: _Entry, second: _Entry) -> bool:
    """Compare two entries by fingerprint if both have one, else by location, else by name."""
    a, b = first.identity, second.identity
    same_location = first.location == second.location
    if a.fingerprint and b.fingerprint:
        # Two copies on disk with different names are two recordings, as within one results file.
        same_base_name = _base_name(a) == _base_name(b)
        are_separate_copies = a.on_disk and b.on_disk and not (same_location or same_base_name)
        return a.fingerprint == b.fingerprint and not are_separate_copies
    if same_location or _LIVE in (first.stored_name, second.stored_name):
        return same_location
    # Only the names are left. They must be equal, or one an absolute path that ends in the other.
    shorter, longer = sorted((a.name, b.name), key=len)
    shorter_parts, longer_parts = reversed_parts(shorter), reversed_parts(longer)
    if Path(longer).is_absolute():
        return common_prefix_length([shorter_parts, longer_parts]) == len(shorter_parts)
    return shorter_parts == longer_parts


def _have_same_rows(first: _Entry, second: _Entry, tables: Sequence[DataFrame]) -> bool:
    """Compare two entries' times and probabilities, whatever their order and rounding."""
    columns = ["start", "end", *_probability_columns(tables[0])]

    def sorted_values(entry: _Entry) -> Array:
        rows = tables[entry.file_index].iloc[entry.row_positions]
        return np.sort(rows[columns].to_numpy(), axis=0)

    a, b = sorted_values(first), sorted_values(second)
    return a.shape == b.shape and np.allclose(a, b, atol=1e-5, equal_nan=True)


def _make_unique_names(entries: Sequence[_Entry]) -> list[str]:
    """Give each entry a unique name, by prefixing the names that clash.

    The prefix is the folders that tell them apart: two `talk.mp4` become `p01/talk.mp4` and
    `p02/talk.mp4`. If their locations are equal too, it is the path of their results file.
    """
    name_counts = Counter(entry.identity.name for entry in entries)
    clashing = [entry for entry in entries if name_counts[entry.identity.name] > 1]
    common_depth = common_prefix_length(Path(entry.location).parent.parts for entry in clashing)
    location_counts = Counter(entry.location for entry in clashing)

    def unique_name(entry: _Entry) -> str:
        if name_counts[entry.identity.name] == 1:
            return entry.identity.name
        if location_counts[entry.location] > 1:
            return f"{entry.results_path.as_posix()}/{entry.identity.name}"
        below_common_folder = Path(*Path(entry.location).parts[common_depth:])
        return printable_path(below_common_folder).replace(os.sep, "/")

    return [unique_name(entry) for entry in entries]


def _note_copies(identities: Sequence[RecordingIdentity]) -> list[str]:
    """Make a note if recordings that are analysed separately have the same fingerprint."""
    names_by_fingerprint = defaultdict(list)
    for identity in identities:
        if identity.fingerprint:
            names_by_fingerprint[identity.fingerprint].append(identity.name)
    copies = [" and ".join(names[:3]) for names in names_by_fingerprint.values() if len(names) > 1]
    return (
        [f"These have the same content, and each counts: {format_list(copies)}."] if copies else []
    )
