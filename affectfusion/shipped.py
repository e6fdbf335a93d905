"""Where the folders that ship with the package are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries them inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "weights").is_dir() else _PACKAGE.parent

WEIGHTS = _ROOT / "weights"
CONFIGS = _ROOT / "configs"
