"""Work on two threads. It pays only where nearly all the time is spent inside numpy, scipy or shapely."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from .progress import Progress, silent

T = TypeVar("T")
R = TypeVar("R")


def mapped(work: Callable[[T], R], items: Sequence[T], progress: Progress = silent) -> list[R]:
    """Each item's result, in the items' order. After an error or a cancel, no further item is begun."""
    progress(0)
    threads, results = ThreadPoolExecutor(2), []
    try:
        for result in threads.map(work, items):
            results.append(result)
            progress(len(results) / len(items))
    finally:
        threads.shutdown(cancel_futures=True)
    return results
