"""The sites that the forecast picks as of any step, and those that the plain rules pick."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import known
from ...progress import Progress, silent
from ...records.incidents import Incidents
from ...time.faded import fading
from .accuracy import Score, flag, score_flags
from .forecast import Forecast, Forecaster
from .history import History, by_site_and_period
from .sites import Sites
from .smoothing import Smoother
from .steps import YEAR, Steps
from .terms import LONG_RUN_HALF_LIFE

PLAN, LAST_YEAR, THREE_YEARS, DENSITY = "patrol plan", "past counts", "three years' counts", "kernel density"
DENSITY_METRES = 250.0  # the standard deviation of the density map's kernel: about two blocks
# Offences that are mostly recorded because an officer was there.
POLICE_LED = re.compile(
    r"(?i)narcotic|drug|drog|stup[eé]f|cannabis|marijuana|bet[aä]ubung|\bstop|\bsearch|weapon|concealed|prostitut|"
    r"gambling|liquor|interference|obstruct|resist|warrant|trespass|loiter|\bd[uw]i\b|under the influence|traffic\b"
)
_HARM_SPREAD = 0.25  # the squared coefficient of variation that is assumed among sites' true mean weights
_YEARS_FOR_LONGER_RULE = 1.25  # with less data, three years' counts are much the same as the last year's
_PICKS_KEPT = 6  # the places' reasons look back to the last few steps of the backtest


@dataclass(frozen=True, kw_only=True)
class Pick:
    """The plan as of one step."""

    forecast: Forecast
    worth: np.ndarray  # what each site is expected to hold: incidents, or harm where they have weights
    sites: np.ndarray  # those picked, the best first


class Planner:
    """The plan and the plain rules, as of any step.

    The rows of `sites.shares` are the incidents, and then the signals. `budget` is the ground to pick, in m2.
    """

    def __init__(
        self, steps: Steps, sites: Sites, budget: float, incidents: Incidents, signals: Incidents | None = None
    ) -> None:
        self.steps = steps
        self.sites = sites
        self.budget = budget
        self.incidents = incidents
        self.signals = signals
        self.shares = sites.shares[: len(incidents)]
        self._step = steps.locate(incidents.times)

        signal_counts = None
        if signals is not None:
            shares = sites.shares[len(incidents) :]
            step = steps.locate(signals.times)
            signal_counts = by_site_and_period(shares, signals.counts, step, steps.count, signals.category_codes)
        self.history = History(
            centres=sites.centres,
            sizes=sites.sizes,
            numbers=steps.numbers,
            days=steps.days,
            complete=steps.complete,
            counts=by_site_and_period(self.shares, incidents.counts, self._step, steps.count),
            signals=signal_counts,
            opens=None if sites.opens is None else steps.position(sites.opens),
            traits=sites.traits,
        )
        self.forecaster = Forecaster(self.history)
        self._picks: dict[int, Pick] = {}

        self.to_catch = self.history.counts  # sites x steps: incidents, or their harm
        if incidents.weights is not None:
            harm = incidents.counts * incidents.weights
            self.to_catch = by_site_and_period(self.shares, harm, self._step, steps.count)

    def plan(self, origin: int, progress: Progress = silent) -> Pick:
        """The plan for the step after `origin`."""
        if origin in self._picks:
            return self._picks[origin]
        forecast = self.forecaster.forecast(origin, progress)
        worth = forecast.expected
        if self.incidents.weights is not None:
            worth = worth * self._mean_weight(origin)
        pick = Pick(forecast=forecast, worth=worth, sites=self.best_sites(worth, origin))
        if origin >= self.steps.count - _PICKS_KEPT:
            self._picks[origin] = pick
        return pick

    def chronic(self, days: float, progress: Progress) -> np.ndarray:
        """The sites that the long run alone picked, before the last so many days."""
        origin = self.steps.count - 1 - max(round(days / self.steps.days), 1)
        if origin < 0:
            return np.zeros(0, int)
        pick = self.plan(origin, progress)
        return self.best_sites(pick.worth / pick.forecast.lift, origin)

    def best_sites(self, values: np.ndarray, origin: int, budget: float | None = None) -> np.ndarray:
        """The known sites with most value for their size, as many as fit in the planner's budget or in this one."""
        budget = budget or self.budget
        sites = self.history.known(origin)
        if not len(sites):
            return sites
        scores = values[sites] / self.sites.sizes[sites]
        # Only those that might fit need sorting.
        most = min(int(np.searchsorted(self._least_ground, budget, "right")) + 2, len(sites))
        leading = np.flatnonzero(scores >= np.partition(scores, -most)[-most])
        ground = self.sites.ground[sites[leading]]
        return sites[leading[flag(scores[leading], ground, budget / ground.sum())]]

    def test(self, origin: int, progress: Progress) -> dict[str, Score]:
        """How the plan and each plain rule, as of `origin`, did in the step after it."""
        steps = self.steps
        last_year = self.to_catch @ steps.latest(origin, YEAR)
        picks = {PLAN: self.plan(origin, progress).sites, LAST_YEAR: self.best_sites(last_year, origin)}
        if (steps.count - 1) * steps.days > _YEARS_FOR_LONGER_RULE * YEAR:
            picks[THREE_YEARS] = self.best_sites(self.to_catch @ steps.latest(origin, 3 * YEAR), origin)
        picks[DENSITY] = self.best_sites(self._smoother.density(last_year) * self.sites.sizes, origin)

        observed = self.to_catch @ steps.latest(origin + 1, 0) / self._average_weight
        return {name: score_flags(observed, picked, self.sites.ground) for name, picked in picks.items()}

    def _mean_weight(self, origin: int) -> np.ndarray:
        """Each site's, shrunk towards the city's: one homicide does not make a place (Bühlmann credibility)."""
        fade = fading(self.history.ages(origin), LONG_RUN_HALF_LIFE)
        harm = self.to_catch @ fade
        counts = self.history.counts @ fade
        if not harm.any():
            return np.ones(len(harm))
        city_mean = harm.sum() / counts.sum()
        squared_variation = self._squared_weights @ fade / counts.sum() / city_mean**2 - 1
        prior_incidents = max(squared_variation / _HARM_SPREAD, 1e-6)
        return (harm + prior_incidents * city_mean) / (counts + prior_incidents)

    @cached_property
    def _squared_weights(self) -> np.ndarray:
        """Their sum in each step."""
        squares = self.incidents.counts * known(self.incidents.weights) ** 2
        return np.bincount(self._step + 1, squares, self.steps.count + 1)[1:]

    @cached_property
    def _average_weight(self) -> float:
        """Harm is scored in average incidents, so that no interval is narrower than that of so many counts."""
        return float(self.to_catch.sum() / self.history.counts.sum()) or 1.0

    @cached_property
    def _least_ground(self) -> np.ndarray:
        """The least that 1, 2, 3 and more sites can take."""
        return np.cumsum(np.sort(self.sites.ground))

    @cached_property
    def _smoother(self) -> Smoother:
        return Smoother(self.sites.centres, DENSITY_METRES * np.sqrt(2))
