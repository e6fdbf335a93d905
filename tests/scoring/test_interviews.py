import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from parselmouth.praat import call
from praatio import textgrid
from pympi import Eaf

from affectfusion import Prediction, Timeline
from affectfusion.core.errors import MediaError, UsageError
from affectfusion.results.columns import Columns
from affectfusion.scoring.user_intervals import IntervalFile
from tests.kit import sound_only, still


@pytest.fixture(scope="module")
def turns(happy, other):
    """The left person speaks, then the right one."""
    first = happy.beside(still(other.frames[0], 1))
    return first.then(still(happy.frames[-1], other.seconds).beside(other).heard(other.sound))


@pytest.fixture(scope="module")
def interview(turns, tmp_path_factory):
    return turns.save(tmp_path_factory.mktemp("interview") / "interview.mp4")


def test_every_puts_all_people_on_one_grid(recognizer, happy, other, tmp_path):
    alone = happy.beside(still(np.zeros_like(other.frames[0]), 1))
    path = alone.then(alone).then(happy.beside(other)).save(tmp_path / "a.mp4")
    rows = list(recognizer.score(path, every=1.0))
    assert [(row.start, row.person) for row in rows] == [(t, p) for t in range(6) for p in "12"]
    second = [row.status == "no_signal" for row in rows if row.person == "2"]
    assert second[:3] == [True] * 3 and not second[-1]
    assert rows[-1].end == pytest.approx(3 * happy.seconds, abs=0.15)


@pytest.mark.parametrize("form", ["table.csv", "tiers.eaf", "tiers.TextGrid"])
def test_the_users_own_intervals(recognizer, interview, tmp_path, form):
    path, intervals = tmp_path / form, {"Ana": (0.1, 1.9), "Bo": (2.5, 4.75)}
    if form.endswith("csv"):
        path.write_text(
            "Turns\nFile;Start;End;Speaker\ninterview;0:02,5;4,75;Bo\n\ninterview.mp4;0,1;1,9;Ana\nother.mp4;1;2;Cy\n"
        )
    elif form.endswith("eaf"):
        document = Eaf()
        for name, (start, end) in intervals.items():
            document.add_tier(name)
            document.add_annotation(name, round(1000 * start), round(1000 * end), "words")
        document.to_file(str(path))
    else:
        grid = textgrid.Textgrid(0, 6)
        for name, times in intervals.items():
            grid.addTier(textgrid.IntervalTier(name, [(*times, "words")], 0, 6))
        grid.save(str(path), "short_textgrid", True)
    table = recognizer.score(interview, segments=path).to_pandas()
    assert table[["start", "end", "person", "status"]].values.tolist() == [
        [0.1, 1.9, "1", "ok"],
        [0.1, 1.9, "2", "face_only"],
        [2.5, 4.75, "1", "face_only"],
        [2.5, 4.75, "2", "ok"],
    ]
    assert table.speaker.dropna().tolist() == ["Ana", "Bo"]


def test_intervals_may_overlap_name_a_face_or_lie_past_the_end(recognizer, interview, tmp_path):
    (tmp_path / "a.csv").write_text("start,end,speaker\n0,2,2\n1,5,\n50,60,\n")
    rows = list(recognizer.score(interview, segments=tmp_path / "a.csv"))
    assert [row.status for row in rows[:2]] == ["face_only", "ok"]
    assert [(row.start, row.end) for row in rows] == [(0, 2)] * 2 + [(1, 5)] * 2 + [(50, 60)]
    assert rows[-1].status == "no_signal"


def test_bad_intervals_name_their_row(recognizer, interview, tmp_path):
    (tmp_path / "a.csv").write_text("start,end\n0,2\n5,3\n")
    with pytest.raises(UsageError, match=r"row 3: the end \(3 s\)"):
        recognizer.score(interview, segments=tmp_path / "a.csv")
    (tmp_path / "a.csv").write_text("file,start,end\nanother.mp4,0,2\n")
    with pytest.raises(MediaError, match="no intervals for this file"):
        recognizer.score(interview, segments=tmp_path / "a.csv")


