"""The sum of a forecast over its whole horizon, such as next year's total, with a 95% interval.

The months' own intervals cannot be added up: chance partly cancels over a year, but a trend that was missed does not.
So the interval comes from the errors of earlier sums. Those are few, as they overlap, and a calm past is no promise.
The city's error is therefore drawn towards what is usual for a city:

    s^2 = (n0 * usual^2 + n * mean(log(recorded / forecast)^2)) / (n0 + n)

where n is the number of whole horizons that the earlier sums span. An area's variance is that of its share of the
city, fitted to its earlier errors, plus the city's.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...stats.significance import Z95, Estimate, t_quantile
from ...time.periods import PER_YEAR, Periods
from .intervals import Limits, city_total, count_limits, error_variance

# Set by eye, and then checked on Chicago, Minneapolis, Atlanta, London and Portland. The first is about Chicago's.
_USUAL_ERROR = 0.09  # of the log of a city's total over the coming year, beyond Poisson noise
_USUAL_ERROR_GROWTH = 0.25  # it goes with the horizon's length to this power
_PRIOR_HORIZONS = 4  # how many horizons of evidence the usual error counts for
_SEASONS_UNKNOWN = 2  # its factor while less than a year of records is known
_EARLIER_SUMS = 24  # two years of months


@dataclass(frozen=True)
class HorizonForecast:
    """The incidents expected in all of some periods together."""

    periods: Periods
    areas: Limits
    city: Estimate


@dataclass(frozen=True)
class TestedHorizon:
    """A forecast of the latest periods, made before they began, beside what was recorded in them."""

    made: HorizonForecast
    recorded: np.ndarray  # in each area; NaN where it had no forecast

    @property
    def total(self) -> float:
        """The incidents recorded in the city."""
        return city_total(self.recorded)

    @property
    def city_inside(self) -> bool:
        """Whether that lay inside its interval."""
        return self.made.city.lower <= self.total <= self.made.city.upper

    @property
    def areas_inside(self) -> np.ndarray:
        """For each area that had a forecast, whether its count lay inside its interval."""
        inside = (self.made.areas.lower <= self.recorded) & (self.recorded <= self.made.areas.upper)
        return inside[~np.isnan(self.recorded)]


def recorded_after(counts: np.ndarray, periods: Periods, origins: np.ndarray, horizon: int) -> np.ndarray:
    """Areas x origins: the incidents in the `horizon` periods after each. NaN unless all of those are in the data."""
    ends = np.minimum(origins + horizon, len(periods) - 1)
    whole = (ends == origins + horizon) & (periods.numbers[ends] - periods.numbers[origins] == horizon)
    running = np.cumsum(counts, axis=1)
    return np.where(whole, running[:, ends] - running[:, origins], np.nan)


def horizon_forecast(
    sums: np.ndarray, recorded: np.ndarray, origins: np.ndarray, column: int, periods: Periods, horizon: int
) -> HorizonForecast:
    """The forecast from one origin, with intervals from the errors that were known by then.

    `sums` holds the forecasts and `recorded` their outcomes, as areas x `origins`. `column` picks the origin.
    """
    known = periods[: origins[column] + 1]
    ended = (origins + horizon <= origins[column]) & ~np.isnan(sums + recorded).all(axis=0)
    # A forecast from the first months knew nothing of the seasons, so its error says little of today's.
    seasoned = periods.years[origins] + 1.5 / PER_YEAR[periods.unit] >= 1
    past = np.flatnonzero(ended & seasoned)[-_EARLIER_SUMS:]
    earlier = sums[:, past]
    outcomes = np.where(np.isnan(earlier), np.nan, recorded[:, past])
    earlier_totals = np.nansum(earlier, axis=0) + 0.5
    outcome_totals = np.nansum(outcomes, axis=0) + 0.5

    usual = _USUAL_ERROR * (horizon / PER_YEAR[periods.unit]) ** _USUAL_ERROR_GROWTH
    usual *= 1 if seasoned[column] else _SEASONS_UNKNOWN
    city_variance = _city_variance(earlier_totals, outcome_totals, usual, horizon)
    share_variance = error_variance(earlier * outcome_totals / earlier_totals, outcomes)
    area_variance = replace(share_variance, quadratic=share_variance.quadratic + city_variance)

    total = city_total(sums[:, column])
    # The level behind the forecast is itself known only from counts, which doubles the Poisson noise.
    margin = Z95 * np.sqrt(city_variance + 2 / (total + 1))
    lower = np.maximum((total + 1) * np.exp(-margin) - 1, 0)
    upper = (total + 1) * np.exp(margin) - 1
    city = Estimate(total, float(np.floor(lower)), float(np.ceil(upper)))
    return HorizonForecast(known.following(horizon), count_limits(sums[:, column], area_variance), city)


def _city_variance(forecast: np.ndarray, recorded: np.ndarray, usual_error: float, horizon: int) -> float:
    """Of the log of the city's total, beyond Poisson noise, and widened for having been estimated."""
    horizons, own_variance = 0.0, 0.0
    if len(forecast):
        horizons = 1 + (len(forecast) - 1) / horizon
        own_variance = max(float(np.mean(np.log(recorded / forecast) ** 2 - 2 / forecast)), 0)
    dof = _PRIOR_HORIZONS + horizons
    variance = (_PRIOR_HORIZONS * usual_error**2 + horizons * own_variance) / dof
    return float(variance * (t_quantile(dof) / Z95) ** 2)
