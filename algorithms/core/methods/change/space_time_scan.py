"""Clusters in space and time, by the scan statistic (Kulldorff 1997, 2001; Kulldorff and others 2005)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...choices import checked
from ...errors import UserError, known
from ...progress import Progress, part, silent
from ...records.incidents import Incidents
from ...space.places import distinct_points
from ...stats.significance import LEVEL, simulated_p
from ...time.periods import PER_YEAR, Periods, period_numbers
from .scan import models
from .scan.circles import Circles, circle_count, growing_circles
from .scan.likelihood import FEWEST_CASES, TIE
from .scan.models import NullModel, Population
from .scan.replicates import Shape
from .scan.search import RING_WIDTH, Cylinder, Search, Windows

ScanModel = Literal["permutation", "poisson", "bernoulli"]
ScanTime = Literal["retrospective", "prospective", "none"]
MOST_SECONDS = 1800
_LISTED = 10  # clusters are listed up to this many, and beyond it only while they are significant
_MOST_CIRCLES, _MOST_CELLS = 30_000_000, 30_000_000  # each about 1 GB
_FEWEST_TO_FIT = 99  # replicates; the mean and spread of fewer are too rough to reach far into the tail
# Seconds for one replicate, timed on one desktop core: to draw a case, add a place to a circle, and bound a ring.
_SECONDS_A_CASE, _SECONDS_A_PLACE, _SECONDS_A_RING = 3e-8, 2e-9, 4e-10
_SETUP_REPLICATES = 200  # the circles and the search of the data take about as long as so many replicates


@dataclass(frozen=True, kw_only=True)
class CaseTable:
    """Rows of cases by place and period. Without time, every row is in period 0."""

    xy: np.ndarray  # of the places, with or without a case
    periods: Periods
    place: np.ndarray
    period: np.ndarray
    counts: np.ndarray
    stratum: np.ndarray  # what is adjusted for, such as the age group
    controls: np.ndarray | None = None  # for the Bernoulli model
    population: Population | None = None  # for the Poisson model
    unknown: np.ndarray | None = None  # for the Poisson model; places x periods, True where no count was reported

    @classmethod
    def of(cls, incidents: Incidents, unit: str) -> CaseTable:
        """Incidents at their own points, by day, week, month, quarter or year."""
        if not len(incidents) or np.isnat(incidents.times).any():
            raise UserError("A scan of incidents needs some incidents, with their dates.")
        xy, place = distinct_points(incidents.xy)
        number = period_numbers(incidents.times, unit)
        return cls(
            xy=xy,
            periods=Periods(unit, np.arange(number.min(), number.max() + 1)),
            place=place,
            period=number - number.min(),
            counts=incidents.counts.astype(np.int64),
            stratum=np.zeros(len(incidents), int),
        )


@dataclass(frozen=True, kw_only=True)
class ScanSettings:
    """Which cylinders are tried, and against what."""

    model: ScanModel = "permutation"
    time: ScanTime = "retrospective"
    period: str = "month"  # what `Incidents` are counted by; a `CaseTable` has its own periods
    max_radius: float = np.inf
    max_share: float = 0.5  # of the population at risk, as in SaTScan
    max_periods: int = 0  # 0 for half of them, as in SaTScan
    simulations: int = 999
    seed: int = 1

    def windows(self, periods: int) -> Windows:
        """The windows among so many periods. A prospective scan counts its periods back from the last."""
        if checked(self.time, ScanTime) == "none":
            return Windows(1, 1, anchored=True)
        longest = min(self.max_periods or max(periods // 2, 1), periods)
        if self.time == "prospective":
            return Windows(longest, longest, anchored=True)
        return Windows(periods, longest, anchored=False)


@dataclass(frozen=True, kw_only=True)
class Cluster:
    """A circle of places and a run of periods with more cases than expected."""

    places: np.ndarray  # from the centre outwards
    centre: np.ndarray  # x and y
    radius: float
    periods: Periods
    observed: int
    expected: float
    relative_risk: float  # inside against outside; infinite if no case lies outside
    statistic: float  # the log likelihood ratio
    p: float
    extrapolated: bool  # no replicate was as strong, and p is from the Gumbel distribution fitted to them

    @property
    def significant(self) -> bool:
        """Whether it is beyond chance, at the 5% level."""
        return self.p <= LEVEL

    @property
    def recurrence(self) -> float:
        """A scan run every period gives one this strong by chance once in so many days."""
        return PER_YEAR["day"] / PER_YEAR[self.periods.unit] / self.p


@dataclass(frozen=True, kw_only=True)
class Scan:
    """What a scan found, and what it tried."""

    cases: CaseTable
    settings: ScanSettings
    clusters: list[Cluster]  # the strongest first; no two share a place
    maxima: np.ndarray  # the highest statistic of each replicate
    cylinders: int
    longest: int  # periods in a window

    @property
    def significant(self) -> list[Cluster]:
        """The clusters that are beyond chance."""
        return [cluster for cluster in self.clusters if cluster.significant]

    def _in_window(self, cluster: Cluster) -> np.ndarray:
        """Which rows lie in the cluster's periods, wherever they are."""
        return np.isin(self.cases.periods.numbers, cluster.periods.numbers)[self.cases.period]

    def rows(self, cluster: Cluster) -> np.ndarray:
        """The positions of the cluster's rows."""
        return np.flatnonzero(self._in_window(cluster) & np.isin(self.cases.place, cluster.places))

    def observed_by_place(self, cluster: Cluster) -> np.ndarray:
        """The cases at each of the cluster's places, in its periods."""
        cases, rows = self.cases, self._in_window(cluster)
        return np.bincount(cases.place[rows], cases.counts[rows], len(cases.xy))[cluster.places].astype(np.int64)

    def history(self, cluster: Cluster) -> np.ndarray:
        """The cases in the cluster's circle, in every period."""
        cases, rows = self.cases, np.isin(self.cases.place, cluster.places)
        return np.bincount(cases.period[rows], cases.counts[rows], len(cases.periods))


