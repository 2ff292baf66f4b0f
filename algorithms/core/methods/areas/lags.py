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

ERROR_LAGS = 12


@dataclass(frozen=True)
class Coefficients:
    """Standardised: lags from the latest back, then census values. NaN where a term never varies."""

    values: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    p: np.ndarray


def census_names(panel: Panel) -> list[str]:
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
    rows = _Rows(panel, history, census, part(progress, 0, 0.4))
    longer = _Rows(panel, history + ERROR_LAGS, False, part(progress, 0.4, 0.8)) if corrected else rows
    forecasts = np.full((horizon, len(panel.counts), len(origins)), np.nan)
    for column, origin in enumerate(origins.tolist()):
        progress(0.8 + 0.2 * column / len(origins))
        if not longer.can_forecast(origin):
            continue
        weights = _solve(rows.products[: origin + 1].sum(axis=0))
        if corrected:
            weights = _correct(weights, longer.products[: origin + 1].sum(axis=0))[0]
        terms = longer.terms(origin)
        for step in range(horizon):
            forecasts[step, :, column] = latest = np.maximum(weights @ terms, 0)
            terms[1 : longer.lags + 1] = np.vstack([latest, terms[1 : longer.lags]])
    return forecasts


def standardised(panel: Panel, history: int, progress: Progress = silent) -> Coefficients | None:
    """The fit on all the data. Errors are clustered by period, as the areas share each period's weather."""
    rows = _Rows(panel, history, True, progress)
    products = rows.products[rows.products[:, 0, 0] > 0]
    total, size = products.sum(axis=0), len(products)
    if size < 3 or total[0, 0] < 2 * len(total):
        return None
    weights, bread = _solve(total), scaled_inverse(total[:-1, :-1])
    influence = (products[:, :-1, -1] - products[:, :-1, :-1] @ weights) @ bread
    error = np.sqrt((influence**2).sum(axis=0) * size / (size - 1))[1:]
    variance = np.diag(total) - total[0] ** 2 / total[0, 0]
    sd = np.sqrt(np.where(variance > 1e-10 * np.diag(total), variance, np.nan))
    scale, half = sd[1:-1] / sd[-1], t_quantile(size - 1) * error
    value = weights[1:]
    p = t_test(value / np.where((error > 0) & (scale > 0), error, np.nan), size - 1)
    return Coefficients(value * scale, (value - half) * scale, (value + half) * scale, p)


def error_weights(panel: Panel, history: int, progress: Progress = silent) -> np.ndarray | None:
    """r1 to r12 of the correction, fitted on all the data."""
    rows = _Rows(panel, history, False, part(progress, 0, 0.5))
    longer = _Rows(panel, history + ERROR_LAGS, False, part(progress, 0.5, 1))
    if not longer.enough(len(panel.periods) - 1):
        return None
    return _correct(_solve(rows.products.sum(axis=0)), longer.products.sum(axis=0))[1][1:]


class _Rows:
    """For each period, the cross-products of (1, lags, census values, count) over the areas."""

    def __init__(self, panel: Panel, lags: int, census: bool, progress: Progress) -> None:
        self.panel, self.lags = panel, lags
        self.attributes = [a for a in (panel.population, *panel.covariates.values()) if a is not None and census]
        self._census: dict[bytes, list[np.ndarray]] = {}
        self.counts = np.ascontiguousarray(panel.counts.T)
        size = lags + len(self.attributes) + 2
        self.products = np.zeros((len(panel.periods), size, size))
        for target in range(1, len(panel.periods)):
            progress(target / len(panel.periods))
            if self._unbroken(target, lags + 1):
                rows = np.vstack([self.terms(target - 1), self.counts[target]])
                rows = rows[:, ~np.isnan(rows).any(axis=0)] if self.attributes else rows
                self.products[target] = rows @ rows.T

    def _unbroken(self, last: int, length: int) -> bool:
        numbers = self.panel.periods.numbers
        return last >= length - 1 and numbers[last] - numbers[last - length + 1] == length - 1

    def enough(self, origin: int) -> bool:
        return bool(self.products[: origin + 1, 0, 0].sum() >= 2 * self.products.shape[1])

    def can_forecast(self, origin: int) -> bool:
        return self._unbroken(origin, self.lags) and self.enough(origin)

    def terms(self, origin: int) -> np.ndarray:
        """Terms x areas. Census values are the last known at the origin, never drawn towards a later census."""
        period = self.panel.periods[origin : origin + 1]
        known = b"".join((attribute.days <= period.starts[0]).tobytes() for attribute in self.attributes)
        if known not in self._census:
            self._census[known] = [attribute.at(period, period.starts[0])[:, 0] for attribute in self.attributes]
        lags = self.counts[origin - self.lags + 1 : origin + 1][::-1]
        return np.vstack([np.ones(lags.shape[1]), lags, *self._census[known]])


def _solve(products: np.ndarray) -> np.ndarray:
    return scaled_inverse(products[:-1, :-1]) @ products[:-1, -1]


def _correct(weights: np.ndarray, products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corrected model as weights on 12 more lags, and r0 to r12. Each error is itself a sum of lagged counts."""
    history = len(weights) - 1
    errors = np.zeros((ERROR_LAGS + 2, len(products)))  # 1, the 12 earlier errors, this one
    errors[0, 0] = 1
    for back in range(ERROR_LAGS + 1):
        row = errors[back or -1]
        row[0], row[back or -1] = -weights[0], 1
        row[back + 1 : back + history + 1] = -weights[1:]
    carried = _solve(errors @ products @ errors.T)
    return np.pad(weights, (0, ERROR_LAGS)) + carried @ errors[:-1, :-1], carried
