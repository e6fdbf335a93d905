"""Finding or scoring the results of a file or folder, and opening them for review."""

from pathlib import Path

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import format_count, notify
from affectfusion.core.outputs import refuse_inputs, require_suffix
from affectfusion.core.progress import Progress
from affectfusion.media.paths import list_recordings
from affectfusion.resolver.recordings import RecordingIndex
from affectfusion.results.correction_table import default_corrections_path
from affectfusion.results.outputs import read_sidecar
from affectfusion.results.reading import read
from affectfusion.results.timeline import index_recordings
from affectfusion.review.playable import PlayableMedia
from affectfusion.review.session import Review, ReviewedRecording
from affectfusion.scoring.recognizer import Recognizer
from affectfusion.scoring.settings import Settings

# A recording counts as newer than its results if it was modified this much later, in seconds.
_MTIME_TOLERANCE_S = 60


def default_results_path(path: Path) -> Path:
    """Return where `review` saves the results that it scores itself, for a file or a folder."""
    return path / "results.csv" if path.is_dir() else path.with_name(f"{path.name}.results.csv")


def score_if_missing(
    path: Path, recognizer: Recognizer, speakers: int | None, progress: Progress, *, strict: bool
) -> None:
    """Score a file or folder into `default_results_path`, unless results are already there.

    Existing results are kept, because corrections refer to their rows. They are replaced only if
    they have no corrections, and are unfinished or failed for every file.

    Parameters
    ----------
    path
        A recording, or a folder of them.
    recognizer, speakers, progress
        What to score with, the number of speakers if it is known, and where to report progress.
    strict
        Whether to refuse existing results from another model, profile, settings or `speakers`.

    Raises
    ------
    UsageError
        If the folder has no recordings, or `strict` refuses the existing results.
    """
    results = default_results_path(path)
    expected = recognizer.task(speakers=speakers).sidecar
    if path.is_dir() and not list_recordings(path):
        raise UsageError(f"{path} holds no video, sound or picture files.")
    sidecar = read_sidecar(results)
    is_incomplete = "unfinished" in sidecar or sidecar.get("failed", 0) == sidecar.get("files")
    if not results.exists() or (is_incomplete and not default_corrections_path(results).exists()):
        recognizer.score_into(results, path, extras="aus", speakers=speakers, progress=progress)
    elif strict and (
        any(sidecar.get(key) != expected[key] for key in ("model", "profile"))
        or sidecar["settings"].get("speakers") != speakers
    ):
        raise UsageError(
            f"{results} was scored with another model, profile or number of speakers. Delete it, "
            "or `score` into another file and give that as --results."
        )
    elif strict and (
        Settings.complete(sidecar.get("stage_settings", {})) != expected["stage_settings"]
    ):
        raise UsageError(
            f"{results} was scored with other settings. Delete it, or `score` into another file "
            "and give that as --results."
        )


def open_review(
    path: Path, results: Path, table: Path | None, scratch: Path, *, blind: bool = False
) -> Review:
    """Match recordings to their saved results, and open them for review.

    Parameters
    ----------
    path
        A recording, or a folder of them.
    results
        The saved results. They may hold other recordings too.
    table
        The CSV file in which corrections are saved. By default it lies beside the results.
    scratch
        A temporary folder, for copies of the recordings that a browser cannot play.
    blind
        Whether to hide the model's predictions on every page.

    Raises
    ------
    AffectFusionError
        If the results have none of the recordings, or the table cannot be used.
    """
    timeline, table = read(results), table or default_corrections_path(results)
    require_suffix(table, [".csv"])
    refuse_inputs([table], [results])
    timelines, scored = timeline.files, index_recordings(timeline)
    names = (
        _match_folder(path, scored, results) if path.is_dir() else {path: scored.match_file(path)}
    )
    _warn_if_modified(names, scored, results)
    recordings = [
        ReviewedRecording(
            name, file.absolute(), timelines[name], PlayableMedia(file, timelines[name], scratch)
        )
        for file, name in sorted(names.items())
    ]
    review = Review(timeline, recordings, table.absolute(), blind=blind)
    # Applying the table now reports any fault in it before the page opens.
    review.corrected_timeline()
    return review


def _match_folder(folder: Path, scored: RecordingIndex, results: Path) -> dict[Path, str]:
    """Map a folder's recordings to their names in the results, with one file for each name."""
    files = list_recordings(folder)
    matches = scored.match_files((file, "") for file in files)
    file_by_name = {name: file for (file, _), name in matches.items()}
    names = {file: name for name, file in file_by_name.items()}
    if not names:
        raise UsageError(f"{results} has none of the recordings in {folder}.")
    if unscored := [file for file in files if file not in names]:
        notify(
            f"{results} lacks {format_count(len(unscored), 'recording')}, such as {unscored[0]}."
        )
    return names


def _warn_if_modified(names: dict[Path, str], scored: RecordingIndex, results: Path) -> None:
    """Warn of a recording that is newer than its results, and has no fingerprint to check."""
    latest_mtime = results.stat().st_mtime + _MTIME_TOLERANCE_S
    for file, name in names.items():
        if file.exists() and not scored[name].fingerprint and file.stat().st_mtime > latest_mtime:
            notify(f"{file} is newer than {results}. If it has changed, score it again.")
            return
