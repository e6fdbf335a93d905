"""The report, opened from its file in Chromium."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

import affectfusion
from affectfusion.media.playback import probe_playback, write_playable_copy
from affectfusion.media.recording import read_sound
from affectfusion.results.prediction import Gesture
from affectfusion.sample import PORTRAIT, SPEECH
from affectfusion.views import report as view
from affectfusion.views.formatting import format_clock, summarise_shares
from tests.browsers import fits, played
from tests.kit import film, run, take

TIME = "() => document.querySelector('video').currentTime"


@pytest.fixture(scope="module")
def timeline(recognizer, sample):
    return recognizer.score(sample, extras="aus")


def open_report(open_page, timeline, path, **options):
    affectfusion.report(timeline, path, **options)
    return open_page(path.as_uri())


def test_it_plays_the_recording_beside_it_and_asks_for_one_that_has_moved(
    open_page, sample, tmp_path
):
    (tmp_path / "a/clips").mkdir(parents=True)
    shutil.copy(sample, path := tmp_path / "a/clips/50% #1?.mp4")
    assert run("report", path, "-o", tmp_path / "a/out/a.html").returncode == 0
    (tmp_path / "a").rename(tmp_path / "b")
    written = (tmp_path / "b/out/a.html").read_text()
    assert str(tmp_path) not in written and len(written) < 120_000
    page = open_page((tmp_path / "b/out/a.html").as_uri())
    expect(page.locator(".portrait canvas[data-drawn]")).to_be_visible()
    page.locator("#all button").last.click()
    assert played(page, 3)
    page.keyboard.press("Space")
    lane = page.locator(".lanes canvas")
    lane.click(position={"x": lane.bounding_box()["width"] / 4, "y": 10})
    assert page.evaluate(TIME) == pytest.approx(take(sample).seconds / 4, abs=0.1)
    playhead = page.locator(".playhead").bounding_box()["x"] - lane.bounding_box()["x"]
    assert playhead == pytest.approx(lane.bounding_box()["width"] / 4, abs=3)
    assert re.search("carried by the", page.inner_text("#why")) and "_" not in page.inner_text(
        "main"
    )
    assert fits(page)

    (tmp_path / "b/clips").rename(tmp_path / "elsewhere")
    page.reload()
    expect(page.locator("#notice")).to_contain_text("It has moved")
    page.get_by_label("Where is it?").set_input_files(tmp_path / "elsewhere" / path.name)
    expect(page.locator(".box")).to_be_visible()


def test_an_embedded_film_needs_no_file_and_its_box_follows_the_face(
    open_page, recognizer, happy, tmp_path
):
    walking = film(
        np.roll(np.hstack([f, f * 0]), 6 * i, axis=1) for i, f in enumerate(happy.frames)
    )
    timeline = recognizer.score(path := walking.save(tmp_path / "a.avi"))
    affectfusion.report(timeline, tmp_path / "a.html", embed=True)
    path.unlink()
    page = open_page((tmp_path / "a.html").as_uri())
    for time_s in (0.2, 1.5):
        page.get_by_label("Time", exact=True).fill(str(time_s))
        box, frame = (page.locator(name).bounding_box() for name in (".box", "video"))
        x, _, width, _ = recognizer.score(walking.frames[round(30 * time_s)])[0].box
        middle = (box["x"] + box["width"] / 2 - frame["x"]) / frame["width"] * 960
        assert middle == pytest.approx(x + width / 2, abs=25)


def test_too_long_a_recording_is_not_embedded(timeline, tmp_path, monkeypatch):
    monkeypatch.setattr(view, "MAX_EMBEDDED_S", 1)
    with pytest.raises(affectfusion.AffectFusionError, match="Leave out --embed"):
        affectfusion.report(timeline, tmp_path / "a.html", embed=True)


def test_a_picture_has_no_time_and_a_sound_file_no_screen(open_page, recognizer, tmp_path):
    page = open_report(open_page, recognizer.score(PORTRAIT), tmp_path / "a.html")
    expect(page.locator(".portrait canvas[data-drawn]")).to_be_visible()
    assert not re.search(r"\d:\d\d", page.inner_text("body")) and fits(page)
    affectfusion.report(recognizer.score(SPEECH), tmp_path / "b.html")
    page.goto((tmp_path / "b.html").as_uri())
    expect(page.locator("#play")).to_be_enabled()
    assert page.inner_text("article h2").startswith("Voice 1: ")
    assert "screen" not in page.inner_text("body") and fits(page)


def test_two_hours_make_a_small_page_in_which_names_stay_text(open_page, timeline, tmp_path):
    name = '</script><img src=x onerror="throw 1">' * 2
    split = replace(
        timeline[0], branches={"face": {"anger": 1.0}, "voice": {"fear": 1.0}}, file=name
    )
    rows = [
        replace(split, person=person, start=s, end=s + 3.59998, events=(Gesture("nod", s, s + 1),))
        for s in np.arange(0, 7200, 3.6).tolist()
        for person in ("1", name)
    ]
    page = open_report(open_page, replace(timeline, predictions=rows), tmp_path / "a.html")
    expect(page.locator("article h2").last).to_contain_text(name)
    assert page.evaluate("document.querySelectorAll('*').length") < 1000
    assert "· 2:00:00.0 ·" in page.inner_text("#masthead") and "↕ nod" in page.inner_text("#key")
    expect(page.locator("#disagreements summary")).to_contain_text("4000 of 4000")
    page.get_by_label("Time", exact=True).fill("3601")
    expect(page.locator("#where")).to_contain_text("1:00:00.0–1:00:03.6")
    for _ in range(9):
        ticks = page.locator("#axis span").all_inner_texts()
        assert len(ticks) > 2 and all(re.fullmatch(r"(\d:)?\d+:\d[05]", tick) for tick in ticks)
        page.keyboard.press("-")
    assert fits(page)


def test_figures_in_words():
    assert [format_clock(s) for s in (59.96, 61.24, 3599.97)] == ["1:00.0", "1:01.2", "1:00:00.0"]
    assert (
        summarise_shares({"neutral": 0.3, "fear": 0.25, "anger": 0.2})
        == "mixed, 30% neutral and 25% fear"
    )
    assert summarise_shares({"neutral": 0.4, "fear": 0.6}) == "mostly fear"


@pytest.mark.parametrize(
    ("name", "plays"), [("a.mp4", True), ("a.webm", True), ("a.ts", False), ("a.mkv", False)]
)
def test_a_copy_keeps_the_times_of_picture_and_sound(name, plays, happy, tmp_path):
    path = happy.save(tmp_path / name, rate=48_000, rotation=90 * (name == "a.mp4"))
    assert bool(probe_playback(path).media_type) == plays
    write_playable_copy(path, copy := tmp_path / "copy.mp4")
    assert probe_playback(copy)[:2] == probe_playback(path)[:2] and probe_playback(copy).media_type
    assert take(copy).times[-1] == pytest.approx(take(path).times[-1], abs=0.04)


def test_sound_alone_is_copied_whole(tmp_path):
    write_playable_copy(SPEECH, tmp_path / "copy.mp4")
    assert probe_playback(tmp_path / "copy.mp4").kind == "sound"
    assert len(read_sound(tmp_path / "copy.mp4")) == pytest.approx(len(read_sound(SPEECH)), abs=800)
