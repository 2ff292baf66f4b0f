"""The intrinsic conditional autoregressive (CAR) field s, with density proportional to exp(-precision s'Rs / 2).

R is the Laplacian of the neighbour graph (Besag, York and Mollie, 1991). s sums to zero in each connected block, so
an island has none. Scaled, R gives s a typical variance of 1 in each block (Sorbye and Rue, 2014).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...space import neighbours as graph
from .factor import Factor, Pattern

# Lets a block with no counts be factorised. Much less, and rounding would swamp the constrained variances.
_JITTER = 1e-6


@dataclass(frozen=True)
class Field:
    """The neighbour graph, as the model needs it."""

    structure: sparse.csr_matrix  # R
    pattern: Pattern
    block: np.ndarray  # of each area
    members: sparse.csr_matrix  # blocks x areas

    @property
    def rank(self) -> int:
        """How many values of s are free: the areas, less one for each block."""
        return len(self.block) - self.members.shape[0]

    @property
    def local_variance(self) -> float:
        """Roughly how much s differs from one area to the next, at a precision of 1. It only guides the search."""
        linked = np.diff(self.structure.indptr) > 1
        return 1.3 * float(np.mean(1 / self.structure.diagonal()[linked])) if self.rank else 1.0


def make_field(neighbours: sparse.csr_matrix, *, scaled: bool, tick: Callable[[], None] = lambda: None) -> Field:
    """Areas are neighbours if either lists the other."""
    links = graph.mutual(neighbours)
    degrees, block = graph.degrees(links), graph.blocks(links)
    size = len(block)
    members = sparse.csr_matrix((np.ones(size), (block, np.arange(size))))
    structure = (sparse.diags(np.maximum(degrees, 1) * (1 + _JITTER)) - links).tocsr()
    field = Field(structure, Pattern(structure), block, members)
    if not scaled:
        return field
    variances = np.where(degrees > 0, Constrained(field, 1.0, np.zeros(size)).variances(tick), 1)
    geometric_means = np.exp(members @ np.log(variances) / np.bincount(block))
    structure = (sparse.diags(geometric_means[block]) @ structure).tocsr()
    return Field(structure, Pattern(structure), block, members)


class Constrained:
    """The normal distribution with precision `precision` R + `diagonal`, given that each block sums to zero."""

    def __init__(self, field: Field, precision: float, diagonal: np.ndarray) -> None:
        self._field, self._factor = field, Factor(field.pattern, precision, diagonal)
        # Blocks are independent, so one solve serves all their constraints.
        self._with_sum = self._factor.solve(np.ones(len(diagonal)))
        variance_of_sum = field.members @ self._with_sum
        self._share = self._with_sum / variance_of_sum[field.block]
        self.log_determinant = self._factor.log_determinant + float(np.log(variance_of_sum).sum())

    def solve(self, values: np.ndarray) -> np.ndarray:
        """The covariance times `values`, by conditioning by kriging (Rue and Held, 2005)."""
        free = self._factor.solve(values)
        return free - ((self._field.members @ free)[self._field.block].T * self._share).T

    def variances(self, tick: Callable[[], None]) -> np.ndarray:
        """The diagonal of the covariance."""
        return np.maximum(self._factor.inverse_diagonal(tick) - self._with_sum * self._share, 0)
