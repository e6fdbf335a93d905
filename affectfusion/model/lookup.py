"""The names of the built-in models, and the folder that a model's name stands for."""

from pathlib import Path

from affectfusion.core.shipped import WEIGHTS
from affectfusion.model.parts import MANIFEST

DEFAULT = "default"
LARGE = "large"
# The large model's folder in the user's cache is named by this prefix and a checksum.
_LARGE_FOLDER_PREFIX = "built-in-large-"


def model_folder(model: str | Path | None) -> Path:
    """Locate a model, and make the large one if this is its first use.

    None is the shipped model. A model in a folder named "default" or "large" takes precedence over
    the built-in one of that name.
    """
    if model is None:
        return WEIGHTS
    folder = Path(model)
    if str(model) not in (DEFAULT, LARGE) or (folder / MANIFEST).exists():
        return folder
    if str(model) == DEFAULT:
        return WEIGHTS
    from affectfusion.model.large import install_large_model

    return install_large_model(_LARGE_FOLDER_PREFIX)


def model_name(folder: Path) -> str:
    """Name a model in results: by its folder, or as "large", whose folder varies by machine."""
    return LARGE if folder.name.startswith(_LARGE_FOLDER_PREFIX) else str(folder)
