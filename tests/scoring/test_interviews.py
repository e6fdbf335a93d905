import numpy as np
import pytest
from praatio import textgrid
from pympi import Eaf

from affectfusion.core.errors import MediaError, UsageError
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
