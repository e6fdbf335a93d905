"""Read expressed emotion from face and voice together.

recognizer = affectfusion.load()
timeline = recognizer.score("talk.mp4")
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

# ONNX Runtime would otherwise store a device id and send telemetry. It reads this on import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.2.0"

if TYPE_CHECKING:
    from affectfusion.analysis.study import analyse as analyse
    from affectfusion.core.errors import AffectFusionError as AffectFusionError
    from affectfusion.media.arrays import Arrays as Arrays
    from affectfusion.media.devices import Devices as Devices
    from affectfusion.media.replay import Replay as Replay
    from affectfusion.results.prediction import Prediction as Prediction
    from affectfusion.results.reading import read as read
    from affectfusion.results.timeline import Timeline as Timeline
    from affectfusion.scoring.calibration import calibrate as calibrate
    from affectfusion.scoring.recognizer import Recognizer as Recognizer
    from affectfusion.scoring.recognizer import load as load
    from affectfusion.training.evaluation.evaluate import evaluate as evaluate
    from affectfusion.training.train import train as train
    from affectfusion.views.overlay import render as render
    from affectfusion.views.report import report as report

# The module that defines each public name. It is imported when the name is first used, so that
# `--help` loads no model, and scoring loads no training code.
_MODULES = {
    "AffectFusionError": "core.errors",
    "Arrays": "media.arrays",
    "Devices": "media.devices",
    "Prediction": "results.prediction",
    "Recognizer": "scoring.recognizer",
    "Replay": "media.replay",
    "Timeline": "results.timeline",
    "analyse": "analysis.study",
    "calibrate": "scoring.calibration",
    "evaluate": "training.evaluation.evaluate",
    "load": "scoring.recognizer",
    "read": "results.reading",
    "render": "views.overlay",
    "report": "views.report",
    "train": "training.train",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
