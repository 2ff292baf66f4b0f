"""Which zones, and which smaller places, have a rhythm of their own that comes back.

Clustering finds curves in any data. So the zones are drawn again from the earlier years alone, and the small places
that departed most from the city's seasons in those years are picked. Each has a rhythm only if the same departures
come back in the later years, which had no part in choosing it. For days, read weeks and weekdays.

Counts here are arrays of places x cycles x seasons, such as squares x years x months.
"""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.special import ndtr

from ...progress import Progress, check_cancel, silent
from ...stats.ranking import highest
from ...stats.significance import LEVEL, ratio, t_test
from ...time.periods import MONTHS, WEEKDAYS, Periods, period_numbers
from .resampling import rezone
from .study import GridStudy, Study
from .zones import ZoneSearch, Zoning, jaccard, shared_cells

# All five are by judgement, and were checked in the trials on Chicago and Portland.
_CANDIDATES = 6  # small places of each tiling that are tested
_MOST_CYCLES = 16  # more are summed into so many, so that the counts are not all zeros
_LEAST_RATIO = 1.1  # in its busiest season; a city's whole record makes far smaller rises significant
_SAME_ZONE = 0.25  # Jaccard's overlap. Half the data draw a rougher outline, so this is lenient.
_MOST_AUTOCORRELATION = 0.9
_SEASONS = {"day": WEEKDAYS, "quarter": tuple(f"quarter {number}" for number in range(1, 5))}


@dataclass(frozen=True, kw_only=True)
class Rhythm:
    """A place that is busy in the same season year after year."""

    place: int  # a zone, or a position in its tiling
    shape: shapely.Geometry | None  # of a small place
    season: str  # its busiest in the earlier years
    incidents: int  # in that season of the later years
    expected: float  # by its yearly totals and the city's seasons
    p: float  # allowing for all the zones and places tested

    @property
    def rise(self) -> float:
        """How far the incidents exceed those expected, as a share."""
        return self.incidents / self.expected - 1


@dataclass(frozen=True)
class Rhythms:
    """Those that came back, and the two spans of the test."""

    earlier: Periods
    later: Periods
    zones: list[Rhythm]  # the clearest first
    places: list[Rhythm]


