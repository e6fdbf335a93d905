"""The `review` command, in browsers."""

import shutil
import signal
import urllib.request

import pytest
from playwright.sync_api import expect

import affectfusion
from tests.browsers import downloaded, fits, played, soon
from tests.firefox import firefox_page
from tests.kit import read_csv

# The model misreads the first, and is least sure of it.
TRUTH = {
    "01-01-04-01-02-02-02.mp4": "sadness",
    "01-01-04-02-01-01-04.mp4": "sadness",
    "01-01-03-02-01-01-02.mp4": "happiness",
    "01-01-03-02-01-01-04.mp4": "happiness",
}
KEYS = {"happiness": "2", "sadness": "3"}


@pytest.fixture(scope="module")
def talk(recognizer, happy, other, tmp_path_factory):
    """Two people side by side, three times over, with their results."""
    folder, pair = tmp_path_factory.mktemp("talk"), other.beside(happy)
    pair.then(pair).then(pair).save(folder / "talk.mp4")
    recognizer.score_into(folder / "talk.csv", folder / "talk.mp4", extras="aus", jobs=1)
    return folder


@pytest.fixture(params=["chromium", "firefox"])
def page(request, require, open_page, tmp_path):
    if request.param == "chromium":
        yield open_page("about:blank")
        return
    require(programs=["firefox-esr"])
    with firefox_page(tmp_path) as opened:
        yield opened


def test_a_correction_outlasts_a_kill_and_reaches_a_model(
    page, serve, corpora, recognizer, tmp_path
):
    def text(selector):
        return page.evaluate(f"document.querySelector('{selector}').innerText")

    def shows(selector, words):
        return soon(lambda: words in text(selector))

    (clips := tmp_path / "clips").mkdir()
    for name in TRUTH:
        shutil.copy(corpora / f"ravdess/Actor_{name[-6:-4]}" / name, clips)
    recognizer.score_into(clips / "results.csv", clips, per="file", jobs=1)
    results, wrong = (clips / "results.csv").read_bytes(), next(iter(TRUTH))
    server = serve("review", "clips")
    page.goto(server.url)
    page.click("nav a:first-child")
    assert shows("h1", wrong) and shows(".box", "Person 1") and "sadness" not in text("#verdict")
    page.keyboard.press("r")
    assert played(page, 0.5) and soon(lambda: text(".portrait [data-drawn]") == "")
    page.keyboard.press("3")
    assert shows("#verdict", "✎ sadness")

    server.stop(signal.SIGKILL)
    page.keyboard.press("4")
    assert shows("#status", "Not saved. affectfusion has stopped") and (left := server.media())
    server.start()
    assert not any(path.exists() for path in left)
    page.reload()
    assert shows("#verdict", "✎ sadness")
    for _ in range(3):
        page.keyboard.press("n")
        assert soon(lambda: text("#verdict")[0] not in "✎✓")
        page.keyboard.press(KEYS[TRUTH[text("h1")]])
        assert shows("#status", "Saved.")
    page.keyboard.press("n")
    assert shows("#status", "Every segment has been checked.")

    page.click("nav a:first-child")
    assert shows("table", "1 of 1")
    address = page.evaluate("document.querySelector('nav a:last-child').href")
    urllib.request.urlretrieve(address, tmp_path / "export.csv")
    exported = {row["file"].rpartition("/")[2]: row for row in read_csv(tmp_path / "export.csv")}
    assert {name: row["label"] for name, row in exported.items()} == TRUTH
    assert exported[wrong]["corrected"] == "relabelled"
    assert (clips / "results.csv").read_bytes() == results
    affectfusion.train(clips / "results.corrections.csv", tmp_path / "model", jobs=1)
    assert affectfusion.load(tmp_path / "model").score(clips / wrong).label == "sadness"


