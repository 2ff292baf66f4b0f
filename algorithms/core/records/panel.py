"""Counts by area and period, with neighbours and census values: what every area method takes."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from .. import limits
from ..errors import UserError
from ..time.periods import UNITS, Periods

if TYPE_CHECKING:
    from scipy import sparse


@dataclass(frozen=True)
class Attribute:
    """A value of each area, known at some dates."""

    days: np.ndarray  # datetime64[D], in order
    values: np.ndarray  # areas x days, NaN where unknown

    @classmethod
    def constant(cls, values: np.ndarray) -> Attribute:
        """One value for each area, which holds at all times."""
        return cls(np.zeros(1, "datetime64[D]"), np.asarray(values, float)[:, None])

    def at(self, periods: Periods, known_on: np.datetime64 | None = None) -> np.ndarray:
        """Areas x periods, on each period's first day: linear between known dates and level outside them.

        With `known_on`, later dates are ignored, so that a backtest cannot see them. An area with no
        earlier value is then NaN, unless it has only one value at all, which counts as a constant.
        """
        known = ~np.isnan(self.values)
        if known_on is not None:
            known &= (self.days <= known_on) | (known.sum(axis=1, keepdims=True) == 1)
        known_months, wanted_months = _in_months(self.days), _in_months(periods.starts)
        result = np.full((len(self.values), len(periods)), np.nan)
        # Areas that are known on the same dates are done together.
        patterns, pattern_of_area = np.unique(known, axis=0, return_inverse=True)
        for index, dates in enumerate(patterns):
            if dates.any():
                areas = pattern_of_area.ravel() == index
                result[areas] = _interpolated(wanted_months, known_months[dates], self.values[areas][:, dates])
        return result

    def take(self, areas: np.ndarray) -> Attribute:
        """The values of some areas alone, given as a mask or as positions."""
        return Attribute(self.days, self.values[areas])


def _interpolated(wanted: np.ndarray, known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`numpy.interp` for each row of `values` at once."""
    position = np.interp(wanted, known, np.arange(len(known)))
    before = np.floor(position).astype(int)
    after = np.ceil(position).astype(int)
    return values[:, before] + (position - before) * (values[:, after] - values[:, before])


def _in_months(days: np.ndarray) -> np.ndarray:
    """Time in calendar months, so that 2005 lies exactly halfway between 2000 and 2010."""
    months = days.astype("datetime64[M]")
    return months.astype(np.int64) + (days - months).astype(np.int64) / 31


@dataclass(frozen=True)
class Panel:
    """Counts of incidents in each area and period, with which areas are neighbours and what else is known of them."""

    counts: np.ndarray  # areas x periods, whole numbers
    periods: Periods
    neighbours: sparse.csr_matrix  # areas x areas of ones; one-way only for `nearest` and weights files
    population: Attribute | None = None  # never zero: NaN instead
    covariates: dict[str, Attribute] = field(default_factory=dict)
    unknown: np.ndarray | None = None  # areas x periods, True where the count was blank

    def take(self, areas: np.ndarray) -> Panel:
        """The panel of some areas alone, given as a mask or as positions."""
        return replace(
            self,
            counts=self.counts[areas],
            neighbours=self.neighbours[areas][:, areas],
            population=self.population and self.population.take(areas),
            covariates={name: values.take(areas) for name, values in self.covariates.items()},
            unknown=None if self.unknown is None else self.unknown[areas],
        )

    @property
    def populated(self) -> np.ndarray:
        """Which areas have a population. Where none was given, all do."""
        if self.population is None:
            return np.ones(len(self.counts), bool)
        return ~np.isnan(self.population.values).all(axis=1)


def tally(area: np.ndarray, period: np.ndarray, counts: np.ndarray | None, areas: int, periods: Periods) -> np.ndarray:
    """Areas x periods, from each row's area and period."""
    if areas * len(periods) > limits.AREA_PERIODS:
        raise UserError(
            f"{areas:,} areas x {len(periods):,} {periods.unit}s is over the limit of {limits.AREA_PERIODS:,} "
            "area-periods. Choose a longer PERIOD, larger areas, or a shorter span with START and END."
        )
    totals = np.bincount(area * len(periods) + period, counts, minlength=areas * len(periods))
    return totals.astype(np.int64, copy=False).reshape(areas, len(periods))


def spread(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Results for the `kept` areas, put back among all areas with NaN for the rest."""
    result = np.full((len(kept), *values.shape[1:]), np.nan)
    result[kept] = values
    return result


def require_periods(periods: Periods, fewest: int, resolution: str = "day") -> None:
    """Stop unless there are so many periods. A shorter one is advised only if the dates are exact enough for it."""
    if len(periods) >= fewest:
        return
    finest = "day" if resolution == "hour" else resolution
    shorter = UNITS[UNITS.index(finest) : UNITS.index(periods.unit)]
    cure = f"Choose a shorter PERIOD, such as {shorter[-1]}, or give" if shorter else "Give"
    raise UserError(
        f"This tool needs at least {fewest} complete {periods.unit}{'s' * (fewest > 1)}, and the data cover "
        f"{len(periods)}. {cure} a longer span of data."
    )
