"""`affectfusion render`: drawing results on a recording's video."""

from pathlib import Path
from typing import Annotated

from typer import Option

from affectfusion.cli import common


def render(
    path: common.RecordingFile,
    output: Annotated[Path, Option("--output", "-o", help="The .mp4 file to write.")],
    results: common.Results = None,
    corrections: common.Corrections = None,
    audio: common.SoundFile = None,
    track: common.Track = None,
    speakers: common.Speakers = None,
    model: common.ModelFolder = None,
    settings: common.SettingsFile = None,
    expert: common.ExpertFiles = None,
    profile: common.ProfileFile = None,
    person: common.Person = None,
    fps: common.Fps = 10,
    overwrite: common.Overwrite = False,
) -> None:
    """The video with its sound, and boxes, labels and confidence bars drawn on it."""
    from affectfusion.views import overlay

    inputs = common.recording_inputs(path, results, corrections, audio)
    # The output is checked and locked first, so that an unusable path fails before the scoring.
    video = overlay.render_output(output, overwrite, inputs)
    with video.claim(), common.progress_bar() as progress:
        if results or corrections:
            timeline = common.read_saved_results(
                results, corrections, path, model=model, profile=profile, settings=settings
            )
        else:
            timeline = common.load_recognizer(model, profile, settings).score(
                path,
                jobs=None,
                follow_faces=True,
                audio=audio,
                track=track,
                speakers=speakers,
                person=person,
                fps=fps,
                progress=progress,
            )
        overlay.render(path, timeline, output, audio=audio, overwrite=overwrite, progress=progress)
    common.report_failed_rows(timeline)
