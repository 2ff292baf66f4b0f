"""Did an area's own counts change against the city's, and was the change a step?

This test borrows nothing from the other areas' trends, so a lone steep area cannot hide among level ones. It is a
quasi-Poisson score test. With y the counts, and m those due had the area followed the city:

    score = sum (y - m) x        information = sum m x^2        t = score / sqrt(dispersion * information)

m shares out the area's total for each time of year, and x is centred within each, so January is only set against
January. For a trend x is time; for a step it is 1 from a date onwards. The dispersion is the scatter of the area's
quarters about its trend or step, drawn towards that of areas of its size (Smyth, 2004).
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from ...stats.significance import q_values, ratio, t_test
from ...time.periods import PER_YEAR, Periods, coarser, period_numbers

# These were chosen on Chicago's burglary and robbery, Minneapolis's burglary and theft, and Atlanta's theft from cars.
_BORROWED_DOF = 60  # what the dispersion of like areas counts for in an area's own
_STEP_MARGIN = 7.0  # in chi-square: by how much the best step must fit better than the trend
_SHORTEST_LEVEL_YEARS = 0.5  # before a step and after it

_ROUNDS = 10  # of reweighting
_FEWEST_QUARTERS = 8  # with fewer, the scatter is that of single periods
_DATE_MARGIN = 7.35  # in chi-square: the 95% region of a change point (Siegmund, 1988)


@dataclass(frozen=True, kw_only=True)
class Steps:
    """Each area's best single step. Dates are the first day at the new level."""

    clear: np.ndarray  # True where it fits clearly better than a steady trend
    date: np.ndarray
    earliest: np.ndarray  # the dates that fit nearly as well
    latest: np.ndarray


@dataclass(frozen=True, kw_only=True)
class OwnChanges:
    """One value for each area."""

    slope: np.ndarray  # against the city, in log risk a year; to first order, so a steep one is understated
    p: np.ndarray  # two-sided; NaN where no time of year has incidents and comes twice
    q: np.ndarray  # p, adjusted for false discoveries over all areas
    steps: Steps


def own_changes(counts: np.ndarray, with_the_city: np.ndarray, periods: Periods) -> OwnChanges:
    """Test each area's trend against the city's.

    Parameters
    ----------
    counts : numpy.ndarray
        Areas x periods, 0 where unknown.
    with_the_city : numpy.ndarray
        The same, as they would run had each area followed the city. Only the shape of each row matters.
    periods : Periods
        Days and weeks are summed by month.
    """
    if coarser("month", periods.unit):
        months, firsts = np.unique(period_numbers(periods.starts, "month"), return_index=True)
        counts = np.add.reduceat(counts, firsts, axis=1)
        with_the_city = np.add.reduceat(with_the_city, firsts, axis=1)
        periods = Periods("month", months)
    series = _Series(counts, with_the_city, periods)

    trend = series.fit(periods.years)
    rough_dispersion, _ = series.dispersion(trend.residuals)
    step_chi_squares = series.step_chi_squares()
    best = step_chi_squares.argmax(axis=1)
    step = series.fit(np.arange(len(periods)) >= best[:, None])

    # Judged about the trend, a real step would pass for scatter and hide itself.
    step_dispersion, _ = series.dispersion(step.residuals)
    is_step = step.chi_square - trend.chi_square > _STEP_MARGIN * np.sqrt(step_dispersion * rough_dispersion)
    dispersion, dof = series.dispersion(np.where(is_step[:, None], step.residuals, trend.residuals))

    p = t_test(np.sqrt(trend.chi_square / dispersion), np.maximum(dof, 1))
    p = np.where((trend.information > 0) & (dof >= 1), p, np.nan)
    nearly_as_good = step_chi_squares >= (step.chi_square - _DATE_MARGIN * dispersion)[:, None]
    steps = Steps(
        clear=is_step,
        date=periods.starts[best],
        earliest=periods.starts[nearly_as_good.argmax(axis=1)],
        latest=periods.starts[::-1][nearly_as_good[:, ::-1].argmax(axis=1)],
    )
    return OwnChanges(slope=trend.effect, p=p, q=q_values(p), steps=steps)


@dataclass(frozen=True, kw_only=True)
class _Fit:
    """Of one term in each area, by one Newton step from no effect."""

    effect: np.ndarray
    information: np.ndarray
    residuals: np.ndarray  # areas x periods

    @property
    def chi_square(self) -> np.ndarray:
        return self.effect**2 * self.information


