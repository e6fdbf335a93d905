"""A recording's predictions as one self-contained HTML page."""

from affectfusion import __version__
from affectfusion.descriptions.reasons import active_units
from affectfusion.face.action_units import UNITS
from affectfusion.outputs.colours import colours
from affectfusion.outputs.pages import page
from affectfusion.prediction import Prediction
from affectfusion.scoring.merging import merge
from affectfusion.timeline import Timeline


def report_page(timeline: Timeline, title: str) -> str:
    people = [
        {
            "name": person,
            "rows": rows,
            "overall": merge(rows),
            "disagreements": [one for one in rows if _disagrees(one)],
        }
        for person, rows in timeline.people.items()
    ]
    return page(
        "report.html",
        title=title,
        people=people,
        errors=[one.error for one in timeline if one.error],
        duration=max(timeline.overall.span[1], 0.001),
        palette=colours(timeline.columns.labels),
        units=UNITS,
        active_units=active_units,
        disagrees=_disagrees,
        version=__version__,
    )


def _disagrees(prediction: Prediction) -> bool:
    return prediction.status == "ok" and prediction.face_label != prediction.voice_label
