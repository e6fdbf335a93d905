"""The live window. It runs on the main thread, as window systems demand."""

import os
import subprocess
import sys
import time
from collections.abc import Callable

import cv2

from affectfusion.errors import UsageError
from affectfusion.live.analysis import Analysis
from affectfusion.live.painter import HEIGHT, WIDTH, Painter
from affectfusion.live.view import Scene
from affectfusion.media.events import Frame

TITLE = "affectfusion"
_QUIT_KEYS = (27, ord("q"))
_REFRESH_S = 0.1


def require_screen() -> None:
    """OpenCV's Qt aborts the whole process without a screen, so a throwaway one tries first."""
    if sys.platform != "linux":
        return
    probe = [sys.executable, "-c", "import cv2; cv2.namedWindow('probe')"]
    if not os.environ.get("DISPLAY") or subprocess.run(probe, capture_output=True).returncode:
        raise UsageError(
            "there is no screen to open a window on. Use --no-window for JSON Lines, or "
            "`affectfusion studio` for a page in your browser."
        )


def show(
    analysis: Analysis,
    painter: Painter,
    *,
    fullscreen: bool = False,
    shown: Callable[[Frame | None, Scene], None] = lambda frame, scene: None,
) -> None:
    """Draw each new frame until the analysis ends, or Esc, Q or the close button is pressed."""
    cv2.namedWindow(TITLE, cv2.WINDOW_NORMAL | cv2.WINDOW_GUI_NORMAL)
    cv2.resizeWindow(TITLE, WIDTH, HEIGHT)
    if fullscreen:
        cv2.setWindowProperty(TITLE, cv2.WND_PROP_FULLSCREEN, cv2.WINDOW_FULLSCREEN)
    drawn, drawn_at, was_open = None, 0.0, False
    try:
        while not analysis.done.is_set():
            frame = analysis.feed.newest
            if frame is not drawn or time.monotonic() - drawn_at > _REFRESH_S:
                drawn, drawn_at, scene = frame, time.monotonic(), analysis.view.scene
                picture = painter.paint(
                    frame.rgb() if frame else None, scene, list(analysis.feed.notices)
                )
                cv2.imshow(TITLE, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
                shown(frame, scene)
            if cv2.waitKey(3) in _QUIT_KEYS:
                return
            is_open = cv2.getWindowProperty(TITLE, cv2.WND_PROP_VISIBLE) >= 1
            if was_open and not is_open:
                return
            was_open = is_open
    finally:
        cv2.destroyAllWindows()
