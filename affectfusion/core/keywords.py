"""Keyword arguments that several functions share, declared once as a `TypedDict`.

They are not checked by pydantic, which scoring does not import otherwise. Importing it and building
the validator takes 0.08 s and 7 MB, where a short clip takes 1 s from a cold start. Its strict
mode, which is needed to refuse "10" as a number, also refuses NumPy's integers.
"""

import difflib
import inspect
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from affectfusion.core.errors import UsageError

Function = TypeVar("Function", bound=Callable[..., Any])
# The abstract types that number annotations are checked against. They accept NumPy's numbers, and
# an int for a float.
_NUMBER_TYPES = {float: Real, int: Integral}


def expand_signature(keywords: type, defaults: object) -> Callable[[Function], Function]:
    """Make a decorator that lists each keyword in a function's signature, in place of `**options`.

    `help` and notebooks then show the keywords as type checkers see them. Calls are unaffected.

    Parameters
    ----------
    keywords
        A `TypedDict` of the keywords.
    defaults
        An object with each keyword's default as an attribute.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *named, _options = signature.parameters.values()
        shared = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=getattr(defaults, name),
                annotation=hint,
            )
            for name, hint in keywords.__annotations__.items()
        ]
        vars(function)["__signature__"] = signature.replace(parameters=[*named, *shared])
        return function

    return decorate


def check_keywords(arguments: Mapping[str, Any], keywords: type) -> None:
    """Check the names and types of keyword arguments.

    Parameters
    ----------
    arguments
        What the caller passed. The items of a collection are not checked.
    keywords
        A `TypedDict` of the keywords that are allowed.

    Raises
    ------
    UsageError
        For an unknown name, with the nearest known one, or for a value of the wrong type.
    """
    hints = keywords.__annotations__
    for name, value in arguments.items():
        if name not in hints:
            nearest = difflib.get_close_matches(name, hints, 1)
            suggestion = (
                f'Did you mean "{nearest[0]}"?' if nearest else f"There are: {', '.join(hints)}."
            )
            raise UsageError(f'no option is called "{name}". {suggestion}')
        is_union = get_origin(hints[name]) in (Union, UnionType)
        alternatives = get_args(hints[name]) if is_union else [hints[name]]
        if not any(_matches(value, hint) for hint in alternatives):
            wanted = " or ".join(_describe(hint) for hint in alternatives if hint is not NoneType)
            raise UsageError(f"{name} cannot be {value!r}. It takes {wanted}.")


def _matches(value: Any, hint: Any) -> bool:
    if get_origin(hint) is Literal:
        return isinstance(value, str) and value in get_args(hint)
    if isinstance(value, bool):  # Python would take True for the number 1.
        return hint is bool
    return isinstance(value, _NUMBER_TYPES.get(hint) or get_origin(hint) or hint)


def _describe(hint: Any) -> str:
    if get_origin(hint) is Literal:
        return " or ".join(f'"{word}"' for word in get_args(hint))
    return hint.__name__
