from collections import Counter
from unicodedata import normalize

import pytest

from affectfusion.core.errors import UsageError
from affectfusion.corpora import read_corpora
from affectfusion.corpora.personal import read_examples

# Trees laid out as the makers describe theirs; the files need no content to be listed.
LAYOUTS = {
    "ravdess": {
        "Audio_Speech/Actor_02/03-01-05-01-01-01-02.wav": None,
        "Video_Speech_Actor_02/Actor_02/01-01-05-01-01-01-02.mp4": ("anger", "02"),
        "Video_Speech_Actor_02/Actor_02/02-01-05-01-01-01-02.mp4": None,
        "Video_Song_Actor_02/Actor_02/01-02-05-01-01-01-02.mp4": None,
        "Audio_Speech/Actor_03/03-01-02-01-01-01-03.wav": ("calm", "03"),
    },
    "crema-d": {
        "AudioWAV/1040_ITH_SAD_XX.wav": None,
        "VideoFlash/1040_ITH_SAD_X.flv": ("sadness", "1040"),
        "AudioMP3/1002_IEO_ANG_HI.mp3": ("anger", "1002"),
        "AudioMP3/1002_IEO_ANG_LO.mp3": ("anger", "1002"),
    },
    "emodb": {"wav/03a01Fa.wav": ("happiness", "03"), "wav/16b10Lb.wav": ("boredom", "16")},
    "savee": {
        "AudioData/DC/sa01.wav": None,
        "AudioVisualClip/DC/sa1.avi": ("sadness", "DC"),
        "AudioData/KL/a15.wav": ("anger", "KL"),
        "ALL/JE_su10.wav": ("surprise", "JE"),
    },
    "enterface": {
        "subject 1/anger/sentence 1/s1_an_1.avi": ("anger", "1"),
        "subject 11/fear/sentence 2/s12_fe_2.avi": ("fear", "11"),
        "subject 6/disgust/s6_di.avi": ("disgust", "6"),
    },
    "rml": {
        "s1/f1eng/an1.avi": ("anger", "s1"),
        "s1/f1chi/an1.avi": ("anger", "s1"),
        "s8/su2.avi": ("surprise", "s8"),
    },
    "folders": {
        "Angry/a.jpg": ("anger", ""),
        "contempt/deep/b.WAV": ("contempt", ""),
        "stray.jpg": None,
    },
}


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


@pytest.mark.parametrize("kind", LAYOUTS)
def test_the_makers_layouts(tmp_path, kind):
    touch(tmp_path, [*LAYOUTS[kind], "README.txt"])
    clips = read_corpora(f"{kind}={tmp_path}")
    listed = {
        clip.path.relative_to(tmp_path).as_posix(): (clip.label, clip.speaker) for clip in clips
    }
    assert listed == {name: expected for name, expected in LAYOUTS[kind].items() if expected}


def test_ferplus_takes_the_commonest_vote(tmp_path):
    touch(tmp_path, ["FER2013Train/fer1.png", "FER2013Train/fer2.png", "FER2013Test/fer3.png"])
    (tmp_path / "fer2013new.csv").write_text(
        "Usage,Image name,neutral,happiness,surprise,sadness,anger,disgust,fear,"
        "contempt,unknown,NF\n"
        "Training,fer1.png,4,0,0,1,3,2,0,0,0,0\nTraining,fer2.png,0,0,0,0,0,0,0,0,0,10\n"
        "Training,,0,0,0,0,0,0,0,0,0,10\nPrivateTest,fer3.png,2,0,0,0,0,0,0,8,0,0\n"
    )
    test, train = read_corpora(f"ferplus={tmp_path}")
    assert (train.label, train.votes["anger"], train.columns["majority"]) == ("neutral", 0.3, "no")
    assert (test.label, test.columns) == (
        "contempt",
        {"split": "test", "fold": "test", "majority": "yes"},
    )


