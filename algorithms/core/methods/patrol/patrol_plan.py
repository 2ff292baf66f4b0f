"""The small places that should hold most of the coming days' crime, and how such plans have done."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import shapely
from scipy import sparse

from ...errors import UserError
from ...progress import Progress, cancel_only, part, silent
from ...space.density import RasterGrid
from ...space.places import containing_polygon, default_geocodes
from ...stats.significance import Estimate
from ...time.backtest import Folds
from ...time.hours import Background, busiest_times
from ...time.periods import Periods, period_numbers
from ..stica.factors import FactorLayer
from .accuracy import Accuracy, Verdict, verdict_of
from .exposure import grid_under, traits
from .forecast import HISTORY_DAYS, REFIT_EVERY, TRAINING_PERIODS, Forecast
from .planner import PLAN, Offences, Planner
from .sites import Sites, cell_sites, footprint, is_the_city, small_places, street_sites
from .steps import YEAR, Steps, last_days, units_in

SMALLEST_CELL = 20  # metres
_RECENT_DAYS = 28
_FEWEST_INCIDENTS, _MOST_TESTED, _FEWEST_TESTED = 20, 26, 4
_USUAL_SHARE, _FEWEST_SITES = 0.01, 5
_CELL_SIZES, _SMALL_TOWN = (150.0, 100.0), 25e6  # m2
_MOST_REPEATED = 1000  # more incidents from one row tell nothing further of its weekday
_CLEAR_LIFT = 1.25  # from here, recent incidents are a reason of their own


@dataclass(frozen=True)
class City:
    outlines: np.ndarray | None = None
    streets: np.ndarray | None = None  # with these, sites are pieces of street
    has_hours: bool = False
    factors: list[FactorLayer] = field(default_factory=list)


@dataclass(frozen=True)
class Settings:
    days: int = 7
    ground: float = 0.0  # km2; 0: chosen from the data, as are the next two
    cell_size: float = 0.0
    test_periods: int = 0

    def days_needed(self, step: float) -> int:
        """How far back the earliest test draws on, with steps of so many days."""
        return int(HISTORY_DAYS + step * (1 + TRAINING_PERIODS + REFIT_EVERY + (self.test_periods or _MOST_TESTED)))


@dataclass(frozen=True)
class Places:
    """In order of rank."""

    shapes: np.ndarray
    ground: np.ndarray  # km2, or km of street
    expected: np.ndarray
    harm: np.ndarray | None  # expected
    reason: np.ndarray  # chronic, recent or both
    new: np.ndarray  # no part of it was in the plan of a week before
    recent: np.ndarray  # incidents in `Plan.recent`
    last_year: np.ndarray
    members: sparse.csc_matrix  # incidents x places


@dataclass(frozen=True)
class Spread:
    """By area."""

    patrolled: np.ndarray  # km2, or km of street
    share_of_plan: np.ndarray
    share_of_incidents: np.ndarray  # in the last year


@dataclass(frozen=True, eq=False)
class Plan:
    offences: Offences
    city: City
    steps: Steps
    sites: Sites
    cell_size: float
    budget: float  # m2
    city_ground: float
    forecast: Forecast
    picked: np.ndarray  # sites, the best first
    city_expected: float
    places: Places
    tested: np.ndarray  # steps
    methods: dict[str, Accuracy] = field(repr=False)

    @property
    def ahead(self) -> Periods:
        return self.steps.span(self.steps.count, self.steps.count)

    @property
    def record(self) -> Accuracy:
        return self.methods[PLAN]

    @property
    def tested_starts(self) -> np.ndarray:
        return np.array([self.steps.span(step, step).starts[0] for step in self.tested])

    @property
    def tested_span(self) -> str:
        return self.steps.span(self.tested[0], self.tested[-1]).span

    @property
    def on_streets(self) -> bool:
        return self.city.streets is not None

    @property
    def recent(self) -> Periods:
        return last_days(self.steps.recorded, _RECENT_DAYS)

    @property
    def unplaced(self) -> np.ndarray:
        """The incidents that lie far from every street."""
        return np.diff(self.sites.shares.indptr)[: len(self.offences.xy)] == 0

    @cached_property
    def leads(self) -> dict[str, Estimate]:
        """The plan's PAI less that of each plain rule."""
        return {name: self.record.lead_over(rule) for name, rule in self.methods.items() if name != PLAN}

    @property
    def best_rule(self) -> str:
        return max(self.leads, key=lambda name: round(self.methods[name].pai.value, 9))

    @property
    def verdict(self) -> Verdict:
        """Against the best of the plain rules."""
        return verdict_of(self.leads[self.best_rule])

    @property
    def beats_chance(self) -> bool:
        return self.record.pai.lower > 1

    @cached_property
    def hours(self) -> list[str]:
        """When each place's incidents happen; empty where no time stands out."""
        members, times, timed = self.places.members, self.offences.times, self.city.has_hours
        if self.steps.recorded.unit != "day":
            return [""] * members.shape[1]
        background = Background.of(times) if timed else None
        repeats = np.minimum(self.offences.counts, _MOST_REPEATED).astype(np.int64)
        rows = np.split(members.indices, members.indptr[1:-1])
        return [busiest_times(times[own].repeat(repeats[own]), background, hours=timed).words for own in rows]

    @cached_property
    def suspect(self) -> np.ndarray:
        """The places that hold a likely default geocode. A superstore looks the same, so they stay in the plan."""
        return np.flatnonzero(self.places.members.T @ default_geocodes(self.offences.xy).astype(float))

    @cached_property
    def spread(self) -> Spread | None:
        if (outlines := self.city.outlines) is None:
            return None

        def by_area(xy: np.ndarray, weights: np.ndarray) -> np.ndarray:
            return np.bincount(containing_polygon(xy[:, 0], xy[:, 1], outlines) + 1, weights, len(outlines) + 1)[1:]

        ground = _ground(self.sites, self.picked)
        patrolled = by_area(self.sites.centres[self.picked], ground)
        year = _within(self.offences, last_days(self.steps.recorded, YEAR))
        incidents = by_area(self.offences.xy[year > 0], year[year > 0])
        return Spread(patrolled, patrolled / ground.sum(), incidents / max(incidents.sum(), 1))

    @cached_property
    def surface(self) -> tuple[RasterGrid, np.ndarray]:
        """Expected incidents per km2, and NaN far from any incident."""
        known = self.forecast.expected > 0
        centres = self.sites.centres[known]
        grid = grid_under(centres, self.cell_size)
        values = np.bincount(grid.cell_of(centres), self.forecast.expected[known], grid.size) * 1e6 / grid.cell_size**2
        return grid, np.where(values > 0, values, np.nan).reshape(grid.rows, grid.columns)


