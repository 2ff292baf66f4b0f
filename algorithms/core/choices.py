"""Choices are `Literal` types. The type checker guards the code, and this guards what reaches it at run time."""

from typing import Any, get_args


def checked(value: str, kind: Any) -> Any:
    """The value, which must be one of those of the `Literal` type `kind`."""
    if value not in get_args(kind):
        raise ValueError(f"{value!r} is not one of {get_args(kind)}")
    return value
