"""Debian's Firefox, which Playwright cannot drive, behind the few of its methods that we use."""

import shutil
from contextlib import contextmanager
from types import SimpleNamespace


@contextmanager
def firefox_page(folder):
    from marionette_driver.marionette import Marionette

    (workspace := folder / "firefox").mkdir()
    program, log = shutil.which("firefox-esr"), str(workspace / "log")
    driver = Marionette(bin=program, headless=True, workspace=str(workspace), gecko_log=log)

    def press(key):
        driver.actions.sequence("key", "keyboard").key_down(key).key_up(key).perform()

    try:
        driver.start_session()
        driver.set_window_rect(width=1280, height=900)
        yield SimpleNamespace(
            goto=driver.navigate,
            reload=driver.refresh,
            click=lambda selector: driver.find_element("css selector", selector).click(),
            evaluate=lambda expression: driver.execute_script(f"return {expression}"),
            keyboard=SimpleNamespace(press=press),
        )
    finally:
        driver.quit(in_app=False)
        driver.cleanup()
