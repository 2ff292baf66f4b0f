"""The small places that should hold most of the coming days' crime, and how such plans have done."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import shapely

from ...errors import UserError
from ...house_style import distance
from ...progress import Progress, cancel_only, part, silent
from ...records.incidents import Incidents
from ...space.network.network import Network
from ...space.network.snapping import MAX_DISTANCE
from ...space.places import containing_polygon, default_geocodes
from ...stats.significance import Estimate
from ...time.backtest import Folds
from ...time.hours import Background, busiest_times
from ...time.periods import Periods, period_numbers
from ..stica.factors import FactorLayer
from .accuracy import Accuracy, Verdict, verdict_of
from .exposure import Surface, grid_under, traits
from .forecast import REFIT_EVERY, TRAINING_PERIODS
from .history import HISTORY_DAYS
from .plan_places import RECENT_DAYS, Places, are_households, counts_during, plan_places
from .planner import PLAN, Pick, Planner
from .sites import Footprint, Sites, cell_sites, street_sites
from .steps import YEAR, Steps, days_spanned, last_days, units_in

# These are round figures, not fitted ones.
SMALLEST_CELL = 20  # metres: a smaller cell is one house
_CELL_METRES, _SMALL_TOWN_CELL_METRES = 150.0, 100.0  # about a block
_SMALL_TOWN = 25e6  # m2
_USUAL_SHARE, _FEWEST_SITES = 0.01, 5  # of the city, to patrol
_FEWEST_INCIDENTS = 20
_FEWEST_TESTED, _MOST_TESTED = 4, 26  # periods
_MOST_REPEATED = 1000  # more incidents from one row tell nothing further of its weekday


@dataclass(frozen=True, kw_only=True)
class City:
    """What is known of the city besides its incidents, in metres."""

    outlines: np.ndarray | None = None  # the polygons of its areas
    streets: Network | None = None  # from `build_network`; with them, sites are pieces of street
    factors: list[FactorLayer] = field(default_factory=list)  # kinds of place to learn from, such as bars


@dataclass(frozen=True, kw_only=True)
class PlanSettings:
    """What to plan. A setting of 0 is chosen from the data."""

    days: int = 7  # ahead
    ground: float = 0.0  # km2 to patrol
    cell_size: float = 0.0  # metres
    test_periods: int = 0

    def days_needed(self, step: float) -> int:
        """How far back the earliest test draws on, with steps of so many days."""
        steps = 1 + TRAINING_PERIODS + REFIT_EVERY + (self.test_periods or _MOST_TESTED)
        return int(HISTORY_DAYS + step * steps)


@dataclass(frozen=True, kw_only=True)
class Spread:
    """How the plan and the incidents are shared among the city's areas."""

    patrolled: np.ndarray  # km2, or km of street
    share_of_plan: np.ndarray
    share_of_incidents: np.ndarray  # in the last year


