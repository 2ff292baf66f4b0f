"""The one error that carries a message for the user, and the signal that ends a cancelled run."""

import re
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


class UserError(Exception):
    """The run cannot go on. The message names the cause and the cure, in the user's terms."""


class Cancelled(Exception):
    """The user stopped the run. It is no `UserError`, so that nothing retries it or carries on without that step."""


def known(value: T | None, what: str = "a value") -> T:
    """A value that an earlier step has made sure of. Its absence is a fault in the code, not in the user's data."""
    if value is None:
        raise ValueError(f"{what} should be known by now")
    return value


def listed(items: Iterable[object], most: int = 5, separator: str = ", ") -> str:
    """`a, b and c`, cut short after `most` items."""
    names = [str(item) for item in items]
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    if len(names) < 2:
        return "".join(names)
    return f"{separator.join(names[:-1])}{' ' if separator == ', ' else separator}and {names[-1]}"


def quoted(items: Iterable[object], most: int = 5) -> str:
    """As `listed`, with each item in double quotes."""
    return listed((f'"{item}"' for item in items), most)


def without_secrets(text: str) -> str:
    """A connection string, or a message or a layer's name that quotes one, with no password."""
    text = re.sub(r"(?i)[ &;]?\b(password|pwd)=('(\\.|[^'\\])*'|\"[^\"]*\"|[^\s;&|]+)", "", text)
    return re.sub(r"(://[^\s:/@]+):[^\s@/]+@", r"\1@", text)


def no_crs(title: str) -> UserError:
    """The refusal of a layer that has no CRS."""
    return UserError(
        f'The layer "{title}" has no CRS, and this run needs to know where it is. Set it in the layer\'s properties.'
    )
