"""A recording's predictions as one HTML page, which plays it."""

import base64
import tempfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from affectfusion import __version__
from affectfusion.core.errors import MediaError, UsageError
from affectfusion.core.outputs import Output, require_suffix, text
from affectfusion.media.paths import PICTURES, relative_url
from affectfusion.media.playback import Playback, playback_of, write_copy
from affectfusion.resolver import sounds
from affectfusion.results.prediction import Prediction
from affectfusion.results.timeline import Timeline, of_recording, recordings_of
from affectfusion.views.contents import contents, segments_of
from affectfusion.views.pages import page
from affectfusion.views.scripts import bundle

LONGEST_EMBEDDED_S = 1800


def report(
    timeline: Timeline,
    output: str | Path,
    *,
    recording: str | Path | None = None,
    embed: bool = False,
    overwrite: bool = False,
) -> None:
    """Write one recording's page. With the "aus" extra it also gives the reasons.

    It links the `recording`, which by default is where it was scored. Only with `embed` does it
    hold any picture or sound.
    """
    if recording:
        timeline = rows_to_show_with(timeline, Path(recording))
    if len(timeline.files) != 1:
        raise UsageError("a report is of one recording. Take one with select(file=...).")
    (scored,) = recordings_of(timeline)
    path, output = Path(recording or scored.path or scored.name), Path(output)
    if not recording and scored.on_disk:  # Another file may have taken its place.
        rows_to_show_with(timeline, path)
    with report_output(output, overwrite, [path, *map(Path, timeline.files)]).claimed() as claimed:
        rows, playback = segments_of(timeline), guessed(path, timeline)
        with suppress(MediaError):
            playback = playback_of(path)
        way = relative_url(path, output)
        media: dict[str, Any] = {
            "link": quote(way, errors="surrogateescape") if way[0] == "." else way
        }
        if embed:
            media = {"embedded": _embedded(path, timeline), "type": playback.copy_type}
        claimed.write(text(report_page(timeline, rows, path.name, playback, media)))


def rows_to_show_with(timeline: Timeline, recording: Path) -> Timeline:
    """Select a recording's rows, and refuse a file whose content is not what was scored.

    Results of one recording are taken on trust where there is nothing to compare: the file is not
    at hand, or they were made from arrays or have lost their sidecar.
    """
    identities = list(recordings_of(timeline))
    if len(identities) == 1 and not (identities[0].fingerprint and recording.is_file()):
        return timeline
    if recording.is_file():
        return of_recording(timeline, recording)
    return timeline.select(file=recording)


def report_output(path: Path, overwrite: bool, inputs: Collection[Path]) -> Output:
    require_suffix(path, [".html"])
    return Output(path, "report", overwrite, inputs)


def report_page(
    timeline: Timeline,
    rows: Sequence[Prediction],
    title: str,
    playback: Playback,
    media: Mapping[str, Any],
    review: Mapping[str, Any] | None = None,
) -> str:
    """`media` says how to get at the recording, and `review` makes the page editable."""
    shown = contents(timeline, rows, blind=bool(review and review["blind"]))
    shown["seconds"] = max(shown["seconds"], playback.seconds) if shown["seconds"] else 0.0
    about = {"title": title, "version": __version__, "kind": playback.kind, "size": playback.size}
    return page(
        "report.html", data={**shown, **about, "media": media, "review": review}, **bundle()
    )


def guessed(path: Path, timeline: Timeline) -> Playback:
    """For a recording that is not at hand."""
    if path.suffix.lower() in PICTURES or not any(one.end for one in timeline):
        return Playback("picture")
    return Playback("video" if any(one.box for one in timeline) else "sound")


def scored_sound(path: Path, timeline: Timeline) -> tuple[Path | None, int | None]:
    """The separate sound file, and the track, where the results name them."""
    track = timeline.about.get("settings", {}).get("track")
    return sounds.scored_sound(path, timeline[0].file, timeline.about), track


def check_embeddable(path: Path) -> None:
    try:
        seconds = playback_of(path).seconds
    except MediaError as error:
        raise MediaError(f"{path} cannot be embedded: {error}") from error
    _check_length(seconds)


def _check_length(seconds: float) -> None:
    if seconds > LONGEST_EMBEDDED_S:
        raise UsageError(
            f"a report can hold {LONGEST_EMBEDDED_S // 60} minutes of a recording, and this one is "
            "longer. Leave out --embed, and send the recording beside the report."
        )


def _embedded(path: Path, timeline: Timeline) -> str:
    check_embeddable(path)
    with tempfile.TemporaryDirectory() as folder:
        write_copy(path, copy := Path(folder, "copy"), *scored_sound(path, timeline), _check_length)
        return base64.b64encode(copy.read_bytes()).decode()