def test_the_real_copies(corpora):
    ravdess = read_corpora(f"ravdess={corpora}/ravdess")
    assert Counter(clip.columns["fold"] for clip in ravdess) == {
        "1": 300,
        "2": 300,
        "3": 300,
        "4": 300,
        "5": 240,
    }
    crema = read_corpora(f"crema-d={corpora}/crema-d")
    assert len(crema) == 6546
    (rated,) = (clip for clip in crema if clip.path.stem == "1001_IEO_NEU_XX")
    assert rated.perceived["voice"]["neutral"] == 10 / 11 and rated.columns["race"] == "caucasian"
    assert {"1001", "1004", "1084"} < {c.speaker for c in crema if c.columns["split"] == "test"}
    assert (
        len(read_corpora([f"emodb={corpora}/emodb", corpora / "javanese/labels.csv"])) == 535 + 168
    )


@pytest.mark.parametrize(
    "text",
    [
        "\ufefffile;label;speaker;start\r\nclips\\a.wav;Angry;Ann;1,5\r\n;;;\r\nclips\\b.wav;happy;07;\r\n",
        "Our corpus, 2024\n\n File , Emotion , Speaker ,Start\n"
        "clips/a.wav, ANGER ,ann,0:01.5\n\nclips/b.wav,Happiness.,7.0\n",
        'sep=\t\nlabel\tfile\tspeaker\tstart\t\n"anger"\tclips/a.wav\tANN\t1.5\t\njoy\t./clips/b.wav\t7\t\t\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    touch(tmp_path, ["clips/a.wav", "clips/b.wav"])
    (tmp_path / "t.csv").write_bytes(text.encode())
    rows = [(c.path.name, c.label, c.speaker, c.start_s) for c in read_corpora(tmp_path / "t.csv")]
    assert rows == [("a.wav", "anger", "ann", 1.5), ("b.wav", "happiness", "7", 0)]


@pytest.mark.parametrize(
    ("in_table", "of_folder", "of_file"),
    [("NFD", "NFC", "NFC"), ("NFC", "NFD", "NFD"), ("NFD", "NFD", "NFC")],
)
@pytest.mark.parametrize("read", [read_corpora, lambda table: read_examples([table.parent], [])])
def test_a_path_is_found_in_either_unicode_form(tmp_path, read, in_table, of_folder, of_file):
    name = f"{normalize(of_folder, 'José')}/{normalize(of_file, 'colère.wav')}"
    touch(tmp_path, [name])
    (tmp_path / "t.csv").write_text(f"file,label\n{normalize(in_table, name)},anger\n", "utf-8")
    (clip,) = read(tmp_path / "t.csv")
    assert clip.label == "anger" and clip.path.samefile(tmp_path / name)


def test_a_path_that_exists_as_spelled_is_not_taken_for_its_other_form(tmp_path):
    names = [normalize(form, "é.wav") for form in ("NFC", "NFD")]
    touch(tmp_path, names)
    (tmp_path / "t.csv").write_text(f"file,label\n{names[0]},anger\n{names[1]},fear\n", "utf-8")
    assert [clip.path.name for clip in read_corpora(tmp_path / "t.csv")] == names


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"file,label\n,anger\n", "row 2: the file is empty"),
        (b"file,label\nb.wav,anger\n", 'row 2: no file "b.wav"'),
        (b"file,label\na.wav,\n", "row 2: the label is empty"),
        (b"file,label,speaker\na.wav,anger,1\na.wav,fear,\n", "row 3: the speaker is empty"),
        (b"file,label,start\na.wav,anger,soon\n", '"soon" is not a time'),
        (b"file,label\na.wav,anger,fear\n", "more cells"),
        (b"name,mood\na.wav,anger\n", "columns file, label"),
        ("file,label\né.wav,anger\n".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_a_bad_table_names_the_cause(tmp_path, content, words):
    touch(tmp_path, ["a.wav"])
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(UsageError, match=words):
        read_corpora(tmp_path / "t.csv")


def test_a_table_of_votes_that_was_saved_otherwise_is_named(tmp_path):
    (tmp_path / "1001_IEO_NEU_XX.wav").touch()
    (tmp_path / "tabulatedVotes.csv").write_text(";A;D;fileName\n100001;0;1;1001_IEO_NEU_XX\n")
    with pytest.raises(UsageError, match=r"tabulatedVotes\.csv is not as its makers"):
        read_corpora(f"crema-d={tmp_path}")
