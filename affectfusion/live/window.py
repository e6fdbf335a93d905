"""The live window, opened with pygame. It runs on the main thread, as window systems demand."""

import os
import time
from collections.abc import Callable

# Otherwise importing pygame prints a greeting on standard output, among the JSON Lines.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import pygame

from affectfusion.core.errors import UsageError
from affectfusion.live.analysis import AnalysisThread
from affectfusion.live.painter import HEIGHT, WIDTH, Painter
from affectfusion.live.view import Scene
from affectfusion.media.events import Frame

TITLE = "affectfusion"
_QUIT_KEYS = (pygame.K_ESCAPE, pygame.K_q)
# The seconds between two checks for a new frame, new results or a key.
_POLL_S = 0.003
# The seconds after which the window is redrawn even if frame and results have not changed.
_REDRAW_S = 0.1
# Where SDL finds no window system, it falls back to one of these drivers, which show nothing.
_HEADLESS_DRIVERS = ("offscreen", "dummy", "evdev")


def require_screen() -> None:
    """Initialise the display, or raise `UsageError` if no window can be shown."""
    try:
        pygame.display.init()
        if pygame.display.get_driver() not in _HEADLESS_DRIVERS:
            return
    except pygame.error:
        pass
    cause = "there is no screen to open a window on."
    if display := os.environ.get("DISPLAY"):
        cause = (
            f"no window opens on the display {display}. It must be running, and the window needs "
            "libX11 and libXext (Debian: libx11-6 libxext6)."
        )
    raise UsageError(
        f"{cause} Use --no-window for JSON Lines, or `affectfusion studio` for a page in your "
        "browser."
    )


def run_window(
    analysis: AnalysisThread,
    painter: Painter,
    *,
    fullscreen: bool = False,
    on_draw: Callable[[Frame | None, Scene], None] = lambda frame, scene: None,
) -> None:
    """Draw each new frame until the analysis ends, or Esc, Q or the close button is pressed.

    Parameters
    ----------
    analysis
        The running analysis, whose newest frame and results are shown.
    painter
        Draws the window's content.
    fullscreen
        Whether to fill the screen, rather than open a resizable window.
    on_draw
        Called after each redraw with what was drawn. The benchmark measures latency by it.
    """
    screen = _open_window(fullscreen)
    drawn_frame, drawn_scene_s, last_draw_s = None, 0.0, 0.0
    try:
        while not analysis.done.wait(_POLL_S) and not any(map(_is_quit, pygame.event.get())):
            frame, scene, now_s = analysis.feed.newest_frame, analysis.view.scene, time.monotonic()
            has_changed = frame is not drawn_frame or scene.time_s != drawn_scene_s
            if has_changed or now_s - last_draw_s > _REDRAW_S:
                drawn_frame, drawn_scene_s, last_draw_s = frame, scene.time_s, now_s
                picture = frame.rgb() if frame else None
                pixels = painter.paint(picture, scene, list(analysis.feed.notices))
                _blit_to_fit(screen, pygame.image.frombuffer(pixels.data, (WIDTH, HEIGHT), "RGB"))
                on_draw(frame, scene)
    finally:
        pygame.display.quit()


def _open_window(fullscreen: bool) -> pygame.Surface:
    require_screen()
    if pygame.display.get_driver() == "x11":
        # X11 takes our pixels as they are. Passing them through OpenGL costs 100 MB and more time.
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
    pygame.display.set_caption(TITLE)
    if fullscreen:
        return pygame.display.set_mode((0, 0), pygame.FULLSCREEN)
    return pygame.display.set_mode((WIDTH, HEIGHT), pygame.RESIZABLE)


def _blit_to_fit(screen: pygame.Surface, picture: pygame.Surface) -> None:
    """Show the picture as large as the window allows, keeping its aspect ratio."""
    target = picture.get_rect().fit(screen.get_rect())
    if target.size != picture.get_size():
        picture = pygame.transform.smoothscale(picture.convert(32), target.size)
    if target != screen.get_rect():
        screen.fill("black")
    screen.blit(picture, target)
    pygame.display.flip()


def _is_quit(event: pygame.event.Event) -> bool:
    return event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key in _QUIT_KEYS)
