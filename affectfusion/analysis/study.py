"""A whole study's tables, from its files."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from pandas import DataFrame

from affectfusion.analysis import coders, coupling, summaries
from affectfusion.analysis.events import FIGURES, responses, time_courses
from affectfusion.analysis.pooling import Pool, pooled
from affectfusion.analysis.reviewed import Reviewed, unapplied
from affectfusion.analysis.series import WHO, each_series, measures_in
from affectfusion.analysis.sheets.codes import read_codes
from affectfusion.analysis.sheets.events import read_events
from affectfusion.analysis.sheets.folders import each_once
from affectfusion.analysis.sheets.participants import read_participants
from affectfusion.core.branches import load_branches, reads_picture
from affectfusion.core.errors import UsageError
from affectfusion.core.headers import key
from affectfusion.core.notices import listed
from affectfusion.resolver.people import Roster
from affectfusion.results.columns import Columns
from affectfusion.results.schema import GROUPS

TABLES = (
    *("people", "events", "time_courses", "synchrony", "synchrony_windows"),
    *("agreement", "confusions", "reliability"),
)
_CONDITIONS = ("condition", "trial_type", "emotion", "category", "type", "group")
_MOST_CONDITIONS = 12


@dataclass(frozen=True)
class Settings:
    """Seconds before an event, of one that has no length, and between two people."""

    baseline: float = 1.0
    window: float = 3.0
    max_lag: float = 5.0
    by: str | None = None
    measures: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("baseline", "window", "max_lag"):
            if not (0 < getattr(self, name) < math.inf or (name, self.max_lag) == ("max_lag", 0)):
                raise UsageError(f"{name} must be a number of seconds above 0.")


@dataclass(frozen=True)
class Findings:
    """`tables` are by the names in `TABLES`. `headline` are the measures to plot, `by` the column
    that holds the conditions, and `sidecars` what each recording's results say of how they were
    made. `corrected` counts what was done in `review`."""

    tables: Mapping[str, DataFrame]
    notes: Sequence[str]
    settings: Settings
    headline: Sequence[str]
    by: str | None
    recordings: int
    damaged: Sequence[str]
    sidecars: Sequence[Mapping[str, Any]]
    corrected: Mapping[str, int]


def study(
    results: Sequence[Path],
    participants: Sequence[Path],
    events: Sequence[Path],
    codes: Sequence[Path],
    corrections: Sequence[Path],
    settings: Settings,
    notes: list[str],
) -> Findings:
    pool = pooled(each_once(results), notes)
    reviewed = Reviewed.of(pool, each_once(corrections))
    rows, sidecars = reviewed.rows, [file.about for file in pool.files for _ in file.names]
    roster, measures = reviewed.roster(), measures_in(rows, settings.measures)
    columns = Columns.of_header(
        list(rows), {name for file in pool.files for name in file.about.get("ratings", ())}
    )
    usual = columns.ratings or [f"p_{label}" for label in columns.labels]
    headline = list(settings.measures or (name for name in usual if name in measures))[:8]
    damaged = list(rows.file[rows.error.notna()].unique())
    notes += _about_the_results(roster, damaged, sidecars) + reviewed.notes()
    notes += unapplied(results, [*corrections, *codes])
    # All sheets first, so that a fault in one shows before the long work.
    about = _own_columns(rows, columns.carried)
    if participants:
        given = read_participants(each_once(participants), roster, notes)
        about = about.drop(columns=given.columns.difference(WHO), errors="ignore").merge(
            given, "left"
        )
    lengths_s = _lengths_s(pool)
    happened = _described(read_events(events, roster, lengths_s, settings.window, notes), about)
    coded, renaming = read_codes(
        each_once(codes), reviewed, roster, columns.labels, lengths_s, notes
    )
    by = _conditions(happened, settings.by)
    notes += _about_the_events(rows, happened, settings.baseline)
    locked, compared = rows if events else rows[:0], pool.corrected(renaming) if codes else rows[:0]
    baseline, max_lag, held = settings.baseline, settings.max_lag, _held(measures, sidecars)
    windows = coupling.synchrony_windows(rows, max_lag=max_lag, measures=headline)
    tables = {
        "people": _with(about, summaries.people(rows, measures=measures)),
        "events": responses(locked, happened, baseline=baseline, measures=measures, held=held),
        "time_courses": time_courses(
            locked, happened, by=by, baseline=baseline, measures=headline, held=held
        ),
        "synchrony": _with(about, coupling.synchrony(rows, max_lag=max_lag, measures=measures)),
        "synchrony_windows": _with(about, windows),
        "agreement": coders.agreement(compared, coded),
        "confusions": coders.confusions(compared, coded),
        "reliability": coders.reliability(compared, coded).query("coders > 1"),
    }
    recordings, counts = len(roster.people), reviewed.counts()
    return Findings(tables, notes, settings, headline, by, recordings, damaged, sidecars, counts)


def _own_columns(rows: DataFrame, added: Sequence[str]) -> DataFrame:
    """A row for each person, with what someone `added` to the results that is theirs throughout."""
    people = rows.groupby(WHO, sort=False)[[name for name in added if rows[name].dtype != float]]
    steady = (people.nunique() <= 1).all()
    return people.first().loc[:, steady].reset_index()


def _with(about: DataFrame, table: DataFrame) -> DataFrame:
    """With the participants' columns after the people's names: for a pair, ending in _a and _b."""
    people = [name for name in table if name in ("person", "person_a", "person_b")]
    added = []
    for person in people:
        own = about.set_index(WHO).add_suffix(person.removeprefix("person"))
        own = own.rename(columns={name: f"participants_{name}" for name in table})
        added.append(own.reindex(pandas.MultiIndex.from_frame(table[["file", person]])))
    parts = [table[["file", *people]], *added, table.drop(columns=["file", *people])]
    return pandas.concat([part.reset_index(drop=True) for part in parts], axis=1)


def _described(events: DataFrame, about: DataFrame) -> DataFrame:
    """With the participants' columns. Their IDs come before those in the events."""
    events = events.rename(columns={name: f"events_{name}" for name in ("measure", *FIGURES)})
    own_ids = (
        events.pop("participant") if "participant" in events and "participant" in about else None
    )
    # For their names to be kept free.
    reserved = ["measure", *FIGURES]
    table = _with(about, events.assign(**dict.fromkeys(reserved))).drop(columns=reserved)
    return table if own_ids is None else table.assign(participant=table.participant.fillna(own_ids))


