"""`affectfusion review`: serving the page on which results are corrected."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from affectfusion.cli import common
from affectfusion.core.errors import UsageError


def review(
    path: Annotated[Path, Argument(help="A recording, or a folder of them.")],
    results: common.Results = None,
    corrections: Annotated[
        Path | None, Option(help="The table to save in.", show_default="beside the results")
    ] = None,
    blind: Annotated[bool, Option("--blind", help="Hide the model's labels.")] = False,
    speakers: common.Speakers = None,
    model: common.ModelFolder = None,
    settings: common.SettingsFile = None,
    expert: common.ExpertFiles = None,
    profile: common.ProfileFile = None,
    port: common.Port = 8766,
    browser: common.Browser = True,
) -> None:
    """Check and correct results against their recordings, in your browser."""
    from affectfusion.review.app import create_app
    from affectfusion.review.loading import default_results_path, open_review, score_if_missing
    from affectfusion.serving.scratch import scratch_folder
    from affectfusion.serving.server import open_listener, serve

    if not (results or path.exists()):
        raise UsageError(f"{path}: no such file or folder.")
    results_path = results or default_results_path(path)
    with open_listener(port) as listener, scratch_folder() as scratch:
        if results:
            common.refuse_scoring_options(
                model=model, profile=profile, settings=settings, speakers=speakers
            )
        else:
            with common.progress_bar() as progress:
                has_options = bool(model or profile or settings or speakers)
                recognizer = common.load_recognizer(model, profile, settings)
                score_if_missing(path, recognizer, speakers, progress, strict=has_options)
        session = open_review(path, results_path, corrections, scratch, blind=blind)

        def announce(address: str) -> None:
            common.say(f"The review is at {address} (Ctrl-C ends it).")
            common.say(
                f"The results in {results_path} stay as they are. Changes go to {session.table}."
            )

        try:
            serve(create_app(session), listener, announce, browser=browser)
        finally:
            for recording in session.recordings:
                recording.media.close()
