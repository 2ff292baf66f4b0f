"""The model matrix of all pairs of zones, held as its parts and never built."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from ...errors import UserError

Role = Literal[
    "intercept", "distance", "origin", "destination", "within", "origin_between", "destination_between", "pair",
    "spillover",
]  # fmt: skip
Constraint = Literal["none", "origin", "destination", "doubly"]
CONSTRAINTS = get_args(Constraint)
Decay = Literal["power", "exponential"]
Intrazonal = Literal["radius", "targets", "exclude", "density"]
Weights = Literal["inverse", "negative", "negative_scaled"]
NEVER = -200.0  # the log of a mean that stands for zero: far lower would make slow, subnormal products


class NotEstimable(UserError):
    """These trips cannot settle the model."""


@dataclass(frozen=True, eq=False)
class Term:
    """One variable of a model."""

    name: str  # as the table of estimates gives it
    label: str  # as the report does
    role: Role
    values: np.ndarray  # for each zone, or for each pair; finite, and after any logarithm
    logged: bool = False


@dataclass(frozen=True, eq=False)
class PairDesign:
    """Term k of the pair (i, j) is rows[i, k] + columns[j, k] + diagonal[i, k] (if i = j) + dense[k][i, j]."""

    rows: np.ndarray
    columns: np.ndarray
    diagonal: np.ndarray
    dense: dict[int, np.ndarray]
    left_out: np.ndarray | None = None  # pairs that are no part of the model, and get a mean of zero

    @classmethod
    def of(cls, terms: Sequence[Term], zones: int, left_out: np.ndarray | None = None) -> "PairDesign":
        """A between-zone part is the factor less its within-zone part: the paper's equations 8 and 9."""
        rows, columns, diagonal = np.zeros((3, zones, len(terms)))
        dense = {}
        for index, term in enumerate(terms):
            if term.values.ndim == 2:
                dense[index] = term.values
                continue
            part = diagonal if term.role == "within" else columns if term.role.startswith("destination") else rows
            part[:, index] = term.values
            if term.role.endswith("between"):
                diagonal[:, index] = -term.values
        return cls(rows, columns, diagonal, dense, left_out)

    @property
    def terms(self) -> int:
        """How many there are."""
        return self.rows.shape[1]

    @property
    def zones(self) -> int:
        """How many there are."""
        return len(self.rows)

    def reversed(self) -> "PairDesign":
        """The same terms with origins and destinations exchanged."""
        return PairDesign(self.columns, self.rows, self.diagonal, {k: part.T for k, part in self.dense.items()})

    def less(self, rows: np.ndarray, columns: np.ndarray) -> "PairDesign":
        """The terms, less an amount for each origin and for each destination."""
        return replace(self, rows=self.rows - rows, columns=self.columns - columns)

    def at(self, origin: np.ndarray, destination: np.ndarray) -> np.ndarray:
        """The matrix's rows for some pairs."""
        found = self.rows[origin] + self.columns[destination] + self.diagonal[origin] * (origin == destination)[:, None]
        for index, part in self.dense.items():
            found[:, index] += part[origin, destination]
        return found

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        """X b, as origins x destinations."""
        linear = (self.rows @ coefficients)[:, None] + self.columns @ coefficients
        for index, part in self.dense.items():
            linear += coefficients[index] * part
        linear.ravel()[:: self.zones + 1] += self.diagonal @ coefficients
        if self.left_out is not None:
            linear[self.left_out] = NEVER
        return linear

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        """X' v, for a value for each pair."""
        return self.sums_by_origin(values).sum(axis=0)

    def information(self, weights: np.ndarray) -> np.ndarray:
        """X' diag(w) X, for a weight for each pair."""
        return self.information_by_origin(weights).sum(axis=0)

    def sums_by_origin(self, values: np.ndarray) -> np.ndarray:
        """Zones x terms: each origin's part of X' v."""
        sums = self._zone_sums(values)
        for index, part in self.dense.items():
            sums[:, index] += np.einsum("ij,ij->i", values, part)
        return sums

    def information_by_origin(self, weights: np.ndarray) -> np.ndarray:
        """Zones x terms x terms: each origin's part of X' diag(w) X."""
        rows, columns = self.rows, self.columns
        # Between zones a pair's terms are r + c, whose square is c c' + r r' + r c' + c r'.
        total = (weights @ _outer(columns, columns).reshape(self.zones, -1)).reshape(-1, self.terms, self.terms)
        weighted_columns = weights @ columns
        total += _outer(rows, rows * weights.sum(axis=1)[:, None] + weighted_columns) + _outer(weighted_columns, rows)
        # A pair within a zone has the diagonal part besides.
        as_if_between = rows + columns
        within = as_if_between + self.diagonal
        total += np.diagonal(weights)[:, None, None] * (_outer(within, within) - _outer(as_if_between, as_if_between))
        # Last come the products of the dense terms, with the zones' terms and with each other.
        for index, part in self.dense.items():
            weighted = weights * part
            sums = self._zone_sums(weighted)
            total[:, index] += sums
            total[:, :, index] += sums
            for other, other_part in self.dense.items():
                total[:, index, other] += np.einsum("ij,ij->i", weighted, other_part)
        return total

    def _zone_sums(self, values: np.ndarray) -> np.ndarray:
        """`sums_by_origin`, without the dense terms."""
        sums = values @ np.column_stack([np.ones(self.zones), self.columns])
        return sums[:, :1] * self.rows + sums[:, 1:] + np.diagonal(values)[:, None] * self.diagonal


def _outer(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[:, :, None] * second[:, None, :]