@dataclass(frozen=True)
class _Calendar:
    cycle: np.ndarray  # of each period
    season: np.ndarray  # counted from the first period's
    names: list[str]

    @classmethod
    def of(cls, periods: Periods) -> "_Calendar | None":
        """None unless the periods cover a cycle and a half."""
        names = _SEASONS.get(periods.unit, MONTHS)
        numbers = periods.numbers
        first_season = periods.seasons[0]
        if periods.unit == "week":  # too many to compare one by one, so each goes to the month of its Thursday
            numbers = period_numbers(periods.starts + np.timedelta64(3, "D"), "month")
            first_season = numbers[0] % 12
        if periods.unit == "year" or len(np.unique(numbers)) < 1.5 * len(names):
            return None
        elapsed, season = np.divmod(numbers - numbers[0], len(names))
        cycle = np.unique(elapsed, return_inverse=True)[1]
        cycles = cycle[-1] + 1
        return cls(cycle * min(cycles, _MOST_CYCLES) // cycles, season, [*names[first_season:], *names[:first_season]])

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of cycles and of seasons."""
        return int(self.cycle[-1]) + 1, len(self.names)

    @property
    def split(self) -> int:
        """The first of the later cycles."""
        return self.shape[0] // 2

    @property
    def earlier_periods(self) -> int:
        return int((self.cycle < self.split).sum())


def find_rhythms(study: Study, zoning: Zoning, search: ZoneSearch, progress: Progress = silent) -> Rhythms | None:
    """None where the data are too short to tell."""
    periods, k = study.timeline.periods, zoning.k
    if (calendar := _Calendar.of(periods)) is None:
        return None
    cycles, seasons = calendar.shape
    split, earlier_periods = calendar.split, calendar.earlier_periods
    detrend = periods.unit != "day"
    slot_of_row = (calendar.cycle * seasons + calendar.season)[periods.locate(study.times)]

    def tally(place_of_row: np.ndarray, places: int) -> np.ndarray:
        """A row of -1 is in no place."""
        check_cancel(progress)
        slots = cycles * seasons
        totals = np.bincount((place_of_row + 1) * slots + slot_of_row, study.counts, (places + 1) * slots)
        return totals.reshape(-1, cycles, seasons)[1:]

    city = tally(np.zeros(len(slot_of_row), int), 1)[0]

    # The first candidates are the zones: each as its best match among zones drawn from the earlier years.
    coarse, kept = study.thinned()
    earlier_study = coarse.first_periods(earlier_periods)
    if not earlier_study.counts.any():
        return None
    redrawn = next(rezone(earlier_study, [zoning], search, np.random.default_rng([search.seed, 103]), progress))
    overlap = jaccard(shared_cells(zoning.labels[kept], redrawn.labels, k, k))
    tallies = [tally(coarse.zone_of_row(redrawn.labels), k)[overlap.argmax(axis=1)]]
    places = list(range(k))
    shapes: list[shapely.Geometry | None] = [None] * k

    # The rest are the small places that departed most from the city's seasons in those years.
    for tiling in study.tilings:
        counts = tally(tiling.place_of_row, len(tiling.shapes))
        pattern = _departures(counts, city, detrend)[:, :split].mean(axis=1)
        picked = highest((pattern**2).sum(axis=1), _CANDIDATES)
        tallies.append(counts[picked])
        places += picked.tolist()
        shapes += list(tiling.shapes[picked])

    counts = np.vstack(tallies)
    expected = _expected(counts, city)
    p = np.minimum(_replication(_departures(counts, city, detrend), split, city > 0) * len(counts), 1)

    # Each candidate's busiest season in the earlier years must be busy again, in most of the later ones.
    busiest = _root_residuals(counts[:, :split].sum(axis=1), expected[:, :split].sum(axis=1)).argmax(axis=1)
    seen_by_cycle = counts[np.arange(len(counts)), split:, busiest]
    due_by_cycle = expected[np.arange(len(counts)), split:, busiest]
    seen = seen_by_cycle.sum(axis=1)
    due = due_by_cycle.sum(axis=1)
    busy_cycles = (seen_by_cycle > _LEAST_RATIO * due_by_cycle).sum(axis=1)
    found = (p <= LEVEL) & (seen > _LEAST_RATIO * due) & (busy_cycles > (due_by_cycle > 0).sum(axis=1) / 2)

    # A level place is no busier in a season for the rest of the city being quiet then.
    days = np.bincount(calendar.season[earlier_periods:], periods.days[earlier_periods:], seasons)
    found &= seen * days.sum() > _LEAST_RATIO * counts[:, split:].sum(axis=(1, 2)) * days[busiest]

    # The zone on the map must be the one that was tested, and must itself be busy in that season.
    mapped = tally(study.zone_of_row(zoning.labels), k)
    mapped_ratio = ratio(mapped.sum(axis=1), _expected(mapped, city).sum(axis=1))[np.arange(k), busiest[:k]]
    found[:k] &= (overlap.max(axis=1) >= _SAME_ZONE) & (mapped_ratio > _LEAST_RATIO)

    rhythms = Rhythms(periods[:earlier_periods], periods[earlier_periods:], [], [])
    for candidate in sorted(np.flatnonzero(found), key=p.__getitem__):
        rhythm = Rhythm(
            place=places[candidate],
            shape=shapes[candidate],
            season=calendar.names[busiest[candidate]],
            incidents=int(seen[candidate]),
            expected=float(due[candidate]),
            p=float(p[candidate]),
        )
        if candidate < k:
            rhythms.zones.append(rhythm)
        elif not isinstance(study, GridStudy) or not any(_one_place(rhythm, other) for other in rhythms.places):
            rhythms.places.append(rhythm)
    return rhythms


def _one_place(first: Rhythm, second: Rhythm) -> bool:
    """Squares that meet, and are busy in the same season."""
    return first.season == second.season and bool(shapely.intersects(first.shape, second.shape))


def _expected(counts: np.ndarray, city: np.ndarray) -> np.ndarray:
    """Each place's total in each cycle, spread over the seasons as the city's is."""
    return counts.sum(axis=2, keepdims=True) * city / np.maximum(city.sum(axis=1, keepdims=True), 1)


def _root_residuals(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Anscombe's (1948) transform, less its mean. A Poisson count's variance is then at most about 1."""
    return np.where(expected > 0, 2 * (np.sqrt(counts + 3 / 8) - np.sqrt(expected + 1 / 8)), 0)


def _departures(counts: np.ndarray, city: np.ndarray, detrend: bool) -> np.ndarray:
    """Less each cycle's level and, with `detrend`, its slope: a place that grows every year has no rhythm for that."""
    residuals = _root_residuals(counts, _expected(counts, city))
    for cycle, recorded in enumerate(city > 0):
        if recorded.any():
            basis = np.linalg.qr(np.vander(np.flatnonzero(recorded), 1 + detrend))[0]
            residuals[:, cycle, recorded] -= residuals[:, cycle, recorded] @ basis @ basis.T
    return residuals


def _replication(departures: np.ndarray, split: int, recorded: np.ndarray) -> np.ndarray:
    """The one-sided p of each place's later departures, regressed on the mean of its earlier ones.

    It must hold both against Poisson scatter and against the place's own. Runs of busy seasons widen the error, as an
    AR(1) would.
    """
    later = departures[:, split:]
    pattern = departures[:, :split].mean(axis=1, keepdims=True) * recorded[split:]
    pattern_squares = np.maximum((pattern**2).sum(axis=(1, 2)), 1e-12)
    slope = (later * pattern).sum(axis=(1, 2)) / pattern_squares
    residuals = later - slope[:, None, None] * pattern

    # Each cycle has lost a level and a slope, and the regression one more.
    dof = max(int(np.maximum(recorded[split:].sum(axis=1) - 2, 0).sum()) - 1, 1)
    own_variance = (residuals**2).sum(axis=(1, 2)) / dof
    serial = _autocorrelation(residuals) * _autocorrelation(pattern)
    z = slope * np.sqrt(pattern_squares * (1 - serial) / (1 + serial))
    against_poisson = ndtr(-z)
    against_own_scatter = t_test(z / np.sqrt(own_variance + 1e-12), dof) / 2
    return np.where(slope > 0, np.maximum(against_poisson, against_own_scatter), 1)


def _autocorrelation(values: np.ndarray) -> np.ndarray:
    """For each place, between one season and the next."""
    products = (values[..., 1:] * values[..., :-1]).sum(axis=(1, 2))
    return (products / np.maximum((values**2).sum(axis=(1, 2)), 1e-12)).clip(0, _MOST_AUTOCORRELATION)
