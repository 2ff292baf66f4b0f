"""Clusters in space and time, by the scan statistic (Kulldorff 1997, 2001; Kulldorff and others 2005)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...choices import checked
from ...errors import UserError
from ...progress import Progress, part, silent
from ...stats.significance import LEVEL, simulated_p
from ...time.periods import PER_YEAR, Periods
from .scan import models
from .scan.circles import Circles, circle_count, growing_circles
from .scan.models import NullModel, Population
from .scan.search import RING_WIDTH, TIE, Cylinder, Search, Windows

ScanModel = Literal["permutation", "poisson", "bernoulli"]
ScanTime = Literal["retrospective", "prospective", "none"]
_LISTED = 10  # clusters are listed up to this many, and beyond it only while they are significant
_MOST_CIRCLES, _MOST_CELLS = 30_000_000, 30_000_000  # each about 1 GB
MOST_SECONDS = 1800


@dataclass(frozen=True)
class Cases:
    """Rows of cases. Without time, every row is in period 0."""

    xy: np.ndarray  # of the places, with or without a case
    periods: Periods
    place: np.ndarray
    period: np.ndarray
    counts: np.ndarray
    stratum: np.ndarray
    controls: np.ndarray | None = None  # for the Bernoulli model
    population: Population | None = None  # for the Poisson model


@dataclass(frozen=True)
class ScanSettings:
    model: ScanModel = "permutation"
    time: ScanTime = "retrospective"
    max_radius: float = np.inf
    max_share: float = 0.5
    max_periods: int = 0  # 0 for half of them
    simulations: int = 999

    def windows(self, periods: int) -> Windows:
        if checked(self.time, ScanTime) == "none":
            return Windows(1, 1, True)
        longest = min(self.max_periods or max(periods // 2, 1), periods)
        return Windows(longest, longest, True) if self.time == "prospective" else Windows(periods, longest, False)


@dataclass(frozen=True)
class Cluster:
    places: np.ndarray  # from the centre outwards
    radius: float
    periods: Periods
    observed: int
    expected: float
    relative_risk: float  # inside against outside; infinite if no case lies outside
    statistic: float
    p: float

    @property
    def significant(self) -> bool:
        return self.p <= LEVEL

    @property
    def recurrence(self) -> float:
        """A scan run every period gives one this strong by chance once in so many days."""
        return PER_YEAR["day"] / PER_YEAR[self.periods.unit] / self.p


@dataclass(frozen=True)
class Scan:
    cases: Cases
    settings: ScanSettings
    clusters: list[Cluster]  # the strongest first; no two share a place
    maxima: np.ndarray  # the highest statistic of each replicate
    cylinders: int
    longest: int  # periods in a window

    @property
    def significant(self) -> list[Cluster]:
        return [cluster for cluster in self.clusters if cluster.significant]

    def _in_window(self, cluster: Cluster) -> np.ndarray:
        """Which rows lie in the cluster's periods, wherever they are."""
        return np.isin(self.cases.periods.numbers, cluster.periods.numbers)[self.cases.period]

    def rows(self, cluster: Cluster) -> np.ndarray:
        return np.flatnonzero(self._in_window(cluster) & np.isin(self.cases.place, cluster.places))

    def observed_by_place(self, cluster: Cluster) -> np.ndarray:
        cases, rows = self.cases, self._in_window(cluster)
        return np.bincount(cases.place[rows], cases.counts[rows], len(cases.xy))[cluster.places].astype(np.int64)

    def history(self, cluster: Cluster) -> np.ndarray:
        """The cases in the cluster's circle, in every period."""
        cases, rows = self.cases, np.isin(self.cases.place, cluster.places)
        return np.bincount(cases.period[rows], cases.counts[rows], len(cases.periods))


def space_time_scan(
    cases: Cases, settings: ScanSettings, rng: np.random.Generator, progress: Progress = silent
) -> Scan:
    _require_possible(cases, settings)
    # Places on one spot enter a circle together.
    spots, spot = np.unique(cases.xy @ [1, 1j], return_inverse=True)
    xy, windows = np.column_stack([spots.real, spots.imag]), settings.windows(len(cases.periods))
    model = _null_model(cases, settings, spot, (len(xy), windows.periods))
    circles = growing_circles(xy, model.at_risk, settings.max_radius, settings.max_share, part(progress, 0, 0.1))
    search = Search(model, circles, windows)
    best = search.best_by_centre(part(progress, 0.1, 0.2))
    maxima = search.maxima(settings.simulations if best else 0, rng, part(progress, 0.2, 1))
    clusters = _clusters(cases, settings, circles, spot, best, maxima)
    return Scan(cases, settings, clusters, maxima, len(circles.places) * len(windows), windows.longest)


