"""`affectfusion studio`: serving the local page with the live view and the queue of files."""

from pathlib import Path
from typing import Annotated

from typer import Option

from affectfusion.cli import common


def studio(
    port: common.Port = 8765,
    folder: Annotated[
        Path | None, Option(help="Where results are kept.", show_default="your data folder")
    ] = None,
    model: common.ModelFolder = None,
    settings: common.SettingsFile = None,
    expert: common.ExpertFiles = None,
    profile: Annotated[
        Path | None, Option(help="A profile to use or create. What you teach is saved in it.")
    ] = None,
    browser: common.Browser = True,
) -> None:
    """A local page: live view and calibration, and a place to score and review files."""
    from platformdirs import user_data_path

    from affectfusion.serving.scratch import scratch_folder
    from affectfusion.serving.server import open_listener, serve
    from affectfusion.studio.app import create_app
    from affectfusion.studio.workspace import Workspace

    existing_profile = profile if profile and profile.exists() else None
    recognizer = common.load_recognizer(model, existing_profile, settings)
    # The default is not among the user's documents, because those are often synced to a cloud.
    folder = folder or user_data_path("affectfusion", appauthor=False) / "studio"
    with open_listener(port) as listener, scratch_folder() as scratch:
        workspace = Workspace(recognizer, folder, scratch, profile)

        def announce(address: str) -> None:
            common.say(f"The studio is at {address} (Ctrl-C ends it).")
            common.say(f"Results are kept in {workspace.folder}.")

        try:
            serve(create_app(workspace), listener, announce, browser=browser)
        finally:
            workspace.files.end()
