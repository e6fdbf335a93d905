"""Make docs/review.webp from the synthetic sample, whose portrait is in the public domain.

python -m tools.screenshot
"""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from affectfusion.sample import write_sample
from tests.browsers import Server, played

PICTURE = Path(__file__).parents[1] / "docs/review.webp"

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    write_sample(Path(folder, "demo.mp4"))
    server = Server(["review", "demo.mp4"], Path(folder))
    try:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(server.url)
        page.wait_for_selector(".portrait [data-drawn]")
        for key in ("c", "ArrowRight"):
            page.keyboard.press(key)
        played(page, 4)
        Image.open(io.BytesIO(page.screenshot())).save(PICTURE, quality=90)
    finally:
        server.stop()
