"""Counts that fade with age, and the terms that forecasts build from them."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse


def fading(age: np.ndarray | float, half_life: np.ndarray | float) -> np.ndarray:
    """The weight 0.5^(age / half-life) of a count of that age; none for one that lies in the future."""
    return (np.asarray(age) >= 0) * 0.5 ** (np.abs(age) / half_life)


def faded_counts(columns: Iterable[np.ndarray], numbers: np.ndarray, half_lives: np.ndarray) -> Iterator[np.ndarray]:
    """As of each period in turn, places x half-lives: the faded sum of that period and all before it.

    `columns` gives each period's counts by place, and `numbers` the periods' numbers, which jump across a gap.
    """
    memory = np.zeros(len(half_lives))
    for counts, elapsed in zip(columns, np.diff(numbers, prepend=numbers[0])):
        memory = memory * fading(elapsed, half_lives) + counts[:, None]
        yield memory


def smoother(neighbours: sparse.csr_matrix, *, with_self: bool) -> sparse.csr_matrix:
    """The matrix that averages over each place's neighbours. An island stands in for its own."""
    is_island = np.diff(neighbours.indptr) == 0
    counts_itself = is_island | with_self
    links = neighbours + sparse.diags(counts_itself.astype(float))
    row_sums = np.asarray(links.sum(axis=1)).ravel()
    return (sparse.diags(1 / row_sums) @ links).tocsr()


def log_ratio(observed: np.ndarray, expected: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
    """How far counts ran above what was expected, shrunk towards 0 by `prior` incidents added to both."""
    return np.log((observed + prior) / (expected + prior))
