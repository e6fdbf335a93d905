"""The statistics recover effects that were planted in synthetic results."""

import krippendorff
import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from affectfusion import AffectFusionError, analysis
from tests.studies import LABELS, rows_of, wandering

VALENCE = {"measures": ["valence"]}


def pair(a, b, file="a.mp4", speaking=(False, False)):
    """Make the rows of two people in one recording, whose valences are `a` and `b`."""
    people = zip((a, b), "12", speaking, strict=True)
    return pandas.concat(
        rows_of(valence, file, person, speaking=is_speaking)
        for valence, person, is_speaking in people
    )


def test_a_persons_means_go_by_time_and_leave_gaps_out():
    rows = rows_of([0.6, np.nan, -0.3, 0.0], step=1, speaking=np.array([True, False, False, False]))
    rows.loc[3, "end"] = 5.0
    (person,) = analysis.people(rows).itertuples()
    assert (person.seconds, person.coverage, person.speaking_s, person.seen_s) == (4, 0.8, 1, 4)
    assert (person.share_happiness, person.share_sadness, person.share_neutral) == (0.25, 0.25, 0.5)
    values = [0.6, -0.3, 0, 0]
    assert (person.valence_mean, person.valence_sd) == pytest.approx(
        (np.mean(values), np.std(values))
    )
    assert (person.valence_speaking_mean, person.valence_listening_mean) == pytest.approx(
        (0.6, -0.1)
    )
    assert analysis.people(pandas.concat([rows, rows])).seconds[0] == 4


@settings(max_examples=10)
@given(st.sampled_from([-0.5, 0.3]), st.integers(0, 15), st.floats(-0.3, 0.3))
def test_an_event_related_response_has_its_planted_size_and_latency(size, steps, level):
    values = np.full(200, level)
    values[100 + steps : 120 + steps] += size
    values[135:140] = np.nan
    events = pandas.DataFrame(
        {"start": [10.0, 0.0, 30.0], "end": [14.0, 1.0, 31.0], "cue": [*"abc"]}
    )
    planted, first, late = analysis.responses(rows_of(values), events, **VALENCE).itertuples()
    measured = planted.baseline, planted.change, planted.peak, planted.latency_s, planted.coverage
    assert measured == pytest.approx(
        (level, size * 20 / 35, level + size, steps / 10, 0.875), abs=1e-9
    )
    assert first.mean == pytest.approx(level) and np.isnan([first.change, first.peak]).all()
    assert (late.cue, late.coverage) == ("c", 0)


def test_time_courses_and_their_bootstrap_intervals_count_each_participant_once():
    rng, tables, events = np.random.default_rng(0), [], []
    for index, size in enumerate([0.1, 0.2, 0.3, 0.4, 0.5, 0.5, 0.5]):
        tables.append(rows_of(np.repeat([0, size, 0, 0], 20) + rng.normal(), f"{index}.mp4"))
        events += [
            (f"{index}.mp4", min(index, 4), *event) for event in ((2, 4, "on"), (6, 8, "off"))
        ]
    events = pandas.DataFrame(events, columns=["file", "participant", "start", "end", "cue"])
    courses = analysis.time_courses(pandas.concat(tables), events, by="cue", **VALENCE)
    during = courses.query("condition == 'on' and time_s > 0")
    assert np.allclose(during.change, 0.3) and (during.participants == 5).all()
    assert (during.low.between(0.15, 0.25) & during.high.between(0.35, 0.45)).all()
    assert np.allclose(
        courses.query("condition == 'off' or time_s < -0.1 and time_s > -0.9").change, 0
    )


@pytest.mark.parametrize("lag_s", [-2.0, 0.0, 1.3])
def test_cross_correlation_recovers_a_lag_through_gaps(lag_s):
    rng = np.random.default_rng(0)
    shared = wandering(rng, 1000)
    a, b = shared[50:950].copy(), shared[50 - round(10 * lag_s) :][:900] + rng.normal(0, 0.03, 900)
    a[200:330] = b[600:700] = np.nan
    (peak,) = analysis.synchrony(pair(a, b), **VALENCE).itertuples()
    assert (peak.person_a, peak.person_b, peak.lag_s) == ("1", "2", pytest.approx(lag_s))
    assert peak.r > 0.95 and peak.p < 0.01 and peak.seconds == pytest.approx(67 - abs(lag_s))
    windows = analysis.synchrony_windows(pair(a, b), **VALENCE)
    assert list(windows.start) == [0, 15, 30, 45, 60] and np.allclose(windows.lag_s, lag_s)