def test_everything_by_keyboard_and_by_dragging(open_page, serve, talk, tmp_path):
    table = tmp_path / "mine.csv"
    server = serve(
        "review", talk / "talk.mp4", "--results", talk / "talk.csv", "--corrections", table
    )
    page = open_page(server.url)
    press, where, verdict = page.keyboard.press, page.locator("#where"), page.locator("#verdict")
    scored = affectfusion.read(talk / "talk.csv").select(person=1)

    def saved():
        return affectfusion.read(talk / "talk.csv", corrections=table)

    expect(page.locator(".portrait canvas[data-drawn]")).to_have_count(2)
    press("x")
    expect(verdict).to_have_text("✕ unusable")
    press("z")
    press("c")
    expect(verdict).to_contain_text(f"✓ {scored[0].label}")
    for key in ".....i":
        press(key)
    expect(where).to_contain_text("0:00.5–")
    box = page.locator(".handle.end").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] - 40, box["y"] + 5)
    page.mouse.up()
    expect(page.locator("#end")).not_to_have_value(str(scored[0].end))
    first, second, *_ = saved().select(person=1)
    assert first.start == 0.5 and first.end == second.start < scored[0].end

    press("e")
    page.keyboard.type("<b>=Ann\n")
    expect(page.locator("article h2").filter(has_text="<b>=Ann: ")).to_be_visible()
    page.locator("#all button").filter(has_text="Person 2").first.press("Enter")
    press("e")
    page.get_by_role("button", name="The same as <b>=Ann").press("Enter")
    expect(page.locator("article")).to_have_count(1)
    assert list(saved().people) == ["<b>=Ann"]
    press("z")
    expect(page.locator("article")).to_have_count(2)
    for opener in ("?", "e"):
        press(opener)
        assert fits(page)
        press("Escape")
    page.get_by_role("button", name="Export").click()
    export = downloaded(page, page.get_by_role("link", name="CSV"), tmp_path)
    assert export.name == "talk.csv" and affectfusion.read(export) == saved()
    press("Escape")

    server.process.send_signal(signal.SIGSTOP)
    press("5")
    expect(page.locator("#status")).to_contain_text("Not saved. affectfusion does not answer")
    server.process.send_signal(signal.SIGCONT)
    page.get_by_text("Code blind").click()
    expect(page.locator("#work")).to_contain_text("Next to code")
    assert "fear" not in table.read_text()
    data = page.evaluate("JSON.parse(document.querySelector('#data').textContent)")
    assert not any(row["label"] or "probabilities" in row for row in data["rows"])
    assert "%" not in page.locator("main").inner_text()
    for key in "n4":
        press(key)
    expect(verdict).to_have_text("✎ anger")
    assert [row["blind"] for row in read_csv(table) if row["label"]] == ["no", "yes"]


def test_merged_people_are_shown_as_they_are_exported(open_page, serve, talk, tmp_path):
    table = tmp_path / "mine.csv"
    server = serve(
        "review", talk / "talk.mp4", "--results", talk / "talk.csv", "--corrections", table
    )
    page = open_page(server.url)
    press, lines, boxes = page.keyboard.press, page.locator("#all li"), page.locator(".box")
    lane = page.locator(".lanes canvas")
    expect(boxes).to_have_count(2)
    scored_count = lines.count()
    press("e")
    page.get_by_role("button", name="The same as Person 2").click()
    expect(boxes).to_have_count(1)
    exported = affectfusion.read(talk / "talk.csv", corrections=table)
    expect(lines).to_have_count(len(exported))
    expect(boxes).to_contain_text(f"{exported[0].label} {exported[0].confidence:.0%}")
    summary = page.locator("article header")
    expect(summary).to_contain_text(f"{exported.label} {exported.overall.confidence:.0%}")

    lane.click(position={"x": 20, "y": 10})
    press("5")
    expect(boxes).to_contain_text("✎ fear")
    page.locator("#joined button").first.click()
    expect(page.locator("#verdict")).not_to_contain_text("fear")
    press("4")
    expect(page.locator("#joined")).to_contain_text("is both anger and fear, so gets no label")
    expect(lines.first).to_contain_text("! conflict")
    lane.hover(position={"x": 21, "y": 10})
    assert lane.get_attribute("title").endswith("! conflict") and fits(page)

    for key in "zzz":
        press(key)
    expect(boxes).to_have_count(2)
    expect(lines).to_have_count(scored_count)
    expect(page.locator("#joined")).to_have_count(0)
