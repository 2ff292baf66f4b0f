"""A firm change in plain counts: how many incidents before, how many now, and how many had it followed the city."""

from dataclasses import dataclass

import numpy as np

from ...time.periods import PER_YEAR, Periods


@dataclass(frozen=True, kw_only=True)
class Step:
    """The first day at the new level, and the range of days that fit nearly as well."""

    date: np.datetime64
    earliest: np.datetime64
    latest: np.datetime64


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Two stretches of time that hold the same seasons. The figures are means for each `unit`."""

    earlier: Periods
    later: Periods
    unit: str  # "year", unless the stretches are not whole years
    before: float
    after: float
    with_the_city: float  # `before`, carried forward as the city moved

    @property
    def units_a_year(self) -> float:
        """What turns the figures into yearly ones."""
        return PER_YEAR[self.unit]

    @property
    def yearly_gap(self) -> float:
        """How many incidents a year the change has added or saved."""
        return abs(self.after - self.with_the_city) * self.units_a_year


@dataclass(frozen=True, kw_only=True)
class Change:
    """A place that firmly rose or fell against the city: one area, or adjoining cells."""

    areas: np.ndarray  # positions, the steepest first
    side: int  # +1 above the city's trend, -1 below it
    q: float  # of its firmest area
    step: Step | None  # of its steepest area
    counts: Comparison


def compare(counts: np.ndarray, with_the_city: np.ndarray, periods: Periods, step: Step | None) -> Comparison:
    """From one place's known periods: before the step against after it, or the first years against the last."""
    year = round(PER_YEAR[periods.unit])
    size = len(periods)
    if step is not None and size >= 2 * year:
        earlier, later = _around_step(int(np.searchsorted(periods.starts, step.date)), size, year)
    elif size >= 4 * year:
        earlier, later = slice(0, 2 * year), slice(size - 2 * year, size)
    else:
        earlier, later = first_and_last(periods)

    whole_years = all(_is_whole_years(periods[stretch], year) for stretch in (earlier, later))
    periods_a_unit = year if whole_years else 1
    before = periods_a_unit * counts[earlier].mean()
    city_change = with_the_city[later].mean() / with_the_city[earlier].mean()
    return Comparison(
        earlier=periods[earlier],
        later=periods[later],
        unit="year" if whole_years else periods.unit,
        before=float(before),
        after=float(periods_a_unit * counts[later].mean()),
        with_the_city=float(before * city_change),
    )


def first_and_last(periods: Periods) -> tuple[slice, slice]:
    """A year at each end where there are two, like seasons where there are any, and otherwise the two halves."""
    size = len(periods)
    year = round(PER_YEAR[periods.unit])
    length = min(year, size - year) if size > year else max(size // 2, 1)
    return slice(0, length), slice(size - length, size)


def _around_step(position: int, size: int, year: int) -> tuple[slice, slice]:
    """The whole years on each side. A side shorter than a year is set against the same seasons, a year away."""
    years_before = position // year
    years_after = (size - position) // year
    if not years_before:
        return slice(0, position), slice(year, year + position)
    if not years_after:
        return slice(position - year, size - year), slice(position, size)
    return slice(position - years_before * year, position), slice(size - years_after * year, size)


def _is_whole_years(periods: Periods, year: int) -> bool:
    return year == 1 or (len(periods) % year == 0 and len(periods.steps) == len(periods) - 1)
