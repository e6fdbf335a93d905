"""Which separately recorded sound belongs to which recording."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from affectfusion.core.errors import MediaError
from affectfusion.media.paths import SOUNDS, printable, recordings_in
from affectfusion.resolver.file_names import FileNames
from affectfusion.resolver.identity import RecordingIdentity
from affectfusion.resolver.recordings import Parts, Recordings, parts_of


def separate_sounds(recordings: Collection[Path], audio: Path) -> dict[Path, Path | MediaError]:
    """For each recording `audio` itself, or in that folder the sound file of the same name, or else
    why there is none. Namesakes are told apart by their folders."""
    if not audio.is_dir():
        return dict.fromkeys(recordings, audio)
    file_names = FileNames(Recordings.of_paths(recordings))
    by_stem: dict[Parts, dict[str, Path]] = defaultdict(dict)
    for recording in recordings:
        by_stem[parts_of(recording.stem)][printable(recording)] = recording
    candidates: dict[Path, list[Path]] = {recording: [] for recording in recordings}
    problems: dict[Path, str] = {}
    for sound in (path for path in recordings_in(audio) if path.suffix.lower() in SOUNDS):
        namesakes = by_stem.get(parts_of(sound.stem), {})
        names = file_names.scope(sound).recordings if namesakes else []
        owners = [namesakes[name] for name in names if name in namesakes]
        for owner in owners:
            candidates[owner].append(sound)
        if len({owner.parent for owner in owners}) > 1:
            problems |= dict.fromkeys(
                owners,
                f"{sound} fits both {owners[0]} and {owners[1]}. Keep the sound files in folders "
                "that are named as the recordings' are.",
            )
    for recording, sounds in candidates.items():
        if len(sounds) != 1:
            problems[recording] = (
                f'{audio} has {len(sounds)} sound files called "{recording.stem}" for this '
                "recording, not one."
            )
    return {
        recording: MediaError(problems[recording]) if recording in problems else sounds[0]
        for recording, sounds in candidates.items()
    }


def separate_sound(recording: Path, audio: Path) -> Path:
    """As `separate_sounds`, for one."""
    sound = separate_sounds([recording], audio)[recording]
    if isinstance(sound, MediaError):
        raise sound
    return sound


def scored_sound(recording: Path, name: str, about: Mapping[str, Any]) -> Path | None:
    """The separate sound that a recording was scored with, by its `name` in results with this
    sidecar."""
    audio, sound = about.get("settings", {}).get("audio"), RecordingIdentity.of(name, about).sound
    if sound and sound.exists():
        return sound
    return separate_sound(recording, Path(audio)) if audio else None
