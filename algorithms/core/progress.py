"""The callback that long loops call with the share done. It raises to cancel the run."""

from collections.abc import Callable

Progress = Callable[[float], None]


def silent(done: float) -> None:
    """The callback for a caller that wants no progress."""


def part(progress: Progress, start: float, stop: float) -> Progress:
    """The callback for one stage, which fills the stretch from `start` to `stop`."""
    return lambda done: progress(start + (stop - start) * done)
