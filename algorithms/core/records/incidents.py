"""Incidents as every method takes them: checked once, so that no method need check them again."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..errors import UserError
from ..time.periods import Periods
from .privacy import Whereabouts, is_household
from .values import Labels

# No town is under 5 m across, and none spans 5 degrees. Nor do metres lie this near their origin by accident.
_WIDEST_IN_DEGREES = 5.0
_ROWS_SAMPLED = 10_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Incidents:
    """Where and when incidents happened. Each array has one entry for each row.

    Parameters
    ----------
    xy : numpy.ndarray
        Rows of x and y, in metres on the ground.
    times : numpy.ndarray
        Local clock times, as datetime64. They are NaT throughout where a method needs no dates.
    stated_counts : numpy.ndarray, optional
        How many incidents each row stands for. Without it, each row is one.
    categories : Labels, optional
        Each row's offence.
    weights : numpy.ndarray, optional
        What one incident of each row weighs, such as its harm.
    has_hours : bool
        Whether the times of day can be trusted.
    addresses : Labels, optional
        Each row's address as it was written. The privacy rule counts the rows of one house as one place.
    private : numpy.ndarray, optional
        True for each row that is a sexual, domestic or child offence, by its label or by a flag of its own.
    """

    xy: np.ndarray
    times: np.ndarray
    stated_counts: np.ndarray | None = None
    categories: Labels | None = None
    weights: np.ndarray | None = None
    has_hours: bool = False
    addresses: Labels | None = None
    private: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.xy.ndim != 2 or self.xy.shape[1] != 2:
            raise UserError("The locations must be rows of x and y.")
        if self.times.dtype.kind != "M":
            raise UserError("The times must be dates (datetime64).")
        codes = None if self.categories is None else self.categories.codes
        columns = (self.times, self.stated_counts, codes, self.weights)
        if any(column is not None and len(column) != len(self.xy) for column in columns):
            raise UserError("The locations, times, counts, categories and weights must be equally many.")
        if not np.isfinite(self.xy).all():
            raise UserError("Some incidents have no location. Leave those rows out.")
        undated = np.isnat(self.times)
        if undated.any() and not undated.all():
            raise UserError("Some incidents have no date. Leave those rows out.")
        for name, values in (("counts", self.stated_counts), ("weights", self.weights)):
            if values is not None and not (values >= 0).all():
                raise UserError(f"The {name} must be numbers from 0 up.")

    def __len__(self) -> int:
        return len(self.xy)

    @cached_property
    def counts(self) -> np.ndarray:
        """How many incidents each row stands for."""
        return np.ones(len(self), np.int64) if self.stated_counts is None else self.stated_counts

    @cached_property
    def days(self) -> np.ndarray:
        """Each row's day, counted from 1 January 1970."""
        return self.times.astype("datetime64[D]").astype(np.int64)

    @property
    def category_codes(self) -> np.ndarray:
        """Each row's position among the categories. Without categories, all rows are in the first."""
        return np.zeros(len(self), np.int64) if self.categories is None else self.categories.codes

    @property
    def whereabouts(self) -> Whereabouts:
        """Where the rows are, for the privacy rule."""
        return Whereabouts(self.xy, self.addresses)

    def is_household(self, rows: np.ndarray) -> bool:
        """Whether these rows are mostly private ones at one or two places, so that no list may show them."""
        if self.private is None or not self.private[rows].any():
            return False
        return is_household(self.whereabouts[rows], self.private[rows], self.counts[rows])

    def take(self, which: np.ndarray | slice) -> Incidents:
        """Some rows, by a mask, positions or a slice. The categories keep their codes."""
        categories, whereabouts = self.categories, self.whereabouts[which]
        return replace(
            self,
            xy=whereabouts.xy,
            addresses=whereabouts.addresses,
            private=None if self.private is None else self.private[which],
            times=self.times[which],
            stated_counts=None if self.stated_counts is None else self.stated_counts[which],
            categories=None if categories is None else Labels(categories.codes[which], categories.names),
            weights=None if self.weights is None else self.weights[which],
        )

    def during(self, periods: Periods) -> Incidents:
        """The rows that lie in these periods."""
        return self.take(periods.locate(self.times) >= 0)


def require_metres(xy: np.ndarray, least_span: float = _WIDEST_IN_DEGREES) -> None:
    """Stop if the coordinates look like longitude and latitude: near the origin, and closer than metres could be."""
    sample = xy[:: 1 + len(xy) // _ROWS_SAMPLED]
    sample = sample[np.isfinite(sample).all(axis=1)]
    if not len(sample) or np.abs(sample).max() > 180:
        return
    low, high = np.quantile(sample, [0.05, 0.95], axis=0)
    if 0 < (high - low).max() < least_span:
        raise UserError(
            "The coordinates look like degrees of longitude and latitude, and the methods need metres. Project them "
            "first, such as to the local UTM zone."
        )
