"""Small studies with planted values give those values, however their files are arranged."""

import numpy as np
import pandas
import pytest

import affectfusion
from affectfusion import AffectFusionError
from tests.studies import rows_of

LAYOUTS = ["{id}.mp4", "{id}/video.mp4", "{site}/{id}/cam/video.mp4", "{site}/{id}_talk.mp4"]
# How the events say whose they are. Only a bare name can fit several recordings.
WAYS = ["path", "participant", "sheet's name", "sheet's folder", "bare name"]


def make_ground_truth(rng):
    """For each participant a group, and a trial's onset and the change of valence in it."""
    return pandas.DataFrame(
        {"id": f"p{number:02}", "site": ["north", "south"][number % 2], "group": group}
        | {"onset": 2 + 2 * index, "change": round(0.1 * (index + 1), 1)}
        for index, (number, group) in enumerate(
            zip(rng.permutation(12)[:4] + 1, ["control", "patient"] * 2, strict=True)
        )
    )


def write_and_analyse(truth, folder, layout, way, rng):
    def vary_spelling(text):
        return rng.choice([text, text.upper(), text.title(), f"{text} "])

    def sheet(path, rows):
        path.parent.mkdir(parents=True, exist_ok=True)
        table = pandas.DataFrame(rows).sample(frac=1, random_state=rng)
        table.rename(columns=vary_spelling).to_csv(path, sep=rng.choice([*",;\t"]), index=False)
        return path

    people, videos = truth.to_dict("records"), rng.choice(["", "videos/", "raw data/2027/"])
    time_s, rows, events, codes = np.arange(0, 14, 0.1) + 0.05, [], [], []
    for person in people:
        person["file"] = layout.format(**person)
        during = (time_s > person["onset"]) & (time_s < person["onset"] + 2)
        rows.append(rows_of(person["change"] * during, videos + person["file"]))
        rows.append(rows_of(-0.9 * during, videos + person["file"], "offscreen"))
        trial = {"onset": person["onset"], "duration": 2}
        if way.startswith("sheet's"):
            name = "{}_events.tsv" if way == "sheet's name" else "{}/trials.csv"
            sheet(folder / "logs" / name.format(vary_spelling(person["id"]).strip()), [trial])
        elif way == "participant":
            events.append({"subject id": vary_spelling(f"x{person['id']}"), **trial})
        else:
            file = person["file"] if way == "path" else person["file"].rpartition("/")[2]
            events.append({"file": vary_spelling(file.replace("/", rng.choice([*"/\\"]))), **trial})
        for coder, label in (("anna", "sad"), ("ben", "sad" if person["onset"] < 6 else "fear")):
            name = rng.choice(["{coder}/{id}.csv", "{id}-{coder}.csv", "{id}/{coder}.csv"])
            path = folder / "codes" / name.format(coder=coder, **person)
            codes.append(sheet(path, [{"start": 0, "end": 5, "label": vary_spelling(label)}]))
    results = [folder / "one.csv", folder / "more/two.csv"]
    results[1].parent.mkdir(parents=True)
    for path, tables in zip(results, (rows[:4], rows[4:]), strict=True):
        pandas.concat(tables).sample(frac=1, random_state=rng).round(6).to_csv(path, index=False)
    participants = [
        {
            "file": vary_spelling(p["file"]),
            "participant": f"x{p['id']}",
            "group": vary_spelling(p["group"]),
        }
        for p in people
    ]
    return affectfusion.analyse(
        results,
        participants=sheet(folder / "who.csv", participants),
        events=sheet(folder / "trials.csv", events) if events else folder / "logs",
        codes=list(rng.permutation(codes)),
        measures="valence",
        max_lag=0,
    )


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_tables_have_the_planted_values_or_the_study_is_refused(tmp_path, layout, way):
    for seed in range(2):
        rng = np.random.default_rng([seed, LAYOUTS.index(layout), WAYS.index(way)])
        truth, folder = (
            make_ground_truth(rng),
            tmp_path / rng.choice(["Study", "a/b c/pilot"]) / "xy"[seed],
        )
        if way == "bare name" and layout.endswith("/video.mp4"):
            with pytest.raises(AffectFusionError, match="fits both"):
                write_and_analyse(truth, folder, layout, way, rng)
            continue
        tables = write_and_analyse(truth, folder, layout, way, rng)
        events = tables["events"].rename(columns=str.lower).sort_values("start")
        assert list(events.participant) == list("x" + truth.id) and set(events.person) == {"1"}
        assert list(events.change) == pytest.approx(list(truth.change))
        assert list(events.group.str.lower()) == list(truth.group) and events.group.nunique() == 2
        pair = tables["agreement"].query("coder_b != 'model'")
        assert pair[["seconds", "agreement"]].to_numpy().tolist() == [[20, 0.5]]
