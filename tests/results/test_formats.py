"""Each format, read back by something that did not write it."""

import json
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import av
import numpy as np
import pandas
import parselmouth
import pytest
import webvtt
from parselmouth.praat import call

from affectfusion.sample import PORTRAIT, SPEECH
from tests.kit import read_csv, run, take


@pytest.fixture(scope="module")
def timeline(recognizer, sample):
    return recognizer.score(sample, extras="branches,experts,prosody,aus,quality")


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_tables_hold_the_rows(timeline, tmp_path, suffix):
    timeline.save(path := tmp_path / f"rows{suffix}")
    if suffix == ".jsonl":
        table = pandas.DataFrame(map(json.loads, path.read_text().splitlines()))
    else:
        table = pandas.read_csv(path) if suffix == ".csv" else pandas.read_parquet(path)
    assert list(table.columns[:6]) == ["file", "person", "start", "end", "label", "confidence"]
    assert list(table.columns) == list(timeline.to_pandas().columns)
    assert table.label.tolist() == [row.label for row in timeline]
    assert table.p_fear.tolist() == pytest.approx(
        [row.probabilities["fear"] for row in timeline], abs=1e-6
    )
    assert table.error.isna().all()


def test_elan(timeline, tmp_path):
    timeline.save(tmp_path / "a.eaf")
    document = ElementTree.parse(tmp_path / "a.eaf")
    times = {
        s.get("TIME_SLOT_ID"): int(s.get("TIME_VALUE")) / 1000 for s in document.iter("TIME_SLOT")
    }
    tiers = {tier.get("TIER_ID"): tier for tier in document.iter("TIER")}
    assert {"1 emotion", "1 face", "1 voice", "1 mouth", "1 reason"} <= set(tiers)
    annotations = [
        (times[node.get("TIME_SLOT_REF1")], times[node.get("TIME_SLOT_REF2")], node[0].text)
        for node in tiers["1 emotion"].iter("ALIGNABLE_ANNOTATION")
    ]
    assert annotations == [(round(row.start, 3), round(row.end, 3), row.label) for row in timeline]


def test_textgrid_opens_in_praat(timeline, tmp_path):
    timeline.save(tmp_path / "a.TextGrid")
    grid = parselmouth.read(str(tmp_path / "a.TextGrid"))
    assert call(grid, "Get tier name", 1) == "1 emotion"
    for number, row in enumerate(timeline, 1):
        assert call(grid, "Get label of interval", 1, number) == row.label
        assert call(grid, "Get end time of interval", 1, number) == pytest.approx(row.end, abs=1e-3)


def test_webvtt(timeline, tmp_path):
    timeline.save(tmp_path / "a.vtt")
    cues = webvtt.read(str(tmp_path / "a.vtt"))
    assert [cue.voice for cue in cues] == ["1", "1"]
    assert all(row.label in cue.text for row, cue in zip(timeline, cues, strict=True))
    assert cues[1].start == f"00:00:{timeline[1].start:06.3f}"


@pytest.mark.parametrize("suffix", [".eaf", ".TextGrid", ".vtt"])
def test_several_recordings_get_an_annotation_file_each(recognizer, tmp_path, suffix):
    for name in ("a/x.jpg", "b/x.jpg"):
        (tmp_path / "in" / name).parent.mkdir(parents=True)
        shutil.copy(PORTRAIT, tmp_path / "in" / name)
    (tmp_path / "in/empty.wav").touch()
    recognizer.score(tmp_path / "in").save(tmp_path / f"out{suffix}")
    written = {
        path.relative_to(tmp_path / "out").as_posix() for path in tmp_path.glob("out/**/*.*")
    }
    assert written == {f"{name}{suffix}" for name in ("a/x.jpg", "b/x.jpg", "empty.wav")}


def test_names_stay_text_in_spreadsheets(timeline, tmp_path):
    name = '=HYPERLINK("x")<script>alert(1)</script>'
    odd = replace(
        timeline, predictions=[replace(row, file=name, person=f"@{name}") for row in timeline]
    )
    odd.save(tmp_path / "a.csv")
    assert [read_csv(tmp_path / "a.csv")[0][key] for key in ("file", "person")] == [
        f"'{name}",
        f"'@{name}",
    ]


def test_render_keeps_sound_and_timing_and_draws_the_box(timeline, sample, tmp_path):
    assert run("render", sample, "-o", tmp_path / "a.mp4").returncode == 0
    before, after = take(sample), take(tmp_path / "a.mp4")
    assert after.times == pytest.approx(before.times, abs=1e-3)
    length = min(len(before.sound), len(after.sound))
    loudness = [
        t.sound[: length // 800 * 800].reshape(-1, 800).std(axis=1) for t in (before, after)
    ]
    assert np.corrcoef(*loudness)[0, 1] > 0.95
    changed = np.abs(after.frames[10].astype(int) - before.frames[10]).max(axis=2) > 25
    x, y, width, height = timeline[0].box
    assert changed[y - 15 : y + 15, x + 20 : x + width - 20].any(axis=0).mean() > 0.8
    assert changed[y + 30 : y + height - 30, x + 30 : x + width - 30].mean() < 0.01


def test_sound_alone_renders_over_a_blank_picture(tmp_path):
    assert run("render", SPEECH, "-o", tmp_path / "a.mp4").returncode == 0
    with av.open(tmp_path / "a.mp4") as container:
        assert [stream.type for stream in container.streams] == ["video", "audio"]
        assert container.duration / 1e6 == pytest.approx(take(SPEECH).seconds, abs=0.3)
