"""What the patrol forecast learns from: counts by site and period."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ...time.faded import fading

HISTORY_DAYS = 1826  # five years, after which even the long run has faded to under half
_PACE_HALF_LIFE = 28.0  # days; chosen on Chicago's 2016


@dataclass(frozen=True, kw_only=True)
class History:
    """Counts as sites x periods, and what else is known of the sites."""

    centres: np.ndarray
    sizes: np.ndarray  # m2
    numbers: np.ndarray  # the periods', which jump across a gap
    days: float  # a period's length
    complete: np.ndarray  # by period: whether the data cover all of it
    counts: sparse.csr_matrix
    signals: sparse.csr_matrix | None = None  # other offences; a site's categories lie in adjoining rows
    opens: np.ndarray | None = None  # the period from which each site is known, where incidents chose the sites
    traits: np.ndarray | None = None  # sites x further terms, such as the density of bars

    def ages(self, origin: int) -> np.ndarray:
        """Each period's age in days; -1, which weighs nothing, for later ones and for those too old to count."""
        ages = (self.numbers[origin] - self.numbers) * self.days
        return np.where((ages < 0) | (ages >= HISTORY_DAYS), -1, ages)

    def known(self, origin: int) -> np.ndarray:
        """The sites that may be picked as of this period. One that only a later incident brought in may not."""
        return np.arange(len(self.sizes)) if self.opens is None else np.flatnonzero(self.opens <= origin)

    @cached_property
    def totals(self) -> np.ndarray:
        """The city's count in each period."""
        return np.asarray(self.counts.sum(axis=0)).ravel()

    def observed(self, period: int) -> np.ndarray:
        """Each site's count in one period."""
        return self._by_period[:, period].toarray().ravel()

    def pace(self, series: np.ndarray, origin: int, usable: np.ndarray | bool = True) -> float:
        """The mean of a series over the whole, `usable` periods up to `origin`, with the latest weighing most."""
        half_life = max(_PACE_HALF_LIFE, 2 * self.days)
        weights = fading(self.ages(origin), half_life) * (self.complete & usable)
        return float(weights @ series / max(weights.sum(), 1e-300))

    @cached_property
    def _by_period(self) -> sparse.csc_matrix:
        return self.counts.tocsc()


def by_site_and_period(
    shares: sparse.csr_matrix, values: np.ndarray, period: np.ndarray, periods: int, category: np.ndarray | None = None
) -> sparse.csr_matrix:
    """The sums of the incidents' values, as sites x periods.

    `shares` is incidents x sites, and a `period` of -1 is left out. With categories, a site has a row for each.
    """
    entries = shares.tocoo()
    kept = period[entries.row] >= 0
    incident = entries.row[kept]
    row = entries.col[kept].astype(np.int64)
    categories = 1
    if category is not None:
        categories = int(category.max(initial=0)) + 1
        row = row * categories + category[incident]
    amounts = entries.data[kept] * values[incident]
    return sparse.csr_matrix((amounts, (row, period[incident])), (shares.shape[1] * categories, periods))