@dataclass(frozen=True, kw_only=True, eq=False)
class Plan:
    """The places to patrol, and the record of such plans beside the plain rules."""

    incidents: Incidents
    city: City
    steps: Steps
    sites: Sites
    cell_size: float
    budget: float  # m2, with a street counting as STREET_WIDTH wide
    city_ground: float  # likewise
    pick: Pick
    city_expected: float
    places: Places
    households: int  # the places that were picked and are not listed, as each could point to one household
    tested: np.ndarray  # steps
    methods: dict[str, Accuracy] = field(repr=False)
    failed_fits: int  # refits that did not converge, for which the usual coefficients stood in

    @property
    def ahead(self) -> Periods:
        """The days that the plan is for."""
        return self.steps.span(self.steps.count, self.steps.count)

    @property
    def record(self) -> Accuracy:
        """How such plans did in the tests."""
        return self.methods[PLAN]

    @property
    def tested_starts(self) -> np.ndarray:
        """The first day of each test period."""
        return np.array([self.steps.span(step, step).starts[0] for step in self.tested])

    @property
    def tested_span(self) -> str:
        """The test periods, in words."""
        return self.steps.span(self.tested[0], self.tested[-1]).span

    @property
    def on_streets(self) -> bool:
        """Whether the sites are pieces of street, and not cells."""
        return self.city.streets is not None

    @property
    def recent(self) -> Periods:
        """The days whose incidents count as recent."""
        return last_days(self.steps.recorded, RECENT_DAYS)

    @property
    def unplaced(self) -> np.ndarray:
        """The incidents that lie far from every street."""
        return np.diff(self.sites.shares.indptr)[: len(self.incidents)] == 0

    @cached_property
    def leads(self) -> dict[str, Estimate]:
        """The plan's PAI less that of each plain rule."""
        return {name: self.record.lead_over(rule) for name, rule in self.methods.items() if name != PLAN}

    @property
    def best_rule(self) -> str:
        """The plain rule with the highest PAI."""
        return max(self.leads, key=lambda name: round(self.methods[name].pai.value, 9))

    @property
    def verdict(self) -> Verdict:
        """Against the best of the plain rules."""
        return verdict_of(self.leads[self.best_rule])

    @property
    def beats_chance(self) -> bool:
        """Whether the plan's PAI is clearly above 1."""
        return self.record.pai.lower > 1

    @cached_property
    def hours(self) -> list[str]:
        """When each place's incidents happen; empty where no time stands out."""
        members = self.places.members
        if self.steps.recorded.unit != "day":
            return [""] * members.shape[1]
        times = self.incidents.times
        timed = self.incidents.has_hours
        background = Background.of(times) if timed else None
        repeats = np.minimum(self.incidents.counts, _MOST_REPEATED).astype(np.int64)
        rows_by_place = np.split(members.indices, members.indptr[1:-1])
        return [
            busiest_times(times[rows].repeat(repeats[rows]), background, hours=timed).words for rows in rows_by_place
        ]

    @cached_property
    def suspect(self) -> np.ndarray:
        """The places that hold a likely default geocode. A superstore looks the same, so they stay in the plan."""
        return np.flatnonzero(self.places.members.T @ default_geocodes(self.incidents.xy).astype(float))

    @cached_property
    def spread(self) -> Spread | None:
        """The plan by area, where the city has areas."""
        if (outlines := self.city.outlines) is None:
            return None

        def by_area(xy: np.ndarray, weights: np.ndarray) -> np.ndarray:
            area = containing_polygon(xy[:, 0], xy[:, 1], outlines)
            return np.bincount(area + 1, weights, len(outlines) + 1)[1:]

        extent = self.sites.extent(self.pick.sites)
        patrolled = by_area(self.sites.centres[self.pick.sites], extent)
        last_year = counts_during(self.incidents, last_days(self.steps.recorded, YEAR))
        incidents = by_area(self.incidents.xy[last_year > 0], last_year[last_year > 0])
        return Spread(
            patrolled=patrolled,
            share_of_plan=patrolled / extent.sum(),
            share_of_incidents=incidents / max(incidents.sum(), 1),
        )

    @cached_property
    def surface(self) -> Surface:
        """Expected incidents per km2, and NaN far from any incident."""
        expected = self.pick.forecast.expected
        centres = self.sites.centres[expected > 0]
        grid = grid_under(centres, self.cell_size)
        per_km2 = np.bincount(grid.cell_of(centres), expected[expected > 0], grid.size) * 1e6 / grid.cell_size**2
        return Surface.of(grid, np.where(per_km2 > 0, per_km2, np.nan))


