"""Read expressed emotion from face and voice together.

recognizer = affectfusion.load()
timeline = recognizer.score("talk.mp4")
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

# ONNX Runtime would otherwise store a device id and send telemetry. It reads this on import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.2.0.dev0"

if TYPE_CHECKING:
    from affectfusion.errors import AffectFusionError as AffectFusionError
    from affectfusion.fusion.calibration import calibrate as calibrate
    from affectfusion.media.devices import Devices as Devices
    from affectfusion.media.replay import Replay as Replay
    from affectfusion.prediction import Prediction as Prediction
    from affectfusion.recognizer import Recognizer as Recognizer
    from affectfusion.recognizer import load as load
    from affectfusion.timeline import Timeline as Timeline
    from affectfusion.training.evaluate import evaluate as evaluate
    from affectfusion.training.train import train as train

# Imported on first use, so that `--help` loads no model and scoring no training code.
_HOMES = {
    "AffectFusionError": "errors",
    "Devices": "media.devices",
    "Prediction": "prediction",
    "Recognizer": "recognizer",
    "Replay": "media.replay",
    "Timeline": "timeline",
    "calibrate": "fusion.calibration",
    "evaluate": "training.evaluate",
    "load": "recognizer",
    "train": "training.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
