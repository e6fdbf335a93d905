"""Rows come back whole from where they wait: packed in memory, and in the journal."""

import pickle

import numpy as np
import pytest

from affectfusion.results.prediction import Gesture, Prediction
from affectfusion.scoring.compressed_rows import CompressedRows
from affectfusion.scoring.journal import Journal


def made_up(count):
    return [
        Prediction(
            "two\n\nlines.mp4",
            str(index % 3),
            index / 7,
            index / 7 + 1,
            probabilities={"anger": 1 / (index + 1), "fear": 1 - 1 / (index + 1)},
            box=(index, 2, 3, 4),
            events=(Gesture("nod", index / 7, index / 6),),
            embeddings={"geometry": np.full(2, index, np.float32)},
        )
        for index in range(count)
    ]


@pytest.mark.parametrize("count", [0, 1, 49, 50, 51, 100, 2000])
def test_packed_rows_read_as_a_list_does(count):
    rows = made_up(count)
    packed = pickle.loads(pickle.dumps(CompressedRows(rows)))
    assert (len(packed), list(packed)) == (count, rows)
    assert [row.embeddings["geometry"][0] for row in packed] == list(range(count))
    places = np.random.default_rng(0).permutation(range(-count, count)).tolist()
    assert [packed[place] for place in places] == [rows[place] for place in places]
    with pytest.raises(IndexError):
        packed[count]


def test_packed_rows_can_be_read_while_more_come():
    packed, rows = CompressedRows(), made_up(120)
    for place, row in enumerate(rows):
        packed.append(row)
        assert (packed[place // 2], packed[-1]) == (rows[place // 2], row)


def test_a_journal_cut_anywhere_has_a_file_whole_or_not_at_all(tmp_path):
    path, files, ends = tmp_path / "rows.partial", {"a1": made_up(1), "b2": made_up(2)}, {}
    journal = Journal(path)
    for key, rows in files.items():
        journal.add(key, rows, {"av_offset_s": 0.1})
        ends[key] = path.stat().st_size
    journal.close(discard=False)
    content = path.read_bytes()
    for length in range(len(content) + 1):
        path.write_bytes(content[:length])
        journal = Journal(path)
        journal.add("c3", made_up(3), {})
        journal.close(discard=False)
        journal = Journal(path)
        recovered = {key: list(journal[key]) for key in [*files, "c3"] if key in journal}
        journal.close(discard=False)
        whole = {key: rows for key, rows in files.items() if ends[key] <= length}
        assert all(journal.sidecar_entry(key) == {"av_offset_s": 0.1} for key in whole)
        assert recovered == {**whole, "c3": made_up(3)}
