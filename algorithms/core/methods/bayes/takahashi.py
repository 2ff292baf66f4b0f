"""The diagonal of the inverse of a matrix that has the sparsity of a neighbour graph, by Takahashi's recursion.

In reverse Cuthill-McKee order such a matrix is block tridiagonal, so dense algebra on small blocks does it. Hubs, such
as one rural area round a whole town, would make the blocks wide: they are left out, for `Factor` to put back.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ...errors import UserError

MOST_ENTRIES = 120_000_000  # of the Cholesky factor: 1 GB
_SMALLEST_BLOCK = 40  # below this, calls cost more than arithmetic
_MOST_HUBS = 200  # each costs one solve
_HUB_LINKS = (3, 10)  # two meanings of a hub are tried: this many times the median area's links


class _Arrangement(NamedTuple):
    order: np.ndarray  # the areas that are no hubs
    edges: np.ndarray  # of the blocks, in `order`
    hubs: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Layout:
    """A symmetric matrix, cut into blocks. Only its scale and diagonal change from one use to the next."""

    order: np.ndarray  # the areas that are no hubs
    blocks: list[slice]  # of `order`
    hubs: np.ndarray
    starts: np.ndarray  # in the factor's storage, of each diagonal block with the block below it
    places: np.ndarray  # in that storage, of `values`
    diagonal_places: np.ndarray
    values: np.ndarray


def lay_out(matrix: sparse.csr_matrix) -> Layout:
    """In the cheapest of a few orders."""
    order, edges, hubs = min(_arrangements(matrix), key=_cost)
    sizes = np.diff(edges)
    below = np.append(sizes[1:], 0)
    starts = np.concatenate([[0], np.cumsum(sizes * (sizes + below))])
    if starts[-1] > MOST_ENTRIES:
        raise UserError(
            f"The {matrix.shape[0]:,} areas are too many, or have too many neighbours each, for the Bayesian model. "
            "Use larger areas or cells, or fewer neighbours."
        )
    lower = sparse.tril(matrix[order][:, order]).tocoo()
    block_of = np.repeat(np.arange(len(sizes)), sizes)

    def place(row: np.ndarray, column: np.ndarray) -> np.ndarray:
        block, row_block = block_of[column], block_of[row]
        corner = starts[block] + (row_block > block) * sizes[block] ** 2
        return corner + (column - edges[block]) * sizes[row_block] + row - edges[row_block]

    every = np.arange(len(order))
    return Layout(
        order=order,
        blocks=[slice(start, stop) for start, stop in pairwise(edges.tolist())],
        hubs=hubs,
        starts=starts,
        places=place(lower.row, lower.col),
        diagonal_places=place(every, every),
        values=lower.data,
    )


def _arrangements(matrix: sparse.csr_matrix) -> list[_Arrangement]:
    links = np.diff(matrix.indptr)
    busiest = np.argsort(-links, kind="stable")[:_MOST_HUBS]
    hub_counts = {0} | {int((links[busiest] > times * np.median(links)).sum()) for times in _HUB_LINKS}
    found = []
    for count in sorted(hub_counts):
        hubs = busiest[:count]
        rest = np.setdiff1d(np.arange(len(links)), hubs)
        inner = matrix[rest][:, rest]
        # A grid's own order, row by row, beats any search from a corner.
        for order in (reverse_cuthill_mckee(inner, symmetric_mode=True)[::-1], np.arange(len(rest))):
            found.append(_Arrangement(rest[order], _edges(inner[order][:, order]), hubs))
    return found


def _edges(matrix: sparse.csr_matrix) -> np.ndarray:
    """Cuts such that each block is linked only to those beside it."""
    size = matrix.shape[0]
    stop_of_row = np.maximum.accumulate(np.maximum.reduceat(matrix.indices, matrix.indptr[:-1])) + 1
    edges = [0, size if size <= 2.5 * _SMALLEST_BLOCK else _SMALLEST_BLOCK]
    while edges[-1] < size:
        edges.append(min(size, max(int(stop_of_row[edges[-1] - 1]), edges[-1] + _SMALLEST_BLOCK)))
    return np.array(edges)


def _cost(arrangement: _Arrangement) -> float:
    """Roughly, the multiplications that the recursion takes."""
    sizes = np.diff(arrangement.edges).astype(float)
    return float(sizes**2 @ (sizes + 3 * len(arrangement.hubs)))


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """The inverse of the lower Cholesky factor. It takes the place of a matrix in Fortran order."""
    root, failed = lapack.dpotrf(matrix, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("not positive definite")
    return lapack.dtrtri(root, lower=True, overwrite_c=True)[0]


def inverse_diagonal(layout: Layout, scale: float, diagonal: np.ndarray, tick: Callable[[], None]) -> np.ndarray:
    """Of `scale` times the layout's matrix plus `diagonal`, without the hubs' rows and columns, which get 0."""
    storage = np.zeros(layout.starts[-1])
    storage[layout.places] = scale * layout.values
    storage[layout.diagonal_places] += diagonal[layout.order]

    # Forwards: the Cholesky factor L, block by block.
    inverses: list[np.ndarray] = []  # of the diagonal blocks of the Cholesky factor
    below: list[np.ndarray] = []  # the blocks under them
    for block, (start, stop) in zip(layout.blocks, pairwise(layout.starts.tolist())):
        tick()
        size = block.stop - block.start
        square = storage[start : start + size**2].reshape(size, size).T
        if below:
            square = blas.dsyrk(-1.0, below[-1], 1.0, square, lower=True, overwrite_c=True)
        inverses.append(inverse_root(square))
        if stop > start + size**2:
            links = storage[start + size**2 : stop].reshape(size, -1).T
            below.append(blas.dtrmm(1.0, inverses[-1], links, side=1, lower=True, trans_a=True, overwrite_b=True))

    # Backwards: each diagonal block of the inverse is L^-T L^-1, plus what the block after it passes on.
    result = np.zeros(len(diagonal))
    covariance = inverses[-1].T @ inverses[-1]
    result[layout.order[layout.blocks[-1]]] = covariance.diagonal()
    for block, inverse, links in reversed(list(zip(layout.blocks, inverses, below))):
        tick()
        pull = blas.dtrmm(1.0, inverse, links, side=1, lower=True, overwrite_b=True)
        covariance = inverse.T @ inverse + pull.T @ (covariance @ pull)
        result[layout.order[block]] = covariance.diagonal()
    return result
