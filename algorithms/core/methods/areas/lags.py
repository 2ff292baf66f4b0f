"""The pooled lag model of Niu, Elsisy, Derzsy and Szymanski (2019), equations 1 to 4.

    count[i, t] = w0 + w1 count[i, t - 1] + ... + wH count[i, t - H] + v census[i, t - 1] + e[i, t]
    e[i, t] = r0 + r1 e[i, t - 1] + ... + r12 e[i, t - 12]                (the correction)

by least squares over all areas and periods. Each period adds its own cross-products, so the fit at any origin is a
running sum, and a period whose lags would cross a gap adds none.
"""

from dataclasses import dataclass

import numpy as np

from ...progress import Progress, part, silent
from ...records.panel import Panel
from ...stats.glm import scaled_inverse
from ...stats.significance import t_quantile, t_test

ERROR_LAGS = 12  # as in the paper


@dataclass(frozen=True)
class Coefficients:
    """Standardised: lags from the latest back, then census values. NaN where a term never varies."""

    values: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    p: np.ndarray


def census_names(panel: Panel) -> list[str]:
    """The names of the census terms, in their order."""
    return list(panel.covariates) if panel.population is None else ["Population", *panel.covariates]


def lag_forecasts(
    panel: Panel,
    origins: np.ndarray,
    horizon: int,
    progress: Progress = silent,
    *,
    history: int,
    census: bool = False,
    corrected: bool = False,
) -> np.ndarray:
    """Steps ahead x areas x origins; NaN where the history is too short. Later steps build on earlier forecasts."""
    plain = _LagProducts(panel, history, census, part(progress, 0, 0.4))
    # The correction reaches 12 periods further back.
    used = _LagProducts(panel, history + ERROR_LAGS, False, part(progress, 0.4, 0.8)) if corrected else plain
    forecasts = np.full((horizon, len(panel.counts), len(origins)), np.nan)
    for column, origin in enumerate(origins.tolist()):
        progress(0.8 + 0.2 * column / len(origins))
        if not used.can_forecast(origin):
            continue
        weights = _least_squares(plain.up_to(origin))
        if corrected:
            weights = _correction(weights, used.up_to(origin)).lag_weights
        terms = used.terms(origin)
        for step in range(horizon):
            forecast = np.maximum(weights @ terms, 0)
            forecasts[step, :, column] = forecast
            terms[1 : used.lags + 1] = np.vstack([forecast, terms[1 : used.lags]])  # it becomes the first lag
    return forecasts


def standardised(panel: Panel, history: int, progress: Progress = silent) -> Coefficients | None:
    """The fit on all the data. Errors are clustered by period, as the areas share each period's weather."""
    products = _LagProducts(panel, history, True, progress).by_period
    products = products[products[:, 0, 0] > 0]
    periods = len(products)
    total = products.sum(axis=0)
    rows = total[0, 0]
    if periods < 3 or rows < 2 * len(total):
        return None
    weights = _least_squares(total)

    # The sandwich estimator. Each period's score is X'y - X'X w.
    scores = products[:, :-1, -1] - products[:, :-1, :-1] @ weights
    influence = scores @ scaled_inverse(total[:-1, :-1])
    errors = np.sqrt((influence**2).sum(axis=0) * periods / (periods - 1))[1:]

    sums_of_squares = np.diag(total) - total[0] ** 2 / rows
    deviations = np.sqrt(np.where(sums_of_squares > 1e-10 * np.diag(total), sums_of_squares, np.nan))
    scale = deviations[1:-1] / deviations[-1]  # each term's over the count's
    slopes = weights[1:]
    margins = t_quantile(periods - 1) * errors
    p = t_test(slopes / np.where((errors > 0) & (scale > 0), errors, np.nan), periods - 1)
    return Coefficients(slopes * scale, (slopes - margins) * scale, (slopes + margins) * scale, p)