def test_the_surrogate_test_has_a_false_positive_rate_near_five_percent():
    rng = np.random.default_rng(0)
    pairs = (pair(wandering(rng, 600), wandering(rng, 600), f"{n}.mp4") for n in range(300))
    assert 0.02 <= (analysis.synchrony(pandas.concat(pairs), **VALENCE).p < 0.05).mean() <= 0.08


def test_taking_turns_and_the_voices_steps_are_no_synchrony():
    rng, first = np.random.default_rng(0), np.arange(1200) // 30 % 2 == 0
    voices = rng.normal(0.4, 0.3, 20).repeat(60)
    a, b = (wandering(rng, 1200, 0.7) / 2 + voices * speaking for speaking in (first, ~first))
    assert np.corrcoef(a[:-30], b[30:])[0, 1] > 0.5
    (peak,) = analysis.synchrony(pair(a, b, speaking=(first, ~first)), **VALENCE).itertuples()
    assert abs(peak.r) < 0.2 and peak.p > 0.05


def test_people_who_never_meet_or_never_change_have_no_correlation():
    rng = np.random.default_rng(0)
    a, b = wandering(rng, 600), wandering(rng, 600)
    assert (
        analysis.synchrony(pair(a, np.full(600, 0.3)), **VALENCE)[["r", "p"]].isna().all(axis=None)
    )
    a[200:] = b[:400] = np.nan
    assert analysis.synchrony(pair(a, b), **VALENCE).empty


@settings(max_examples=8)
@given(st.integers(0, 99))
def test_cohens_kappa_and_krippendorffs_alpha_equal_those_of_labels_sampled_on_a_grid(seed):
    rng = np.random.default_rng(seed)
    rows = pandas.concat(rows_of(wandering(rng, 300), file) for file in "ab")
    grids, codes = {"model": rows.label.to_numpy(object)}, []
    for coder in ("Ana", "Bo"):
        grids[coder] = grid = np.full(600, None)
        for index, file in enumerate("ab"):
            for start, end in np.sort(rng.choice(301, (12, 2), replace=False), None).reshape(-1, 2):
                grid[300 * index + start : 300 * index + end] = label = rng.choice(LABELS[:3])
                codes.append((file, "1", coder, start / 10, end / 10, label))
    codes = pandas.DataFrame(codes, columns=["file", "person", "coder", "start", "end", "label"])
    table, confusions = analysis.agreement(rows, codes), analysis.confusions(rows, codes)
    assert len(table) == 3 and confusions.seconds.sum() == pytest.approx(table.seconds.sum())
    for coders in table.itertuples():
        a, b = pandas.DataFrame(grids)[[coders.coder_a, coders.coder_b]].dropna().to_numpy(str).T
        expected = len(a) / 10, (a == b).mean(), cohen_kappa_score(a, b)
        assert (coders.seconds, coders.agreement, coders.kappa) == pytest.approx(expected)
    label_indices = [
        [LABELS.index(label) if label else np.nan for label in grids[coder]]
        for coder in ("Ana", "Bo", "model")
    ]
    alphas = [krippendorff.alpha(label_indices[:n], level_of_measurement="nominal") for n in (2, 3)]
    assert list(analysis.reliability(rows, codes).alpha) == pytest.approx(alphas)


def test_one_coder_cannot_give_two_labels_at_once():
    codes = pandas.DataFrame({"start": [0, 1.0], "end": [2, 3.0], "label": ["anger", "fear"]})
    with pytest.raises(AffectFusionError, match=r"Ana gives person 1 of a\.mp4 two labels at 1 s"):
        analysis.agreement(rows_of([0] * 30), codes.assign(file="a.mp4", person="1", coder="Ana"))