def _lengths_s(pool: Pool) -> dict[str, float]:
    """Each recording's length. Without a sidecar that has it, the rows tell, unless they are for
    intervals, or end at damage."""
    ends_s = pool.rows.groupby("file").end.max().fillna(0)
    unsure = set(pool.rows.file[pool.rows.error.notna()])
    for file in pool.files:
        unsure |= (
            set(file.names.values()) if file.about.get("settings", {}).get("segments") else set()
        )
    return {
        identity.name: max(identity.duration_s, ends_s[identity.name])
        if identity.duration_s or identity.name not in unsure
        else math.inf
        for identity in pool.recordings
    }


def _held(measures: Sequence[str], sidecars: Sequence[Mapping[str, Any]]) -> list[str]:
    """The measures of which these results repeat a segment's one value in several rows."""
    settings = [about.get("settings", {}) for about in sidecars]
    if any(own.get("every") for own in settings):
        return [name for name in measures if name not in GROUPS["aus"]]
    by_frame = any(own.get("per") == "frame" for own in settings)
    # A branch that reads only the sound gives one value for a whole segment.
    branches = chain.from_iterable(map(load_branches, sidecars))
    prefixes = tuple({branch.prefix for branch in branches if not reads_picture(branch.needs)})
    return [n for n in measures if by_frame and (n in GROUPS["prosody"] or n.startswith(prefixes))]


def _conditions(events: DataFrame, by: str | None) -> str | None:
    """The column that was asked for, or one called as conditions are, or the last that divides the
    events into a few groups."""
    own = [name for name in events if name not in (*WHO, "start", "end")]
    by_key = {key(name): name for name in own}
    if by and key(by) not in by_key:
        raise UsageError(f'neither the events nor the participants have a column "{by}".')
    few = [n for n in own if 1 < events[n].nunique() <= _MOST_CONDITIONS and n != "participant"]
    few = [name for name in few if name != "event" or events.event.dtype.kind != "i"]
    named = [by_key[name] for name in _CONDITIONS if by_key.get(name) in few]
    return by_key[key(by)] if by else next(iter(named or few[::-1]), None)


def _about_the_results(
    roster: Roster, damaged: Sequence[str], sidecars: Sequence[Mapping[str, Any]]
) -> list[str]:
    empty = [file for file, people in roster.people.items() if not people and file not in damaged]
    stage_settings = {
        repr(sidecar["stage_settings"]) for sidecar in sidecars if "stage_settings" in sidecar
    }
    notes = {
        f"Part or all of these could not be read: {listed(damaged)}.": damaged,
        f"Nobody was seen or heard in {listed(empty)}.": empty,
        "These results are from different models, whose values cannot be compared.": (
            len({own["model"] for own in sidecars if "model" in own}) > 1
        ),
        "These results were scored with different options, so differences between recordings "
        "may come from those. methods.md has them.": any(
            len({repr(own["settings"].get(name)) for own in sidecars if "settings" in own}) > 1
            for name in ("only", "per", "every", "fps", "channels")
        ),
        "These results were scored with different settings, so differences between recordings "
        "may come from those. methods.md has them.": len(stage_settings) > 1,
        "`score` had not finished all its recordings. Run it again, and it continues.": any(
            own.get("finished", 0) < own.get("files", 0) for own in sidecars
        ),
    }
    return [note for note, applies in notes.items() if applies]


def _about_the_events(rows: DataFrame, events: DataFrame, baseline: float) -> list[str]:
    if events.empty:
        return []
    notes, length = [], float((events.end - events.start).median())
    if late := int((events.start >= events.file.map(rows.groupby("file").end.max())).sum()):
        notes.append(f"Events that begin after their recording ends: {late}. Are they in seconds?")
    chances = [name for name in rows if name.startswith("p_")]
    held_s = np.median([one.held_s for one in islice(each_series(rows, chances), 1000)])
    if held_s > min(baseline, length / 2):
        notes.append(
            f"These rows are too coarse: a value holds for about {held_s:.1f} s, and the baseline "
            f"is {baseline:g} s and an event {length:g} s. Score again with `--per frame`. "
            "For sound alone, give `--segments` the events and baselines. Where one value spans "
            "an event and its baseline, the change is left empty."
        )
    return notes
