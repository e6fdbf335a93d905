import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from affectfusion import Prediction
from affectfusion.core.labels import DEFAULT_LABELS
from affectfusion.results.annotation_writers import write_webvtt
from affectfusion.views.colours import label_colours
from affectfusion.views.drawing import PANEL, Canvas, rgb
from affectfusion.views.overlay import _draw_rows

BOXES = st.tuples(st.integers(-20, 400), st.integers(-20, 250), *[st.integers(30, 300)] * 2)


def cards(boxes):
    """Draw a row for each face box, or None for a voice, and return where the cards are."""
    rows = [Prediction("a", str(n), 0, 1, {"fear": 1.0}, box=box) for n, box in enumerate(boxes)]
    canvas = Canvas(np.full((360, 480, 3), 200, np.uint8))
    _draw_rows(canvas, rows, label_colours(DEFAULT_LABELS))
    return (canvas.picture == rgb(PANEL)).all(axis=2)


@given(st.lists(st.none() | BOXES, min_size=1, max_size=4))
def test_no_panel_covers_a_face(boxes):
    drawn = cards(boxes)
    for x, y, width, height in filter(None, boxes):
        assert not drawn[max(y, 0) : y + height, max(x, 0) : x + width].any()


def test_where_there_is_no_room_for_the_bars_there_is_a_line():
    assert cards([(20, 100, 100, 100)]).sum() > 8000 > cards([(20, 30, 440, 300)]).sum() > 500


def test_a_typed_label_without_probabilities_is_drawn_and_subtitled(tmp_path):
    row = Prediction("a", "1", 0, 1, stated={"label": "fear"})
    canvas = Canvas(np.full((360, 480, 3), 200, np.uint8))
    _draw_rows(canvas, [row], label_colours(DEFAULT_LABELS))
    assert (canvas.picture == rgb(PANEL)).all(axis=2).any()
    write_webvtt(tmp_path / "a.vtt", [row])
    assert (tmp_path / "a.vtt").read_text().endswith("<v 1>1: fear\n")
