"""Each event and each participant matches only the people whom its row or file names."""

import json

import openpyxl
import pytest
from parselmouth.praat import call
from pympi import Eaf

import affectfusion
from affectfusion import AffectFusionError
from tests.doomed import attempt
from tests.kit import read_csv
from tests.studies import results_of, written

EVENT = "start,end\n2,4\n"


@pytest.fixture
def results(tmp_path):
    """Three recordings, of which the first has an interviewer off screen."""
    people = [("p01.mp4", "1"), ("p01.mp4", "offscreen"), ("p02.mp4", "1"), ("p03.mp4", "1")]
    return results_of(tmp_path / "r.csv", *people)


def matched_events(results, events, **options):
    """Give each event's recording, person and start."""
    table = affectfusion.analyse(results, events=events, measures="valence", **options)["events"]
    return sorted(zip(table.file.str.removesuffix(".mp4"), table.person, table.start, strict=True))


@pytest.mark.parametrize("heading", ["Subject", "participant", "Child ID", "sub", "Patient no"])
def test_events_go_by_their_participant_column(results, heading):
    events = written(results.with_name("e.csv"), f"{heading},start,end\nann,1,2\nBO,3,4\nCy,5,6\n")
    sheet = written(results.with_name("who.csv"), f"file,{heading}\np01,Ann\np02,Bo\n")
    assert matched_events(results, events, participants=sheet) == [("p01", "1", 1), ("p02", "1", 3)]
    with pytest.raises(AffectFusionError, match=r"only 3 rows for nobody.*--participants"):
        matched_events(results, events)


@pytest.mark.parametrize("name", ["p02", "P2", "02"])
def test_a_participant_may_stand_in_the_recordings_name(results, name):
    events = written(results.with_name("e.csv"), f"Subject,start,end\n{name},1,2\n")
    assert matched_events(results, events) == [("p02", "1", 1)]


@pytest.mark.parametrize(
    "name",
    ["p02_events.tsv", "events-P02.csv", "p02.csv", "p02/events.csv", "logs/P2/a/trials.csv"],
)
def test_a_sheet_for_one_recording_matches_no_other(results, name):
    assert matched_events(results, written(results.parent / name, EVENT)) == [("p02", "1", 2)]


@pytest.mark.parametrize(
    "name", ["p07_events.tsv", "sub-02_task-x_events.tsv", "p07/events.csv", "carl_events.csv"]
)
def test_a_sheet_for_an_absent_recording_matches_nobody(results, name):
    results.with_name("carl.mp4").touch()
    with pytest.raises(AffectFusionError, match="for nobody"):
        matched_events(results, written(results.parent / name, EVENT))


@pytest.mark.parametrize(
    "name",
    [
        "trials.csv",
        "block_2.csv",
        "sheets/events.csv",
        "task_events.tsv",
        "task-a_events.tsv",
        "task-a_recording-left_events.tsv",
        "Phase 2 trials.csv",
        "events_session-1.csv",
    ],
)
def test_a_sheet_that_names_nobody_is_for_every_face(results, name, caplog):
    everyone = [(file, "1", 2) for file in ("p01", "p02", "p03")]
    assert matched_events(results, written(results.parent / name, EVENT)) == everyone
    assert "for everyone" not in caplog.text


@pytest.mark.parametrize("name", ["film 2024", "carl"])
def test_a_bare_unknown_name_is_for_everyone_with_a_message(results, name, caplog):
    assert len(matched_events(results, written(results.with_name(f"{name}.csv"), EVENT))) == 3
    assert f'for everyone, since nobody is called "{name}"' in caplog.text


@pytest.mark.parametrize(
    "name",
    [
        "carl_events.tsv",
        "events-Carl.csv",
        "Carl trials.csv",
        "carl_block_2_events.tsv",
        "carl-smith_events.tsv",
        "C03_events.tsv",
        "07_events.tsv",
        "p07_events.tsv",
    ],
)
@pytest.mark.parametrize("files", [["ann"], ["ann", "bo"], ["p01"], ["p01", "p02"]], ids="+".join)
def test_a_lone_sheet_of_someone_who_is_nowhere_matches_nobody(tmp_path, name, files):
    results = results_of(tmp_path / "r.csv", *((f"{file}.mp4", "1") for file in files), seconds=5)
    with pytest.raises(AffectFusionError, match=r"for nobody.* for everyone.* events\.[ct]sv"):
        matched_events(results, written(tmp_path / name, EVENT))


