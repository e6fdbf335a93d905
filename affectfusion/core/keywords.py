"""Keywords that several functions share, declared once as a `TypedDict`."""

import difflib
import inspect
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from affectfusion.core.errors import UsageError

Function = TypeVar("Function", bound=Callable[..., Any])
_ANY_SUCH = {float: Real, int: Integral}


def spelled_out(keywords: type, defaults: object) -> Callable[[Function], Function]:
    """Show `help` and notebooks each keyword in place of `**options`, as type checkers see them."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *own, rest = signature.parameters.values()
        shared = [
            inspect.Parameter(n, rest.KEYWORD_ONLY, default=getattr(defaults, n), annotation=hint)
            for n, hint in keywords.__annotations__.items()
        ]
        vars(function)["__signature__"] = signature.replace(parameters=[*own, *shared])
        return function

    return decorate


def check_keywords(given: Mapping[str, Any], keywords: type) -> None:
    """Pydantic could do this, but its import would add a tenth to a short clip's time."""
    hints = keywords.__annotations__
    for name, value in given.items():
        if name not in hints:
            close = difflib.get_close_matches(name, hints, 1)
            way_out = f'Did you mean "{close[0]}"?' if close else f"There are: {', '.join(hints)}."
            raise UsageError(f'no option is called "{name}". {way_out}')
        union = get_origin(hints[name]) in (Union, UnionType)
        kinds = get_args(hints[name]) if union else [hints[name]]
        if not any(_is(value, kind) for kind in kinds):
            wanted = " or ".join(_in_words(kind) for kind in kinds if kind is not NoneType)
            raise UsageError(f"{name} cannot be {value!r}. It takes {wanted}.")


def _is(value: Any, kind: Any) -> bool:
    if get_origin(kind) is Literal:
        return isinstance(value, str) and value in get_args(kind)
    if isinstance(value, bool):
        return kind is bool
    return isinstance(value, _ANY_SUCH.get(kind) or get_origin(kind) or kind)


def _in_words(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return " or ".join(f'"{word}"' for word in get_args(kind))
    return kind.__name__
