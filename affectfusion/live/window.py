"""The live window. It runs on the main thread, as window systems demand."""

import os
import time
from collections.abc import Callable

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # It would go to standard output.

import pygame

from affectfusion.core.errors import UsageError
from affectfusion.live.analysis import Analysis
from affectfusion.live.painter import HEIGHT, WIDTH, Painter
from affectfusion.live.view import Scene
from affectfusion.media.events import Frame

TITLE = "affectfusion"
_QUIT_KEYS = (pygame.K_ESCAPE, pygame.K_q)
_REFRESH_S = 0.1
# Where SDL finds no window system, it takes one of these and shows nothing.
_BLIND_DRIVERS = ("offscreen", "dummy", "evdev")


def require_screen() -> None:
    try:
        pygame.display.init()
        if pygame.display.get_driver() not in _BLIND_DRIVERS:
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


def show(
    analysis: Analysis,
    painter: Painter,
    *,
    fullscreen: bool = False,
    shown: Callable[[Frame | None, Scene], None] = lambda frame, scene: None,
) -> None:
    """Draw each new frame until the analysis ends, or Esc, Q or the close button is pressed."""
    require_screen()
    if pygame.display.get_driver() == "x11":
        # It takes our pixels as they are. By way of OpenGL, they cost 100 MB and more time.
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
    pygame.display.set_caption(TITLE)
    size, flags = ((0, 0), pygame.FULLSCREEN) if fullscreen else ((WIDTH, HEIGHT), pygame.RESIZABLE)
    screen = pygame.display.set_mode(size, flags)
    drawn, drawn_at, told_s = None, 0.0, 0.0
    try:
        while not analysis.done.wait(0.003) and not any(map(_quits, pygame.event.get())):
            frame, scene, now = analysis.feed.newest, analysis.view.scene, time.monotonic()
            if frame is not drawn or scene.time_s != told_s or now - drawn_at > _REFRESH_S:
                drawn, drawn_at, told_s = frame, now, scene.time_s
                rgb = painter.paint(
                    frame.rgb() if frame else None, scene, list(analysis.feed.notices)
                )
                _fill(screen, pygame.image.frombuffer(rgb.data, (WIDTH, HEIGHT), "RGB"))
                shown(frame, scene)
    finally:
        pygame.display.quit()


def _fill(screen: pygame.Surface, picture: pygame.Surface) -> None:
    """Show the picture as large as the window allows, in its own proportions."""
    place = picture.get_rect().fit(screen.get_rect())
    if place.size != picture.get_size():
        picture = pygame.transform.smoothscale(picture.convert(32), place.size)
    if place != screen.get_rect():
        screen.fill("black")
    screen.blit(picture, place)
    pygame.display.flip()


def _quits(event: pygame.event.Event) -> bool:
    return event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key in _QUIT_KEYS)