def patrol_plan(
    incidents: Incidents,
    settings: PlanSettings | None = None,
    *,
    recorded: Periods | None = None,
    city: City | None = None,
    signals: Incidents | None = None,
    progress: Progress = silent,
) -> Plan:
    """Pick the small places that should hold most of the coming days' crime, and test such plans on the past.

    A site's expected count is in proportion to ``exp(sum of coefficient * term)``, where the terms are logarithms of
    counts that fade with age, at the site and around it (see `terms.py`). The sites that expect most for their size are
    picked until the ground is used up. The same is done for each recent period from the incidents before it, and is
    scored by the predictive accuracy index of Chainey, Tompson and Uhlig (2008). The model is this package's own.

    Parameters
    ----------
    incidents : Incidents
        The offence to plan for. With weights, the plan is for their harm.
    settings : PlanSettings, optional
        By default, the next 7 days on 1% of the city.
    recorded : Periods, optional
        The days or months that the data cover. The plan starts after the last. By default, the incidents' own span.
    city : City, optional
        Areas, streets and kinds of place.
    signals : Incidents, optional
        Other offences, by category. They only inform the forecast.
    progress : callable, optional
        Called with the share done.

    Returns
    -------
    Plan
        `places` holds the ranked places, and `methods` the record of the plan and of each plain rule.
    """
    settings = settings or PlanSettings()
    city = city or City()
    steps = steps_for(days_spanned(incidents.times) if recorded is None else recorded, settings)
    incidents = incidents.take(steps.locate(incidents.times) >= 0)
    if signals is not None:
        signals = signals.take(steps.locate(signals.times) >= 0)
    _require_incidents(incidents.counts.sum(), near_streets=False)

    footprint = Footprint.of(incidents.xy, incidents.times)
    city_area = footprint.area
    if city.outlines is not None and footprint.is_outlined_by(city.outlines):
        city_area = float(shapely.area(city.outlines).sum())
    cell_size = settings.cell_size or (_SMALL_TOWN_CELL_METRES if city_area < _SMALL_TOWN else _CELL_METRES)

    every_offence = [incidents] if signals is None else [incidents, signals]
    xy = np.concatenate([rows.xy for rows in every_offence])
    if city.streets is None:
        times = np.concatenate([rows.times for rows in every_offence])
        sites = cell_sites(xy, period_numbers(times, steps.recorded.unit), cell_size, city.outlines)
    else:
        sites = street_sites(city.streets, xy, cell_size, footprint, part(progress, 0, 0.15))
    if city.factors:
        sites = replace(sites, traits=traits(city.factors, sites.centres, cell_size, cancel_only(progress)))

    city_ground = sites.street_ground or city_area
    budget = _budget(settings.ground, city_ground, sites)
    city_ground = max(city_ground, budget)
    planner = Planner(steps, sites, budget, incidents, signals)
    _require_incidents(planner.history.counts.sum(), near_streets=True)

    folds = _folds(steps, np.asarray(planner.to_catch.sum(axis=0)).ravel(), settings.test_periods)
    scores = [by_method for _, by_method in folds.roll(planner.test, part(progress, 0.15, 0.95))]
    now = steps.count - 1
    pick = planner.plan(now, cancel_only(progress))
    places = plan_places(planner, pick, cancel_only(progress))
    households = are_households(places, incidents, steps.recorded)
    if households.all():
        raise UserError("Every place of this plan could point to one household. Plan for more ground (GROUND).")
    return Plan(
        incidents=incidents,
        city=city,
        steps=steps,
        sites=sites,
        cell_size=cell_size,
        budget=budget,
        city_ground=city_ground,
        pick=pick,
        city_expected=planner.history.pace(planner.history.totals, now),
        places=places.take(~households),
        households=int(households.sum()),
        tested=folds.targets,
        methods={name: Accuracy.of([by_method[name] for by_method in scores], city_ground) for name in scores[0]},
        failed_fits=planner.forecaster.failed_fits,
    )


def steps_for(recorded: Periods, settings: PlanSettings) -> Steps:
    """As many steps as the earliest test can draw on. Older incidents play no part."""
    if not len(recorded):
        raise UserError(f"The data cover no whole {recorded.unit}, so there is nothing to plan from. Give more data.")
    length = units_in(settings.days, recorded.unit)
    every = Steps(recorded, length, int(np.ptp(recorded.numbers)) // length + 1)
    return replace(every, count=min(every.count, int(settings.days_needed(every.days) / every.days)))


def _require_incidents(total: float, *, near_streets: bool) -> None:
    if round(total) < _FEWEST_INCIDENTS:
        where = f" within {distance(MAX_DISTANCE)} of a street" if near_streets else ""
        raise UserError(
            f"A plan needs at least {_FEWEST_INCIDENTS} incidents{where}, and these data have {total:.0f}. Give a "
            f"longer span or more kinds of offence{', or leave STREETS out' if near_streets else ''}."
        )


def _budget(asked_km2: float, city_ground: float, sites: Sites) -> float:
    """The m2 to patrol."""
    if asked_km2 * 1e6 > city_ground:
        raise UserError(
            f"The ground to patrol (GROUND) is {asked_km2:g} km², and the whole city has about {city_ground / 1e6:.3g} "
            "km². Give less, or leave it empty for 1% of the city."
        )
    usual = float(f"{_USUAL_SHARE * city_ground:.2g}")
    return asked_km2 * 1e6 or max(usual, _FEWEST_SITES * float(np.median(sites.ground)))


def _folds(steps: Steps, totals: np.ndarray, wanted: int) -> Folds:
    """The steps to test on: the latest whole ones that follow some incident."""
    follows_incidents = np.cumsum(totals) > totals
    usable = np.flatnonzero(steps.complete & follows_incidents)
    in_a_year = int(np.clip(round(YEAR / steps.days), _FEWEST_TESTED, _MOST_TESTED))
    usual = min(in_a_year, (len(usable) + 1) // 2)
    died_out = totals[usable].any() and not totals[usable[-usual:]].any()
    if died_out and not wanted:
        usable = usable[usable <= np.flatnonzero(totals)[-1]]
    targets = usable[max(len(usable) - (wanted or usual), 0) :]
    if not totals[targets].any():
        cure = "more TEST_PERIODS" if totals[usable].any() else "fewer DAYS, or more data"
        raise UserError(
            f"A plan is tested on incidents that follow earlier ones, in whole runs of {steps.days:.0f} days, and "
            f"there are none (the data cover {steps.recorded.span}). Give {cure}."
        )
    return Folds(targets - 1, targets)
