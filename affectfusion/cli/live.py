"""`affectfusion live`: scoring a camera and microphone as they run."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from affectfusion.cli import common
from affectfusion.core.errors import MediaError, UsageError

if TYPE_CHECKING:
    from affectfusion.live.analysis import AnalysisThread
    from affectfusion.results.prediction import Prediction


def live(
    camera: Annotated[str, Option(help='A number, a stream\'s URL, or "off".')] = "0",
    microphone: Annotated[str | None, Option(help='A number, part of a name, or "off".')] = None,
    replay: Annotated[Path | None, Option(help="Play this recording in their place.")] = None,
    no_window: Annotated[bool, Option("--no-window", help="Print JSON Lines.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv or .jsonl file for the final rows.")
    ] = None,
    fullscreen: Annotated[bool, Option("--fullscreen", help="For an exhibit; mirrored.")] = False,
    wording: Annotated[Path | None, Option(help="A TOML file that translates the window.")] = None,
    list_devices: Annotated[bool, Option("--list-devices", help="Name the devices.")] = False,
    extras: common.Extras = None,
    model: common.ModelFolder = None,
    settings: common.SettingsFile = None,
    expert: common.ExpertFiles = None,
    profile: common.ProfileFile = None,
    person: common.Person = None,
    speakers: common.Speakers = None,
    group: common.Group = None,
    cues: common.Cues = None,
    fps: common.Fps = 10,
    overwrite: common.Overwrite = False,
) -> None:
    """Follow the camera and microphone, in a window. Esc or Ctrl-C ends it."""
    if list_devices:
        _list_devices()
        return
    from affectfusion.live import window
    from affectfusion.live.analysis import AnalysisThread
    from affectfusion.live.painter import Painter
    from affectfusion.live.wording import Wording
    from affectfusion.media.devices import Devices
    from affectfusion.media.feed import Feed
    from affectfusion.media.replay import Replay
    from affectfusion.results.live_log import live_log
    from affectfusion.results.table_writers import write_jsonl

    if camera == microphone == "off":
        raise UsageError("with camera and microphone both off, there is nothing to follow.")
    recognizer = common.load_recognizer(model, profile, settings)
    metadata = {"group": group} if group else {}
    task = recognizer.task(
        fps=fps,
        extras=common.join_commas(extras),
        person=person,
        speakers=speakers,
        cues=cues,
        metadata=metadata,
    )
    columns, stdout = task.live_columns, common.data_stdout()
    painter = Painter(
        recognizer.labels,
        Wording.read(wording),
        mirrored=fullscreen,
        branches=recognizer.model.branches,
    )
    if not no_window:
        window.require_screen()
    feed: Feed
    if replay:
        feed = Replay(replay)
    else:
        feed = Devices(_parse_device(camera), microphone and _parse_device(microphone))
    inputs = [path for path in (replay, profile, cues, settings) if path]
    with live_log(output, columns, overwrite=overwrite, inputs=inputs) as save:

        def sink(prediction: "Prediction") -> None:
            save(prediction)
            if no_window:
                write_jsonl(stdout, [columns.row(prediction)])
                stdout.flush()

        with AnalysisThread(task, feed, sink) as analysis, suppress(KeyboardInterrupt):
            common.say("Emotion recognition is running. No picture or sound is stored.")
            if no_window:
                _report_device_changes(analysis)
            else:
                window.run_window(analysis, painter, fullscreen=fullscreen)


def _parse_device(name: str) -> int | str | Literal[False]:
    """Convert the value of `--camera` or `--microphone` to what `Devices` takes."""
    if name == "off":
        return False
    return int(name) if name.isdecimal() else name


def _report_device_changes(analysis: "AnalysisThread") -> None:
    """Say when a device goes or comes back, until the analysis ends."""
    previous: dict[str, str] = {}
    while not analysis.done.wait(0.2):
        notices = dict(analysis.feed.notices)
        for device in notices.keys() - previous.keys():
            common.say(f"Going on without the {device}, and retrying: {notices[device]}.")
        for device in previous.keys() - notices.keys():
            common.say(f"The {device} is back.")
        previous = notices


def _list_devices() -> None:
    """Print each camera and microphone, with the option that selects it."""
    from affectfusion.media.camera import camera_names
    from affectfusion.media.microphone import microphone_names

    for option, list_names in (("--camera", camera_names), ("--microphone", microphone_names)):
        try:
            lines = [f"{option} {number}  {name}" for number, name in list_names().items()]
        except MediaError as error:
            lines = [f"{option}: {error}"]
        typer.echo("\n".join(lines) or f"{option}: none found")
