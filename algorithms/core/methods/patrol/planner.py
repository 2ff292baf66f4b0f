"""The sites that the forecast picks as of any step, and those that the plain rules pick."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ...progress import Progress
from ...time.faded import fading
from .accuracy import Score, flag, score_flags
from .forecast import Forecast, Forecaster, History, Smoother
from .sites import Sites
from .steps import YEAR, Steps

PLAN, LAST_YEAR, THREE_YEARS, DENSITY = "patrol plan", "past counts", "three years' counts", "kernel density"
DENSITY_METRES = 250.0  # the standard deviation of the density map's kernel
# Offences that are mostly recorded because an officer was there.
POLICE_LED = re.compile(
    r"(?i)narcotic|drug|drog|stup[eé]f|cannabis|marijuana|bet[aä]ubung|\bstop|\bsearch|weapon|concealed|prostitut|"
    r"gambling|liquor|interference|obstruct|resist|warrant|trespass|loiter|\bd[uw]i\b|under the influence|traffic\b"
)
_HARM_HALF_LIFE = 1500.0  # days, as for the long run of counts
_HARM_SPREAD = 0.25  # the squared coefficient of variation assumed among sites' true mean weights


@dataclass(frozen=True)
class Offences:
    xy: np.ndarray
    times: np.ndarray
    counts: np.ndarray
    weights: np.ndarray | None = None  # of one incident
    category: np.ndarray | None = None  # of signals: codes from 0

    def take(self, which: np.ndarray) -> "Offences":
        weights, category = (None if values is None else values[which] for values in (self.weights, self.category))
        return Offences(self.xy[which], self.times[which], self.counts[which], weights, category)


def tally(
    shares: sparse.csr_matrix, values: np.ndarray, period: np.ndarray, periods: int, category: np.ndarray | None = None
) -> sparse.csr_matrix:
    """Sites x periods, from incidents x sites. With categories, each site has a row for each. Period -1 is left out."""
    long = shares.tocoo()
    kept, kinds = period[long.row] >= 0, 1 if category is None else int(category.max(initial=0)) + 1
    row, site = long.row[kept], long.col[kept].astype(np.int64)
    site = site if category is None else site * kinds + category[row]
    return sparse.csr_matrix((long.data[kept] * values[row], (site, period[row])), (shares.shape[1] * kinds, periods))


class Planner:
    """The plan and the plain rules, as of any step."""

    def __init__(self, steps: Steps, sites: Sites, budget: float, offences: Offences, signals: Offences | None) -> None:
        self.steps, self.sites, self.budget, self.offences, self.signals = steps, sites, budget, offences, signals
        self.shares, step = sites.shares[: len(offences.xy)], steps.locate(offences.times)
        counts = tally(self.shares, offences.counts, step, steps.count)
        others = signals and tally(
            sites.shares[len(offences.xy) :], signals.counts, steps.locate(signals.times), steps.count, signals.category
        )
        opens = None if sites.opens is None else steps.position(sites.opens)
        self.history = History(
            sites.centres, sites.sizes, steps.numbers, steps.days, steps.complete, counts, others, opens, sites.traits
        )
        self.forecaster = Forecaster(self.history)
        self.values = counts  # what the plan should catch
        if offences.weights is not None:
            self.values = tally(self.shares, offences.counts * offences.weights, step, steps.count)
            self._squares = np.bincount(step + 1, offences.counts * offences.weights**2, steps.count + 1)[1:]

    def plan(self, origin: int, progress: Progress) -> tuple[Forecast, np.ndarray, np.ndarray]:
        """The forecast, what each site is expected to hold of what should be caught, and the sites picked."""
        forecast = self.forecaster.forecast(origin, progress)
        worth = forecast.expected if self.offences.weights is None else forecast.expected * self._mean_weight(origin)
        return forecast, worth, self.pick(worth, origin)

    def chronic(self, days: float, progress: Progress) -> np.ndarray:
        """The sites that the long run alone picked, before the last so many days."""
        origin = self.steps.count - 1 - max(round(days / self.steps.days), 1)
        if origin < 0:
            return np.zeros(0, int)
        forecast, worth, _ = self.plan(origin, progress)
        return self.pick(worth / forecast.lift, origin)

    def _mean_weight(self, origin: int) -> np.ndarray:
        """Each site's, shrunk towards the city's: one homicide does not make a place (Bühlmann credibility)."""
        fade = fading(self.history.ages(origin), _HARM_HALF_LIFE)
        harm, counts = self.values @ fade, self.history.counts @ fade
        if not harm.any():
            return np.ones(len(harm))
        mean = harm.sum() / counts.sum()
        prior = max((self._squares @ fade / counts.sum() / mean**2 - 1) / _HARM_SPREAD, 1e-6)
        return (harm + prior * mean) / (counts + prior)

    def pick(self, values: np.ndarray, origin: int) -> np.ndarray:
        known = self.history.known(origin)
        if not len(known):
            return known
        sizes = self.sites.sizes[known]
        scores, most = values[known] / sizes, min(int(self.budget / sizes.min()) + 2, len(known))
        leading = np.flatnonzero(scores >= np.partition(scores, -most)[-most])
        return known[leading[flag(scores[leading], sizes[leading], self.budget / sizes[leading].sum())]]

    @cached_property
    def _smoother(self) -> Smoother:
        return Smoother(self.sites.centres, DENSITY_METRES * np.sqrt(2))

    def test(self, origin: int, progress: Progress) -> dict[str, Score]:
        year = self.values @ self.steps.latest(origin, YEAR)
        picks = {PLAN: self.plan(origin, progress)[2], LAST_YEAR: self.pick(year, origin)}
        if (self.steps.count - 1) * self.steps.days > 1.25 * YEAR:
            picks[THREE_YEARS] = self.pick(self.values @ self.steps.latest(origin, 3 * YEAR), origin)
        picks[DENSITY] = self.pick(self._smoother.density(year) * self.sites.sizes, origin)
        observed = self.values @ self.steps.latest(origin + 1, 0) / self._unit
        return {name: score_flags(observed, picked, self.sites.sizes) for name, picked in picks.items()}

    @cached_property
    def _unit(self) -> float:
        """Harm is scored in average incidents, so that no interval is narrower than that of so many counts."""
        return float(self.values.sum() / self.history.counts.sum()) or 1.0