def error_weights(panel: Panel, history: int, progress: Progress = silent) -> np.ndarray | None:
    """r1 to r12 of the correction, fitted on all the data."""
    last = len(panel.periods) - 1
    plain = _LagProducts(panel, history, False, part(progress, 0, 0.5))
    longer = _LagProducts(panel, history + ERROR_LAGS, False, part(progress, 0.5, 1))
    if not longer.enough(last):
        return None
    return _correction(_least_squares(plain.up_to(last)), longer.up_to(last)).error_weights[1:]


class _LagProducts:
    """For each period, the cross-products of (1, lags, census values, count) over the areas."""

    def __init__(self, panel: Panel, lags: int, census: bool, progress: Progress) -> None:
        self.panel = panel
        self.lags = lags
        self.counts = np.ascontiguousarray(panel.counts.T)
        attributes = (panel.population, *panel.covariates.values()) if census else ()
        self.attributes = [attribute for attribute in attributes if attribute is not None]
        self._census: dict[bytes, list[np.ndarray]] = {}  # by which census dates have passed
        size = lags + len(self.attributes) + 2
        self.by_period = np.zeros((len(panel.periods), size, size))
        for target in range(1, len(panel.periods)):
            progress(target / len(panel.periods))
            if self._unbroken(target, lags + 1):
                rows = np.vstack([self.terms(target - 1), self.counts[target]])
                rows = rows[:, ~np.isnan(rows).any(axis=0)] if self.attributes else rows
                self.by_period[target] = rows @ rows.T

    def _unbroken(self, last: int, length: int) -> bool:
        numbers = self.panel.periods.numbers
        return last >= length - 1 and numbers[last] - numbers[last - length + 1] == length - 1

    def up_to(self, origin: int) -> np.ndarray:
        """The cross-products of all the rows that are known at the origin."""
        return self.by_period[: origin + 1].sum(axis=0)

    def enough(self, origin: int) -> bool:
        """Whether there are two rows for each term."""
        rows = self.by_period[: origin + 1, 0, 0].sum()
        return bool(rows >= 2 * self.by_period.shape[1])

    def can_forecast(self, origin: int) -> bool:
        """Whether there are enough rows, and the latest lags cross no gap."""
        return self._unbroken(origin, self.lags) and self.enough(origin)

    def terms(self, origin: int) -> np.ndarray:
        """Terms x areas. Census values are the last known at the origin, never drawn towards a later census."""
        period = self.panel.periods[origin : origin + 1]
        day = period.starts[0]
        passed = b"".join((attribute.days <= day).tobytes() for attribute in self.attributes)
        if passed not in self._census:
            self._census[passed] = [attribute.at(period, day)[:, 0] for attribute in self.attributes]
        latest_first = self.counts[origin - self.lags + 1 : origin + 1][::-1]
        return np.vstack([np.ones(latest_first.shape[1]), latest_first, *self._census[passed]])


def _least_squares(products: np.ndarray) -> np.ndarray:
    """(X'X)^-1 X'y, from cross-products whose last row and column are the outcome's."""
    return scaled_inverse(products[:-1, :-1]) @ products[:-1, -1]


@dataclass(frozen=True)
class _Correction:
    error_weights: np.ndarray  # r0 to r12
    lag_weights: np.ndarray  # the corrected model, written as an intercept and weights on 12 more lags


def _correction(weights: np.ndarray, products: np.ndarray) -> _Correction:
    """Each error is itself a weighted sum of lagged counts, so the errors' cross-products follow from the counts'."""
    history = len(weights) - 1
    # Rows: 1, the 12 earlier errors, this error. Columns: 1, the lagged counts, this count.
    as_counts = np.zeros((ERROR_LAGS + 2, len(products)))
    as_counts[0, 0] = 1
    for back in range(ERROR_LAGS + 1):
        position = back or -1  # this period comes last
        as_counts[position, position] = 1
        as_counts[position, 0] = -weights[0]
        as_counts[position, back + 1 : back + history + 1] = -weights[1:]
    carried = _least_squares(as_counts @ products @ as_counts.T)
    return _Correction(carried, np.pad(weights, (0, ERROR_LAGS)) + carried @ as_counts[:-1, :-1])
