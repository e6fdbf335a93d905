"""Match separately recorded audio files (`--audio`) to their recordings."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from affectfusion.core.errors import MediaError
from affectfusion.media.paths import AUDIO_SUFFIXES, list_recordings, printable_path
from affectfusion.resolver.file_names import FileNameMatcher
from affectfusion.resolver.identity import RecordingIdentity
from affectfusion.resolver.recordings import RecordingIndex, ReversedParts, reversed_parts


def match_audio_files(recordings: Collection[Path], audio: Path) -> dict[Path, Path | MediaError]:
    """Find the audio file of each recording.

    Parameters
    ----------
    recordings
        The recordings of a batch.
    audio
        One audio file for all of them, or a folder that has a file with each recording's stem.
        Recordings with equal stems are told apart by their folders: `audio/p01/talk.wav` matches
        `p01/talk.mp4` and not `p02/talk.mp4`.

    Returns
    -------
    dict
        For each recording its audio file, or an error that says why no single file matches.
    """
    if not audio.is_dir():
        return dict.fromkeys(recordings, audio)
    matcher = FileNameMatcher(RecordingIndex.from_paths(recordings))
    by_stem: dict[ReversedParts, dict[str, Path]] = defaultdict(dict)
    for recording in recordings:
        by_stem[reversed_parts(recording.stem)][printable_path(recording)] = recording
    candidates: dict[Path, list[Path]] = {recording: [] for recording in recordings}
    problems: dict[Path, str] = {}
    for audio_file in list_recordings(audio):
        same_stem = by_stem.get(reversed_parts(audio_file.stem))
        if not same_stem or audio_file.suffix.lower() not in AUDIO_SUFFIXES:
            continue
        names = matcher.match_file(audio_file).recordings
        matches = [same_stem[name] for name in names if name in same_stem]
        for recording in matches:
            candidates[recording].append(audio_file)
        if len({recording.parent for recording in matches}) > 1:
            problems |= dict.fromkeys(
                matches,
                f"{audio_file} fits both {matches[0]} and {matches[1]}. Keep the sound files in "
                "folders that are named as the recordings' are.",
            )
    for recording, audio_files in candidates.items():
        if len(audio_files) != 1:
            problems[recording] = (
                f'{audio} has {len(audio_files)} sound files called "{recording.stem}" for this '
                "recording, not one."
            )
    return {
        recording: MediaError(problems[recording]) if recording in problems else audio_files[0]
        for recording, audio_files in candidates.items()
    }


def match_audio_file(recording: Path, audio: Path) -> Path:
    """Find one recording's audio file as `match_audio_files` does, or raise its `MediaError`."""
    match = match_audio_files([recording], audio)[recording]
    if isinstance(match, MediaError):
        raise match
    return match


def find_scored_audio(recording: Path, name: str, sidecar: Mapping[str, Any]) -> Path | None:
    """Find the separate audio file that a recording was scored with.

    Parameters
    ----------
    recording
        Where the recording is now.
    name
        Its value in the results' `file` column.
    sidecar
        The content of the results' sidecar.

    Returns
    -------
    Path or None
        The stored path if it still exists, and else the match for the stored `--audio` option.
        None if the recording was scored with its own audio stream.

    Raises
    ------
    MediaError
        If the `--audio` folder no longer has exactly one matching file.
    """
    stored_path = RecordingIdentity.from_sidecar(name, sidecar).audio_path
    if stored_path and stored_path.exists():
        return stored_path
    audio = sidecar.get("settings", {}).get("audio")
    return match_audio_file(recording, Path(audio)) if audio else None
