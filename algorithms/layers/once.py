"""Work that a run, and the other tools that it runs as steps, need do only once."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from .run import Run

P = ParamSpec("P")
T = TypeVar("T")


def once(function: Callable[Concatenate[Run, P], T]) -> Callable[Concatenate[Run, P], T]:
    """Keep a function's result until the run ends.

    Its positional arguments after the run tell one result from another. Keyword arguments are only passed on.
    """

    @wraps(function)
    def remembering(run: Run, /, *identity: Any, **passed_on: Any) -> T:
        results = run.shared.results.setdefault(function, {})
        if identity not in results:
            results[identity] = function(run, *identity, **passed_on)
        return results[identity]

    return remembering
