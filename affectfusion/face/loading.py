"""Importing MediaPipe quickly."""

import importlib
import sys
from types import ModuleType

_PYPLOT = "matplotlib.pyplot"


def import_mediapipe() -> None:
    """MediaPipe imports pyplot for a drawing helper, which is a fifth of a cold start.

    It gets a stand-in that imports the real one on first use.
    """
    if "mediapipe" in sys.modules or _PYPLOT in sys.modules:
        return
    stand_in = ModuleType(_PYPLOT)
    sys.modules[_PYPLOT] = stand_in
    try:
        importlib.import_module("mediapipe")
    finally:
        del sys.modules[_PYPLOT]
    vars(stand_in)["__getattr__"] = lambda name: getattr(importlib.import_module(_PYPLOT), name)