@pytest.mark.parametrize("picture", [True, False])
def test_split_channels_are_people_despite_bleed(recognizer, turns, happy, tmp_path, picture):
    level = np.where(np.arange(len(turns.sound)) < 16_000 * happy.seconds, 1.0, 0.1)
    # The first channel is the microphone of the person on the right.
    stereo = turns.sound * np.array([1.1 - level, level])
    made = turns.heard(stereo) if picture else sound_only(stereo)
    timeline = recognizer.score(made.save(tmp_path / "a.mp4", layout="stereo"), channels="split")
    spoken = {row.person: row for row in timeline if row.voice}
    assert set(timeline.people) == set(spoken) == {"channel-1", "channel-2"}
    assert sum(bool(row.voice) for row in timeline) == 2
    assert spoken["channel-2"].start < spoken["channel-1"].start
    if picture:
        assert spoken["channel-2"].box[0] < 480 < spoken["channel-1"].box[0]


def test_rows_for_other_recordings_are_counted(recognizer, interview, tmp_path, caplog):
    (tmp_path / "a.csv").write_text("file,start,end\ninterview,0,1\nb.mp4,0,1\nb.mp4,1,2\n")
    recognizer.score(interview, segments=tmp_path / "a.csv", only="voice")
    assert "2 rows for 1 recording that you did not ask for, such as b.mp4" in caplog.text


def test_elan_files_as_coders_leave_them(recognizer, happy, tmp_path):
    path = still(happy.frames[0], 2).then(happy).save(tmp_path / "a.mp4")
    document = Eaf()
    document.add_linked_file("file:///elsewhere/other.mp4", time_origin=9000)
    document.add_linked_file("file:///elsewhere/a.mp4", time_origin=2000)
    document.add_tier("words", part="02")
    document.timeslots = {"ts1": 0, "ts2": None, "ts3": 1800}
    document.tiers["words"][0].update(
        a1=("ts1", "ts2", "one", None), a2=("ts2", "ts3", "two", None)
    )
    document.to_file(str(tmp_path / "a.eaf"))
    rows = recognizer.score(path, segments=tmp_path / "a.eaf")
    assert [(*row.span, row.person, row.status, row.details["speaker"]) for row in rows] == [
        (2.0, 2.9, "1", "ok", "02"),
        (2.9, 3.8, "1", "ok", "02"),
    ]


@pytest.mark.parametrize("suffix", [".eaf", ".TextGrid"])
def test_our_own_annotations_give_their_rows_again(recognizer, interview, tmp_path, suffix):
    first = recognizer.score(interview, extras="aus")
    first.save(path := tmp_path / f"a{suffix}")
    again = recognizer.score(interview, segments=path)
    assert [(row.person, row.status, row.label) for row in again] == [
        (row.person, row.status, row.label) for row in first
    ]


def test_elan_links_the_separate_sound(recognizer, happy, tmp_path):
    picture, sound = happy.silent(), sound_only(happy.sound).save(tmp_path / "a.wav")
    recognizer.score(picture.save(tmp_path / "a.mp4"), audio=sound).save(tmp_path / "a.eaf")
    linked = Eaf(str(tmp_path / "a.eaf")).media_descriptors
    assert [link["RELATIVE_MEDIA_URL"] for link in linked] == ["./a.mp4", "./a.wav"]


def spans_in(path):
    (intervals,) = IntervalFile(path).match([path.with_suffix(".wav")]).values()
    return [interval.region for interval in intervals]


@pytest.mark.parametrize(
    "form", ["text file", "short text file", "chronological text file", "binary file"]
)
def test_textgrids_as_praat_writes_them(tmp_path, form):
    grid = call("Create TextGrid", 0, 3, "Zoë bell", "bell")
    for time_s in (5e-05, 2):
        call(grid, "Insert boundary", 1, time_s)
    call(grid, "Set interval text", 1, 2, 'say "ŋ"\nagain')
    call(grid, f"Save as {form}", str(tmp_path / "a.TextGrid"))
    assert spans_in(tmp_path / "a.TextGrid") == [(5e-05, 2, "Zoë")]


@pytest.mark.parametrize("suffix", [".eaf", ".TextGrid"])
@given(name=st.text(min_size=1) | st.sampled_from(["Ana\nLee", "A\x00\x1b", '"A" <&>', "\ufffe"]))
def test_any_name_leaves_annotations_readable(tmp_path_factory, suffix, name):
    shares = {"anger": 1.0}
    row = Prediction("a.wav", name, 1.0, 2.0, shares, {"voice": shares})
    Timeline([row], Columns(("anger",))).save(path := tmp_path_factory.mktemp("a") / f"a{suffix}")
    (span,) = spans_in(path)
    assert span[:2] == (1, 2) and (not name.isalnum() or span.speaker == name)
