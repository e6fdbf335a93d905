"""What only an extra installs."""

from importlib.util import find_spec

from affectfusion.core.errors import UsageError


def require(module: str, *, extra: str, purpose: str) -> None:
    if not find_spec(module):
        raise UsageError(
            f"{purpose} needs {module}. Install affectfusion's `{extra}` extra: in a clone, "
            f"pip install '.[{extra}]'"
        )