def space_time_scan(
    cases: Incidents | CaseTable, settings: ScanSettings | None = None, progress: Progress = silent
) -> Scan:
    """Find the circles and runs of periods that hold more cases than chance would put together.

    Circles are centred on each place, and grow by one place at a time. With c of all N cases in a cylinder where e
    are expected, the permutation and Poisson models score it by the log likelihood ratio

        c log(c / e) + (N - c) log((N - c) / (N - e)).

    In the permutation model, e = cases in the circle * cases in the window / N. A cluster's p is the share of random
    replicates whose best cylinder scores as high. Where none does, a prospective scan takes p from a Gumbel
    distribution fitted to the replicates, as SaTScan does.

    Sources: Kulldorff (1997, 2001); Kulldorff and others (2005).

    Parameters
    ----------
    cases : Incidents or CaseTable
        Incidents are scanned at their own points, by the permutation model. The other models need a table.
    settings : ScanSettings, optional
        The model, the largest circle, the longest window and the number of replicates.
    progress : callable, optional
        Called with the share done.

    Returns
    -------
    Scan
        Its `clusters` are in order of strength, and no two share a place.
    """
    settings = settings or ScanSettings()
    table = CaseTable.of(cases, settings.period) if isinstance(cases, Incidents) else cases
    _require_possible(table, settings)
    spots, spot = distinct_points(table.xy)  # places on one spot enter a circle together
    windows = settings.windows(len(table.periods))
    model = _null_model(table, settings, spot, Shape(len(spots), windows.periods))
    circles = growing_circles(spots, model.at_risk, settings.max_radius, settings.max_share, part(progress, 0, 0.1))
    search = Search(model, circles, windows)
    best = search.best_by_centre(part(progress, 0.1, 0.2))
    rng = np.random.default_rng(settings.seed)
    maxima = search.maxima(settings.simulations if best else 0, rng, part(progress, 0.2, 1))
    return Scan(
        cases=table,
        settings=settings,
        clusters=_separate_clusters(table, settings, circles, spot, best, maxima),
        maxima=maxima,
        cylinders=len(circles.places) * len(windows),
        longest=windows.longest,
    )


def gumbel_p(statistic: float, maxima: np.ndarray) -> float:
    """The chance of a maximum as high, by the Gumbel distribution with these maxima's mean and variance."""
    scale = maxima.std(ddof=1) * np.sqrt(6) / np.pi
    mode = maxima.mean() - np.euler_gamma * scale
    # Far in the tail this would round to 0, and the recurrence interval would have no end.
    return max(float(-np.expm1(-np.exp((mode - statistic) / scale))), 1e-17)


def seconds_needed(xy: np.ndarray, cases: int, periods: int, settings: ScanSettings) -> float:
    """A rough time for the scan; infinite if memory would not do."""
    places = len(xy)
    circles = circle_count(xy, settings.max_radius, settings.max_share)
    windows = settings.windows(periods)
    if circles > _MOST_CIRCLES or places * windows.periods > _MOST_CELLS:
        return np.inf
    span = 1 if settings.time == "none" else periods
    scanned_cases = cases * windows.periods / span
    places_a_centre = circles / places
    most_expected = places_a_centre * cases / places * windows.longest / span
    rings = places * min(places_a_centre, 1 + np.sqrt(most_expected) / RING_WIDTH)
    drawing = _SECONDS_A_CASE * scanned_cases
    counting = _SECONDS_A_PLACE * places_a_centre * min(scanned_cases, places * windows.periods)
    bounding = _SECONDS_A_RING * rings * len(windows)
    return float((drawing + counting + bounding) * (settings.simulations + _SETUP_REPLICATES))