def test_naming_a_task_does_not_make_a_strangers_sheet_everyones(tmp_path):
    files = ("p01_home.mp4", "p01_lab.mp4", "p02_home.mp4")
    results = results_of(tmp_path / "r.csv", *((file, "1") for file in files))

    def recordings(name):
        return [file for file, *_ in matched_events(results, written(tmp_path / name, EVENT))]

    assert recordings("home_events.csv") == ["p01_home", "p02_home"]
    assert recordings("p01_stroop_events.csv") == ["p01_home", "p01_lab"]
    with pytest.raises(AffectFusionError, match='is called "carl"'):
        recordings("carl_home_events.csv")


@pytest.mark.parametrize(
    ("participant", "name"), [("Carl", "carl"), ("Carl Smith", "carl_smith"), ("C-01", "c-01")]
)
def test_a_sheet_may_be_named_after_a_participant(results, participant, name):
    sheet = written(results.with_name("who.csv"), f"file,participant\np01,Smith\np02,{participant}")
    events = written(results.with_name(f"{name}_events.csv"), EVENT)
    assert matched_events(results, events, participants=sheet) == [("p02", "1", 2)]


def test_a_strangers_folder_is_left_out_from_among_the_others(results, caplog):
    logs = results.with_name("logs")
    for folder, start in (("p02", 1), ("carl", 2), (".", 3)):
        written(logs / folder / "events.csv", f"start\n{start}\n")
    everyone = [(file, "1", 3) for file in ("p01", "p02", "p03")]
    assert matched_events(results, logs) == sorted([("p02", "1", 1), *everyone])
    assert 'no recording or participant is called "carl"' in caplog.text


@pytest.mark.parametrize("option", ["events", "codes"])
def test_an_elan_file_that_links_another_recording_is_not_the_only_ones(tmp_path, option):
    results = results_of(tmp_path / "r.csv", ("p01.mp4", "1"))

    def analyse(name, media):
        document = Eaf()
        document.add_linked_file(f"file:///C:/Users/me/{media}")
        document.add_annotation("default", 1000, 9000, "sad")
        document.to_file(str(tmp_path / name))
        tables = affectfusion.analyse(results, measures="valence", **{option: tmp_path / name})
        return tables["events" if option == "events" else "agreement"]

    assert len(analyse("coded.eaf", "p01.wav")) == len(analyse("p01.eaf", "carl.mp4")) == 1
    with pytest.raises(AffectFusionError, match=r"links carl\.mp4, which the results lack"):
        analyse("annotations.eaf", "carl.mp4")


@pytest.mark.parametrize("file", ["ann", "p01"])
def test_someone_elses_textgrid_does_not_match_the_only_recording(tmp_path, file):
    results = results_of(tmp_path / "r.csv", (f"{file}.mp4", "1"))
    grid = call("Create TextGrid", 0, 9, "cue", "cue")
    call(grid, "Insert point", 1, 5, "beep")
    for name in ("carl", file, "trials"):
        grid.save(str(tmp_path / f"{name}.TextGrid"))
    with pytest.raises(AffectFusionError, match='no recording or participant is called "carl"'):
        matched_events(results, tmp_path / "carl.TextGrid")
    for name in (file, "trials"):
        assert matched_events(results, tmp_path / f"{name}.TextGrid") == [(file, "1", 5)]


def test_a_sheet_in_the_events_folder_is_never_replaced_by_a_table(results):
    sheet = written(results.parent / "study/events.csv", EVENT)
    with pytest.raises(AffectFusionError, match="is also an input"):
        matched_events(results, sheet.parent, output=sheet.parent, overwrite=True)
    assert sheet.read_text() == EVENT


def test_a_textgrid_is_for_one_recording_and_its_points_are_moments(results):
    grid = call("Create TextGrid", 0, 9, "cue", "cue")
    call(grid, "Insert point", 1, 5, "beep")
    for name in ("p03", "interview"):
        grid.save(str(results.with_name(f"{name}.TextGrid")))
    assert matched_events(results, results.with_name("p03.TextGrid")) == [("p03", "1", 5)]
    with pytest.raises(AffectFusionError, match="does not say which recording"):
        matched_events(results, results.with_name("interview.TextGrid"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,start,end\np01,1,2\n,3,4\n", "row 3: the file is empty"),
        ("file,start,end\n,1,2\n", "row 2: the file is empty"),
        ("Subject,start,end\np01,1,2\n,3,4\n", "row 3: the subject is empty"),
        ("video,start,end\np08.mp4,1,2\n", "for nobody"),
        ("Dyad,start,end\np01,1,2\np02,3,4\n", '"Dyad" holds names of participants or recordings'),
        ("start,end\n1000,2000\n5000,7000\n", "milliseconds"),
    ],
)
def test_no_row_falls_back_to_everyone(results, text, cause):
    with pytest.raises(AffectFusionError, match=cause):
        matched_events(results, written(results.with_name("e.csv"), text))


