"""Real browsers, and the commands that serve them pages."""

import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.kit import COMMAND

expect.set_options(timeout=40_000)
WIDE = {"width": 1280, "height": 800}
# Whatever is wider than the window, or than a box that cuts it off and cannot be scrolled.
CUT_OFF = """() => [...document.querySelectorAll("body *")].filter((one) => {
  if (!one.checkVisibility() || one.closest(".lanes, #frame, svg *")) return false;
  const { left, right } = one.getBoundingClientRect();
  const hides = getComputedStyle(one).overflowX === "hidden";
  const clipped = hides && one.scrollWidth > one.clientWidth + 1;
  return left < 0 || right > innerWidth + 0.5 || clipped;
}).map((one) => one.outerHTML.slice(0, 80))"""


class Server:
    """Its temporary files go to `scratch`. It starts again on the same port."""

    def __init__(self, arguments, folder):
        self.arguments, self.folder, self.port = arguments, folder, 0
        self.scratch = folder / "scratch"
        self.scratch.mkdir(exist_ok=True)
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [*COMMAND, *map(str, self.arguments), "--no-browser", "--port", str(self.port)],
            stderr=subprocess.PIPE,
            text=True,
            cwd=self.folder,
            env={**os.environ, "TMPDIR": str(self.scratch)},
        )
        told = (re.search(r"http://127.0.0.1:(\d+)/\S+", line) for line in self.process.stderr)
        self.url, self.port = next(filter(None, told)).group(0, 1)

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(signal.SIGCONT)
        self.process.send_signal(how)
        assert "Traceback" not in self.process.communicate(timeout=60)[1]

    def media(self):
        return list(self.scratch.glob("*/media/*"))


@pytest.fixture
def serve(tmp_path):
    servers = []
    yield lambda *arguments: servers.append(Server(arguments, tmp_path)) or servers[-1]
    for server in servers:
        if server.process.poll() is None:
            server.stop()
            assert not server.media()


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture
def open_page(playwright, require):
    """A page that may neither fail nor ask another machine for anything."""
    browsers, requests, errors = [], [], []

    def open_page(address, flags=(), script=None):
        require(programs=["chromium"])
        program, arguments = shutil.which("chromium"), ["--disable-gpu", *flags]
        browsers.append(playwright.chromium.launch(executable_path=program, args=arguments))
        context = browsers[-1].new_context(viewport=WIDE)
        context.on("request", lambda request: requests.append(request.url))
        context.on("weberror", lambda error: errors.append(error.error))
        if script:
            context.add_init_script(script)
        page = context.new_page()
        page.goto(address)
        return page

    yield open_page
    for browser in browsers:
        browser.close()
    assert not errors, [error.stack for error in errors]
    assert all(
        re.match(r"(blob:)?(http://127\.0\.0\.1:|file:|data:|null)", url) for url in requests
    )


def fits(page, *widths):
    for width in widths or (390, 900, 1280):
        page.set_viewport_size({**WIDE, "width": width})
        page.wait_for_timeout(100)
        assert not (found := page.evaluate(CUT_OFF)), (width, found)
    return True


def soon(check):
    """`expect`, for any browser. A page that is loading may fail the check."""
    for _ in range(400):
        with suppress(Exception):
            if check():
                return True
        time.sleep(0.1)
    return check()


def played(page, until_s):
    return soon(lambda: page.evaluate("document.querySelector('video').currentTime") > until_s)


def drop(page, *paths):
    """From the desktop, by Chromium's own means, so that a folder is a folder."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 200, "data": data})


def downloaded(page, link, folder):
    with page.expect_download() as download:
        link.click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path
