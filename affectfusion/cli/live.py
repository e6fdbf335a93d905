"""`affectfusion live`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from affectfusion.cli import common
from affectfusion.core.errors import MediaError, UsageError

if TYPE_CHECKING:
    from affectfusion.live.analysis import Analysis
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
    from affectfusion.live.analysis import Analysis
    from affectfusion.live.painter import Painter
    from affectfusion.live.wording import Wording
    from affectfusion.media.devices import Devices
    from affectfusion.media.replay import Replay
    from affectfusion.results.live_log import live_log
    from affectfusion.results.tables import write_jsonl

    if camera == microphone == "off":
        raise UsageError("with camera and microphone both off, there is nothing to follow.")
    recognizer = common.load(model, profile, settings)
    metadata = {"group": group} if group else {}
    task = recognizer.task(
        fps=fps,
        extras=common.joined(extras),
        person=person,
        speakers=speakers,
        cues=cues,
        metadata=metadata,
    )
    columns, out = task.live_columns, common.data_out()
    painter = Painter(
        recognizer.labels,
        Wording.read(wording),
        mirrored=fullscreen,
        branches=recognizer.model.branches,
    )
    if not no_window:
        window.require_screen()
    feed = (
        Replay(replay) if replay else Devices(_device(camera), microphone and _device(microphone))
    )
    inputs = [path for path in (replay, profile, cues, settings) if path]
    with live_log(output, columns, overwrite=overwrite, inputs=inputs) as save:

        def sink(prediction: "Prediction") -> None:
            save(prediction)
            if no_window:
                write_jsonl(out, [columns.row(prediction)])
                out.flush()

        with Analysis(task, feed, sink) as analysis, suppress(KeyboardInterrupt):
            common.say("Emotion recognition is running. No picture or sound is stored.")
            if no_window:
                _watch(analysis)
            else:
                window.show(analysis, painter, fullscreen=fullscreen)


def _device(name: str) -> int | str | Literal[False]:
    return False if name == "off" else int(name) if name.isdecimal() else name


def _watch(analysis: "Analysis") -> None:
    """Say when a device goes or comes back."""
    told: dict[str, str] = {}
    while not analysis.done.wait(0.2):
        notices = dict(analysis.feed.notices)
        for device in notices.keys() - told.keys():
            common.say(f"Going on without the {device}, and retrying: {notices[device]}.")
        for device in told.keys() - notices.keys():
            common.say(f"The {device} is back.")
        told = notices


def _list_devices() -> None:
    from affectfusion.media.camera import camera_names
    from affectfusion.media.microphone import microphone_names

    for option, names in (("--camera", camera_names), ("--microphone", microphone_names)):
        try:
            lines = [f"{option} {number}  {name}" for number, name in names().items()]
        except MediaError as error:
            lines = [f"{option}: {error}"]
        typer.echo("\n".join(lines) or f"{option}: none found")
