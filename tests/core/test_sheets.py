"""Sheets as people save them."""

import datetime
import math
import shutil

import openpyxl
import pytest

import affectfusion
from affectfusion import AffectFusionError
from affectfusion.core.sheets import read_rows
from affectfusion.corpora import read_corpora
from affectfusion.media.pixels import resize_bilinear, to_grey
from affectfusion.sample import PORTRAIT, SPEECH
from affectfusion.training.config import load_config
from affectfusion.training.data.folds import outer_folds
from tests.kit import run, table_of, take
from tests.studies import written


@pytest.fixture
def clip_of(tmp_path):
    (tmp_path / "a.wav").touch()

    def read(text):
        (tmp_path / "t.csv").write_text(text)
        (clip,) = read_corpora(tmp_path / "t.csv")
        return clip.path.name, clip.label, clip.speaker, clip.start_s, clip.end_s

    return read


@pytest.mark.parametrize(
    "text",
    [
        "File name,Emotion,Participant ID,Start time,End time\na.wav,sad,P7,1.5,75",
        "audioPath,EmotionLabel,SubjectNo,startTime,endTime\na.wav,sad,P7,1.5,75",
        "Video,Class,Speaker name,Onset (ms),Offset (ms)\na.wav,sad,P7,1500,75000",
        "file,label,actor_id,onset,duration\na.wav,sad,P7,1.5,73.5",
        "file,label,subject,Start [min],Stop [min]\na.wav,sad,P7,0.025,1.25",
        "file,label,person,Begin Time - ss.msec,End Time - hh:mm:ss.ms\na.wav,sad,P7,1.5,0:01:15.0",
        "Emotion ID,Emotion,Participant age,Speaker,From,To,Path\n4,sad,31,P7,1.5,75,a.wav",
    ],
)
def test_headings_as_people_write_them(clip_of, text):
    assert clip_of(text) == ("a.wav", "sadness", "p7", 1.5, 75)


def test_headings_that_only_look_like_times(clip_of):
    assert clip_of("file,label,duration,Start date\na.wav,sad,3,May")[3:] == (0, math.inf)
    with pytest.raises(AffectFusionError, match='"Start frame" may be a time'):
        clip_of("file,label,Start frame,End frame\na.wav,sad,30,90")
    with pytest.raises(AffectFusionError, match="thousands separator"):
        clip_of('file,label,start_ms\na.wav,sad,"1,500"')
    with pytest.raises(AffectFusionError, match="It has: Stimulus, Mood"):
        clip_of("Stimulus,Mood\na.wav,sad")


def test_a_workbook_reads_as_it_shows(tmp_path):
    (tmp_path / "a.wav").touch()
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    sheet = book.create_sheet("Codes")
    for line in (["Coded in März"], [], ["File", "Label", "Participant", "Start", "End"]):
        sheet.append(line)
    sheet.append(["a.wav", "sad", 7.0, datetime.time(0, 1, 2, 500_000), datetime.time(1, 15)])
    sheet["E4"].number_format = "h:mm"
    book.save(path := tmp_path / "t.xlsx")
    (clip,) = read_corpora(path)
    assert (clip.speaker, clip.start_s, clip.end_s) == ("7", 62.5, 75)
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(AffectFusionError, match="Codes and Codes Copy both fit"):
        read_corpora(path)


@pytest.mark.parametrize(
    ("name", "encoding", "words"),
    [
        ("t.csv", "cp1252", 'Save As, and the type "CSV UTF-8"'),
        ("t.txt", "utf-16", 'Save As, and the type "CSV UTF-8"'),
        ("t.xls", "utf-8", r"Save it as \.xlsx"),
        ("t.xlsx", "utf-8", "not an Excel workbook"),
    ],
)
def test_what_cannot_be_read_says_how_to_save_it(tmp_path, name, encoding, words):
    (tmp_path / name).write_text("file,label\nä.wav,sad", encoding)
    with pytest.raises(AffectFusionError, match=words):
        read_corpora(tmp_path / name)


def test_evaluate_counts_all_that_it_leaves_out(ravdess_clips, tmp_path):
    (first, *_), (second, *_) = ravdess_clips[2], ravdess_clips[10]
    rows = [(first, "happy", 1, 0, 3), (first, "bored", 1, 1, 2), (second, "happy", 2, 0, 3)]
    rows += [(second, "bored", 2, 0, 3), (second, "happy", 2, 50, 60)]
    table = table_of(tmp_path / "t.csv", rows, ("file", "label", "speaker", "start", "end"))
    metrics = affectfusion.evaluate(table)
    assert (metrics["clips"], metrics["left_out"]) == (2, {"boredom": 2})
    assert "ends before 50 s" in metrics["unreadable"][0]["error"]
    assert metrics["fused"]["uar_interval"] is None and "5 speakers" in metrics["warnings"][0]


def test_train_warns_of_clips_without_a_speaker(ravdess_clips, tmp_path):
    table = table_of(tmp_path / "t.csv", ravdess_clips[:16], ("file", "label", "Who"))
    (tmp_path / "c.toml").write_text("[experts.geometry]")
    stderr = run("train", table, "--config", "c.toml", "-o", "m", "--jobs", 1, cwd=tmp_path).stderr
    assert "without a speaker" in stderr and "taken for one: who" in stderr