def seconds_needed(xy: np.ndarray, cases: int, periods: int, settings: ScanSettings) -> float:
    """A rough time for the scan, from rates measured on one desktop core; infinite if memory would not do."""
    circles, windows = circle_count(xy, settings.max_radius, settings.max_share), settings.windows(periods)
    if circles > _MOST_CIRCLES or len(xy) * windows.periods > _MOST_CELLS:
        return np.inf
    span = 1 if settings.time == "none" else periods
    scanned, around = cases * windows.periods / span, circles / len(xy)
    rings = len(xy) * min(around, 1 + np.sqrt(around * cases / len(xy) * windows.longest / span) / RING_WIDTH)
    each = 3e-8 * scanned + 2e-9 * around * min(scanned, len(xy) * windows.periods) + 4e-10 * rings * len(windows)
    return float(each * (settings.simulations + 200))


def _require_possible(cases: Cases, settings: ScanSettings) -> None:
    if checked(settings.model, ScanModel) == "permutation" and settings.time == "none":
        raise UserError(
            "The permutation model compares times, so TIME cannot be none. For clusters in space alone, set MODEL to "
            "poisson and give a population, or to bernoulli and give controls."
        )
    if cases.counts.sum() < 2:
        raise UserError(f"A scan needs at least 2 cases, and there {'is 1' if cases.counts.sum() else 'are none'}.")
    if cases.controls is not None and not cases.controls.any():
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


def _null_model(cases: Cases, settings: ScanSettings, spot: np.ndarray, shape: tuple[int, int]) -> NullModel:
    """A prospective scan counts its periods back from the last, and one without time has a single period."""
    steps = np.arange(len(cases.periods))
    step = {"retrospective": steps, "prospective": steps[::-1], "none": 0 * steps}[settings.time]
    place, period = spot[cases.place], step[cases.period]
    if settings.model == "permutation":
        order = np.lexsort((period, place, cases.stratum))  # so that the order of the rows cannot matter
        each = np.repeat(order, cases.counts[order])
        return models.permutation(place[each], period[each], cases.stratum[each], shape)
    if settings.model == "bernoulli":
        assert cases.controls is not None
        return models.bernoulli(place, period, cases.counts, cases.controls, shape)
    assert cases.population is not None
    whole = (shape[0], shape[1] + 1)  # the last column is for all that is not scanned
    by_stratum = np.bincount(cases.stratum, cases.counts, len(cases.population.values))
    due, step = cases.population.expected(by_stratum, cases.periods), np.minimum(step, shape[1])
    expected = models.table(np.repeat(spot, len(step)), np.tile(step, len(spot)), due.ravel(), whole)
    return models.poisson(models.table(place, step[cases.period], cases.counts, whole), expected, shape[1])


def _clusters(
    cases: Cases, settings: ScanSettings, circles: Circles, spot: np.ndarray, best: list[Cylinder], maxima: np.ndarray
) -> list[Cluster]:
    clusters: list[Cluster] = []
    taken, total, periods = np.zeros(len(circles), bool), int(cases.counts.sum()), cases.periods
    for one in best:
        spots = circles.around(one.centre)[: one.size]
        if taken[spots].any():
            continue
        p = float(simulated_p(one.statistic * (1 - TIE), maxima)) if len(maxima) else np.nan
        if len(clusters) >= _LISTED and not p <= LEVEL:
            break
        taken[spots] = True
        places = np.flatnonzero(np.isin(spot, spots))
        distances = np.hypot(*(cases.xy[places] - circles.centres[one.centre]).T)
        window = {
            "retrospective": slice(one.first, one.last + 1),
            "prospective": slice(len(periods) - 1 - one.last, None),
            "none": slice(None),
        }[settings.time]
        outside = (total - one.observed) / (total - one.expected)
        risk = one.observed / one.expected / outside if outside else np.inf
        places, radius = places[np.argsort(distances, kind="stable")], float(distances.max())
        clusters.append(Cluster(places, radius, periods[window], one.observed, one.expected, risk, one.statistic, p))
    return clusters
