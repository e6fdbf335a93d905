"""What each recording of a batch is scored with: its own intervals, and its separate sound."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from affectfusion.core.errors import MediaError, UsageError
from affectfusion.descriptions.cues import CueTree
from affectfusion.resolver.sounds import separate_sounds
from affectfusion.scoring.task import Task
from affectfusion.segments.records import Span


class SideInputs(NamedTuple):
    """`intervals` have their cells under the results' names. `problem` says why the recording
    cannot be scored, if it lacks its intervals or its sound."""

    intervals: Sequence[tuple[Span, Mapping[str, str]]] = ()
    sound: Path | None = None
    problem: str = ""


def side_inputs(task: Task, recordings: Collection[Path]) -> dict[Path, SideInputs]:
    """Join the side files to these recordings, and refuse those that cannot serve them.

    This takes all the recordings at once, since only then can a name be seen to fit several.
    """
    options = task.options
    if options.cues:
        CueTree.read(options.cues)
    if options.audio and not options.audio.exists():
        raise UsageError(f"{options.audio}: no such file or folder.")
    if options.audio and options.audio.is_file() and len(recordings) > 1:
        raise UsageError("one sound file fits one recording. For several, give audio a folder.")
    intervals = task.intervals.of(recordings) if task.intervals else {}
    sounds = separate_sounds(recordings, options.audio) if options.audio else {}

    def of(recording: Path) -> SideInputs:
        sound = sounds.get(recording)
        own = [
            (span, dict(zip(task.columns.carried, cells, strict=True)))
            for span, cells in intervals.get(recording, [])
        ]
        if options.segments and not own:
            return SideInputs(problem=f"{options.segments} has no intervals for this file.")
        if isinstance(sound, MediaError):
            return SideInputs(own, problem=str(sound))
        return SideInputs(own, sound)

    return {recording: of(recording) for recording in recordings}
