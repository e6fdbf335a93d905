"""The state that all of the studio's tabs share: the profile, the live logs and the files."""

from dataclasses import replace
from pathlib import Path

from affectfusion.core.atomic import report_write_errors
from affectfusion.scoring.recognizer import Recognizer
from affectfusion.studio.files import UploadQueue
from affectfusion.studio.profile_editor import ProfileEditor


class Workspace:
    """What the studio's routes and live sessions work on.

    Parameters
    ----------
    recognizer
        The model and settings to score with, and the profile to start from, if any.
    folder
        Where results are kept between runs. It is created, for this user alone, if it is missing.
    scratch
        A temporary folder for uploads.
    profile_path
        Where to save the profile after every change. Without it, the profile is not stored.

    Attributes
    ----------
    recognizer
        The given recognizer without its profile, which each session or upload applies for itself.
    profile_editor
        The profile, with its undo history.
    files
        The uploaded files.
    live_folder
        Where live sessions write their rows.
    """

    def __init__(
        self, recognizer: Recognizer, folder: Path, scratch: Path, profile_path: Path | None = None
    ) -> None:
        self.folder = folder.absolute()
        self.scratch = scratch
        with report_write_errors(folder):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        self.recognizer = replace(recognizer, profile=None)
        self.profile_editor = ProfileEditor(
            recognizer.model, recognizer.profile, profile_path, recognizer.settings.profile_samples
        )
        self.files = UploadQueue(self.folder / "files", scratch)
        self.live_folder = self.folder / "live"
