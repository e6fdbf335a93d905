"""Side inputs: the user's intervals and the separate audio file that belong to each recording."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from affectfusion.core.errors import MediaError, UsageError
from affectfusion.descriptions.cues import CueTree
from affectfusion.resolver.sounds import match_audio_files
from affectfusion.scoring.task import Task
from affectfusion.segments.intervals import TimeRegion

# The user's intervals for one recording. Each comes with its cells in the user's own columns, by
# column name, which are copied into its rows as `Prediction.carried`.
UserIntervals = Sequence[tuple[TimeRegion, Mapping[str, str]]]


class SideInputs(NamedTuple):
    """What one recording is scored with, besides the task.

    Attributes
    ----------
    intervals
        Its intervals from `--segments`, sorted by time.
    audio_path
        Its file from `--audio`, which replaces its own audio.
    problem
        Why it cannot be scored, if it lacks its intervals or its audio; otherwise empty.
    """

    intervals: UserIntervals = ()
    audio_path: Path | None = None
    problem: str = ""


def resolve_side_inputs(task: Task, recordings: Collection[Path]) -> dict[Path, SideInputs]:
    """Match the task's side files to recordings.

    Parameters
    ----------
    task
        Its options name the side files: the user's intervals, separate audio and a cue tree.
    recordings
        All the recordings of the batch, because only then can a name be seen to fit several.

    Returns
    -------
    dict
        Each recording's side inputs, in the same order.

    Raises
    ------
    UsageError
        If a side file is missing or malformed, or cannot serve these recordings.
    """
    options, interval_path = task.options, task.options.segments
    if options.cues:
        CueTree.read(options.cues)  # This refuses a bad file before anything is scored.
    if options.audio and not options.audio.exists():
        raise UsageError(f"{options.audio}: no such file or folder.")
    if options.audio and options.audio.is_file() and len(recordings) > 1:
        raise UsageError("one sound file fits one recording. For several, give audio a folder.")
    intervals_by_recording = task.interval_file.match(recordings) if task.interval_file else {}
    audio_by_recording = match_audio_files(recordings, options.audio) if options.audio else {}

    def side_inputs_of(recording: Path) -> SideInputs:
        audio = audio_by_recording.get(recording)
        intervals = [
            (region, dict(zip(task.columns.user_columns, cells, strict=True)))
            for region, cells in intervals_by_recording.get(recording, [])
        ]
        if interval_path and not intervals:
            return SideInputs(problem=f"{interval_path} has no intervals for this file.")
        if isinstance(audio, MediaError):
            return SideInputs(intervals, problem=str(audio))
        return SideInputs(intervals, audio)

    return {recording: side_inputs_of(recording) for recording in recordings}
