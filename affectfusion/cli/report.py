"""`affectfusion report`: writing a recording's HTML report."""

from pathlib import Path
from typing import Annotated

from typer import Option

from affectfusion.cli import common


def report(
    path: common.RecordingFile,
    output: Annotated[Path, Option("--output", "-o", help="The .html file to write.")],
    results: common.Results = None,
    corrections: common.Corrections = None,
    embed: Annotated[
        bool, Option("--embed", help="Put a small copy of the recording into the page.")
    ] = False,
    audio: common.SoundFile = None,
    track: common.Track = None,
    speakers: common.Speakers = None,
    model: common.ModelFolder = None,
    settings: common.SettingsFile = None,
    expert: common.ExpertFiles = None,
    profile: common.ProfileFile = None,
    person: common.Person = None,
    cues: common.Cues = None,
    fps: common.Fps = 10,
    overwrite: common.Overwrite = False,
) -> None:
    """One page that plays the recording, with each person's timeline and the reasons."""
    from affectfusion.views import report as view

    inputs = common.recording_inputs(path, results, corrections, audio, profile, cues)
    # The output is checked and locked first, so that an unusable path fails before the scoring.
    with view.report_output(output, overwrite, inputs).claim():
        if embed:
            view.check_embeddable(path)
        if results or corrections:
            timeline = common.read_saved_results(
                results,
                corrections,
                path,
                model=model,
                profile=profile,
                settings=settings,
                cues=cues,
            )
        else:
            with common.progress_bar() as progress:
                timeline = common.load_recognizer(model, profile, settings).score(
                    path,
                    jobs=None,
                    extras="aus",
                    audio=audio,
                    track=track,
                    speakers=speakers,
                    person=person,
                    cues=cues,
                    fps=fps,
                    progress=progress,
                )
        view.report(timeline, output, recording=path, embed=embed, overwrite=overwrite)
    common.report_failed_rows(timeline)
