"""All that the studio keeps: the profile, the live rows and the files."""

from dataclasses import replace
from pathlib import Path

from affectfusion.core.atomic import writing_to
from affectfusion.scoring.recognizer import Recognizer
from affectfusion.studio.files import Files
from affectfusion.studio.teaching import Teaching


class Workspace:
    """Results last in `folder`, and uploads go to `scratch`. With `profile_path`, every change of
    the profile is saved there."""

    def __init__(
        self, recognizer: Recognizer, folder: Path, scratch: Path, profile_path: Path | None = None
    ) -> None:
        self.folder, self.scratch = folder.absolute(), scratch
        with writing_to(folder):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        self.recognizer = replace(recognizer, profile=None)
        self.teaching = Teaching(recognizer.model, recognizer.profile, profile_path)
        self.files, self.live_folder = Files(self.folder / "files", scratch), self.folder / "live"