def test_a_merged_cell_is_in_all_its_rows(results):
    book = openpyxl.Workbook()
    for line in (["file", "start"], ["p01", 1], [None, 5], ["p02", 9]):
        book.active.append(line)
    book.active.merge_cells("A2:A3")
    book.save(sheet := results.with_name("e.xlsx"))
    assert matched_events(results, sheet) == [("p01", "1", 1), ("p01", "1", 5), ("p02", "1", 9)]


def test_a_folder_gives_each_recording_its_sheet(tmp_path, caplog):
    results = results_of(tmp_path / "r.csv", ("ann.mp4", "1"), ("bo.mp4", "1"))
    for name, start in (("ann", 1), ("bo", 2), ("cy", 3)):
        written(tmp_path / f"{name}_events.tsv", f"onset\tduration\n{start}\t1\n")
    written(tmp_path / "notes.txt", "Bo was late.")
    for _ in range(2):  # The second time, the folder has the tables of the first.
        assert matched_events(results, tmp_path, output=tmp_path / "out") == [
            ("ann", "1", 1),
            ("bo", "1", 2),
        ]
    assert "cy_events.tsv is named as one recording's sheet is" in caplog.text


def test_a_bids_data_set_is_read_by_its_specification(tmp_path, caplog):
    names = [f"sub-0{n}/beh/sub-0{n}_task-{task}_video" for n in (1, 2) for task in ("a", "b")]
    results = results_of(tmp_path / "r.csv", *((f"bids/{name}.mp4", "1") for name in names))
    header = "onset\tduration\ttrial_type\tstop_signal_delay\tstop\tstim_file\n"
    for name, rows in {
        "task-a_events.tsv": "-1.5\t4\tgo\tn/a\t0\tx.png\nn/a\t1\tgo\tn/a\t0\tx.png\n",
        "sub-02/beh/sub-02_task-a_events.tsv": "7\t0\tn/a\t0.2\t1\tx.png\n",
        "sub-02/beh/sub-02_task-b_events.tsv": "9\tn/a\tstop\t0.2\t1\tx.png\n",
        "sub-02/beh/sub-02_task-b_beh.tsv": "11\t1\tstop\t0.2\t1\tx.png\n",
    }.items():
        written(tmp_path / "bids" / name, header + rows)
    written(tmp_path / "bids/dataset_description.json", json.dumps({"Name": "x"}))
    sheet = written(
        tmp_path / "bids/participants.tsv", "participant_id\tage\nsub-01\t30\nsub-02\tn/a\n"
    )
    tables = affectfusion.analyse(
        results, events=sheet.parent, participants=sheet, measures="valence"
    )
    events = tables["events"].astype(object).fillna("")
    assert events[["participant", "age", "start", "end", "trial_type"]].to_numpy().tolist() == [
        ["sub-01", "30", -1.5, 2.5, "go"],
        ["sub-02", "", 7, 10, ""],
        ["sub-02", "", 9, 12, "stop"],
    ]
    assert (
        list(events.stop_signal_delay) == ["", "0.2", "0.2"] and "without an onset" in caplog.text
    )


def test_elans_dependent_tiers_have_their_own_times_or_their_parents(results):
    document = Eaf()
    document.add_linked_file("file:///C:/Users/me/p02.mp4", time_origin=1000)
    document.add_linguistic_type("inside", "Included_In")
    document.add_linguistic_type("about", "Symbolic_Association", timealignable=False)
    document.add_tier("trial", part="Child")
    document.add_tier("touch", "inside", "trial")
    document.add_tier("emotion", "about", "trial")
    document.add_annotation("trial", 1000, 9000, "play")
    document.add_annotation("touch", 3000, 4000, "hand")
    document.add_ref_annotation("emotion", "trial", 2000, "sad")
    document.to_file(str(path := results.with_name("coded.eaf")))
    assert matched_events(results, path) == [("p02", "1", 2), ("p02", "1", 4)]
    assert affectfusion.analyse(results, codes=path)["agreement"].seconds.item() == pytest.approx(8)


