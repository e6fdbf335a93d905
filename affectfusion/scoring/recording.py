"""Score one recording, from opening it to its final rows."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from affectfusion.core.errors import MediaError
from affectfusion.core.notices import notify
from affectfusion.media.faults import Fault, faults_from_error
from affectfusion.media.fingerprint import fingerprint
from affectfusion.media.medium import Medium
from affectfusion.media.recording import Recording
from affectfusion.resolver.times import TIME_UNIT_ADVICE, mostly_implausibly_late
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.compressed_rows import CompressedRows
from affectfusion.scoring.offline import MixedAudioPass, SplitChannelPass
from affectfusion.scoring.rows import build_rows
from affectfusion.scoring.scored_windows import AttributedRow
from affectfusion.scoring.side_inputs import SideInputs, UserIntervals
from affectfusion.scoring.stages import prefetch_events
from affectfusion.scoring.task import Task
from affectfusion.segments.intervals import TimeRegion

# The error of the row that marks where Ctrl-C ended a recording's scoring.
INTERRUPTED = "scoring was interrupted here."


class ScoredRecording(NamedTuple):
    """A recording's rows, and its entry under "recordings" in the sidecar."""

    rows: CompressedRows
    sidecar_entry: dict[str, Any]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during scoring, with the `rows` that were finished by then."""

    def __init__(self, rows: Iterable[Prediction]) -> None:
        self.rows = rows


def score_recording(
    medium: Medium,
    task: Task,
    side_inputs: SideInputs,
    on_progress: Callable[[float], None] = lambda time_s: None,
    *,
    spread: bool = False,
) -> ScoredRecording:
    """Score one recording, with offline identity assignment.

    Parameters
    ----------
    medium
        The file, picture or arrays.
    task
        The model, options, profile and settings.
    side_inputs
        The recording's intervals and separate audio.
    on_progress
        Is called with each window's end, in seconds, once the window is scored.
    spread
        Whether a long video may take several cores. It changes no row.

    Returns
    -------
    ScoredRecording
        It has at least one row. A `MediaError` is not raised, but becomes an error row.

    Raises
    ------
    Interrupted
        On Ctrl-C.
    """
    file, options = medium.name, task.options
    intervals = side_inputs.intervals
    reached_regions: set[TimeRegion] = set()
    offline_pass: MixedAudioPass | SplitChannelPass | None = None

    def build_result(intervals: UserIntervals, faults: list[Fault]) -> ScoredRecording:
        selected, av_offset_s = offline_pass.attribute_rows() if offline_pass else ([], None)
        if task.profile and not options.person:
            _notify_profile_owner(file, map(AttributedRow.load, selected))
        rows = build_rows(file, options, selected, intervals, faults)
        identity = _recording_identity(medium, side_inputs.audio_path)
        return ScoredRecording(rows, {**identity, "av_offset_s": av_offset_s})

    try:
        if side_inputs.problem:
            raise MediaError(side_inputs.problem)
        _check_time_unit(medium, [region for region, _ in intervals])
        regions = list(dict.fromkeys(region for region, _ in intervals)) or [TimeRegion()]
        end_s = max(region.end_s for region in regions)
        source = _open_source(medium, task, side_inputs.audio_path, end_s)
        channel_count = source.channel_count() if source.split_channels else 0
        if channel_count:
            offline_pass = SplitChannelPass(task, file, regions, channel_count)
        else:
            offline_pass = MixedAudioPass(task, file, regions)
        # With the user's intervals the face pipeline does not run ahead, because only the segmenter
        # knows which frames lie between them and need no analysis.
        pipeline = None if intervals else offline_pass.faces.pipeline
        with closing(prefetch_events(source, pipeline, spread=spread)) as events:
            for empty_window, *_ in offline_pass.score_windows(events):
                reached_regions.add(empty_window.region)
                on_progress(empty_window.end_s)
    except MediaError as error:
        return build_result(intervals, faults_from_error(error))
    except KeyboardInterrupt:
        reached_intervals = [
            (region, cells) for region, cells in intervals if region in reached_regions
        ]
        raise Interrupted(build_result(reached_intervals, [Fault(INTERRUPTED)]).rows) from None
    return build_result(intervals, [])


def _recording_identity(medium: Medium, audio_path: Path | None) -> dict[str, Any]:
    """Return the sidecar's entries that identify a recording, without the unknown ones."""
    content = medium.content
    identity = {
        "fingerprint": content and fingerprint(content),
        "path": str(content.absolute()) if isinstance(content, Path) else "",
        "sound": str(audio_path or ""),
        "duration_s": round(medium.header_duration_s(), 3),
    }
    return {key: value for key, value in identity.items() if value}


def _check_time_unit(medium: Medium, regions: Sequence[TimeRegion]) -> None:
    """Refuse intervals that mostly end far past the recording, as times in a wrong unit do."""
    duration_s = medium.header_duration_s() if regions else 0
    if duration_s and mostly_implausibly_late([region.end_s for region in regions], duration_s):
        raise MediaError(
            f"most intervals end long after the recording does, at {duration_s:g} s. "
            f"{TIME_UNIT_ADVICE}"
        )


def _notify_profile_owner(file: str, rows: Iterable[Prediction]) -> None:
    """Tell the user whom the profile was applied to, since its owner could only be guessed."""
    people = dict.fromkeys(str(row.person) for row in rows if row.details.get("profiled"))
    if people:
        notify(
            f"{file}: the profile was applied to person {' and '.join(people)}. If that is not "
            "its owner, say who is with --person, or score without it."
        )


def _open_source(medium: Medium, task: Task, audio_path: Path | None, end_s: float) -> Recording:
    """Make the source of frames and audio, with a notice if it picks one of several streams."""
    options = task.options
    source = Recording(
        medium,
        picture=task.reads_picture,
        sound=task.reads_sound,
        sound_path=audio_path,
        audio_stream=options.track,
        split_channels=options.channels == "split",
        end_s=end_s,
        fps=options.fps,
    )
    if task.reads_sound and not options.track and options.channels != "split":
        streams = source.audio_streams()
        if len(streams) > 1:
            notify(
                f"{medium.name} has {len(streams)} sound tracks, and number {next(iter(streams))} "
                "is read. --track takes another, and --channels split one for each person."
            )
    return source
