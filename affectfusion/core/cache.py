"""The user's cache folder, for what is slow to make but can be made again."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """Return `AFFECTFUSION_CACHE` or the system's cache folder, creating it for this user alone."""
    folder = Path(os.environ.get("AFFECTFUSION_CACHE") or user_cache_path("affectfusion"))
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder
