"""Test helpers that run `review` and `studio` as processes, and drive their pages in Chromium."""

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
# The default size of the browser's window, in pixels.
WIDE = {"width": 1280, "height": 800}
# A script that lists the elements that reach beyond the window, or that clip their own content.
CUT_OFF = """() => [...document.querySelectorAll("body *")].filter((element) => {
  if (!element.checkVisibility() || element.closest(".lanes, #frame, svg *")) return false;
  const { left, right } = element.getBoundingClientRect();
  const hides = getComputedStyle(element).overflowX === "hidden";
  const clipped = hides && element.scrollWidth > element.clientWidth + 1;
  return left < 0 || right > innerWidth + 0.5 || clipped;
}).map((element) => element.outerHTML.slice(0, 80))"""


class Server:
    """A running `review` or `studio` command.

    Attributes
    ----------
    url
        The page's address, with its access token.
    scratch
        The folder that the command takes for the system's temporary folder.
    """

    def __init__(self, arguments, folder):
        self.arguments, self.folder, self.port = arguments, folder, 0
        self.scratch = folder / "scratch"
        self.scratch.mkdir(exist_ok=True)
        self.start()

    def start(self):
        """Start the command and wait for its address. A restart takes the same port."""
        self.process = subprocess.Popen(
            [*COMMAND, *map(str, self.arguments), "--no-browser", "--port", str(self.port)],
            stderr=subprocess.PIPE,
            text=True,
            cwd=self.folder,
            env={**os.environ, "TMPDIR": str(self.scratch)},
        )
        messages = []
        for line in self.process.stderr:
            if address := re.search(r"http://127.0.0.1:(\d+)/\S+", line):
                self.url, self.port = address.group(0, 1)
                return
            messages.append(line)
        raise AssertionError(f"the command printed no address:\n{''.join(messages)}")

    def stop(self, how=signal.SIGINT):
        """Send a signal, wait for the command to end, and check that it printed no traceback."""
        self.process.send_signal(signal.SIGCONT)
        self.process.send_signal(how)
        _, messages = self.process.communicate(timeout=60)
        assert "Traceback" not in messages, messages

    def media(self):
        """List the uploads and playable copies that are now in `scratch`."""
        return list(self.scratch.glob("*/media/*"))


@pytest.fixture
def serve(tmp_path):
    """A function that starts a `Server`. Each is stopped afterwards, and must leave no media."""
    servers = []

    def start(*arguments):
        servers.append(Server(arguments, tmp_path))
        return servers[-1]

    yield start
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
    """A function that opens a page in Chromium.

    The test fails afterwards if the page raised an error, or sent a request to another machine.
    """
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
    """Assert that nothing on the page is cut off at each of the window's `widths`, in pixels."""
    for width in widths or (390, 900, 1280):
        page.set_viewport_size({**WIDE, "width": width})
        page.wait_for_timeout(100)
        cut_off = page.evaluate(CUT_OFF)
        assert not cut_off, (width, cut_off)
    return True


def soon(check):
    """Poll `check` for up to 40 s and return whether it held, as `expect` does, in any browser.

    Exceptions are ignored until the last try, because a page that is loading may cause them.
    """
    for _ in range(400):
        with suppress(Exception):
            if check():
                return True
        time.sleep(0.1)
    return check()


def played(page, until_s):
    """Wait until the video has played past `until_s` seconds."""
    return soon(lambda: page.evaluate("document.querySelector('video').currentTime") > until_s)


def drop(page, *paths):
    """Drop files or folders on the page, by the DevTools protocol, which keeps folders whole."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 200, "data": data})


def downloaded(page, link, folder):
    """Click a link, save its download in `folder`, and return the file's path."""
    with page.expect_download() as download:
        link.click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path
