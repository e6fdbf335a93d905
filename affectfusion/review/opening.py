"""Which results belong to the file or folder that is to be reviewed."""

from pathlib import Path

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import counted, notify
from affectfusion.core.outputs import refuse_inputs, require_suffix
from affectfusion.core.progress import Progress
from affectfusion.media.paths import recordings_in
from affectfusion.results.corrections import table_beside
from affectfusion.results.formats import read_sidecar
from affectfusion.results.reading import read
from affectfusion.results.timeline import recordings_of
from affectfusion.review.source import Source
from affectfusion.review.work import Item, Review
from affectfusion.scoring.recognizer import Recognizer


def usual_results(path: Path) -> Path:
    """Where `review` keeps what it scores itself."""
    return path / "results.csv" if path.is_dir() else path.with_name(f"{path.name}.results.csv")


def score_once(
    path: Path, recognizer: Recognizer, speakers: int | None, progress: Progress, *, strict: bool
) -> None:
    """Corrections refer to the results' rows, so those that are there stay. With `strict`, they
    must be of this model, profile and number of speakers."""
    saved, wanted = usual_results(path), recognizer.task(speakers=speakers).about
    if path.is_dir() and not recordings_in(path):
        raise UsageError(f"{path} holds no video, sound or picture files.")
    about = read_sidecar(saved)
    worthless = "unfinished" in about or about.get("failed", 0) == about.get("files")
    if not saved.exists() or (worthless and not table_beside(saved).exists()):
        recognizer.score_into(saved, path, extras="aus", speakers=speakers, progress=progress)
    elif strict and (
        any(about.get(name) != wanted[name] for name in ("model", "profile"))
        or about["settings"].get("speakers") != speakers
    ):
        raise UsageError(
            f"{saved} was scored with another model, profile or number of speakers. Delete it, or "
            "`score` into another file and give that as --results."
        )


def open_review(
    path: Path, results: Path, table: Path | None, scratch: Path, *, blind: bool = False
) -> Review:
    timeline, table = read(results), table or table_beside(results)
    require_suffix(table, [".csv"])
    refuse_inputs([table], [results])
    files, known = timeline.files, recordings_of(timeline)
    if path.is_dir():
        recordings = recordings_in(path)
        claims = known.of_files((recording, "") for recording in recordings)
        paths = {name: recording for (recording, _), name in claims.items()}
        names = {recording: name for name, recording in paths.items()}
        if not names:
            raise UsageError(f"{results} has none of the recordings in {path}.")
        if rest := [one for one in recordings if one not in names]:
            notify(f"{results} lacks {counted(len(rest), 'recording')}, such as {rest[0]}.")
    else:
        names = {path: known.of_file(path)}
    scored_at = results.stat().st_mtime
    unsure = [one for one, name in names.items() if one.exists() and not known[name].fingerprint]
    if newer := [one for one in unsure if one.stat().st_mtime > scored_at + 60]:
        notify(f"{newer[0]} is newer than {results}. If it has changed, score it again.")
    items = [
        Item(name, one.absolute(), files[name], Source(one, files[name], scratch))
        for one, name in sorted(names.items())
    ]
    review = Review(timeline, items, table.absolute(), blind=blind)
    review.corrected()  # So that a faulty table shows now.
    return review
