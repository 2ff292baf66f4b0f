"""Sparse factors of matrices that have the sparsity of a neighbour graph: solves, determinant and variances."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

from .takahashi import inverse_diagonal, inverse_root, lay_out


def _decompose(matrix: sparse.csc_matrix, order: str) -> SuperLU:
    # The matrix is positive definite, so it needs no pivoting. Small panels suit a graph's small supernodes.
    try:
        return splu(matrix, order, diag_pivot_thresh=0, relax=1, panel_size=2, options={"SymmetricMode": True})
    except RuntimeError:
        raise np.linalg.LinAlgError("singular") from None


class Pattern:
    """A positive definite matrix, in the orders that suit it. Only its scale and diagonal change between factors."""

    def __init__(self, matrix: sparse.csr_matrix) -> None:
        self.layout = lay_out(matrix)
        self.position = _decompose(matrix.tocsc(), "MMD_AT_PLUS_A").perm_c.astype(np.intp)
        self.order = np.argsort(self.position)
        self.ordered = matrix[self.order][:, self.order].tocsc().sorted_indices()
        column = np.repeat(np.arange(len(self.order)), np.diff(self.ordered.indptr))
        self.diagonal_places = np.flatnonzero(self.ordered.indices == column)


class Factor:
    """Of `scale` times the pattern's matrix, plus `diagonal`."""

    def __init__(self, pattern: Pattern, scale: float, diagonal: np.ndarray) -> None:
        self._pattern, self._scale, self._diagonal = pattern, scale, diagonal
        matrix = pattern.ordered * scale
        matrix.data[pattern.diagonal_places] += diagonal[pattern.order]
        self._factor = _decompose(matrix, "NATURAL")
        if (pivots := self._factor.U.diagonal()).min() <= 0:
            raise np.linalg.LinAlgError("not positive definite")
        self.log_determinant = float(np.log(pivots).sum())

    def solve(self, values: np.ndarray) -> np.ndarray:
        """The inverse times `values`."""
        return self._factor.solve(values[self._pattern.order])[self._pattern.position]

    def inverse_diagonal(self, tick: Callable[[], None]) -> np.ndarray:
        """Each area's variance given the hubs, plus what their uncertainty adds."""
        hubs = self._pattern.layout.hubs
        given_hubs = inverse_diagonal(self._pattern.layout, self._scale, self._diagonal, tick)
        if not len(hubs):
            return given_hubs
        with_hubs = self.solve((np.arange(len(given_hubs))[:, None] == hubs).astype(float))
        return given_hubs + ((with_hubs @ inverse_root(with_hubs[hubs]).T) ** 2).sum(axis=1)