def _require_possible(cases: CaseTable, settings: ScanSettings) -> None:
    if checked(settings.model, ScanModel) == "permutation" and settings.time == "none":
        raise UserError(
            "The permutation model compares times, so TIME cannot be none. For clusters in space alone, set MODEL to "
            "poisson and give a population, or to bernoulli and give controls."
        )
    if settings.model == "poisson" and cases.population is None:
        raise UserError("The Poisson model needs a population.")
    if cases.counts.sum() < FEWEST_CASES:
        raise UserError(f"A scan needs at least 2 cases, and there {'is 1' if cases.counts.sum() else 'are none'}.")
    if settings.model == "bernoulli" and (cases.controls is None or not cases.controls.any()):
        raise UserError("Every row is a case, so there are no controls to compare them with.")
    if settings.time != "none" and len(cases.periods) < 2:
        cure = "Give a longer span of data" if cases.periods.unit == "day" else "Choose a shorter PERIOD"
        raise UserError(f"The cases all lie in one {cases.periods.unit}, so times cannot be compared. {cure}.")
    if seconds_needed(cases.xy, int(cases.counts.sum()), len(cases.periods), settings) > MOST_SECONDS:
        raise UserError(
            f"A scan of {len(cases.xy):,} places with these settings is over the limit of about {MOST_SECONDS // 60} "
            "minutes or 2 GB. Set a smaller MAX_RADIUS or MAX_PERIODS or a longer PERIOD, or count in larger places "
            "with CELL_SIZE or AREAS."
        )


def _null_model(cases: CaseTable, settings: ScanSettings, spot: np.ndarray, shape: Shape) -> NullModel:
    # A prospective scan counts its periods back from the last, and one without time has a single period.
    in_order = np.arange(len(cases.periods))
    step_of_period = {"retrospective": in_order, "prospective": in_order[::-1], "none": 0 * in_order}[settings.time]
    place = spot[cases.place]
    step = step_of_period[cases.period]
    if settings.model == "permutation":
        order = np.lexsort((step, place, cases.stratum))  # so that the order of the rows cannot matter
        each_case = np.repeat(order, cases.counts[order])
        return models.permutation(place[each_case], step[each_case], cases.stratum[each_case], shape)
    if settings.model == "bernoulli":
        return models.bernoulli(place, step, cases.counts, known(cases.controls), shape)

    population = known(cases.population)
    cases_by_stratum = np.bincount(cases.stratum, cases.counts, len(population.values))
    expected = population.expected(cases_by_stratum, cases.periods, cases.unknown)
    # One further column gathers all the periods that are not scanned.
    column = np.minimum(step_of_period, shape.periods)
    size = (shape.places, shape.periods + 1)
    return models.poisson(
        models.table(place, column[cases.period], cases.counts, size),
        models.table(np.repeat(spot, len(column)), np.tile(column, len(spot)), expected.ravel(), size),
        shape.periods,
    )


def _separate_clusters(
    cases: CaseTable,
    settings: ScanSettings,
    circles: Circles,
    spot: np.ndarray,
    best: list[Cylinder],
    maxima: np.ndarray,
) -> list[Cluster]:
    """From the strongest down, the cylinders that share no place with a stronger one."""
    clusters: list[Cluster] = []
    taken = np.zeros(len(circles), bool)
    for cylinder in best:
        spots = circles.around(cylinder.centre)[: cylinder.size]
        if taken[spots].any():
            continue
        places = np.flatnonzero(np.isin(spot, spots))
        cluster = _cluster(cases, settings, cylinder, circles.centres[cylinder.centre], places, maxima)
        if len(clusters) >= _LISTED and not cluster.significant:
            break
        taken[spots] = True
        clusters.append(cluster)
    return clusters


def _cluster(
    cases: CaseTable,
    settings: ScanSettings,
    cylinder: Cylinder,
    centre: np.ndarray,
    places: np.ndarray,
    maxima: np.ndarray,
) -> Cluster:
    statistic = cylinder.statistic * (1 - TIE)
    p = float(simulated_p(statistic, maxima)) if len(maxima) else np.nan
    can_fit = settings.time == "prospective" and len(maxima) >= _FEWEST_TO_FIT and np.ptp(maxima) > 0
    fitted_p = gumbel_p(statistic, maxima) if can_fit and statistic > maxima.max() else p

    total = int(cases.counts.sum())
    risk_inside = cylinder.observed / cylinder.expected
    risk_outside = (total - cylinder.observed) / (total - cylinder.expected)
    window = {
        "retrospective": slice(cylinder.first, cylinder.last + 1),
        "prospective": slice(len(cases.periods) - 1 - cylinder.last, None),
        "none": slice(None),
    }[settings.time]
    distances = np.hypot(*(cases.xy[places] - centre).T)
    return Cluster(
        places=places[np.argsort(distances, kind="stable")],
        centre=centre,
        radius=float(distances.max()),
        periods=cases.periods[window],
        observed=cylinder.observed,
        expected=cylinder.expected,
        relative_risk=risk_inside / risk_outside if risk_outside else np.inf,
        statistic=cylinder.statistic,
        p=min(p, fitted_p),
        extrapolated=fitted_p < p,
    )
