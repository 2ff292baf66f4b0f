"""The one error that carries a message for the user."""

from collections.abc import Iterable


class UserError(Exception):
    """The run cannot go on. The message names the cause and the cure, in the user's terms."""


def listed(items: Iterable[object], most: int = 5) -> str:
    """`a, b and c`, cut short after `most` items."""
    names = [str(item) for item in items]
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def quoted(items: Iterable[object], most: int = 5) -> str:
    return listed((f'"{item}"' for item in items), most)
