"""A fast kernel density between any points."""

import numpy as np
from scipy import sparse

from ...space.lattice import key_of

_NODES_AROUND = 9  # a point gives to the 3 x 3 nodes of the lattice that are nearest to it


class Smoother:
    """A near-Gaussian kernel with a standard deviation of `spacing` / sqrt(2), between any points.

    Values are spread by quadratic splines onto a lattice that is fixed to the CRS's origin, and gathered back. The
    cost grows with the points alone, and no point's result depends on which empty points there are.
    """

    def __init__(self, centres: np.ndarray, spacing: float) -> None:
        nearest_node = np.round(centres / spacing)
        offset = centres / spacing - nearest_node
        # Points x axes x the node before, the nearest and the one after.
        splines = np.stack([(0.5 - offset) ** 2 / 2, 0.75 - offset**2, (0.5 + offset) ** 2 / 2], axis=-1)
        nodes = nearest_node.astype(np.int64)[..., None] + np.arange(-1, 2)

        keys = key_of(nodes[:, 1, None, :], nodes[:, 0, :, None])
        weights = splines[:, 0, :, None] * splines[:, 1, None, :] / spacing
        node = np.unique(keys.ravel(), return_inverse=True)[1]
        row_starts = np.arange(0, len(node) + 1, _NODES_AROUND)
        self._points_by_nodes = sparse.csr_matrix((weights.ravel(), node, row_starts))
        self._nodes_by_points = self._points_by_nodes.T

    def density(self, values: np.ndarray) -> np.ndarray:
        """The values per m2 at every point."""
        return self._points_by_nodes @ self.spread(values)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """The first half of `density`: the points' values on the lattice."""
        return self._nodes_by_points @ values

    def gather(self, on_lattice: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The second half of `density`, at some of the points."""
        if 4 * len(points) < self._points_by_nodes.shape[0]:  # few enough to repay picking their rows out
            return self._points_by_nodes[points] @ on_lattice
        return (self._points_by_nodes @ on_lattice).take(points, axis=0)