class _Series:
    """Each area's counts, beside those due had it followed the city and kept its own seasons."""

    def __init__(self, counts: np.ndarray, with_the_city: np.ndarray, periods: Periods) -> None:
        self._periods = periods
        self._season = np.unique(periods.seasons, return_inverse=True)[1]
        self._by_season = np.eye(self._season.max() + 1)[self._season]
        self._share = _or_zero(with_the_city, self._season_totals(with_the_city))  # of its season's incidents
        self._due = self._share * self._season_totals(counts)
        self._excess = counts - self._due

    def _season_totals(self, values: np.ndarray) -> np.ndarray:
        """For each area and period, the area's sum over all periods at that time of year."""
        return (values @ self._by_season)[:, self._season]

    def fit(self, term: np.ndarray) -> _Fit:
        centred = term - self._season_totals(self._share * term)
        score = (self._excess * centred).sum(axis=1)
        information = (self._due * centred**2).sum(axis=1)
        information[information < 1e-9] = 0  # rounding
        effect = _or_zero(score, information)
        residuals = self._excess - effect[:, None] * self._due * centred
        return _Fit(effect=effect, information=information, residuals=residuals)

    def step_chi_squares(self) -> np.ndarray:
        """Areas x periods: `fit(...).chi_square` of a step just before each period. 0 too near either end."""
        # A season with n incidents, of which a share p is due before the step, adds n p (1 - p) to the information.
        share_before = np.zeros(self._share.shape)
        for in_season in self._by_season.T.astype(bool):
            shares = self._share[:, in_season]
            share_before[:, in_season] = shares.cumsum(axis=1) - shares
        information = _before_each(self._due * (1 - 2 * share_before - self._share))
        score = _before_each(self._excess)

        shortest = _SHORTEST_LEVEL_YEARS * PER_YEAR[self._periods.unit]
        known = (self._share > 0).astype(int)
        periods_before = _before_each(known)
        periods_after = known.sum(axis=1, keepdims=True) - periods_before
        allowed = (periods_before >= shortest) & (periods_after >= shortest) & (information > 1e-9)
        return _or_zero(score**2, np.where(allowed, information, 0))

    def dispersion(self, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each area's dispersion, at least 1, and its degrees of freedom."""
        due = self._by_quarter(self._due)
        chi_square = _or_zero(self._by_quarter(residuals) ** 2, due).sum(axis=1)
        multinomial_variance = self._by_quarter(self._due * (1 - self._share))
        dof = np.maximum(_or_zero(multinomial_variance, due).sum(axis=1) - 1, 0)  # 1 for the trend or step

        size = _or_zero(due.sum(axis=1), (due > 0).sum(axis=1))
        typical = _typical_dispersion(chi_square, dof, size)
        borrowed = np.minimum(_BORROWED_DOF, dof.sum() - dof)
        estimate = _or_zero(chi_square + borrowed * typical, dof + borrowed)
        return np.maximum(estimate, 1), dof + borrowed

    def _by_quarter(self, values: np.ndarray) -> np.ndarray:
        """Busy spells last some weeks, so quarters show more of the scatter than months do."""
        quarter = np.floor(4 * self._periods.years + 1e-9)
        firsts = np.unique(quarter, return_index=True)[1]
        return np.add.reduceat(values, firsts, axis=1) if len(firsts) >= _FEWEST_QUARTERS else values


def _typical_dispersion(chi_square: np.ndarray, dof: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The line a + b * size through all areas' dispersions, by reweighted least squares with a and b at least 0."""
    terms = np.column_stack([np.ones(len(size)), size])
    dispersions = _or_zero(chi_square, dof)
    # One erratic area must not blunt the test of all others, so none counts for more than chance could give it.
    whole_dof = np.maximum(np.round(dof), 1)
    most_by_chance = special.chdtri(whole_dof, 0.001) / whole_dof
    typical = np.full(len(size), max(chi_square.sum() / max(dof.sum(), 1), 1))
    for _ in range(_ROUNDS):
        root_weights = np.sqrt(dof) / typical
        capped = np.minimum(dispersions, most_by_chance * typical)
        coefficients, _ = optimize.nnls(terms * root_weights[:, None], capped * root_weights)
        typical = np.maximum(terms @ coefficients, 1)
    return typical


def _before_each(values: np.ndarray) -> np.ndarray:
    """The sum over all earlier periods."""
    return values.cumsum(axis=1) - values


def _or_zero(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.nan_to_num(ratio(top, bottom))