def test_spellings_of_a_group_are_one_and_two_sheets_are_both_read(results):
    written(
        results.with_name("a.csv"),
        "file,Patient ID,Group,Allele\np01,X1,Control,Aa\np02,X2,control ,AA\np03,X3,Control,aa\n",
    )
    written(results.with_name("b.csv"), "Patient ID,Age\nx3,33\nX1,31\n")
    arguments = "analyse r.csv --participants b.csv --participants a.csv -o out".split()
    status, printed, _ = attempt(results.parent, arguments)
    people = read_csv(results.parent / "out/people.csv")
    assert [[row[n] for n in ("participant", "Group", "Allele", "Age")] for row in people] == [
        ["X1", "Control", "Aa", "31"],
        ["", "", "", ""],
        ["X2", "Control", "AA", ""],
        ["X3", "Control", "aa", "33"],
    ]
    assert status == 0 and "are taken for one" in printed and "are kept apart" in printed
    written(results.with_name("b.csv"), "file,Group\np01,Patients\n")
    assert 'another sheet has "Patients"' in attempt(results.parent, arguments)[1]


def test_no_option_that_is_given_twice_drops_a_value(results):
    folder, analyse = results.parent, ["analyse", "r.csv", "-o", "out"]
    attempt(folder, [*analyse, "--measures", "valence", "--measures", "arousal"])
    assert {"valence_mean", "arousal_mean"} <= read_csv(folder / "out/people.csv")[0].keys()
    for arguments in (
        [*analyse, "--by", "a", "--by=b"],
        ["score", "a.mp4", "--segments", "a.csv", "--segments", "b.csv"],
        ["evaluate", "r.csv", "-o", "out", "--where", "a=1", "--where", "a=2"],
    ):
        status, printed, _ = attempt(folder, arguments)
        assert status == 2 and "twice" in printed


def test_the_interviewer_is_not_the_participant(results):
    sheet = written(results.with_name("who.csv"), "file,participant\np01,Ann\n")
    events = written(results.with_name("p01.csv"), "person,start,end\n,1,2\noffscreen,3,4\n")
    people = affectfusion.analyse(results, participants=sheet)["people"]
    assert people.person[people.participant == "Ann"].tolist() == ["1"]
    assert matched_events(results, events, participants=sheet) == [
        ("p01", "1", 1),
        ("p01", "offscreen", 3),
    ]


def test_a_participant_is_the_person_of_that_name(tmp_path):
    results = results_of(tmp_path / "r.csv", ("a.wav", "Host"), ("a.wav", "Ann"))
    sheet = written(tmp_path / "who.csv", "file,participant\na,ann\n")
    people = affectfusion.analyse(results, participants=sheet)["people"]
    assert people.person[people.participant.notna()].tolist() == ["Ann"]


@pytest.mark.parametrize("options", [{"per": "file"}, {}, {"every": 0.2}])
def test_rows_that_are_too_coarse_give_no_change(recognizer, sample, tmp_path, options):
    recognizer.score(sample, **options).save(tmp_path / "r.csv")
    events = written(tmp_path / "e.csv", "start,end\n1.2,2\n")
    tables = affectfusion.analyse(tmp_path / "r.csv", events=events, measures="valence")
    assert tables["events"]["mean"].notna().all() and tables["events"].change.isna().all()
    assert tables["time_courses"].change.isna().all()


def test_the_methods_tell_each_way_of_scoring(recognizer, sample, tmp_path):
    recognizer.score(sample, only="face", per="frame").save(tmp_path / "a.csv")
    recognizer.score(affectfusion.sample.SPEECH, only="voice").save(tmp_path / "b.csv")
    affectfusion.analyse(sorted(tmp_path.glob("*.csv")), tmp_path / "out")
    methods = (tmp_path / "out/methods.md").read_text()
    assert "from the face alone (in 1 recording); and from the voice alone (in 1" in methods
    assert "its own values (in 1 recording)" in methods and "pauses in speech (in 1" in methods
    assert "fuse" not in methods


def test_short_values_that_differ_by_a_full_stop_are_kept_apart_and_named(results, caplog):
    events = written(results.with_name("p02.csv"), "start,condition\n1,go\n5,go.\n")
    table = affectfusion.analyse(results, events=events, measures="valence")["events"]
    assert list(table.condition) == ["go", "go."] and '"go" and "go." are kept apart' in caplog.text
