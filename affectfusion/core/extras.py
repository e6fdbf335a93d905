"""Checking for optional dependencies, which pip installs as extras."""

from importlib.util import find_spec

from affectfusion.core.errors import UsageError


def require_extra(module: str, *, extra: str, purpose: str) -> None:
    """Raise a `UsageError` that says what to install, unless `module` can be imported.

    Parameters
    ----------
    module
        The top-level module that is needed. It is looked for, but not imported.
    extra
        The extra in pyproject.toml that installs it.
    purpose
        What needs it, as the subject of the message: "a cluster".
    """
    if not find_spec(module):
        raise UsageError(
            f"{purpose} needs {module}. Install affectfusion's `{extra}` extra: in a clone, "
            f"pip install '.[{extra}]'"
        )