def steps_for(recorded: Periods, settings: Settings) -> Steps:
    """As many as the earliest test can draw on. Older incidents play no part."""
    if not len(recorded):
        raise UserError(f"The data cover no whole {recorded.unit}, so there is nothing to plan from. Give more data.")
    length = units_in(settings.days, recorded.unit)
    every = Steps(recorded, length, int(np.ptp(recorded.numbers)) // length + 1)
    return replace(every, count=min(every.count, int(settings.days_needed(every.days) / every.days)))


def patrol_plan(
    offences: Offences,
    recorded: Periods,
    settings: Settings,
    city: City,
    signals: Offences | None = None,
    progress: Progress = silent,
) -> Plan:
    """For the days after the last of `recorded`. `signals` are other offences, which only inform the forecast."""
    steps = steps_for(recorded, settings)
    offences = offences.take(steps.locate(offences.times) >= 0)
    signals = signals and signals.take(steps.locate(signals.times) >= 0)
    _require_incidents(offences.counts.sum(), "")
    every = [offences] if signals is None else [offences, signals]
    xy, times = np.concatenate([own.xy for own in every]), np.concatenate([own.times for own in every])
    outlined = 0 if city.outlines is None else shapely.area(city.outlines).sum()
    cells = footprint(offences.xy, offences.times)
    city_ground = float(outlined if is_the_city(outlined, cells) else shapely.area(cells).sum())
    size = settings.cell_size or _CELL_SIZES[city_ground < _SMALL_TOWN]
    if city.streets is None:
        sites = cell_sites(xy, period_numbers(times, recorded.unit), size, city.outlines)
    else:
        sites = street_sites(city.streets, xy, size, part(progress, 0, 0.15))
        city_ground = float(sites.sizes.sum()) if is_the_city(sites.sizes.sum(), cells) else city_ground
    if city.factors:
        sites = replace(sites, traits=traits(city.factors, sites.centres, size, cancel_only(progress)))
    budget = _budget(settings.ground, city_ground, float(np.median(sites.sizes)))
    city_ground = max(city_ground, budget)
    planner = Planner(steps, sites, budget, offences, signals)
    _require_incidents(planner.history.counts.sum(), " within 100 m of a street")
    folds = _folds(steps, np.asarray(planner.values.sum(axis=0)).ravel(), settings.test_periods)
    records = [record for _, record in folds.roll(planner.test, part(progress, 0.15, 0.95))]
    methods = {name: Accuracy.of([record[name] for record in records], city_ground) for name in records[0]}
    now = steps.count - 1
    forecast, worth, picked = planner.plan(now, cancel_only(progress))
    places = _places(planner, forecast, worth, picked, cancel_only(progress))
    expected = planner.history.pace(planner.forecaster.totals, now)
    return Plan(
        offences,
        city,
        steps,
        sites,
        size,
        budget,
        city_ground,
        forecast,
        picked,
        expected,
        places,
        folds.targets,
        methods,
    )


def _require_incidents(total: float, where: str) -> None:
    if round(total) < _FEWEST_INCIDENTS:
        raise UserError(
            f"A plan needs at least {_FEWEST_INCIDENTS} incidents{where}, and these data have {total:.0f}. Give a "
            f"longer span or more kinds of offence{', or leave STREETS out' if where else ''}."
        )


def _budget(asked: float, city_ground: float, site: float) -> float:
    if asked * 1e6 > city_ground:
        raise UserError(
            f"The ground to patrol (GROUND) is {asked:g} km², and the whole city has about {city_ground / 1e6:.3g} "
            "km². Give less, or leave it empty for 1% of the city."
        )
    return asked * 1e6 or max(float(f"{_USUAL_SHARE * city_ground:.2g}"), _FEWEST_SITES * site)


def _folds(steps: Steps, totals: np.ndarray, wanted: int) -> Folds:
    """The latest whole steps that have incidents, and others before them."""
    usable = np.flatnonzero(steps.complete & (np.cumsum(totals) > totals))
    usual = min(int(np.clip(round(YEAR / steps.days), _FEWEST_TESTED, _MOST_TESTED)), (len(usable) + 1) // 2)
    if not wanted and totals[usable].any() and not totals[usable[-usual:]].any():  # a rare offence
        usable = usable[usable <= np.flatnonzero(totals)[-1]]
    targets = usable[max(len(usable) - (wanted or usual), 0) :]
    if not totals[targets].any():
        cure = "more TEST_PERIODS" if totals[usable].any() else "fewer DAYS, or more data"
        raise UserError(
            f"A plan is tested on incidents that follow earlier ones, in whole runs of {steps.days:.0f} days, and "
            f"there are none (the data cover {steps.recorded.span}). Give {cure}."
        )
    return Folds(targets - 1, targets)


def _picked_before(planner: Planner, progress: Progress) -> np.ndarray:
    """The sites in the plan of a week before; or of a period before, where dates are not known to the day."""
    steps, sites = planner.steps, planner.sites
    if steps.recorded.unit != "day" or steps.length == 7:
        return planner.plan(steps.count - 2, progress)[2]
    recorded = steps.recorded[steps.recorded.numbers <= steps.recorded.numbers[-1] - 7]
    if not len(recorded):
        return np.zeros(0, int)
    earlier = Steps(recorded, steps.length, steps.count)
    return Planner(earlier, sites, planner.budget, planner.offences, planner.signals).plan(earlier.count - 1, progress)[
        2
    ]


def _places(planner: Planner, forecast: Forecast, worth: np.ndarray, picked: np.ndarray, progress: Progress) -> Places:
    sites, offences, recorded = planner.sites, planner.offences, planner.steps.recorded
    place, shapes = small_places(sites.shapes(picked))
    order = np.argsort(-np.bincount(place, worth[picked]), kind="stable")
    place = np.argsort(order)[place]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(place, values)

    members = (
        planner.shares[:, picked] @ sparse.csr_matrix((np.ones(len(place)), (np.arange(len(place)), place)))
    ).tocsc()
    recent, last_year = (members.T @ _within(offences, last_days(recorded, days)) for days in (_RECENT_DAYS, YEAR))
    lift = total(worth[picked]) / np.maximum(total((worth / forecast.lift)[picked]), 1e-300)
    chronic = (total(np.isin(picked, planner.chronic(_RECENT_DAYS, progress))) > 0) | ((recent == 0) & (lift <= 1))
    lifted = (lift >= _CLEAR_LIFT) & (recent > 0)
    return Places(
        shapes[order],
        total(_ground(sites, picked)),
        total(forecast.expected[picked]),
        None if offences.weights is None else total(worth[picked]),
        np.where(chronic, np.where(lifted, "both", "chronic"), "recent").astype(object),
        total(np.isin(picked, _picked_before(planner, progress))) == 0,
        recent,
        last_year,
        members,
    )


def _ground(sites: Sites, picked: np.ndarray) -> np.ndarray:
    """In km2, or km of street."""
    return sites.sizes[picked] / 1e6 if sites.opens is not None else shapely.length(sites.shapes(picked)) / 1000


def _within(offences: Offences, periods: Periods) -> np.ndarray:
    return offences.counts * (periods.locate(offences.times) >= 0)
