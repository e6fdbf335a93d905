"""Writing a recording's report: one HTML page that plays it beside its results."""

import base64
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from affectfusion import __version__
from affectfusion.core.errors import MediaError, UsageError
from affectfusion.core.outputs import Output, require_suffix, text_writer
from affectfusion.media.paths import PICTURE_SUFFIXES, relative_url
from affectfusion.media.playback import Playback, probe_playback, write_playable_copy
from affectfusion.resolver import sounds
from affectfusion.results.prediction import Prediction
from affectfusion.results.timeline import Timeline, index_recordings, select_recording
from affectfusion.views.contents import page_contents, segment_rows
from affectfusion.views.pages import render_page
from affectfusion.views.scripts import inline_assets

# The longest recording, in seconds, that a page may hold a copy of.
MAX_EMBEDDED_S = 1800


def report(
    timeline: Timeline,
    output: str | Path,
    *,
    recording: str | Path | None = None,
    embed: bool = False,
    overwrite: bool = False,
) -> None:
    """Write one recording's report, as an HTML page that plays it.

    Parameters
    ----------
    timeline
        The results of one recording, or of several if `recording` names one. If they were scored
        with the "aus" extra, the page also gives the reasons.
    output
        The .html file to write.
    recording
        The file that the page links to. By default, the one that was scored.
    embed
        Whether to put a small copy of the recording, of up to 30 minutes, into the page. Otherwise
        the page holds no picture or sound.
    overwrite
        Whether to replace a file that `report` did not write.

    Raises
    ------
    UsageError
        If the results are not of this one recording, or it is too long to embed.
    MediaError
        If the recording is to be embedded, and cannot be read.
    """
    if recording:
        timeline = select_recording_rows(timeline, Path(recording))
    if len(timeline.files) != 1:
        raise UsageError("a report is of one recording. Take one with select(file=...).")
    (scored,) = index_recordings(timeline)
    path, output = Path(recording or scored.path or scored.name), Path(output)
    if not recording and scored.on_disk:
        # This raises if another file has taken the scored one's place.
        select_recording_rows(timeline, path)
    with report_output(output, overwrite, [path, *map(Path, timeline.files)]).claim() as claimed:
        rows = segment_rows(timeline)
        try:
            playback = probe_playback(path)
        except MediaError:
            playback = guess_playback(path, timeline)
        if embed:
            media = {"embedded": _base64_copy(path, timeline), "type": playback.copy_media_type}
        else:
            media = {"link": _link_to(path, output)}
        claimed.write(
            text_writer(render_recording_page(timeline, rows, path.name, playback, media))
        )


def select_recording_rows(timeline: Timeline, recording: Path) -> Timeline:
    """Select a recording's rows, and refuse a file whose content is not what was scored.

    The check needs the file, and its fingerprint in the results. If either is missing (results made
    from arrays, or without their sidecar, have none), results of one recording are returned
    unchecked. A missing file's rows among several recordings are selected by its name.
    """
    scored_recordings = list(index_recordings(timeline))
    if len(scored_recordings) == 1 and not (
        scored_recordings[0].fingerprint and recording.is_file()
    ):
        return timeline
    if recording.is_file():
        return select_recording(timeline, recording)
    return timeline.select(file=recording)


def report_output(path: Path, overwrite: bool, inputs: Collection[Path]) -> Output:
    """Check the suffix, and return the report's `Output`. A command locks it before scoring."""
    require_suffix(path, [".html"])
    return Output(path, "report", overwrite, inputs)


def render_recording_page(
    timeline: Timeline,
    rows: Sequence[Prediction],
    title: str,
    playback: Playback,
    media: Mapping[str, Any],
    review: Mapping[str, Any] | None = None,
) -> str:
    """Return the HTML of one recording's page, for a report or for the review.

    Parameters
    ----------
    timeline
        The recording's results.
    rows
        The same results, as one row for each segment.
    title
        The page's title.
    playback
        The recording's kind, frame size and duration.
    media
        Where the page's player finds the recording, such as a `link` or an `embedded` copy.
    review
        The review's state, which makes the page editable.
    """
    data = page_contents(timeline, rows, blind=bool(review and review["blind"]))
    # Results without a duration are a picture's, whose page has no time axis.
    data["seconds"] = max(data["seconds"], playback.duration_s) if data["seconds"] else 0.0
    data |= {
        "title": title,
        "version": __version__,
        "kind": playback.kind,
        "size": playback.size,
        "media": media,
        "review": review,
    }
    return render_page("report.html", data=data, **inline_assets())


def guess_playback(path: Path, timeline: Timeline) -> Playback:
    """Guess whether an unreadable recording is a picture, a video or sound, from its results."""
    if path.suffix.lower() in PICTURE_SUFFIXES or not any(row.end for row in timeline):
        return Playback("picture")
    return Playback("video" if any(row.box for row in timeline) else "sound")


def scored_audio(path: Path, timeline: Timeline) -> tuple[Path | None, int | None]:
    """Return the scored `--audio` file and `--track` number, each None if it was not given."""
    audio_stream = timeline.about.get("settings", {}).get("track")
    return sounds.find_scored_audio(path, timeline[0].file, timeline.about), audio_stream


def check_embeddable(path: Path) -> None:
    """Raise `MediaError` if a recording cannot be read, and `UsageError` if it is too long."""
    try:
        duration_s = probe_playback(path).duration_s
    except MediaError as error:
        raise MediaError(f"{path} cannot be embedded: {error}") from error
    _check_duration(duration_s)


def _check_duration(duration_s: float) -> None:
    if duration_s > MAX_EMBEDDED_S:
        raise UsageError(
            f"a report can hold {MAX_EMBEDDED_S // 60} minutes of a recording, and this one is "
            "longer. Leave out --embed, and send the recording beside the report."
        )


def _link_to(recording: Path, document: Path) -> str:
    """Return the percent-encoded URL by which a page finds the recording."""
    url = relative_url(recording, document)
    is_encoded = not url.startswith(".")  # It is then a file URI, for another drive.
    return url if is_encoded else quote(url, errors="surrogateescape")


def _base64_copy(path: Path, timeline: Timeline) -> str:
    """Return a small copy of the recording with the sound that was scored, in Base64."""
    check_embeddable(path)
    audio_path, audio_stream = scored_audio(path, timeline)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "copy")
        # The header's duration may be wrong, so the copy's own is checked as it grows.
        write_playable_copy(path, copy, audio_path, audio_stream, on_progress=_check_duration)
        return base64.b64encode(copy.read_bytes()).decode()