def test_calibrate_takes_a_folders_labels(recognizer, tmp_path, caplog):
    (tmp_path / "Angry").mkdir()
    for name in ("Angry/a.jpg", "b.jpg"):
        shutil.copy(PORTRAIT, tmp_path / name)
    recognizer.score(tmp_path).save(tmp_path / "results.csv")

    def labels():
        return sorted(sample.label for sample in affectfusion.calibrate(tmp_path).samples)

    assert labels() == ["anger", "neutral"]
    shutil.copy(SPEECH, tmp_path)
    table_of(
        tmp_path / "labels.csv", [("Angry/a.jpg", "fear"), ("b.jpg", "sad")], ("file", "label")
    )
    assert labels() == ["fear", "sadness"] and "Left out 1 recording" in caplog.text


def test_fer2013_as_it_is_downloaded(corpora, tmp_path):
    faces = sorted(corpora.glob("ravdess/Actor_0[12]/01-01-03-02-01-01-*.mp4"))
    pictures = [resize_bilinear(to_grey(take(face).frames[5]), 48, 48) for face in faces]
    lines = [(3, " ".join(map(str, picture.ravel())), "PrivateTest") for picture in pictures]
    table_of(tmp_path / "fer2013.csv", lines, ("emotion", "pixels", "Usage"))
    metrics = affectfusion.evaluate(f"fer2013={tmp_path}", where={"split": "test"})
    assert (metrics["clips"], metrics["fused"]["accuracy"]) == (2, 1)
    votes = (
        "Usage,Image name,neutral,happiness,surprise,sadness,anger,disgust,fear,contempt,unknown,NF"
    )
    (tmp_path / "fer2013new.csv").write_text(f"{votes}\nPrivateTest,fer0000001.png,1,2,7{',0' * 7}")
    (clip,) = read_corpora(f"ferplus={tmp_path}")
    assert (clip.label, clip.pixels) == ("surprise", pictures[1].tobytes())


def test_crema_d_is_read_from_its_best_copy(tmp_path):
    stub = "version https://git-lfs.github.com/spec/v1"
    for name, content in {
        "AudioMP3/1064_TIE_SAD_XX.mp3": "sound",
        "AudioWAV/1064_TIE_SAD_XX.wav": "sound",
        "VideoFlash/1064_TIE_SAD_XX.flv": stub,
        "VideoFlash/1065_TIE_SAD_XX.flv": stub,
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    best, absent = read_corpora(f"crema-d={tmp_path}")
    assert best.path.suffix == ".wav"
    with pytest.raises(AffectFusionError, match="git lfs pull"):
        affectfusion.load().score(absent.path)


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("second", ["fine", 'six inches"', '"also open'])
def test_an_unclosed_quote_loses_no_rows(tmp_path, separator, second):
    if separator != "\t" and second.endswith('"'):
        second = "fine"  # In CSV that is a quoted cell of two lines.
    lines = [("words", "start", "end"), ('"Well', 0, 1), (second, 1, 2), ("last", 2, 3)]
    text = "".join(separator.join(map(str, line)) + "\n" for line in lines)
    rows = read_rows(written(tmp_path / "t.tsv", text), ["start", "end"])
    assert [row.cells["words"] for row in rows] == ['"Well', second, "last"]


def test_a_quoted_cell_may_hold_line_breaks(tmp_path):
    text = 'start\tend\twords\n0\t1\t"one\ntwo ""three"""\n1\t2\tx\n'
    rows = read_rows(written(tmp_path / "t.tsv", text), ["start", "end"])
    assert [(row.number, row.cells["words"]) for row in rows] == [(2, 'one\ntwo "three"'), (4, "x")]


@pytest.mark.parametrize("missing", ["NA", "n/a", "#N/A", "NaN", "-"])
def test_a_missing_label_is_no_class(tmp_path, missing, caplog):
    (tmp_path / "a.wav").touch()
    table = written(tmp_path / "t.csv", f"file,label\na.wav,none\na.wav,{missing}\n")
    assert [clip.label for clip in read_corpora(table)] == ["none"]
    assert "left out 1 row whose label is missing" in caplog.text


@pytest.mark.parametrize("label", ["anger;surprise", "Happy / Sad", "a|b", '"fear, disgust"'])
def test_several_labels_are_no_class(clip_of, label):
    with pytest.raises(AffectFusionError, match=r"row 2: .* is several labels"):
        clip_of(f"file,label\na.wav,{label}")
    assert clip_of("file,label\na.wav,happy/excited")[1] == "happy/excited"


def test_a_speaker_in_two_tables_of_a_study_stays_on_one_side(tmp_path):
    tables = []
    for day in ("day1", "day2"):
        clips = [(f"{who}{label}.wav", label, f"P{who}") for who in range(8) for label in "ab"]
        for file, *_ in clips:
            written(tmp_path / day / file, day + file)
        tables.append(table_of(tmp_path / day / "labels.csv", clips))
    clips = read_corpora(tables)
    for fold in outer_folds(clips, load_config("default")):
        trained, tested = ({clips[index].speaker for index in side} for side in fold[1:])
        assert tested and not trained & tested
    apart = read_corpora([f"{table.parent.name}={table}" for table in tables])
    assert len({clip.identity for clip in apart}) == 16


@pytest.mark.parametrize(
    ("text", "cause"),
    [("file,speaker\na.wav,Ann\n", "It lacks: label"), ("file,label\n", "no row with a label")],
)
def test_a_table_without_labels_is_refused_with_its_cause(tmp_path, text, cause):
    (table := tmp_path / "labels.csv").write_text(text)
    with pytest.raises(AffectFusionError, match=cause):
        read_corpora(table)
